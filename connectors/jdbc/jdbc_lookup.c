/* Runs lookup statements, and turns their results into columns. */
#include "connectors/found_rows.h"
#include "connectors/jdbc/jdbc.h"
#include "connectors/jdbc/lookup_statement.h"
#include "runtime/types/number_text.h"

typedef struct JdbcLookup {
    const LookupContext *context;
    MysqlConnection connection;
    StoredColumns columns; /* Read anew with each connection. */
    Arena columns_arena;
    FoundRows rows;
    Arena rows_arena;
    Buffer statement;
} JdbcLookup;

static LookupPolicy jdbc_policy(const Table *table) {
    return lookup_options_policy(&((const JdbcConfig *)table->config)->lookup);
}

static bool ensure_connection(JdbcLookup *lookup, Error *error) {
    if (lookup->connection.handle != NULL) {
        return true;
    }
    TRY(mysql_connection_open(&lookup->connection, error));
    arena_reset(&lookup->columns_arena);
    if (!stored_columns_read(&lookup->connection, &lookup->columns_arena, lookup->context,
                             &lookup->columns, error)) {
        mysql_connection_close(&lookup->connection);
        return false;
    }
    return true;
}

static bool jdbc_open(const LookupContext *context, const Patience *patience, void **client,
                      Error *error) {
    const JdbcConfig *config = context->access->table->config;
    JdbcLookup *lookup = MEMORY_NEW(JdbcLookup, 1);
    *lookup = (JdbcLookup){.context = context, .connection = {&config->url, patience}};
    lookup->rows = found_rows_open(&lookup->rows_arena, context->access->row);
    *client = lookup;
    return ensure_connection(lookup, error);
}

static void jdbc_close(void *client) {
    JdbcLookup *lookup = client;
    mysql_connection_close(&lookup->connection);
    found_rows_close(&lookup->rows);
    arena_free(&lookup->rows_arena);
    arena_free(&lookup->columns_arena);
    buffer_free(&lookup->statement);
    free(lookup);
}

static bool is_zero_date(const StoredColumn *stored, Slice text) {
    const Type *type = stored->field->type;
    return (type->kind == TYPE_DATE || type_is_timestamp(type)) &&
           slice_starts_with(text, SLICE("0000-")) &&
           (stored->kind == STORED_YEAR || slice_starts_with(text, SLICE("0000-00-00")));
}

static void set_value(JdbcLookup *lookup, size_t column, Slice text) {
    const ZeroDates zero_dates = lookup->connection.url->zero_dates;
    if (zero_dates == ZERO_DATES_REJECT || !is_zero_date(&lookup->columns.values[column], text)) {
        found_rows_set(&lookup->rows, column, text);
    } else if (zero_dates == ZERO_DATES_ROUND) {
        const Slice time = slice_skip(text, MIN(text.length, strlen("0001-01-01")));
        const char *rounded =
            arena_printf(lookup->rows.faults.arena, "0001-01-01%.*s", SLICE_SHOWN(time));
        found_rows_set(&lookup->rows, column, slice_of(rounded));
    }
}

/* Converts the columns that are instants on one side and wall clocks on the other. */
static void shift_timestamps(const StoredColumns *columns, Batch *batch) {
    for (size_t i = 0; i < batch->column_count; i++) {
        Vector *vector = &batch->columns[i];
        const StoredKind kind = columns->values[i].kind;
        if (!type_is_timestamp(vector->type) || kind == STORED_STRING) {
            continue;
        }
        for (size_t row = 0; row < batch->row_count; row++) {
            Timestamp timestamp = vector_timestamp(vector, row);
            timestamp.millis =
                stored_columns_shift(columns, timestamp.millis, kind == STORED_INSTANT,
                                     vector->type->kind == TYPE_TIMESTAMP_LTZ);
            vector_set_timestamp(vector, row, timestamp);
        }
    }
}

static bool read_rows(JdbcLookup *lookup, MYSQL_RES *result, size_t key_count, Error *error) {
    for (MYSQL_ROW cells; (cells = mysql_fetch_row(result)) != NULL;) {
        const unsigned long *lengths = mysql_fetch_lengths(result);
        int64_t key = 0;
        if (cells[0] == NULL || !integer_parse((Slice){cells[0], lengths[0]}, &key) ||
            (uint64_t)key >= key_count) {
            return error_set(error, ERROR_DATA, "the server sent a row that was not asked for");
        }
        found_rows_add(&lookup->rows, (size_t)key);
        for (size_t column = 0; column < lookup->rows.row->field_count; column++) {
            if (cells[column + 1] != NULL) {
                set_value(lookup, column, (Slice){cells[column + 1], lengths[column + 1]});
            }
        }
    }
    return true;
}

static bool jdbc_fetch(void *client, Arena *arena, const Batch *keys, Decoded *found,
                       Error *error) {
    JdbcLookup *lookup = client;
    TRY(ensure_connection(lookup, error));
    const Type *row = lookup->context->access->row;
    found_rows_start(&lookup->rows, arena, keys->row_count);
    for (size_t key = 0; key < keys->row_count;) {
        key += lookup_statement_write(lookup->context, &lookup->columns, keys, key,
                                      &lookup->statement);
        MYSQL_RES *result = NULL;
        TRY(mysql_connection_query(&lookup->connection, buffer_slice(&lookup->statement),
                                   1 + row->field_count, &result, error));
        const bool succeeded = read_rows(lookup, result, keys->row_count, error);
        mysql_free_result(result);
        TRY(succeeded);
    }
    found_rows_finish(&lookup->rows, found);
    shift_timestamps(&lookup->columns, &found->batch);
    return true;
}

const LookupType jdbc_lookup = {
    .policy = jdbc_policy,
    .open = jdbc_open,
    .fetch = jdbc_fetch,
    .close = jdbc_close,
};
