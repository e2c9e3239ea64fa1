/* Finds a member's field without parsing its key, for objects whose keys come in any order. A key's
 * spelling is its lead without the brace or comma, such as ` "age": `. It is found by a hash of the
 * bytes before its first colon, and one comparison confirms it. The hash takes eight of those bytes
 * for as long as they tell the keys apart. */
#pragma once
#include "connectors/formats/json_keys.h"

#define JSON_COLONS "::::::::::::::::::::::::::::::::"
#define JSON_SPELLING_SLOT_BITS 12
#define JSON_MOST_SPELLINGS 255

/* What is known of a member, as bits of a byte. */
typedef enum JsonTrait {
    JSON_IS_WANTED = 0x01,
    JSON_IS_ROW = 0x02, /* Its field is one. */
    JSON_HOLDS_STRING = 0x04,
    JSON_HOLDS_NULL = 0x08,
} JsonTrait;

typedef struct JsonSpelling {
    char bytes[BITS_BYTES];
    uint32_t byte_mask; /* A bit for each of them. */
    uint32_t length;
    const JsonField *field;
    uint8_t traits;
} JsonSpelling;

typedef struct JsonSpellings {
    uint64_t multiplier;
    size_t count;
    size_t restart_count;
    bool hashes_long_keys;
    uint8_t slots[1 << JSON_SPELLING_SLOT_BITS]; /* Indexes into `items`. */
    JsonSpelling items[1 + JSON_MOST_SPELLINGS]; /* The first is too long to match anything. */
} JsonSpellings;

JsonSpellings *json_spellings_create(Arena *arena);
/* Remembers the spelling if it is short and there is room. 32 bytes of it must be readable. */
void json_spellings_learn(JsonSpellings *spellings, Slice bytes, const JsonField *field);

static inline uint8_t json_field_traits(const JsonField *field) {
    return (field->row_mask != 0 ? JSON_IS_WANTED : 0) | (field->keys != NULL ? JSON_IS_ROW : 0);
}

static inline uint8_t json_value_traits(char first_byte) {
    static const uint8_t traits[256] = {['"'] = JSON_HOLDS_STRING, ['n'] = JSON_HOLDS_NULL};
    return traits[(uint8_t)first_byte];
}

/* The first byte is passed over, being a quote or a space. */
ALWAYS_INLINE uint64_t json_short_key_bits(const char *at) {
    const uint64_t ones = UINT64_MAX / UINT8_MAX;
    const uint64_t word = load_u64(at + 1);
    const uint64_t unlike = word ^ ones * ':';
    const uint64_t colons = (unlike - ones) & ~unlike & ones << 7;
    return word & (colons ^ (colons - 1));
}

ALWAYS_INLINE uint64_t json_long_key_bits(const char *at, BytesComparison *equal) {
    const uint64_t colons = equal(at, JSON_COLONS) | UINT64_C(1) << BITS_BYTES;
    const char *mask = json_mask((unsigned)__builtin_ctzll(colons));
    return (load_u64(at) & load_u64(mask)) + (load_u64(at + 8) & load_u64(mask + 8)) * 5 +
           (load_u64(at + 16) & load_u64(mask + 16)) * 9;
}

ALWAYS_INLINE size_t json_spelling_slot(const char *at, bool hashes_long_keys, uint64_t multiplier,
                                        BytesComparison *equal) {
    const uint64_t bits =
        hashes_long_keys ? json_long_key_bits(at, equal) : json_short_key_bits(at);
    return bits * multiplier >> (64 - JSON_SPELLING_SLOT_BITS);
}
