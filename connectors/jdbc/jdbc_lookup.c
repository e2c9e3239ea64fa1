/* Runs lookup statements, and inserts the keys that they miss if the table asks for that. */
#include "connectors/jdbc/jdbc.h"
#include "connectors/jdbc/missing_keys.h"
#include "runtime/types/number_text.h"

typedef struct JdbcLookup {
    const LookupContext *context;
    const JdbcConfig *config;
    MysqlConnection connection;
    LookupTarget target; /* Read anew with each connection. */
    Arena target_arena;
    SelectedRows rows;
    Buffer statement;
} JdbcLookup;

/* Some of the keys of a fetch. */
typedef struct Question {
    Batch keys;
    const uint32_t *records; /* Per key, its number in the fetch. NULL if these are all. */
    uint8_t *is_found;       /* Per key. */
} Question;

static LookupPolicy jdbc_policy(const Table *table) {
    return lookup_options_policy(&((const JdbcConfig *)table->config)->lookup);
}

static bool read_target(JdbcLookup *lookup, Error *error) {
    const LookupContext *context = lookup->context;
    const Table *declared = context->access->table;
    const bool inserts = lookup->config->inserts_missing_keys;
    LookupTarget *target = &lookup->target;
    arena_reset(&lookup->target_arena);
    *target = (LookupTarget){.rows = &lookup->rows};
    TRY(stored_table_read(&lookup->connection, &lookup->target_arena, lookup->config->table_name,
                          inserts, &target->table, error));
    for (size_t i = 0; i < context->key_count; i++) {
        const StoredColumn *column = NULL;
        TRY(stored_table_find_key(&target->table, &declared->row->fields[context->key_fields[i]],
                                  &column, error));
        ARENA_PUSH(&lookup->target_arena, &target->key, column);
    }
    TRY(selected_rows_bind(&lookup->rows, &target->table, error));
    return !inserts || missing_keys_check(declared, target, error);
}

static bool ensure_connection(JdbcLookup *lookup, Error *error) {
    if (lookup->connection.handle != NULL) {
        return true;
    }
    TRY(mysql_connection_open(&lookup->connection, error));
    if (!read_target(lookup, error)) {
        mysql_connection_close(&lookup->connection);
        return false;
    }
    return true;
}

static bool jdbc_open(const LookupContext *context, const Patience *patience, void **client,
                      Error *error) {
    const JdbcConfig *config = context->access->table->config;
    JdbcLookup *lookup = MEMORY_NEW(JdbcLookup, 1);
    *lookup = (JdbcLookup){context, config, .connection = {&config->url, patience}};
    selected_rows_open(&lookup->rows, context->access, context->settings);
    *client = lookup;
    return ensure_connection(lookup, error);
}

static void jdbc_close(void *client) {
    JdbcLookup *lookup = client;
    mysql_connection_close(&lookup->connection);
    selected_rows_close(&lookup->rows);
    arena_free(&lookup->target_arena);
    buffer_free(&lookup->statement);
    free(lookup);
}

static bool read_rows(JdbcLookup *lookup, MYSQL_RES *result, const Question *question,
                      Error *error) {
    for (MYSQL_ROW cells; (cells = mysql_fetch_row(result)) != NULL;) {
        const MysqlRow row = {cells, mysql_fetch_lengths(result)};
        int64_t key = 0;
        if (cells[0] == NULL || !integer_parse(mysql_row_text(&row, 0), &key) ||
            (uint64_t)key >= question->keys.row_count) {
            return error_set(error, ERROR_DATA, "the server sent a row that was not asked for");
        }
        question->is_found[key] = true;
        const size_t record = question->records == NULL ? (size_t)key : question->records[key];
        selected_rows_add(&lookup->rows, record, &row, 1);
    }
    return true;
}

static bool ask(JdbcLookup *lookup, const Question *question, Error *error) {
    for (size_t key = 0; key < question->keys.row_count;) {
        key += lookup_statement_write(&lookup->target, &question->keys, key, &lookup->statement);
        MYSQL_RES *result = NULL;
        TRY(mysql_connection_query(&lookup->connection, buffer_slice(&lookup->statement),
                                   1 + lookup->rows.found.row->field_count, &result, error));
        const bool succeeded = read_rows(lookup, result, question, error);
        mysql_free_result(result);
        TRY(succeeded);
    }
    return true;
}

static Question misses_of(Arena *arena, const Question *all) {
    uint32_t *records = ARENA_ARRAY(arena, uint32_t, all->keys.row_count);
    size_t count = 0;
    for (size_t key = 0; key < all->keys.row_count; key++) {
        if (!all->is_found[key]) {
            records[count++] = (uint32_t)key;
        }
    }
    return (Question){batch_gather(arena, &all->keys, records, count), records,
                      arena_zeroed(arena, count)};
}

static bool insert_and_ask(JdbcLookup *lookup, Arena *arena, const Question *misses, Error *error) {
    const char **refusals = ARENA_NEW(arena, const char *, misses->keys.row_count);
    TRY(missing_keys_insert(&lookup->connection, &lookup->target, arena, &misses->keys, refusals,
                            error));
    TRY(ask(lookup, misses, error));
    for (size_t key = 0; key < misses->keys.row_count; key++) {
        if (!misses->is_found[key]) {
            const char *reason = refusals[key] != NULL
                                     ? refusals[key]
                                     : "another row is in its way, or it is not stored as it is";
            faults_add(&lookup->rows.found.faults, misses->records[key], NULL,
                       arena_printf(arena, "cannot insert the key: %s", reason));
        }
    }
    return true;
}

static bool jdbc_fetch(void *client, Arena *arena, const Batch *keys, Decoded *found,
                       Error *error) {
    JdbcLookup *lookup = client;
    TRY(ensure_connection(lookup, error));
    found_rows_start(&lookup->rows.found, arena, keys->row_count);
    const Question all = {*keys, .is_found = arena_zeroed(arena, keys->row_count)};
    TRY(ask(lookup, &all, error));
    if (lookup->config->inserts_missing_keys && memchr(all.is_found, 0, keys->row_count) != NULL) {
        const Question misses = misses_of(arena, &all);
        TRY(insert_and_ask(lookup, arena, &misses, error));
    }
    selected_rows_finish(&lookup->rows, found);
    return true;
}

const LookupType jdbc_lookup = {
    .policy = jdbc_policy,
    .open = jdbc_open,
    .fetch = jdbc_fetch,
    .close = jdbc_close,
};
