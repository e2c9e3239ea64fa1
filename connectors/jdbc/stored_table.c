#include "connectors/jdbc/stored_table.h"

#include "runtime/base/suggest.h"

#include <strings.h>

/* The first columns of SHOW FULL COLUMNS. */
enum {
    SHOWN_NAME,
    SHOWN_TYPE,
    SHOWN_COLLATION,
    SHOWN_NULLABLE,
    SHOWN_COUNT
};

/* Some columns of SHOW INDEX, which lists each index's parts together and in order. */
enum {
    INDEX_NON_UNIQUE = 1,
    INDEX_NAME = 2,
    INDEX_COLUMN = 4,
    INDEX_PREFIX = 7,
    INDEX_COUNT
};

typedef struct StoredType {
    const char *name;
    StoredKind kind;
    unsigned traits;
    size_t most_bytes;
} StoredType;

static const StoredType stored_types[] = {
    {"tinyint", STORED_NUMBER, TRAIT_ORDERED},
    {"smallint", STORED_NUMBER, TRAIT_ORDERED},
    {"mediumint", STORED_NUMBER, TRAIT_ORDERED},
    {"int", STORED_NUMBER, TRAIT_ORDERED},
    {"bigint", STORED_NUMBER, TRAIT_ORDERED},
    {"decimal", STORED_NUMBER, TRAIT_ORDERED},
    {"float", STORED_NUMBER, TRAIT_FLOATING | TRAIT_SINGLE_FLOAT},
    {"double", STORED_NUMBER, TRAIT_FLOATING},
    {"bit", STORED_BIT},
    {"year", STORED_YEAR, TRAIT_ORDERED},
    {"time", STORED_TIME, TRAIT_ORDERED},
    {"date", STORED_DATE, TRAIT_ORDERED},
    {"datetime", STORED_DATETIME, TRAIT_ORDERED},
    {"timestamp", STORED_INSTANT, TRAIT_ORDERED},
    {"binary", STORED_STRING, TRAIT_ORDERED | TRAIT_PADDED},
    {"varbinary", STORED_STRING, TRAIT_ORDERED},
    {"char", STORED_STRING, TRAIT_ORDERED | TRAIT_FREE_TEXT | TRAIT_TRIMMED},
    {"varchar", STORED_STRING, TRAIT_ORDERED | TRAIT_FREE_TEXT},
    {"tinytext", STORED_STRING, TRAIT_FREE_TEXT, (1 << 8) - 1},
    {"text", STORED_STRING, TRAIT_FREE_TEXT, (1 << 16) - 1},
    {"mediumtext", STORED_STRING, TRAIT_FREE_TEXT, (1 << 24) - 1},
    {"longtext", STORED_STRING, TRAIT_FREE_TEXT, UINT32_MAX},
};

static StoredType type_named(const char *type) {
    const Slice name = {type, strcspn(type, "( ")};
    for (size_t i = 0; i < COUNT_OF(stored_types); i++) {
        if (slice_equal(name, slice_of(stored_types[i].name))) {
            return stored_types[i];
        }
    }
    return (StoredType){.kind = STORED_STRING};
}

/* For a type such as "decimal(9,2)". */
static int32_t number_after(const char *type, char mark, int32_t otherwise) {
    const char *at = strchr(type, mark);
    return at == NULL ? otherwise : (int32_t)strtol(at + 1, NULL, 10);
}

static int32_t fraction_digits_of(const StoredColumn *column) {
    switch (column->kind) {
    case STORED_STRING:
        return ANY_FRACTION;
    case STORED_TIME:
    case STORED_DATETIME:
    case STORED_INSTANT:
        return number_after(column->type, '(', 0);
    default:
        return number_after(column->type, ',', column->traits & TRAIT_FLOATING ? ANY_FRACTION : 0);
    }
}

static void add_column(Arena *arena, StoredTable *table, MYSQL_ROW row) {
    if (row[SHOWN_NAME] == NULL || row[SHOWN_TYPE] == NULL || row[SHOWN_NULLABLE] == NULL) {
        return;
    }
    const StoredType type = type_named(row[SHOWN_TYPE]);
    const char *collation = row[SHOWN_COLLATION];
    const bool is_text = collation != NULL && strchr(collation, '_') != NULL;
    StoredColumn column = {.name = arena_strdup(arena, row[SHOWN_NAME]),
                           .type = arena_strdup(arena, row[SHOWN_TYPE]),
                           .kind = type.kind,
                           .traits = type.traits,
                           .collation = is_text ? arena_strdup(arena, collation) : NULL,
                           .is_nullable = strcmp(row[SHOWN_NULLABLE], "NO") != 0,
                           .most_bytes = type.most_bytes};
    column.fraction_digits = fraction_digits_of(&column);
    if (column.traits & TRAIT_FREE_TEXT) {
        column.most_characters = (size_t)number_after(column.type, '(', 0);
    }
    if (column.traits & TRAIT_PADDED) {
        column.most_bytes = (size_t)number_after(column.type, '(', 1);
    }
    ARENA_PUSH(arena, &table->columns, column);
}

static const StoredColumn *column_named(const StoredTable *table, const char *name) {
    for (size_t i = 0; i < table->columns.count; i++) {
        if (strcasecmp(table->columns.items[i].name, name) == 0) {
            return &table->columns.items[i];
        }
    }
    return NULL;
}

