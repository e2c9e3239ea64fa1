#include "connectors/jdbc/mysql_connection.h"

#include <errmsg.h>
#include <mysqld_error.h>
#include <pthread.h>

/* A server's own defaults could shift timestamps, hold an old snapshot, or cut a result short. */
#define SESSION_SET_UP \
    "SET time_zone = '+00:00', autocommit = 1, sql_select_limit = 18446744073709551615"
/* The library converts seconds to milliseconds in an int. */
#define LONGEST_TIMEOUT_S (INT32_MAX / 1000)

void mysql_connection_close(MysqlConnection *connection) {
    if (connection->handle != NULL) {
        mysql_close(connection->handle);
        connection->handle = NULL;
    }
}

static bool fail(MysqlConnection *connection, ErrorCode code, const char *cause, Error *error) {
    const JdbcHost *host = &connection->url->hosts.items[connection->host];
    error_set(error, code, "MySQL at %s:%u: %s", host->name, host->port, cause);
    mysql_connection_close(connection);
    connection->host = (connection->host + 1) % connection->url->hosts.count;
    return false;
}

/* Reading is always safe to repeat, so only what is known to last is not retried. */
static bool is_lasting(unsigned number) {
    switch (number) {
    case ER_ACCESS_DENIED_ERROR:
    case ER_BAD_DB_ERROR:
    case ER_BAD_FIELD_ERROR:
    case ER_COLUMNACCESS_DENIED_ERROR:
    case ER_DBACCESS_DENIED_ERROR:
    case ER_NO_SUCH_TABLE:
    case ER_PARSE_ERROR:
    case ER_TABLEACCESS_DENIED_ERROR:
        return true;
    default:
        return false;
    }
}

static bool fail_as_reported(MysqlConnection *connection, Error *error) {
    const unsigned number = mysql_errno(connection->handle);
    /* The library's text for this ends in the number of EINPROGRESS, which misleads. */
    const char *cause = number == CR_CONNECTION_ERROR ? "the connection was refused or timed out"
                                                      : mysql_error(connection->handle);
    return fail(connection, is_lasting(number) ? ERROR_REFUSED : ERROR_UNAVAILABLE, cause, error);
}

static bool set_timeout(MYSQL *handle, enum mysql_option option, int64_t timeout_ms) {
    const unsigned seconds = (unsigned)MIN((timeout_ms - 1) / 1000 + 1, LONGEST_TIMEOUT_S);
    return mysql_options(handle, option, &seconds) == 0;
}

/* Both switches are always set, since their defaults differ between the library's versions. */
static bool set_tls(MYSQL *handle, const JdbcUrl *url) {
    const my_bool encrypts = url->tls != JDBC_TLS_DISABLED;
    const my_bool verifies = url->tls == JDBC_TLS_VERIFIED;
    TRY(mysql_options(handle, MYSQL_OPT_SSL_ENFORCE, &encrypts) == 0);
    TRY(mysql_options(handle, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verifies) == 0);
    TRY(!verifies || url->ca_file == NULL ||
        mysql_options(handle, MYSQL_OPT_SSL_CA, url->ca_file) == 0);
    return !encrypts || url->tls_versions == NULL ||
           mysql_options(handle, MARIADB_OPT_TLS_VERSION, url->tls_versions) == 0;
}

static bool set_options(MYSQL *handle, const JdbcUrl *url) {
    const unsigned tcp = MYSQL_PROTOCOL_TCP; /* Or else "localhost" would mean a Unix socket. */
    const unsigned no_local_files = 0;       /* Or else a server could ask for our files. */
    const my_bool no_reconnect = 0;          /* It would lose the session's set-up. */
    /* With any other plug-in a server could ask for the password in clear. */
    const char *const logins = "mysql_native_password,caching_sha2_password,sha256_password,"
                               "client_ed25519";
    return mysql_options(handle, MYSQL_OPT_PROTOCOL, &tcp) == 0 &&
           mysql_options(handle, MYSQL_OPT_LOCAL_INFILE, &no_local_files) == 0 &&
           mysql_options(handle, MYSQL_OPT_RECONNECT, &no_reconnect) == 0 &&
           mysql_options(handle, MYSQL_SET_CHARSET_NAME, "utf8mb4") == 0 &&
           (url->tls == JDBC_TLS_VERIFIED ||
            mysql_options(handle, MARIADB_OPT_RESTRICTED_AUTH, logins) == 0) &&
           set_timeout(handle, MYSQL_OPT_CONNECT_TIMEOUT, url->connect_timeout_ms) &&
           set_timeout(handle, MYSQL_OPT_READ_TIMEOUT, url->socket_timeout_ms) &&
           set_timeout(handle, MYSQL_OPT_WRITE_TIMEOUT, url->socket_timeout_ms) &&
           set_tls(handle, url);
}

static bool open_host(MysqlConnection *connection, Error *error) {
    const JdbcUrl *url = connection->url;
    const JdbcHost *host = &url->hosts.items[connection->host];
    MYSQL *handle = mysql_init(NULL);
    connection->handle = handle;
    if (handle == NULL || !set_options(handle, url)) {
        return fail(connection, ERROR_UNAVAILABLE, "the client could not be set up", error);
    }
    /* With a NULL password the library would take one from the environment. */
    const char *password = url->password != NULL ? url->password : "";
    if (mysql_real_connect(handle, host->name, url->user, password, url->database, host->port, NULL,
                           0) == NULL) {
        return fail_as_reported(connection, error);
    }
    /* Unless it verifies, the library goes on in plain text when the server has no TLS. */
    if (url->tls >= JDBC_TLS_REQUIRED && mysql_get_ssl_cipher(handle) == NULL) {
        return fail(connection, ERROR_REFUSED, "'url' asks for TLS, which the server lacks", error);
    }
    return mysql_query(handle, SESSION_SET_UP) == 0 || fail_as_reported(connection, error);
}

static void start_library(void) {
    mysql_library_init(0, NULL, NULL);
}

bool mysql_connection_open(MysqlConnection *connection, Error *error) {
    /* mysql_init() would start the library itself, but not safely from several threads. */
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
    for (size_t tried = 0; tried < connection->url->hosts.count; tried++) {
        if (open_host(connection, error)) {
            return true;
        }
    }
    return false;
}

bool mysql_connection_query(MysqlConnection *connection, Slice statement, size_t column_count,
                            MYSQL_RES **result, Error *error) {
    MYSQL *handle = connection->handle;
    if (mysql_send_query(handle, statement.data, statement.length) != 0) {
        return fail_as_reported(connection, error);
    }
    if (!patience_await_input(connection->patience, mysql_get_socket(handle),
                              connection->url->socket_timeout_ms)) {
        return fail(connection, ERROR_UNAVAILABLE, "no answer in time", error);
    }
    if (mysql_read_query_result(handle) != 0) {
        return fail_as_reported(connection, error);
    }
    if (mysql_field_count(handle) < column_count) {
        return fail(connection, ERROR_UNAVAILABLE, "a result has too few columns", error);
    }
    *result = mysql_store_result(handle);
    return *result != NULL || fail_as_reported(connection, error);
}

void mysql_append_name(Buffer *statement, const char *name) {
    buffer_append_char(statement, '`');
    for (; *name != '\0'; name++) {
        if (*name == '`') {
            buffer_append_char(statement, '`');
        }
        buffer_append_char(statement, *name);
    }
    buffer_append_char(statement, '`');
}
