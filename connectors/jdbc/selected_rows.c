#include "connectors/jdbc/selected_rows.h"

#include "connectors/jdbc/jdbc.h"
#include "runtime/types/time_text.h"

void selected_rows_open(SelectedRows *rows, const TableAccess *access, const Settings *settings) {
    const JdbcConfig *config = access->table->config;
    *rows = (SelectedRows){.zone = jdbc_zone(access->table, settings),
                           .zero_dates = config->url.zero_dates};
    rows->found = found_rows_open(&rows->arena, access->row);
    rows->columns = ARENA_NEW(&rows->arena, const StoredColumn *, access->row->field_count);
}

bool selected_rows_bind(SelectedRows *rows, const StoredTable *table, Error *error) {
    for (size_t i = 0; i < rows->found.row->field_count; i++) {
        TRY(stored_table_find(table, rows->found.row->fields[i].name, &rows->columns[i], error));
    }
    return true;
}

void selected_rows_close(SelectedRows *rows) {
    found_rows_close(&rows->found);
    arena_free(&rows->arena);
}

void selected_rows_append_name(Buffer *statement, const StoredColumn *column) {
    buffer_append_text(statement, "t.");
    mysql_append_name(statement, column->name);
}

/* What the stored type's text lacks to be that of the declared type. */
static const char *missing_suffix(const StoredColumn *column, const Type *type) {
    if (column->kind == STORED_YEAR && type->kind == TYPE_DATE) {
        return "-01-01";
    }
    if (column->kind == STORED_DATE && type_is_timestamp(type)) {
        return type->kind == TYPE_TIMESTAMP_LTZ ? " 00:00:00Z" : " 00:00:00";
    }
    return type->kind == TYPE_TIMESTAMP_LTZ && column->kind != STORED_STRING ? "Z" : NULL;
}

/* Selects a column in a form whose text suits the declared type. */
static void append_column(Buffer *statement, const StoredColumn *column, const Type *type) {
    const char *suffix = missing_suffix(column, type);
    buffer_append_text(statement, suffix != NULL ? ", CONCAT(" : ", ");
    selected_rows_append_name(statement, column);
    if (suffix != NULL) {
        buffer_printf(statement, ", '%s')", suffix);
    } else if (column->kind == STORED_BIT && !type_is_binary(type)) {
        buffer_append_text(statement, " + 0");
    } else if (column->kind == STORED_NUMBER && type_is_floating(type)) {
        buffer_append_text(statement, " * 1e0"); /* A FLOAT's own text has only six digits. */
    }
}

void selected_rows_append_columns(const SelectedRows *rows, Buffer *statement) {
    for (size_t i = 0; i < rows->found.row->field_count; i++) {
        append_column(statement, rows->columns[i], rows->found.row->fields[i].type);
    }
}

static bool is_zero_date(const SelectedRows *rows, size_t column, Slice text) {
    const Type *type = rows->found.row->fields[column].type;
    return (type->kind == TYPE_DATE || type_is_timestamp(type)) &&
           slice_starts_with(text, SLICE("0000-")) &&
           (rows->columns[column]->kind == STORED_YEAR ||
            slice_starts_with(text, SLICE("0000-00-00")));
}

/* A TIMESTAMP that is declared as text shows a wall clock, and not the session's UTC. */
static Slice with_local_time(const SelectedRows *rows, size_t column, Slice text) {
    const StoredColumn *stored = rows->columns[column];
    Timestamp time = {0};
    if (stored->kind != STORED_INSTANT || !type_is_text(rows->found.row->fields[column].type) ||
        !timestamp_parse(text, ' ', &time)) {
        return text;
    }
    time.millis = time_zone_to_local(rows->zone, time.millis);
    char *room = arena_bytes(rows->found.faults.arena, TIME_TEXT_BYTES);
    const char *end = timestamp_write(room, time, ' ', stored->fraction_digits);
    return (Slice){room, (size_t)(end - room)};
}

static void set_value(SelectedRows *rows, size_t column, Slice text) {
    if (rows->zero_dates == ZERO_DATES_REJECT || !is_zero_date(rows, column, text)) {
        found_rows_set(&rows->found, column, with_local_time(rows, column, text));
    } else if (rows->zero_dates == ZERO_DATES_ROUND) {
        const Slice time = slice_skip(text, MIN(text.length, strlen("0001-01-01")));
        const char *rounded =
            arena_printf(rows->found.faults.arena, "0001-01-01%.*s", SLICE_SHOWN(time));
        found_rows_set(&rows->found, column, slice_of(rounded));
    }
}

void selected_rows_add(SelectedRows *rows, size_t record, const MysqlRow *row, size_t first_cell) {
    found_rows_add(&rows->found, record);
    for (size_t column = 0; column < rows->found.row->field_count; column++) {
        if (row->cells[first_cell + column] != NULL) {
            set_value(rows, column, mysql_row_text(row, first_cell + column));
        }
    }
}

/* Converts the columns that are instants on one side and wall clocks on the other. */
static void shift_timestamps(const SelectedRows *rows, Batch *batch) {
    for (size_t i = 0; i < batch->column_count; i++) {
        Vector *vector = &batch->columns[i];
        const StoredKind kind = rows->columns[i]->kind;
        if (!type_is_timestamp(vector->type) || kind == STORED_STRING) {
            continue;
        }
        for (size_t row = 0; row < batch->row_count; row++) {
            Timestamp timestamp = vector_timestamp(vector, row);
            timestamp.millis =
                stored_time_shift(rows->zone, timestamp.millis, kind == STORED_INSTANT,
                                  vector->type->kind == TYPE_TIMESTAMP_LTZ);
            vector_set_timestamp(vector, row, timestamp);
        }
    }
}

void selected_rows_finish(SelectedRows *rows, Decoded *decoded) {
    found_rows_finish(&rows->found, decoded);
    shift_timestamps(rows, &decoded->batch);
}
