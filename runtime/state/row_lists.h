/* Keyed state: a key to the encoded rows that have been added under it, in no order. Rows are never
 * looked up or removed one by one, so a row costs little more than its bytes, and a checkpoint has
 * an entry for each key that has gained rows, not for each row.
 *
 * A list is stored in parts (see StateCodec), each a series of rows as slices. */
#pragma once
#include "runtime/state/cold_state.h"

/* The rows that one batch or one stored part has added to a list. */
typedef struct __attribute__((packed)) RowRun {
    struct RowRun *next;
    uint64_t length : 40;
    char rows[];
} RowRun;

typedef struct RowList {
    RowRun *unstored;
    RowRun *stored;
    size_t arriving_bytes : 63; /* While a batch is added. */
    /* The list is too long to fetch. Its other rows are in the chunks of state_scan_owner(), each
     * of which has one record: a RowList, whose rows are valid for as long as the chunk is. */
    bool has_rest_on_disk : 1;
} RowList;

extern const StateCodec row_lists_codec;

/* Copies each row into the list of its key. It never reads the disk. */
void row_lists_add(StateScope *scope, Arena *arena, const KeyBatch *keys, const Slice *rows);
/* Gives each key's list, or NULL. The result itself is NULL if there are no lists at all. It
 * fetches the short ones that are cold. */
const RowList **row_lists_find(StateScope *scope, Arena *arena, const KeyBatch *keys);

/* Reads a list, which may not change meanwhile. The rows stay valid until the scope is dropped. */
typedef struct RowListReader {
    WireReader run;
    const RowRun *next;
    const RowRun *later; /* The stored runs, until their turn comes. */
} RowListReader;

static inline RowListReader row_list_read(const RowList *list) {
    return (RowListReader){.next = list->unstored, .later = list->stored};
}

/* False at the end. */
static inline bool row_list_next(RowListReader *reader, Slice *row) {
    while (reader->run.rest.length == 0) {
        if (reader->next == NULL) {
            reader->next = reader->later;
            reader->later = NULL;
        }
        if (reader->next == NULL) {
            return false;
        }
        reader->run.rest = (Slice){reader->next->rows, reader->next->length};
        reader->next = reader->next->next;
        __builtin_prefetch(reader->next);
    }
    *row = wire_get_slice(&reader->run);
    return true;
}