static void add_key_part(Arena *arena, StoredTable *table, MYSQL_ROW row) {
    const char *name = row[INDEX_NAME];
    if (name == NULL || row[INDEX_NON_UNIQUE] == NULL || strcmp(row[INDEX_NON_UNIQUE], "0") != 0) {
        return;
    }
    if (table->keys.count == 0 ||
        strcmp(table->keys.items[table->keys.count - 1].name, name) != 0) {
        ARENA_PUSH(arena, &table->keys, (UniqueKey){arena_strdup(arena, name)});
    }
    UniqueKey *key = &table->keys.items[table->keys.count - 1];
    const StoredColumn *column =
        row[INDEX_COLUMN] == NULL ? NULL : column_named(table, row[INDEX_COLUMN]);
    key->has_prefix |= row[INDEX_PREFIX] != NULL;
    key->has_expression |= column == NULL;
    if (column != NULL) {
        ARENA_PUSH(arena, &key->columns, column);
    }
}

typedef struct Listing {
    const char *statement; /* Less the table's name. */
    size_t column_count;
    void (*add)(Arena *arena, StoredTable *table, MYSQL_ROW row);
} Listing;

static bool read_listing(MysqlConnection *connection, Arena *arena, Listing listing,
                         StoredTable *table, Error *error) {
    Buffer statement = {0};
    buffer_append_text(&statement, listing.statement);
    mysql_append_name(&statement, table->name);
    MYSQL_RES *result = NULL;
    const bool succeeded = mysql_connection_query(connection, buffer_slice(&statement),
                                                  listing.column_count, &result, error);
    buffer_free(&statement);
    TRY(succeeded);
    for (MYSQL_ROW row; (row = mysql_fetch_row(result)) != NULL;) {
        listing.add(arena, table, row);
    }
    mysql_free_result(result);
    return true;
}

bool stored_table_read(MysqlConnection *connection, Arena *arena, const char *name, bool wants_keys,
                       StoredTable *table, Error *error) {
    const Listing columns = {"SHOW FULL COLUMNS FROM ", SHOWN_COUNT, add_column};
    const Listing keys = {"SHOW INDEX FROM ", INDEX_COUNT, add_key_part};
    *table = (StoredTable){.name = name};
    TRY(read_listing(connection, arena, columns, table, error));
    return !wants_keys || read_listing(connection, arena, keys, table, error);
}

bool stored_table_find(const StoredTable *table, const char *name, const StoredColumn **column,
                       Error *error) {
    *column = column_named(table, name);
    if (*column != NULL) {
        return true;
    }
    Suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < table->columns.count; i++) {
        suggestion_offer(&suggestion, table->columns.items[i].name);
    }
    error_set(error, ERROR_REFUSED, "the database's table %s has no column \"%s\"", table->name,
              name);
    suggestion_hint(&suggestion, error);
    return false;
}

/* Across these groups the server would convert, skip the index, and find 'abc' equal to 0. */
static bool can_compare(const Type *declared, StoredKind stored) {
    switch (stored) {
    case STORED_STRING:
        return type_layout(declared) == LAYOUT_STRING;
    case STORED_NUMBER:
    case STORED_BIT:
    case STORED_YEAR:
        return type_is_numeric(declared) || declared->kind == TYPE_BOOLEAN;
    case STORED_TIME:
        return declared->kind == TYPE_TIME;
    default:
        return type_is_timestamp(declared) ||
               (declared->kind == TYPE_DATE && stored != STORED_INSTANT);
    }
}

bool stored_table_find_key(const StoredTable *table, const Field *field,
                           const StoredColumn **column, Error *error) {
    TRY(stored_table_find(table, field->name, column, error));
    if (can_compare(field->type, (*column)->kind)) {
        return true;
    }
    error_set(error, ERROR_REFUSED, "the key \"%s\" is declared as %s, but %s has it as %s",
              field->name, type_kind_name(field->type->kind), table->name, (*column)->type);
    return error_hint(error, "Declare the stored type, and CAST the query's value to it.");
}

static bool are_all_among(const StoredColumnList *some, const StoredColumnList *others) {
    size_t found_count = 0;
    for (size_t i = 0; i < some->count; i++) {
        size_t other = 0;
        while (other < others->count && others->items[other] != some->items[i]) {
            other++;
        }
        found_count += other < others->count;
    }
    return found_count == some->count;
}

bool stored_table_is_unique_by(const StoredTable *table, const StoredColumnList *columns) {
    for (size_t i = 0; i < table->keys.count; i++) {
        const UniqueKey *key = &table->keys.items[i];
        if (!key->has_expression && are_all_among(&key->columns, columns)) {
            return true;
        }
    }
    return false;
}

bool stored_table_collides_only_by(const StoredTable *table, const StoredColumnList *columns) {
    for (size_t i = 0; i < table->keys.count; i++) {
        const UniqueKey *key = &table->keys.items[i];
        if (key->has_prefix || !are_all_among(columns, &key->columns)) {
            return false;
        }
    }
    return true;
}

void stored_columns_append_names(Buffer *statement, const StoredColumnList *columns) {
    for (size_t i = 0; i < columns->count; i++) {
        buffer_append_text(statement, i == 0 ? "" : ",");
        mysql_append_name(statement, columns->items[i]->name);
    }
}
