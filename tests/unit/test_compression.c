/* Members that are made at random come back whole, however their bytes arrive. */
#include "runtime/base/compression.h"
#include "tests/unit/testing.h"

#define ROUND_COUNT 40

static const Compression kinds[] = {COMPRESSION_GZIP, COMPRESSION_ZSTD};

static void add_random_members(uint64_t *seed, Compression kind, Buffer *plain, Buffer *packed) {
    Compressor *compressor = compressor_create(kind);
    for (size_t left = 1 + random_below(seed, 4); left > 0; left--) {
        const size_t start = plain->length;
        const size_t variety = 1 + random_below(seed, 256);
        buffer_reserve(plain, 1);
        for (size_t i = random_below(seed, 3) * random_below(seed, 70000); i > 0; i--) {
            buffer_append_char(plain, (char)random_below(seed, variety));
        }
        compressor_add_member(compressor, slice_skip(buffer_slice(plain), start), packed);
    }
    compressor_destroy(compressor);
}

static void read_in_pieces(uint64_t *seed, Compression kind, Slice packed, Buffer *output) {
    Error error = {0};
    Decompressor *decompressor = decompressor_create(kind);
    while (packed.length > 0) {
        const size_t offered = 1 + random_below(seed, 3000);
        Slice piece = {packed.data, MIN(offered, packed.length)};
        packed = slice_skip(packed, piece.length);
        for (bool is_filled = true; is_filled;) {
            const size_t full_length = output->length + 1 + random_below(seed, 5000);
            ASSERT_OK(decompressor_run(decompressor, &piece, full_length - output->length, output,
                                       &error));
            is_filled = output->length == full_length;
        }
        assert_int_equal(piece.length, 0);
    }
    ASSERT_OK(decompressor_check_end(decompressor, &error));
    decompressor_destroy(decompressor);
}

static void members_come_back_whole(void **state) {
    for (uint64_t round = 0; round < ROUND_COUNT; round++) {
        uint64_t seed = round;
        const Compression kind = kinds[round % 2];
        Buffer plain = {0};
        Buffer packed = {0};
        Buffer output = {0};
        add_random_members(&seed, kind, &plain, &packed);
        assert_int_equal(compression_of_bytes(buffer_slice(&packed)), kind);
        read_in_pieces(&seed, kind, buffer_slice(&packed), &output);
        assert_true(slice_equal(buffer_slice(&output), buffer_slice(&plain)));

        Error error = {0};
        const size_t limit = random_below(&seed, 2 * plain.length + 1);
        output.length = 0;
        ASSERT_OK(decompress_past(kind, buffer_slice(&packed), limit, &output, &error));
        assert_int_equal(output.length, MIN(plain.length, limit + 1));
        buffer_free(&plain);
        buffer_free(&packed);
        buffer_free(&output);
    }
}

static void a_cut_or_changed_member_is_refused(void **state) {
    const Slice text = SLICE("one line, and one line more\n");
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        Buffer packed = {0};
        Buffer output = {0};
        Error error = {0};
        Compressor *compressor = compressor_create(kinds[i]);
        compressor_add_member(compressor, text, &packed);
        compressor_destroy(compressor);
        for (size_t length = 1; length < packed.length; length++) {
            assert_false(
                decompress_past(kinds[i], (Slice){packed.data, length}, KIB, &output, &error));
            assert_non_null(strstr(error.message, "is cut short"));
        }
        packed.data[packed.length - 9] ^= 0x55;
        assert_false(decompress_past(kinds[i], buffer_slice(&packed), KIB, &output, &error));
        assert_int_equal(error.code, ERROR_DATA);
        buffer_free(&packed);
        buffer_free(&output);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(members_come_back_whole),
        cmocka_unit_test(a_cut_or_changed_member_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
