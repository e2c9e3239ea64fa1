#include "connectors/formats/json_keys.h"

/* These two bound the memory that records with ever new keys can take. */
#define MOST_UNWANTED_KEYS 200
#define LONGEST_UNWANTED_KEY 128
/* A sparse table, since each collision costs a mispredicted branch. */
#define SLOTS_PER_KEY 8

void json_keys_init(JsonKeys *keys, Arena *arena, size_t field_count, const JsonField *unwanted) {
    const size_t most_keys = field_count + MOST_UNWANTED_KEYS;
    const unsigned hash_shift = (unsigned)__builtin_clzll(most_keys * SLOTS_PER_KEY);
    *keys = (JsonKeys){
        .start = {.lead_length = JSON_FAILED},
        .stranger = {.lead_length = JSON_FAILED, .field = *unwanted},
        .slots = ARENA_NEW(arena, JsonKey *, (UINT64_MAX >> hash_shift) + 1),
        .hash_shift = hash_shift,
        .most_keys = most_keys,
        .arena = arena,
    };
}

/* The slot of the key with this name, or else the free one where it belongs. */
static JsonKey **find_slot(JsonKeys *keys, Slice name) {
    size_t slot = json_keys_home(keys, name);
    while (keys->slots[slot] != NULL && !json_key_is(keys->slots[slot], name)) {
        slot = (slot + 1) & (UINT64_MAX >> keys->hash_shift);
    }
    return &keys->slots[slot];
}

static JsonKey *insert(JsonKeys *keys, Slice name, const JsonField *field) {
    char *padded = arena_zeroed(keys->arena, name.length + 2 * sizeof(uint64_t));
    bytes_copy(padded, name.data, name.length);
    JsonKey *key = ARENA_NEW(keys->arena, JsonKey, 1);
    key->lead_length = JSON_FAILED;
    key->name = (Slice){padded, name.length};
    key->name_start[0] = json_name_word(key->name, 0);
    key->name_start[1] = json_name_word(key->name, 1);
    key->field = *field;
    keys->key_count++;
    *find_slot(keys, key->name) = key;
    return key;
}

void json_keys_add(JsonKeys *keys, const char *name, const JsonField *field) {
    insert(keys, slice_of(name), field);
}

JsonKey *json_keys_probe(JsonKeys *keys, Slice name) {
    JsonKey *key = *find_slot(keys, name);
    if (key != NULL) {
        return key;
    }
    if (keys->key_count == keys->most_keys || name.length > LONGEST_UNWANTED_KEY) {
        return &keys->stranger;
    }
    return insert(keys, name, &keys->stranger.field);
}

JsonKey *json_keys_missed(JsonKeys *keys, JsonKey *key, Slice name, Slice lead) {
    JsonKey *next = json_keys_find(keys, name);
    if (lead.length <= JSON_LEAD_MOST_BYTES) {
        memcpy(key->lead, lead.data, JSON_LEAD_MOST_BYTES);
        key->lead_mask = json_mask(lead.length);
        key->lead_length = lead.length;
        key->next = next;
    }
    return next;
}
