/* Finds the field that a member of an object belongs to.
 *
 * Objects that are read one by one tend to list their keys in one order. So each key remembers
 * which key followed it last, and the lead to that key: all the bytes from the end of one value to
 * the start of the next, such as `, "age": `. While the leads match, nothing between values is
 * parsed. When one does not, the key is parsed and looked up by its hash, and its lead is
 * remembered instead. */
#pragma once
#include "connectors/formats/cells.h"
#include "runtime/text/json_syntax.h"

#define JSON_LEAD_MOST_BYTES 48

typedef struct JsonKeys JsonKeys;

/* Where the values at one place in the records go. */
typedef struct JsonField {
    CellColumn *column;
    /* Zero for what is not wanted, which thus goes to one spare cell without a branch. */
    size_t row_mask;
    struct JsonField *children; /* Of a list. */
    JsonKeys *keys;             /* Of a ROW. */
} JsonField;

typedef struct JsonKey {
    char lead[JSON_LEAD_MOST_BYTES];
    const char *lead_mask;
    size_t lead_length; /* JSON_FAILED if there is none. */
    struct JsonKey *next;
    JsonField field;
    Slice name;
    uint64_t name_start[2]; /* Filled up with zeroes. */
} JsonKey;

struct JsonKeys {
    JsonKey start;    /* Stands before the first member; its lead includes the brace. */
    JsonKey stranger; /* Stands for every unwanted key that there was no room to remember. */
    JsonKey **slots;
    unsigned hash_shift;
    size_t key_count;
    size_t most_keys;
    /* The last group of records in which this ROW's key came, and in which of them. */
    uint64_t group_number;
    uint64_t records_met;
    size_t unordered_visits; /* So many more groups' objects are read without expecting an order. */
    struct JsonSpellings *spellings; /* NULL until some have been. */
    Arena *arena;
};

/* Makes room for `field_count` fields, and for some unwanted keys, whose field is `unwanted`. */
void json_keys_init(JsonKeys *keys, Arena *arena, size_t field_count, const JsonField *unwanted);
void json_keys_add(JsonKeys *keys, const char *name, const JsonField *field);
/* For a lead that `key` did not expect. Remembers it, and returns the key that it names. */
JsonKey *json_keys_missed(JsonKeys *keys, JsonKey *key, Slice name, Slice lead);
/* For json_keys_find(). */
JsonKey *json_keys_probe(JsonKeys *keys, Slice name);

/* 24 bytes that select the first `length`, for a length up to JSON_LEAD_MOST_BYTES. */
ALWAYS_INLINE const char *json_mask(size_t length) {
    static const uint64_t window[JSON_LEAD_MOST_BYTES / 8 + 3] = {
        [0 ... JSON_LEAD_MOST_BYTES / 8 - 1] = UINT64_MAX};
    return (const char *)window + JSON_LEAD_MOST_BYTES - length;
}

/* Whether the lead after `key` stands at `at`, with at least one byte of the record after it. */
ALWAYS_INLINE bool json_lead_matches(const JsonKey *key, const JsonText *text, size_t at) {
    const size_t length = key->lead_length;
    if (at + length >= text->length) {
        return false;
    }
    const char *bytes = text->bytes + at;
    const uint64_t first = (load_u64(bytes) ^ load_u64(key->lead)) & load_u64(key->lead_mask);
    const uint64_t second =
        (load_u64(bytes + 8) ^ load_u64(key->lead + 8)) & load_u64(key->lead_mask + 8);
    return (first | second) == 0 &&
           (LIKELY(length <= 16) || bytes_equal(bytes + 8, key->lead + 8, length - 8));
}

/* Word 0 or 1 of a name. 16 bytes from its start must be readable, however short it is. */
ALWAYS_INLINE uint64_t json_name_word(Slice name, size_t index) {
    return load_u64(name.data + index * 8) & load_u64(json_mask(MIN(name.length, 16)) + index * 8);
}

ALWAYS_INLINE size_t json_keys_home(const JsonKeys *keys, Slice name) {
    uint64_t mixed = json_name_word(name, 0) + json_name_word(name, 1) * 5;
    if (name.length > 16) {
        mixed += load_u64(name.data + name.length - 8) * 31;
    }
    return (mixed * UINT64_C(0x9e3779b97f4a7c15)) >> keys->hash_shift;
}

ALWAYS_INLINE bool json_key_is(const JsonKey *key, Slice name) {
    return key->name_start[0] == json_name_word(name, 0) &&
           key->name_start[1] == json_name_word(name, 1) && key->name.length == name.length &&
           (name.length <= 16 || slice_equal(key->name, name));
}

ALWAYS_INLINE JsonKey *json_keys_find(JsonKeys *keys, Slice name) {
    if (LIKELY(name.length <= 16)) {
        JsonKey *key = keys->slots[json_keys_home(keys, name)];
        if (LIKELY(key != NULL && json_key_is(key, name))) {
            return key;
        }
    }
    return json_keys_probe(keys, name);
}
