/* One thread's connection to a server that speaks the MySQL protocol. Every failure names the
 * server and closes the connection. It is ERROR_UNAVAILABLE unless trying again cannot help. */
#pragma once
#include "connectors/jdbc/jdbc_url.h"
#include "runtime/base/buffer.h"
#include "runtime/base/patience.h"

#include <mysql.h>

/* Start with `(MysqlConnection){url, patience}`. */
typedef struct MysqlConnection {
    const JdbcUrl *url;
    const Patience *patience;
    size_t host;           /* The one in use, or to try first. */
    MYSQL *handle;         /* NULL while closed. */
    MYSQL_RES *stream;     /* The result that is being read row by row, or NULL. */
    size_t packet_bytes;   /* The server's max_allowed_packet, or 0 until it is needed. */
    unsigned error_number; /* The server's, if the last statement failed with one. */
} MysqlConnection;

/* A cell is NULL for SQL's NULL. */
typedef struct MysqlRow {
    MYSQL_ROW cells;
    const unsigned long *lengths;
} MysqlRow;

static inline Slice mysql_row_text(const MysqlRow *row, size_t column) {
    return (Slice){row->cells[column], row->lengths[column]};
}

/* Connects to the first host that answers. The session has UTC, utf8mb4, autocommit and
 * strict mode. */
MUST_CHECK bool mysql_connection_open(MysqlConnection *connection, Error *error);
void mysql_connection_close(MysqlConnection *connection);

/* Runs a statement and reads its whole result, which must have at least `column_count` columns. The
 * caller frees it with mysql_free_result(). */
MUST_CHECK bool mysql_connection_query(MysqlConnection *connection, Slice statement,
                                       size_t column_count, MYSQL_RES **result, Error *error);

/* Runs a statement whose rows are then fetched one at a time, before any other is run. */
MUST_CHECK bool mysql_connection_stream(MysqlConnection *connection, Slice statement,
                                        size_t column_count, Error *error);
/* The row is borrowed until the next call. After the last, its cells are NULL. */
MUST_CHECK bool mysql_connection_next_row(MysqlConnection *connection, MysqlRow *row, Error *error);

/* Runs a statement without a result. If a row is to blame or the statement is too large, it fails
 * with ERROR_DATA and the server's own words, and the connection and any transaction stay open. */
MUST_CHECK bool mysql_connection_execute(MysqlConnection *connection, Slice statement,
                                         Error *error);

/* Appends a table's or a column's name, quoted. */
void mysql_append_name(Buffer *statement, const char *name);
