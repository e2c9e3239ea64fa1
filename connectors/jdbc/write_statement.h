/* Writes the statements that insert, upsert and delete many rows.
 *
 * ON DUPLICATE KEY UPDATE changes whichever row collides with the new one: it may be another, with
 * the same value in a second unique key, or with a key that the collation takes for equal. Where
 * that can happen, the update first compares the keys, and overflows an integer if they differ.
 * That is the one way for an expression to raise an error that MySQL, MariaDB and TiDB share. */
#pragma once
#include "connectors/jdbc/stored_table.h"

typedef enum WriteKind {
    WRITE_INSERT,
    WRITE_INSERT_IF_ABSENT,
    WRITE_UPSERT,
    WRITE_DELETE,
} WriteKind;

typedef struct WriteTarget {
    const StoredTable *table;
    StoredColumnList columns; /* Of a row's packed values. A deletion has those of `key` instead. */
    StoredColumnList key;
    const TimeZone *zone;
} WriteTarget;

/* All zeroes is ready to begin. */
typedef struct WriteStatement {
    const WriteTarget *target;
    WriteKind kind;
    size_t row_count;
    Buffer text;
} WriteStatement;

void write_statement_begin(WriteStatement *statement, const WriteTarget *target, WriteKind kind);
/* Adds a row of packed values (sent_values.h), or leaves it out and returns why, in `arena`. */
const char *write_statement_add(WriteStatement *statement, Slice packed, Arena *arena);
/* Runs it, unless it has no row. It fails like mysql_connection_execute(). */
MUST_CHECK bool write_statement_run(WriteStatement *statement, MysqlConnection *connection,
                                    Error *error);
void write_statement_free(WriteStatement *statement);
