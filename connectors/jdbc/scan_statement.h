/* Writes the statement that reads a range of a table, or its next page in the order of a key:
 *
 *   SELECT 1, t.`tier`, t.`a`, t.`b` FROM `levels` AS t FORCE INDEX (`PRIMARY`)
 *   WHERE (t.`a` > 7 OR t.`a` = 7 AND t.`b` > 'x') ORDER BY t.`a`, t.`b` LIMIT 1024
 *
 * A *bookmark* is the key of the last row that was read: the server's text of each column, led by
 * its length. Checkpoints hold it. */
#pragma once
#include "connectors/jdbc/scan_partitioning.h"
#include "connectors/jdbc/selected_rows.h"

/* The 1 is there for a job that reads no column. */
#define SCAN_FIRST_VALUE_CELL 1

typedef struct ScanTarget {
    StoredTable table;
    const UniqueKey *key;          /* NULL if none can order the rows. */
    const StoredColumn *partition; /* May be NULL. */
} ScanTarget;

/* Chooses the key and finds the partition column, once the table is read. */
MUST_CHECK bool scan_target_complete(ScanTarget *target, const ScanPartitioning *partitioning,
                                     Error *error);

typedef struct ScanPage {
    const ScanRange *range;
    /* These two count only with a key. */
    Slice bookmark; /* Empty at the start. */
    size_t most_rows;
} ScanPage;

/* Replaces `statement`, and returns how many columns it selects. The key's come last. */
size_t scan_statement_write(const ScanTarget *target, const SelectedRows *rows, ScanPage page,
                            Buffer *statement);
/* Replaces `bookmark` with that of a row whose key begins at `first_cell`. */
void scan_statement_mark(const ScanTarget *target, const MysqlRow *row, size_t first_cell,
                         Buffer *bookmark);
