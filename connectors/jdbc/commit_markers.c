#include "connectors/jdbc/commit_markers.h"

#include "connectors/jdbc/literals.h"
#include "runtime/text/utf8.h"

#include <inttypes.h>
#include <mysqld_error.h>

#define COLUMNS                                                                  \
    " (instance BIGINT UNSIGNED NOT NULL, refused BIGINT UNSIGNED NOT NULL, "    \
    "checkpoint BIGINT UNSIGNED NOT NULL, item_count BIGINT UNSIGNED NOT NULL, " \
    "note TEXT NOT NULL, PRIMARY KEY (instance, refused)) ENGINE = InnoDB CHARACTER SET utf8mb4"
#define INSERTED " (instance, refused, checkpoint, item_count, note) "
#define OR_ELSE \
    "set 'sink.delivery-guarantee' = 'at-least-once', which may repeat rows after a crash."

enum {
    READ_REFUSED,
    READ_CHECKPOINT,
    READ_ITEM_COUNT,
    READ_NOTE,
    READ_COUNT
};

/* Starts a statement with these words and the table's name. */
static Buffer *begin(CommitMarkers *markers, const char *words) {
    markers->statement.length = 0;
    buffer_append_text(&markers->statement, words);
    mysql_append_name(&markers->statement, markers->table_name);
    return &markers->statement;
}

/* No item is to blame for what goes wrong in this table, so it is never an ERROR_DATA. */
static bool explain_failure(const CommitMarkers *markers, Error *error) {
    if (error->code == ERROR_UNAVAILABLE) {
        return false;
    }
    error->code = ERROR_REFUSED;
    error_context(error, "exactly-once appends need the marker table %s", markers->table_name);
    return error_hint(error, "Grant CREATE, SELECT, INSERT, UPDATE and DELETE on it, or name "
                             "another in 'sink.marker-table', or " OR_ELSE);
}

static bool execute(CommitMarkers *markers, Error *error) {
    return mysql_connection_execute(markers->connection, buffer_slice(&markers->statement),
                                    error) ||
           explain_failure(markers, error);
}

static bool check_engine(CommitMarkers *markers, const char *table_name, Error *error) {
    Buffer *statement = &markers->statement;
    statement->length = 0;
    buffer_append_text(statement, "SELECT e.engine FROM information_schema.tables AS t JOIN "
                                  "information_schema.engines AS e ON e.engine = t.engine WHERE "
                                  "e.transactions = 'NO' AND t.table_schema = DATABASE() AND "
                                  "t.table_name = ");
    literal_append_text(statement, slice_of(table_name));
    MYSQL_RES *result = NULL;
    TRY(mysql_connection_query(markers->connection, buffer_slice(statement), 1, &result, error));
    MYSQL_ROW row = mysql_fetch_row(result);
    const bool has_transactions = row == NULL || row[0] == NULL;
    if (!has_transactions) {
        error_set(error, ERROR_REFUSED,
                  "exactly-once appends need transactions, which %s lacks with the engine %s",
                  table_name, row[0]);
        error_hint(error, "Change it to InnoDB, or " OR_ELSE);
    }
    mysql_free_result(result);
    return has_transactions;
}

/* Runs each kind of statement that is needed, on no row. */
static bool try_privileges(CommitMarkers *markers, Error *error) {
    buffer_append_text(begin(markers, "UPDATE "), " SET item_count = item_count WHERE FALSE");
    TRY(execute(markers, error));
    buffer_append_text(begin(markers, "DELETE FROM "), " WHERE FALSE");
    TRY(execute(markers, error));
    buffer_append_text(begin(markers, "INSERT INTO "),
                       INSERTED "SELECT 0, 0, 0, 0, '' FROM DUAL WHERE FALSE");
    return execute(markers, error);
}

