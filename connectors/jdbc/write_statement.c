#include "connectors/jdbc/write_statement.h"

#include "connectors/jdbc/sent_values.h"

#include <mysqld_error.h>

#define LARGEST_BIGINT "9223372036854775807"

void write_statement_begin(WriteStatement *statement, const WriteTarget *target, WriteKind kind) {
    Buffer *text = &statement->text;
    *statement = (WriteStatement){.target = target, .kind = kind, .text = *text};
    text->length = 0;
    buffer_append_text(text, kind == WRITE_DELETE ? "DELETE FROM " : "INSERT INTO ");
    mysql_append_name(text, target->table->name);
    if (kind == WRITE_DELETE) {
        buffer_append_text(text, " WHERE ");
        return;
    }
    buffer_append_text(text, " (");
    stored_columns_append_names(text, &target->columns);
    buffer_append_text(text, ") VALUES ");
}

/* Appends `pattern` with the column's name in place of each @. */
static void append_about(Buffer *text, const char *pattern, const StoredColumn *column) {
    for (; *pattern != '\0'; pattern++) {
        if (*pattern == '@') {
            mysql_append_name(text, column->name);
        } else {
            buffer_append_char(text, *pattern);
        }
    }
}

static const char *append_values(Buffer *text, const WriteTarget *target, Slice packed,
                                 Arena *arena) {
    WireReader reader = {packed};
    const char *misfit = NULL;
    for (size_t i = 0; misfit == NULL && i < target->columns.count; i++) {
        buffer_append_char(text, i == 0 ? '(' : ',');
        misfit = sent_value_append(text, &reader, target->columns.items[i], target->zone, arena);
    }
    return misfit;
}

/* The first comparison of a text uses the index, and the second spares a key that only the
 * collation takes for equal. */
static const char *append_key_match(Buffer *text, const WriteTarget *target, Slice packed,
                                    Arena *arena) {
    WireReader reader = {packed};
    const char *misfit = NULL;
    for (size_t i = 0; misfit == NULL && i < target->key.count; i++) {
        const StoredColumn *column = target->key.items[i];
        WireReader again = reader;
        append_about(text, i == 0 ? "(@=" : " AND @=", column);
        misfit = sent_value_append(text, &reader, column, target->zone, arena);
        if (misfit == NULL && (column->traits & TRAIT_FREE_TEXT)) {
            append_about(text, " AND CAST(CONVERT(@ USING utf8mb4) AS BINARY)=", column);
            misfit = sent_value_append(text, &again, column, target->zone, arena);
        }
    }
    return misfit;
}

const char *write_statement_add(WriteStatement *statement, Slice packed, Arena *arena) {
    Buffer *text = &statement->text;
    const size_t length_before = text->length;
    const bool deletes = statement->kind == WRITE_DELETE;
    if (statement->row_count > 0) {
        buffer_append_text(text, deletes ? " OR " : ",");
    }
    const char *misfit = deletes ? append_key_match(text, statement->target, packed, arena)
                                 : append_values(text, statement->target, packed, arena);
    if (misfit != NULL) {
        text->length = length_before;
        return misfit;
    }
    buffer_append_char(text, ')');
    statement->row_count++;
    return NULL;
}

static bool may_hit_another_row(const WriteTarget *target) {
    bool has_text = false;
    for (size_t i = 0; i < target->key.count; i++) {
        has_text |= (target->key.items[i]->traits & TRAIT_FREE_TEXT) != 0;
    }
    return has_text || !stored_table_collides_only_by(target->table, &target->key);
}

static void append_key_guard(Buffer *text, const StoredColumnList *key) {
    append_about(text, "@=IF(" LARGEST_BIGINT "+(NOT (", key->items[0]);
    for (size_t i = 0; i < key->count; i++) {
        const bool is_text = key->items[i]->traits & TRAIT_FREE_TEXT;
        buffer_append_text(text, i == 0 ? "" : " AND ");
        append_about(text,
                     is_text ? "CAST(@ AS BINARY)<=>CAST(VALUES(@) AS BINARY)" : "@<=>VALUES(@)",
                     key->items[i]);
    }
    append_about(text, "))>0,@,NULL)", key->items[0]);
}

static void append_update(Buffer *text, const WriteTarget *target, bool replaces) {
    buffer_append_text(text, " ON DUPLICATE KEY UPDATE ");
    if (replaces && may_hit_another_row(target)) {
        append_key_guard(text, &target->key);
    } else {
        append_about(text, "@=@", target->key.items[0]);
    }
    for (size_t i = 0; replaces && i < target->columns.count; i++) {
        if (target->columns.items[i] != target->key.items[0]) {
            append_about(text, ",@=VALUES(@)", target->columns.items[i]);
        }
    }
}

bool write_statement_run(WriteStatement *statement, MysqlConnection *connection, Error *error) {
    if (statement->row_count == 0) {
        return true;
    }
    if (statement->kind == WRITE_UPSERT || statement->kind == WRITE_INSERT_IF_ABSENT) {
        append_update(&statement->text, statement->target, statement->kind == WRITE_UPSERT);
    }
    if (mysql_connection_execute(connection, buffer_slice(&statement->text), error)) {
        return true;
    }
    if (connection->error_number == ER_DATA_OUT_OF_RANGE &&
        strstr(error->message, LARGEST_BIGINT) != NULL) {
        error_set(error, ERROR_DATA,
                  "it would overwrite another row, which has the same value in a second unique "
                  "key, or a primary key that the column's collation takes for equal");
    }
    return false;
}

void write_statement_free(WriteStatement *statement) {
    buffer_free(&statement->text);
}
