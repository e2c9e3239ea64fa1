/* Selects the columns that a job reads of the table `t`, and turns their text into a batch. */
#pragma once
#include "connectors/found_rows.h"
#include "connectors/jdbc/stored_table.h"

typedef struct SelectedRows {
    FoundRows found;              /* Begin each batch with found_rows_start(). */
    const StoredColumn **columns; /* One per field. */
    const TimeZone *zone;
    ZeroDates zero_dates;
    Arena arena;
} SelectedRows;

void selected_rows_open(SelectedRows *rows, const TableAccess *access, const Settings *settings);
/* Finds the columns in `table`, which it then borrows. */
MUST_CHECK bool selected_rows_bind(SelectedRows *rows, const StoredTable *table, Error *error);
void selected_rows_close(SelectedRows *rows);

/* Appends t.`name`. */
void selected_rows_append_name(Buffer *statement, const StoredColumn *column);
/* Appends an expression for each column, with a comma before it. */
void selected_rows_append_columns(const SelectedRows *rows, Buffer *statement);

/* Adds a row of the record `record`, whose cells from `first_cell` on are those expressions. */
void selected_rows_add(SelectedRows *rows, size_t record, const MysqlRow *row, size_t first_cell);
void selected_rows_finish(SelectedRows *rows, Decoded *decoded);
