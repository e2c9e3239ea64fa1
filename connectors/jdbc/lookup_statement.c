#include "connectors/jdbc/lookup_statement.h"

#include "connectors/jdbc/literals.h"
#include "runtime/types/number_text.h"
#include "runtime/types/time_text.h"

#include <math.h>

/* The server plans each SELECT of the union, and gets no faster per key beyond this. */
#define MOST_KEYS 512
/* Well below the smallest max_allowed_packet that servers come with. */
#define ENOUGH_BYTES (512 * KIB)

/* The exponent makes it a DOUBLE for the server, which has no NaN and no infinity. */
static void append_double(Buffer *statement, double value) {
    if (isfinite(value)) {
        buffer_printf(statement, "%.17e", value);
    } else {
        buffer_append_text(statement, "NULL");
    }
}

static void append_timestamp(Buffer *statement, Timestamp timestamp) {
    /* The server keeps microseconds, and would round a finer key onto a row that differs. */
    if (!literal_has_date(timestamp.millis) || timestamp.nanos % 1000 != 0) {
        buffer_append_text(statement, "NULL");
        return;
    }
    char text[TIME_TEXT_BYTES];
    *timestamp_write(text, timestamp, ' ', 6) = '\0';
    buffer_printf(statement, "TIMESTAMP'%s'", text);
}

static void append_time(Buffer *statement, int64_t millis_of_day) {
    char text[TIME_TEXT_BYTES];
    *time_write(text, millis_of_day, 3) = '\0';
    buffer_printf(statement, "TIME'%s'", text);
}

static void append_key(Buffer *statement, const TimeZone *zone, const StoredColumn *stored,
                       const Vector *key, size_t row) {
    const Type *type = key->type;
    if (type_layout(type) == LAYOUT_STRING) {
        literal_append_hex(statement, key->strings[row]);
    } else if (type_is_integer(type)) {
        literal_append_integer(statement, key->ints[row]);
    } else if (type->kind == TYPE_BOOLEAN) {
        literal_append_integer(statement, key->bools[row]);
    } else if (type_is_floating(type)) {
        append_double(statement, key->doubles[row]);
    } else if (type->kind == TYPE_DECIMAL) {
        char *to = buffer_reserve(statement, NUMBER_TEXT_BYTES);
        buffer_commit(statement, decimal_write(to, key->wides[row], type->scale));
    } else if (type->kind == TYPE_TIME) {
        append_time(statement, key->ints[row]);
    } else if (type->kind == TYPE_DATE) {
        append_timestamp(statement, (Timestamp){.millis = key->ints[row] * MILLIS_PER_DAY});
    } else {
        Timestamp timestamp = vector_timestamp(key, row);
        timestamp.millis =
            stored_time_shift(zone, timestamp.millis, type->kind == TYPE_TIMESTAMP_LTZ,
                              stored->kind == STORED_INSTANT);
        append_timestamp(statement, timestamp);
    }
}

static void append_key_row(Buffer *statement, const LookupTarget *target, const Batch *keys,
                           size_t row, bool is_first) {
    buffer_append_text(statement, is_first ? "SELECT " : " UNION ALL SELECT ");
    literal_append_integer(statement, (int64_t)row);
    buffer_append_text(statement, is_first ? " AS i" : "");
    for (size_t i = 0; i < keys->column_count; i++) {
        buffer_append_char(statement, ',');
        append_key(statement, target->rows->zone, target->key.items[i], &keys->columns[i], row);
        if (is_first) {
            buffer_printf(statement, " AS k%zu", i);
        }
    }
}

static void append_converted_key(Buffer *statement, size_t key, const char *collation) {
    char *character_set = memory_printf("%.*s", (int)strcspn(collation, "_"), collation);
    buffer_printf(statement, "CONVERT(CONVERT(k.k%zu USING utf8mb4) USING ", key);
    mysql_append_name(statement, character_set);
    buffer_append_char(statement, ')');
    free(character_set);
}

/* An index on text is used only if the key has the column's collation. */
static void append_equality(Buffer *statement, const StoredColumn *column, const Type *declared,
                            size_t key) {
    selected_rows_append_name(statement, column);
    buffer_append_text(statement, " = ");
    if (column->collation == NULL) {
        buffer_printf(statement, "k.k%zu", key);
        return;
    }
    append_converted_key(statement, key, column->collation);
    buffer_append_text(statement, " COLLATE ");
    mysql_append_name(statement, column->collation);
    if (type_is_text(declared) &&
        slice_starts_with(slice_of(column->collation), SLICE("utf8mb4_"))) {
        return;
    }
    /* A character that the column's set lacks has become "?", and must not match a stored one. */
    buffer_append_text(statement, " AND CAST(CONVERT(");
    append_converted_key(statement, key, column->collation);
    buffer_printf(statement, " USING utf8mb4) AS BINARY) = k.k%zu", key);
}

size_t lookup_statement_write(const LookupTarget *target, const Batch *keys, size_t first_key,
                              Buffer *statement) {
    statement->length = 0;
    /* TiDB needs the hint to probe the index and not scan the table. The others pass over it. */
    buffer_append_text(statement, "SELECT /*+ INL_JOIN(t) */ k.i");
    selected_rows_append_columns(target->rows, statement);
    buffer_append_text(statement, " FROM (");
    size_t count = 0;
    do {
        append_key_row(statement, target, keys, first_key + count, count == 0);
        count++;
    } while (first_key + count < keys->row_count && count < MOST_KEYS &&
             statement->length < ENOUGH_BYTES);
    buffer_append_text(statement, ") AS k STRAIGHT_JOIN ");
    mysql_append_name(statement, target->table.name);
    for (size_t key = 0; key < target->key.count; key++) {
        buffer_append_text(statement, key == 0 ? " AS t ON " : " AND ");
        append_equality(statement, target->key.items[key], keys->columns[key].type, key);
    }
    return count;
}
