#include "connectors/jdbc/scan_statement.h"

#include "connectors/jdbc/literals.h"
#include "runtime/base/wire.h"

static bool can_order_rows(const UniqueKey *key) {
    bool is_able = !key->has_prefix && !key->has_expression;
    for (size_t i = 0; i < key->columns.count; i++) {
        const StoredColumn *column = key->columns.items[i];
        is_able &= !column->is_nullable && (column->traits & TRAIT_ORDERED) != 0;
    }
    return is_able;
}

bool scan_target_complete(ScanTarget *target, const ScanPartitioning *partitioning, Error *error) {
    const StoredTable *table = &target->table;
    for (size_t i = 0; target->key == NULL && i < table->keys.count; i++) {
        target->key = can_order_rows(&table->keys.items[i]) ? &table->keys.items[i] : NULL;
    }
    if (partitioning->column == NULL) {
        return true;
    }
    TRY(stored_table_find(table, partitioning->column, &target->partition, error));
    return target->partition->kind != STORED_STRING ||
           error_set(error, ERROR_REFUSED,
                     "'scan.partition.column' must be a number, a date or a time, but \"%s\" is %s",
                     target->partition->name, target->partition->type);
}

/* A date is compared as a number, since a bound such as 20240577 is no date. */
static void append_bound(Buffer *statement, const StoredColumn *column, const char *comparison,
                         int64_t bound) {
    buffer_append_text(statement, " AND ");
    selected_rows_append_name(statement, column);
    buffer_append_text(statement, column->kind == STORED_NUMBER ? "" : " + 0");
    buffer_append_text(statement, comparison);
    literal_append_integer(statement, bound);
}

static bool is_plain_number(Slice text) {
    for (size_t i = 0; i < text.length; i++) {
        if (text.data[i] == '\0' || strchr("0123456789.-", text.data[i]) == NULL) {
            return false;
        }
    }
    return text.length > 0;
}

/* A number in quotes may be compared as a DOUBLE, which cannot tell large ones apart. */
static void append_key_value(Buffer *statement, const StoredColumn *column, Slice text) {
    if ((column->kind == STORED_NUMBER || column->kind == STORED_YEAR) && is_plain_number(text)) {
        buffer_append_slice(statement, text);
    } else if (column->kind == STORED_STRING && column->collation == NULL) {
        literal_append_bytes(statement, text);
    } else {
        literal_append_text(statement, text);
    }
}

/* Spelt out, since for (a, b) > (7, 'x') not every server enters the index at that key. */
static void append_after(Buffer *statement, const StoredColumnList *key, Slice bookmark) {
    buffer_append_text(statement, " AND (");
    for (size_t last = 0; last < key->count; last++) {
        WireReader values = {bookmark};
        buffer_append_text(statement, last == 0 ? "" : " OR ");
        for (size_t i = 0; i <= last; i++) {
            selected_rows_append_name(statement, key->items[i]);
            buffer_append_text(statement, i < last ? " = " : " > ");
            append_key_value(statement, key->items[i], wire_get_slice(&values));
            buffer_append_text(statement, i < last ? " AND " : "");
        }
    }
    buffer_append_char(statement, ')');
}

static void append_page(Buffer *statement, const StoredColumnList *key, ScanPage page) {
    if (page.bookmark.length > 0) {
        append_after(statement, key, page.bookmark);
    }
    for (size_t i = 0; i < key->count; i++) {
        buffer_append_text(statement, i == 0 ? " ORDER BY " : ", ");
        selected_rows_append_name(statement, key->items[i]);
    }
    buffer_printf(statement, " LIMIT %zu", page.most_rows);
}

size_t scan_statement_write(const ScanTarget *target, const SelectedRows *rows, ScanPage page,
                            Buffer *statement) {
    const UniqueKey *key = target->key;
    statement->length = 0;
    buffer_append_text(statement, "SELECT 1");
    selected_rows_append_columns(rows, statement);
    if (key != NULL) {
        buffer_append_char(statement, ',');
        stored_columns_append_names(statement, &key->columns);
    }
    buffer_append_text(statement, " FROM ");
    mysql_append_name(statement, target->table.name);
    buffer_append_text(statement, " AS t");
    if (key != NULL) {
        /* By any other index, the server would sort all that is left of the range for each page. */
        buffer_append_text(statement, " FORCE INDEX (");
        mysql_append_name(statement, key->name);
        buffer_append_char(statement, ')');
    }
    buffer_append_text(statement, " WHERE TRUE");
    if (target->partition != NULL) {
        append_bound(statement, target->partition, " >= ", page.range->from);
        append_bound(statement, target->partition, page.range->is_last ? " <= " : " < ",
                     page.range->until);
    }
    if (key != NULL) {
        append_page(statement, &key->columns, page);
    }
    return SCAN_FIRST_VALUE_CELL + rows->found.row->field_count +
           (key == NULL ? 0 : key->columns.count);
}

void scan_statement_mark(const ScanTarget *target, const MysqlRow *row, size_t first_cell,
                         Buffer *bookmark) {
    bookmark->length = 0;
    for (size_t i = 0; i < target->key->columns.count; i++) {
        wire_put_slice(bookmark, mysql_row_text(row, first_cell + i));
    }
}
