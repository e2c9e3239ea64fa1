/* What the server says of a table: its columns and its unique keys. */
#pragma once
#include "connectors/jdbc/mysql_connection.h"
#include "runtime/types/type.h"

#define ANY_FRACTION INT32_MAX

typedef enum StoredKind {
    STORED_STRING, /* Text, bytes, and every type that is not named here. */
    STORED_NUMBER,
    STORED_BIT,
    STORED_YEAR,
    STORED_TIME,
    STORED_DATE,
    STORED_DATETIME, /* What a wall clock shows. */
    STORED_INSTANT,  /* TIMESTAMP, which the session shows in UTC. */
} StoredKind;

typedef enum StoredTrait {
    /* Compared with its own text, a value is ordered as it is in an index. */
    TRAIT_ORDERED = 1 << 0,
    TRAIT_FREE_TEXT = 1 << 1, /* It keeps the characters that it is given. */
    TRAIT_TRIMMED = 1 << 2,   /* But for trailing spaces. */
    TRAIT_SINGLE_FLOAT = 1 << 3,
    TRAIT_FLOATING = 1 << 4,
    TRAIT_PADDED = 1 << 5, /* A shorter value is filled up with zero bytes. */
} StoredTrait;

typedef struct StoredColumn {
    const char *name;
    const char *type; /* Such as "bigint(20) unsigned". */
    StoredKind kind;
    unsigned traits;
    const char *collation; /* NULL unless it holds text. */
    bool is_nullable;
    int32_t fraction_digits; /* That it keeps of a number or of a second, or ANY_FRACTION. */
    size_t most_characters;  /* Of a VARCHAR, or else 0. */
    size_t most_bytes;       /* Of a TEXT or a BINARY, or else 0. */
} StoredColumn;

typedef LIST(const StoredColumn *) StoredColumnList;

typedef struct UniqueKey {
    const char *name;
    StoredColumnList columns;
    bool has_prefix;     /* It takes only the start of some column. */
    bool has_expression; /* Which is not among its columns. */
} UniqueKey;

typedef struct StoredTable {
    const char *name;
    LIST(StoredColumn) columns;
    LIST(UniqueKey) keys; /* The primary key comes first. A view has none. */
} StoredTable;

/* The table lives in `arena`. Its keys are left out unless `wants_keys` is set. */
MUST_CHECK bool stored_table_read(MysqlConnection *connection, Arena *arena, const char *name,
                                  bool wants_keys, StoredTable *table, Error *error);

/* Fails with ERROR_REFUSED if there is no such column. */
MUST_CHECK bool stored_table_find(const StoredTable *table, const char *name,
                                  const StoredColumn **column, Error *error);
/* The same, and also if the server cannot compare the column with values of the field's type. */
MUST_CHECK bool stored_table_find_key(const StoredTable *table, const Field *field,
                                      const StoredColumn **column, Error *error);

/* Whether the server sees to it that no two rows agree in all these columns. */
bool stored_table_is_unique_by(const StoredTable *table, const StoredColumnList *columns);
/* Whether rows that differ in these columns never collide in a unique key. */
bool stored_table_collides_only_by(const StoredTable *table, const StoredColumnList *columns);

/* Appends the names, quoted, with commas between them. */
void stored_columns_append_names(Buffer *statement, const StoredColumnList *columns);

/* Converts between an instant and a wall clock if only one side is an instant. */
static inline int64_t stored_time_shift(const TimeZone *zone, int64_t millis, bool from_instant,
                                        bool to_instant) {
    if (from_instant == to_instant) {
        return millis;
    }
    return from_instant ? time_zone_to_local(zone, millis) : time_zone_to_epoch(zone, millis);
}
