/* The table in which an appending sink notes how far it has got, in the transaction of the rows:
 *
 *   instance    names one sink of one job
 *   refused     0 in the instance's head row, or 1 more than the number of an item that was refused
 *   checkpoint  whose items are being delivered
 *   item_count  in the head row: so many of them are done with
 *   note        the written table's name in the head row, or else why the item was refused
 *
 * Items come in order, so the head row tells of each whether it is done with. The row only moves
 * from the value that was read, so a commit that a killed process left under way cannot be
 * overlooked. Refusals stay until the next checkpoint's items come. */
#pragma once
#include "connectors/jdbc/mysql_connection.h"
#include "connectors/outbox/store_type.h"

typedef struct PastRefusal {
    uint64_t number;
    const char *reason;
} PastRefusal;

/* Start with the first three fields. */
typedef struct CommitMarkers {
    MysqlConnection *connection;
    const char *table_name;
    const char *written_table_name;

    bool is_read;
    uint64_t instance_id;
    uint64_t checkpoint;
    uint64_t item_count;
    LIST(PastRefusal) refusals; /* Those that had been noted when the table was read, in order. */
    bool has_refusals;          /* The table has some now. */
    Arena arena;
    Buffer statement;
} CommitMarkers;

/* Refuses an engine without transactions and a login without the privileges, before the job has
 * committed anything. Its one change is to create the table if that is missing. */
MUST_CHECK bool commit_markers_prepare(CommitMarkers *markers, Error *error);

/* Finds how many of the first items are done with, and refuses again those that were refused. It
 * fails if items that are new to the job are done with. */
MUST_CHECK bool commit_markers_recall(CommitMarkers *markers, Shipment *shipment,
                                      size_t *done_count, Error *error);
/* In an open transaction: notes the items from `first` on as done with, by their fates. */
MUST_CHECK bool commit_markers_advance(CommitMarkers *markers, const Shipment *shipment,
                                       size_t first, Error *error);
/* Once that transaction is committed. */
void commit_markers_confirm(CommitMarkers *markers, const Shipment *shipment);
void commit_markers_free(CommitMarkers *markers);
