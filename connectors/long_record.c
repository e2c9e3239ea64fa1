#include "connectors/long_record.h"

/* Enough to recognize it by, and little enough for any table that takes dead letters. */
#define KEPT_BYTES KIB

void decoded_add_too_long(Decoded *decoded, Arena *arena, Slice *records, size_t record) {
    const char *reason =
        arena_printf(arena, "the record is larger than %zu MiB, the limit for a record",
                     RECORD_MOST_BYTES / MIB);
    ARENA_PUSH(arena, &decoded->bad, (BadRecord){.record = record, .reason = reason});
    records[record].length = MIN(records[record].length, KEPT_BYTES);
}