/* The table is created only if it is missing, since even IF NOT EXISTS takes the privilege. */
static bool ensure_table(CommitMarkers *markers, Error *error) {
    if (try_privileges(markers, error)) {
        return true;
    }
    TRY(markers->connection->error_number == ER_NO_SUCH_TABLE);
    TRY(mysql_connection_open(markers->connection, error));
    buffer_append_text(begin(markers, "CREATE TABLE IF NOT EXISTS "), COLUMNS);
    return execute(markers, error) && try_privileges(markers, error);
}

bool commit_markers_prepare(CommitMarkers *markers, Error *error) {
    TRY(check_engine(markers, markers->written_table_name, error));
    TRY(check_engine(markers, markers->table_name, error));
    /* A server that takes no writes for now is waited for once there is something to write. */
    return ensure_table(markers, error) ||
           (error->code == ERROR_UNAVAILABLE && mysql_connection_open(markers->connection, error));
}

static void append_row(CommitMarkers *markers, uint64_t refused, uint64_t checkpoint,
                       const char *note) {
    Slice text = slice_of(note);
    text.length = utf8_valid_length(text); /* A message may have been cut within a character. */
    buffer_printf(&markers->statement, "(%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",0,",
                  markers->instance_id, refused, checkpoint);
    literal_append_text(&markers->statement, text);
    buffer_append_char(&markers->statement, ')');
}

/* This also waits for a transaction that holds the row. */
static bool ensure_head_row(CommitMarkers *markers, Error *error) {
    buffer_append_text(begin(markers, "INSERT INTO "), INSERTED "VALUES ");
    append_row(markers, 0, 0, markers->written_table_name);
    buffer_append_text(&markers->statement, " ON DUPLICATE KEY UPDATE refused = 0");
    return execute(markers, error);
}

static uint64_t number_in(const char *cell) {
    return cell == NULL ? 0 : strtoull(cell, NULL, 10);
}

static bool read_rows(CommitMarkers *markers, Error *error) {
    Buffer *statement = begin(markers, "SELECT refused, checkpoint, item_count, note FROM ");
    buffer_printf(statement, " WHERE instance = %" PRIu64 " ORDER BY refused",
                  markers->instance_id);
    MYSQL_RES *result = NULL;
    TRY(mysql_connection_query(markers->connection, buffer_slice(statement), READ_COUNT, &result,
                               error) ||
        explain_failure(markers, error));
    markers->refusals.count = 0;
    arena_reset(&markers->arena);
    for (MYSQL_ROW row; (row = mysql_fetch_row(result)) != NULL;) {
        const uint64_t refused = number_in(row[READ_REFUSED]);
        if (refused == 0) {
            markers->checkpoint = number_in(row[READ_CHECKPOINT]);
            markers->item_count = number_in(row[READ_ITEM_COUNT]);
        } else if (row[READ_NOTE] != NULL) {
            const PastRefusal past = {refused - 1, arena_strdup(&markers->arena, row[READ_NOTE])};
            LIST_PUSH(&markers->refusals, past);
        }
    }
    mysql_free_result(result);
    markers->has_refusals = markers->refusals.count > 0;
    return true;
}

static int compare_numbers(const void *a, const void *b) {
    return ORDER_OF(((const PastRefusal *)a)->number, ((const PastRefusal *)b)->number);
}

static void refuse_again(const CommitMarkers *markers, ShippedItem *item) {
    const PastRefusal *past =
        markers->refusals.count == 0
            ? NULL
            : bsearch(&(PastRefusal){item->number}, markers->refusals.items,
                      markers->refusals.count, sizeof(PastRefusal), compare_numbers);
    if (past != NULL) {
        item->fate = ITEM_REFUSED;
        item->reason = past->reason;
    }
}

static bool is_done_with(const CommitMarkers *markers, uint64_t checkpoint, uint64_t number) {
    return checkpoint < markers->checkpoint ||
           (checkpoint == markers->checkpoint && number < markers->item_count);
}

