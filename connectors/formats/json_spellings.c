#include "connectors/formats/json_spellings.h"

#define MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)
/* Two spellings with one slot would displace each other for ever. So the table starts anew with
 * another hash, but only so often: among many keys some always collide. */
#define MOST_RESTARTS 16
/* Keys that collide under so many hashes most likely begin alike. */
#define MOST_RESTARTS_WITH_SHORT_KEYS 2

JsonSpellings *json_spellings_create(Arena *arena) {
    JsonSpellings *spellings = ARENA_NEW(arena, JsonSpellings, 1);
    spellings->multiplier = MULTIPLIER;
    spellings->items[0].length = JSON_FAILED;
    return spellings;
}

static void restart(JsonSpellings *spellings) {
    spellings->restart_count++;
    spellings->hashes_long_keys = spellings->restart_count > MOST_RESTARTS_WITH_SHORT_KEYS;
    spellings->multiplier *= MULTIPLIER;
    memset(spellings->items + 1, 0, spellings->count * sizeof(JsonSpelling));
    spellings->count = 0;
    memset(spellings->slots, 0, sizeof(spellings->slots));
}

void json_spellings_learn(JsonSpellings *spellings, Slice bytes, const JsonField *field) {
    if (bytes.length > BITS_BYTES) {
        return;
    }
    uint8_t *slot = &spellings->slots[json_spelling_slot(bytes.data, spellings->hashes_long_keys,
                                                         spellings->multiplier, bits_of_equal)];
    if (*slot == 0 && spellings->count < JSON_MOST_SPELLINGS) {
        *slot = (uint8_t)++spellings->count;
    }
    if (*slot == 0) {
        return;
    }
    JsonSpelling *spelling = &spellings->items[*slot];
    const bool collides = spelling->field != NULL && spelling->field != field;
    *spelling = (JsonSpelling){.byte_mask = (uint32_t)low_bits(bytes.length),
                               .length = (uint32_t)bytes.length,
                               .field = field,
                               .traits = json_field_traits(field)};
    memcpy(spelling->bytes, bytes.data, BITS_BYTES);
    if (collides && spellings->restart_count < MOST_RESTARTS) {
        restart(spellings);
    }
}
