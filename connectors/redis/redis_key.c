#include "connectors/redis/redis_key.h"

#include "connectors/joined_key.h"
#include "runtime/data/value_text.h"

/* Borrows from the column or from `scratch`. */
static Slice part_text(const Vector *part, size_t row, Buffer *scratch) {
    if (type_layout(part->type) == LAYOUT_STRING) {
        return part->strings[row];
    }
    scratch->length = 0;
    /* In a zone with summer time, two instants would share one text. */
    value_format(part, row, time_zone_utc(), scratch);
    return buffer_slice(scratch);
}

Slice *redis_keys_encode(Arena *arena, const RedisConfig *config, const Vector *parts,
                         size_t part_count, size_t row_count) {
    Slice *keys = ARENA_ARRAY(arena, Slice, row_count);
    Buffer scratch = {0};
    Buffer key = {0};
    buffer_append_text(&key, config->key_prefix);
    const size_t prefix_length = key.length;
    for (size_t row = 0; row < row_count; row++) {
        key.length = prefix_length;
        for (size_t i = 0; i + 1 < part_count; i++) {
            joined_key_append(&key, part_text(&parts[i], row, &scratch), config->key_delimiter);
        }
        buffer_append_slice(&key, part_text(&parts[part_count - 1], row, &scratch));
        keys[row] = arena_slice(arena, buffer_slice(&key));
    }
    buffer_free(&key);
    buffer_free(&scratch);
    return keys;
}