bool commit_markers_recall(CommitMarkers *markers, Shipment *shipment, size_t *done_count,
                           Error *error) {
    if (!markers->is_read || markers->instance_id != shipment->instance_id) {
        markers->instance_id = shipment->instance_id;
        markers->is_read = ensure_table(markers, error) && ensure_head_row(markers, error) &&
                           read_rows(markers, error);
        TRY(markers->is_read);
    }
    size_t count = 0;
    for (; count < shipment->count &&
           is_done_with(markers, shipment->checkpoint, shipment->items[count].number);
         count++) {
        if (shipment->checkpoint == markers->checkpoint) {
            refuse_again(markers, &shipment->items[count]);
        }
    }
    *done_count = count;
    if (count == 0 || shipment->may_repeat) {
        return true;
    }
    error_set(error, ERROR_STATE,
              "%s says that another copy of this job has written its checkpoint %" PRIu64
              ", so the job's state is an old copy",
              markers->table_name, markers->checkpoint);
    return error_hint(error,
                      "Use the newest state. To go on from this one, which may repeat rows, "
                      "delete the rows with instance = %" PRIu64 " from that table.",
                      markers->instance_id);
}

static uint64_t end_of(const Shipment *shipment) {
    return shipment->items[shipment->count - 1].number + 1;
}

static bool move_head(CommitMarkers *markers, const Shipment *shipment, Error *error) {
    buffer_printf(begin(markers, "UPDATE "),
                  " SET checkpoint = %" PRIu64 ", item_count = %" PRIu64
                  " WHERE instance = %" PRIu64 " AND refused = 0 AND checkpoint = %" PRIu64
                  " AND item_count = %" PRIu64,
                  shipment->checkpoint, end_of(shipment), markers->instance_id, markers->checkpoint,
                  markers->item_count);
    TRY(execute(markers, error));
    if (mysql_affected_rows(markers->connection->handle) == 1) {
        return true;
    }
    mysql_connection_close(markers->connection);
    return error_set(error, ERROR_UNAVAILABLE, "the job's row in %s has changed since it was read",
                     markers->table_name);
}

static bool note_refusals(CommitMarkers *markers, const Shipment *shipment, size_t first,
                          Error *error) {
    buffer_append_text(begin(markers, "INSERT INTO "), INSERTED "VALUES ");
    size_t count = 0;
    for (size_t i = first; i < shipment->count; i++) {
        const ShippedItem *item = &shipment->items[i];
        if (item->fate == ITEM_REFUSED) {
            buffer_append_text(&markers->statement, count++ == 0 ? "" : ",");
            append_row(markers, item->number + 1, shipment->checkpoint, item->reason);
        }
    }
    return count == 0 || execute(markers, error);
}

bool commit_markers_advance(CommitMarkers *markers, const Shipment *shipment, size_t first,
                            Error *error) {
    TRY(move_head(markers, shipment, error));
    if (shipment->checkpoint != markers->checkpoint && markers->has_refusals) {
        buffer_printf(begin(markers, "DELETE FROM "),
                      " WHERE instance = %" PRIu64 " AND refused > 0", markers->instance_id);
        TRY(execute(markers, error));
    }
    return note_refusals(markers, shipment, first, error);
}

void commit_markers_confirm(CommitMarkers *markers, const Shipment *shipment) {
    if (shipment->checkpoint != markers->checkpoint) {
        markers->refusals.count = 0;
        markers->has_refusals = false;
    }
    for (size_t i = 0; i < shipment->count; i++) {
        markers->has_refusals |= shipment->items[i].fate == ITEM_REFUSED;
    }
    markers->checkpoint = shipment->checkpoint;
    markers->item_count = end_of(shipment);
}

void commit_markers_free(CommitMarkers *markers) {
    free(markers->refusals.items);
    arena_free(&markers->arena);
    buffer_free(&markers->statement);
}
