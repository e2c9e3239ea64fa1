#include "runtime/io/refused_rows.h"

#include "runtime/base/wire.h"

#define ENTRY_TAG 1

static void free_row(RefusedRow *row) {
    free((char *)row->text.data);
    free(row->reason);
}

void refused_rows_free(RefusedRows *refused) {
    for (size_t i = 0; i < refused->rows.count; i++) {
        free_row(&refused->rows.items[i]);
    }
    free(refused->rows.items);
}

static void push(RefusedRows *refused, Slice text, Slice reason) {
    char *copy = memory_alloc(text.length + 1);
    bytes_copy(copy, text.data, text.length);
    const RefusedRow row = {{copy, text.length},
                            memory_printf("%.*s", (int)reason.length, reason.data)};
    pthread_mutex_lock(&refused->mutex);
    LIST_PUSH(&refused->rows, row);
    pthread_mutex_unlock(&refused->mutex);
}

bool refused_rows_add(RefusedRows *refused, Slice text, const char *reason, Error *error) {
    if (!refused->has_table) {
        error_set(error, ERROR_DATA, "the row (%.*s) is refused: %s", SLICE_SHOWN(text), reason);
        return error_hint(error,
                          "The row is committed, and is sent again when the job resumes. Make "
                          "the store take it%s.",
                          refused->are_rejects ? ""
                                               : ", or declare a table for such rows and name it "
                                                 "in SET 'dead-letter.table'");
    }
    push(refused, text, slice_of(reason));
    return true;
}

RefusedRowList refused_rows_take(RefusedRows *refused, Arena *arena, uint64_t checkpoint) {
    RefusedRowList taken = {0};
    pthread_mutex_lock(&refused->mutex);
    for (; refused->taken_count < refused->rows.count; refused->taken_count++) {
        RefusedRow *row = &refused->rows.items[refused->taken_count];
        row->checkpoint = checkpoint;
        ARENA_PUSH(arena, &taken,
                   (RefusedRow){arena_slice(arena, row->text), arena_strdup(arena, row->reason)});
    }
    pthread_mutex_unlock(&refused->mutex);
    return taken;
}

bool refused_rows_are_waiting(RefusedRows *refused) {
    pthread_mutex_lock(&refused->mutex);
    const bool are_waiting = refused->rows.count > 0;
    pthread_mutex_unlock(&refused->mutex);
    return are_waiting;
}

static void forget_held(RefusedRows *refused, uint64_t checkpoint) {
    RefusedRowList *rows = &refused->rows;
    size_t held_count = 0;
    while (held_count < refused->taken_count && rows->items[held_count].checkpoint <= checkpoint) {
        free_row(&rows->items[held_count++]);
    }
    if (held_count > 0) {
        rows->count -= held_count;
        refused->taken_count -= held_count;
        memmove(rows->items, rows->items + held_count, rows->count * sizeof(RefusedRow));
    }
}

Slice refused_rows_carry(RefusedRows *refused, Arena *arena, uint64_t checkpoint) {
    Buffer entry = {0};
    pthread_mutex_lock(&refused->mutex);
    forget_held(refused, checkpoint);
    for (size_t i = 0; i < refused->rows.count; i++) {
        if (i == 0) {
            buffer_append_char(&entry, ENTRY_TAG);
        }
        wire_put_slice(&entry, refused->rows.items[i].text);
        wire_put_slice(&entry, slice_of(refused->rows.items[i].reason));
    }
    pthread_mutex_unlock(&refused->mutex);
    const Slice copy = arena_slice(arena, buffer_slice(&entry));
    buffer_free(&entry);
    return copy;
}

bool refused_rows_is_carried(Slice entry) {
    return entry.length > 0 && entry.data[0] == ENTRY_TAG;
}

bool refused_rows_load(RefusedRows *refused, Slice entry, Error *error) {
    for (WireReader reader = {slice_skip(entry, 1)}; reader.rest.length > 0;) {
        const Slice text = wire_get_slice(&reader);
        const Slice reason = wire_get_slice(&reader);
        TRY(!reader.failed || error_set(error, ERROR_STATE, "its refused rows are damaged"));
        push(refused, text, reason);
    }
    return true;
}
