/* The rows of open sessions, for a SESSION table function whose rows go on as they are. Like
 * session_values.h it files them under the session's anchor, so nothing moves when sessions merge.
 */
#pragma once
#include "operators/aggregate/groups.h"
#include "runtime/state/ordered_map.h"

typedef struct TakenRow {
    uint64_t arrival;
    size_t session; /* Among those that wait to be emitted. */
    Change change;
    Slice row;
} TakenRow;

typedef struct SessionRows {
    /* An entry's key is the anchor, the arrival and the row. Its record is the Change. */
    OrderedMaps maps;
    uint64_t last_arrival; /* Of the maps in memory, since only one key's rows are compared. */
    LIST(TakenRow) taken;
    Buffer key;
} SessionRows;

void session_rows_open(SessionRows *rows, Operator *owner);
void session_rows_close(SessionRows *rows);

void session_rows_add(SessionRows *rows, OrderedMap *map, int64_t anchor, Change change, Slice row);
/* Takes out the rows of one closed session. */
void session_rows_take(SessionRows *rows, Arena *arena, Slice key, int64_t start, int64_t end,
                       size_t session);
/* Emits those that were taken, in their order of arrival and with their sessions' bounds. */
MUST_CHECK bool session_rows_emit(SessionRows *rows, Operator *owner, Arena *arena,
                                  const ClosedGroups *closed, Error *error);
