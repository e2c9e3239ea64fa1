#include "runtime/text/byte_scan.h"

#include "runtime/text/utf8.h"

#if __has_include(<sys/platform/x86.h>)
#include <sys/platform/x86.h>
#endif

/* The C library is asked where it can answer, so that GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX2 puts a
 * whole run on the portable path. */
bool processor_has_avx2(void) {
#if defined(CPU_FEATURE_ACTIVE)
    return CPU_FEATURE_ACTIVE(AVX2) && __builtin_cpu_supports("bmi2");
#elif defined(__x86_64__)
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
#else
    return false;
#endif
}

static uint64_t match(const char *block, ByteSet set) {
    uint64_t matches = 0;
    for (size_t at = 0; at < SCAN_BLOCK_BYTES; at += sizeof(TextLanes)) {
        const TextLanes bytes = text_load(block + at);
        const TextLanes found =
            (TextLanes)((bytes == (uint8_t)set.members[0]) | (bytes == (uint8_t)set.members[1]) |
                        (bytes == (uint8_t)set.members[2]) | (bytes == (uint8_t)set.members[3]));
        matches |= (uint64_t)lanes_high_bits(found) << at;
    }
    return matches;
}

static size_t find_all(Slice text, char byte, uint32_t *offsets, size_t most) {
    size_t count = 0;
    for (size_t at = 0; at < text.length && count < most; at++) {
        const char *found = memchr(text.data + at, byte, text.length - at);
        if (found == NULL) {
            break;
        }
        at = (size_t)(found - text.data);
        offsets[count++] = (uint32_t)at;
    }
    return count;
}

static bool is_utf8(Slice text) {
    return utf8_valid_length(text) == text.length;
}

const ByteScanner byte_scanner_portable = {match, find_all, is_utf8};

const ByteScanner *byte_scanner_fastest(void) {
    const ByteScanner *avx2 = byte_scanner_avx2();
    return avx2 != NULL ? avx2 : &byte_scanner_portable;
}
