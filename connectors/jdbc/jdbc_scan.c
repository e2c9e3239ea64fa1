/* Reads a table once. Each range is a split, whose position counts its rows.
 *
 * With a key, each batch is a statement that goes on after the split's bookmark, and the split's
 * check names that key. Without one, a split is one long result on a connection of its own. Its
 * check is then the sum of its rows' hashes, so a run that resumes can pass over as many rows as
 * were read, and be sure that they are the same. */
#include "connectors/jdbc/jdbc.h"
#include "connectors/jdbc/scan_statement.h"
#include "runtime/base/hash.h"
#include "runtime/io/source.h"

#include <inttypes.h>

#define ENOUGH_BYTES MIB
/* A server gives up on a result that is not read for a minute, and a job may wait longer. */
#define WAIT_FOR_READER "SET net_write_timeout = 86400"
#define START_ANEW "Run the job with --fresh."

typedef struct JdbcScan {
    const SourceContext *context;
    const JdbcConfig *config;
    Patience patience;
    Arena arena;
    ScanTarget target;
    uint64_t key_hash;
    ScanRange *ranges;
} JdbcScan;

typedef struct ScanReader {
    const JdbcScan *scan;
    MysqlConnection connection; /* For pages. */
    SelectedRows rows;
    Buffer statement;
    Buffer record;
    Buffer bookmark;
    size_t page_rows; /* About as many as make ENOUGH_BYTES. */
} ScanReader;

typedef struct ScanCursor {
    const ScanRange *range;
    MysqlConnection connection; /* Without a key. */
} ScanCursor;

/* The rows of one read. */
typedef struct Haul {
    Arena *arena;
    size_t most_rows;
    size_t row_count;
    size_t byte_count;
    Slice *records;
    bool is_last;
} Haul;

static bool jdbc_is_bounded(const Table *table) {
    return true;
}

static MysqlConnection closed_connection(const JdbcScan *scan) {
    return (MysqlConnection){&scan->config->url, &scan->patience};
}

static bool read_target(JdbcScan *scan, Error *error) {
    ScanTarget *target = &scan->target;
    MysqlConnection connection = closed_connection(scan);
    const bool is_read = mysql_connection_open(&connection, error) &&
                         stored_table_read(&connection, &scan->arena, scan->config->table_name,
                                           true, &target->table, error);
    mysql_connection_close(&connection);
    TRY(is_read && scan_target_complete(target, &scan->config->partition, error));
    for (size_t i = 0; target->key != NULL && i < target->key->columns.count; i++) {
        const StoredColumn *column = target->key->columns.items[i];
        scan->key_hash = hash_more(scan->key_hash, slice_of(column->name));
        if (column->collation != NULL) {
            scan->key_hash = hash_more(scan->key_hash, slice_of(column->collation));
        }
    }
    return true;
}

static bool jdbc_open(const SourceContext *context, void **source, Error *error) {
    const JdbcConfig *config = context->access->table->config;
    JdbcScan *scan = MEMORY_NEW(JdbcScan, 1);
    *scan = (JdbcScan){context, config};
    *source = scan;
    scan->ranges = ARENA_NEW(&scan->arena, ScanRange, (size_t)config->partition.count);
    for (int64_t i = 0; i < config->partition.count; i++) {
        scan->ranges[i] = scan_partitioning_range(&config->partition, &scan->arena, i);
    }
    return read_target(scan, error);
}

static bool jdbc_discover(void *source, Discovery *discovery, Error *error) {
    const JdbcScan *scan = source;
    for (int64_t i = 0; i < scan->config->partition.count; i++) {
        const char *name = scan->ranges[i].name;
        if (!discovery_is_first(discovery) && !discovery_knows(discovery, name)) {
            error_set(error, ERROR_STATE, "'scan.partition.*' have changed since the scan began");
            return error_hint(error, "Change them back, or run the job with --fresh.");
        }
        discovery_add(discovery, &(Split){.name = name, .end = SPLIT_NO_END});
    }
    return true;
}

static void *jdbc_open_reader(void *source) {
    const JdbcScan *scan = source;
    ScanReader *reader = MEMORY_NEW(ScanReader, 1);
    *reader = (ScanReader){scan, closed_connection(scan), .page_rows = SIZE_MAX};
    selected_rows_open(&reader->rows, scan->context->access, scan->context->settings);
    return reader;
}

