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
    size_t host;   /* The one in use, or to try first. */
    MYSQL *handle; /* NULL while closed. */
} MysqlConnection;

/* Connects to the first host that answers. The session has UTC, utf8mb4 and autocommit. */
MUST_CHECK bool mysql_connection_open(MysqlConnection *connection, Error *error);
void mysql_connection_close(MysqlConnection *connection);

/* Runs a statement and reads its whole result, which must have at least `column_count` columns. The
 * caller frees it with mysql_free_result(). */
MUST_CHECK bool mysql_connection_query(MysqlConnection *connection, Slice statement,
                                       size_t column_count, MYSQL_RES **result, Error *error);

/* Appends a table's or a column's name, quoted. */
void mysql_append_name(Buffer *statement, const char *name);
