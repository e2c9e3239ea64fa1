#include "runtime/state/row_lists.h"

#include "runtime/state/table_parts.h"

/* A part ends with the run that passes this, so that a huge list makes no huge entry. */
#define PART_BYTES (16 * KIB)

static RowRun *add_run(StateScope *scope, RowRun **first, size_t capacity) {
    RowRun *run = (RowRun *)arena_bytes(state_scope_arena(scope), sizeof(RowRun) + capacity);
    run->next = *first;
    run->length = 0;
    *first = run;
    return run;
}

static bool has_unstored_part(const void *record) {
    return ((const RowList *)record)->unstored != NULL;
}

static void prefetch_list(const void *record) {
    const RowRun *run = ((const RowList *)record)->unstored;
    if (run != NULL) {
        slice_prefetch((Slice){(const char *)run, 128});
    }
}

static void encode_part(void *context, const void *record, Buffer *value) {
    RowList *list = (RowList *)record;
    while (list->unstored != NULL && value->length < PART_BYTES) {
        RowRun *run = list->unstored;
        __builtin_prefetch(run->next);
        buffer_append(value, run->rows, run->length);
        list->unstored = run->next;
        run->next = list->stored;
        list->stored = run;
    }
}

static void decode_part(void *context, WireReader *value, void *record) {
    const Slice part = value->rest;
    while (value->rest.length > 0) {
        wire_get_slice(value);
    }
    RowRun *run = add_run(context, &((RowList *)record)->stored, part.length);
    bytes_copy(run->rows, part.data, part.length);
    run->length = part.length;
}

const StateCodec row_lists_codec = {.record_size = sizeof(RowList),
                                    .encode = encode_part,
                                    .decode = decode_part,
                                    .has_unstored_part = has_unstored_part,
                                    .prefetch = prefetch_list};

void row_lists_add(StateScope *scope, Arena *arena, const KeyBatch *keys, const Slice *rows) {
    void **records = ARENA_ARRAY(arena, void *, keys->count);
    state_upsert(scope, keys, records);
    scope->table->listed_count += keys->count;
    for (size_t row = 0; row < keys->count; row++) {
        RowList *list = records[row];
        list->arriving_bytes += varint_size(rows[row].length) + rows[row].length;
    }
    for (size_t row = 0; row < keys->count; row++) {
        RowList *list = records[row];
        if (list->arriving_bytes > 0) {
            add_run(scope, &list->unstored, list->arriving_bytes);
            list->arriving_bytes = 0;
        }
        RowRun *run = list->unstored;
        char *to = varint_write(run->rows + run->length, rows[row].length);
        run->length = (size_t)(bytes_copy(to, rows[row].data, rows[row].length) - run->rows);
    }
}

/* Such a list needs a record to say so, even if memory holds none of its rows. */
static void mark_long_lists(StateScope *scope, const KeyBatch *keys, const bool *is_long) {
    for (size_t row = 0; row < keys->count; row++) {
        if (is_long[row]) {
            const uint16_t group = keys_group(keys, row);
            void *record = NULL;
            state_find_or_insert(
                scope, &(KeyBatch){1, &keys->keys[row], &keys->hashes[row], &group}, &record);
            ((RowList *)record)->has_rest_on_disk = true;
        }
    }
}

const RowList **row_lists_find(StateScope *scope, Arena *arena, const KeyBatch *keys) {
    const bool *is_long = state_fetch_small_owners(scope, arena, keys);
    if (is_long != NULL) {
        mark_long_lists(scope, keys, is_long);
    }
    if (state_scope_entries(scope)->records.count == 0) {
        return NULL;
    }
    const RowList **found = ARENA_ARRAY(arena, const RowList *, keys->count);
    state_find(scope, keys, (void **)found);
    for (size_t row = 0; row < keys->count; row++) {
        if (found[row] != NULL) {
            __builtin_prefetch(found[row]->unstored);
            __builtin_prefetch(found[row]->stored);
        }
    }
    return found;
}