/* For dead letters: the values with tabs between them, and \N for NULL. */
static Slice record_of(ScanReader *reader, const MysqlRow *row) {
    Buffer *record = &reader->record;
    record->length = 0;
    for (size_t i = 0; i < reader->rows.found.row->field_count; i++) {
        const size_t cell = SCAN_FIRST_VALUE_CELL + i;
        if (i > 0) {
            buffer_append_char(record, '\t');
        }
        buffer_append_slice(record,
                            row->cells[cell] == NULL ? SLICE("\\N") : mysql_row_text(row, cell));
    }
    return buffer_slice(record);
}

static bool has_room(const Haul *haul) {
    return haul->row_count < haul->most_rows && haul->byte_count < ENOUGH_BYTES;
}

static Slice take_row(ScanReader *reader, const MysqlRow *row, Haul *haul) {
    const Slice record = arena_slice(haul->arena, record_of(reader, row));
    selected_rows_add(&reader->rows, haul->row_count, row, SCAN_FIRST_VALUE_CELL);
    haul->records[haul->row_count++] = record;
    haul->byte_count += record.length;
    return record;
}

static bool start_result(ScanReader *reader, MysqlConnection *connection, ScanPage page,
                         Error *error) {
    const size_t column_count =
        scan_statement_write(&reader->scan->target, &reader->rows, page, &reader->statement);
    return mysql_connection_stream(connection, buffer_slice(&reader->statement), column_count,
                                   error);
}

/* Rows for which there is no room are passed over, and are the next page's. */
static bool fetch_page(ScanReader *reader, const Split *split, Haul *haul, Error *error) {
    const ScanCursor *cursor = split->cursor;
    MysqlConnection *connection = &reader->connection;
    const ScanPage page = {cursor->range, buffer_slice(&split->bookmark),
                           MIN(haul->most_rows, reader->page_rows)};
    const size_t key_cell = SCAN_FIRST_VALUE_CELL + reader->rows.found.row->field_count;
    haul->row_count = 0;
    haul->byte_count = 0;
    found_rows_start(&reader->rows.found, haul->arena, haul->most_rows);
    TRY(connection->handle != NULL || mysql_connection_open(connection, error));
    TRY(start_result(reader, connection, page, error));
    for (size_t sent_count = 0;; sent_count++) {
        MysqlRow row = {0};
        TRY(mysql_connection_next_row(connection, &row, error));
        if (row.cells == NULL) {
            haul->is_last = sent_count < page.most_rows && sent_count == haul->row_count;
            return true;
        }
        if (has_room(haul)) {
            take_row(reader, &row, haul);
            scan_statement_mark(&reader->scan->target, &row, key_cell, &reader->bookmark);
        }
    }
}

static bool read_page(ScanReader *reader, Split *split, Haul *haul, Error *error) {
    /* Mostly the server has only closed an idle connection. */
    const bool was_open = reader->connection.handle != NULL;
    TRY(fetch_page(reader, split, haul, error) ||
        (was_open && error->code == ERROR_UNAVAILABLE && fetch_page(reader, split, haul, error)));
    if (haul->row_count > 0) {
        split->check = reader->scan->key_hash;
        split->bookmark.length = 0;
        buffer_append_slice(&split->bookmark, buffer_slice(&reader->bookmark));
        reader->page_rows = MAX(ENOUGH_BYTES * haul->row_count / (haul->byte_count + 1), 1);
    }
    return true;
}

static bool open_stream(ScanReader *reader, const Split *split, Error *error) {
    ScanCursor *cursor = split->cursor;
    MysqlConnection *connection = &cursor->connection;
    TRY(mysql_connection_open(connection, error));
    TRY(mysql_connection_execute(connection, SLICE(WAIT_FOR_READER), error));
    TRY(start_result(reader, connection, (ScanPage){cursor->range}, error));
    uint64_t check = 0;
    for (int64_t passed = 0; passed < split->position && connection->stream != NULL; passed++) {
        MysqlRow row = {0};
        TRY(mysql_connection_next_row(connection, &row, error));
        check += row.cells == NULL ? 0 : hash_bytes(record_of(reader, &row));
    }
    if (check == split->check && connection->stream != NULL) {
        return true;
    }
    error_set(error, ERROR_STATE,
              "the scan cannot resume, since %s has no key to go on from, and its first %" PRId64
              " rows are not those that were read",
              reader->scan->target.table.name, split->position);
    return error_hint(error, START_ANEW " A table with a primary key may change while it is read.");
}

static bool read_stream(ScanReader *reader, Split *split, Haul *haul, Error *error) {
    MysqlConnection *connection = &((ScanCursor *)split->cursor)->connection;
    TRY(connection->stream != NULL || open_stream(reader, split, error));
    found_rows_start(&reader->rows.found, haul->arena, haul->most_rows);
    while (!haul->is_last && has_room(haul)) {
        MysqlRow row = {0};
        TRY(mysql_connection_next_row(connection, &row, error));
        haul->is_last = row.cells == NULL;
        split->check += haul->is_last ? 0 : hash_bytes(take_row(reader, &row, haul));
    }
    if (haul->is_last) {
        mysql_connection_close(connection);
    }
    return true;
}

static bool open_cursor(ScanReader *reader, Split *split, Error *error) {
    const JdbcScan *scan = reader->scan;
    const ScanRange *range = scan->ranges;
    const ScanRange *end = range + scan->config->partition.count;
    while (range < end && strcmp(range->name, split->name) != 0) {
        range++;
    }
    const uint64_t former_key_hash = split->bookmark.length > 0 ? split->check : 0;
    if (range == end || (split->position > 0 && former_key_hash != scan->key_hash)) {
        error_set(error, ERROR_STATE, "the key of %s has changed since the scan began",
                  scan->target.table.name);
        return error_hint(error, START_ANEW);
    }
    ScanCursor *cursor = MEMORY_NEW(ScanCursor, 1);
    *cursor = (ScanCursor){range, closed_connection(scan)};
    split->cursor = cursor;
    return true;
}

static void hand_over(ScanReader *reader, const Haul *haul, Split *split, ReadResult *result) {
    int64_t *numbers = ARENA_ARRAY(haul->arena, int64_t, haul->row_count);
    for (size_t i = 0; i < haul->row_count; i++) {
        numbers[i] = split->position++;
    }
    selected_rows_finish(&reader->rows, &result->decoded);
    result->decoded.batch.origin.offsets = numbers;
    result->decoded.batch.origin.records = haul->records;
    result->record_count = haul->row_count;
    result->byte_count = haul->byte_count;
    split->available = split->position;
    split->is_finished = haul->is_last;
    split->end = haul->is_last ? split->position : SPLIT_NO_END;
}

static bool jdbc_read(void *self, Split *split, const ReadRequest *request, ReadResult *result,
                      Error *error) {
    ScanReader *reader = self;
    const JdbcScan *scan = reader->scan;
    TRY(selected_rows_bind(&reader->rows, &scan->target.table, error));
    TRY(split->cursor != NULL || open_cursor(reader, split, error));
    Haul haul = {request->arena, request->most_records};
    if (scan->config->fetch_size > 0) {
        haul.most_rows = MIN(haul.most_rows, (size_t)scan->config->fetch_size);
    }
    haul.records = ARENA_ARRAY(haul.arena, Slice, haul.most_rows);
    TRY(scan->target.key != NULL ? read_page(reader, split, &haul, error)
                                 : read_stream(reader, split, &haul, error));
    hand_over(reader, &haul, split, result);
    return true;
}

static void jdbc_close_split(void *source, Split *split) {
    ScanCursor *cursor = split->cursor;
    mysql_connection_close(&cursor->connection);
    free(cursor);
}

static void jdbc_close_reader(void *self) {
    ScanReader *reader = self;
    mysql_connection_close(&reader->connection);
    selected_rows_close(&reader->rows);
    buffer_free(&reader->statement);
    buffer_free(&reader->record);
    buffer_free(&reader->bookmark);
    free(reader);
}

static void jdbc_close(void *source) {
    JdbcScan *scan = source;
    arena_free(&scan->arena);
    free(scan);
}

const SourceType jdbc_scan = {
    .is_bounded = jdbc_is_bounded,
    .position_unit = "row",
    .open = jdbc_open,
    .discover = jdbc_discover,
    .open_reader = jdbc_open_reader,
    .read = jdbc_read,
    .close_split = jdbc_close_split,
    .close_reader = jdbc_close_reader,
    .close = jdbc_close,
};
