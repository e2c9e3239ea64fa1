#include "connectors/jdbc/mysql_connection.h"

#include "connectors/jdbc/mysql_errors.h"

#include <errmsg.h>
#include <pthread.h>

/* A server's own defaults could shift timestamps, hold an old snapshot, cut a result short, or cut
 * a value to fit. */
#define SESSION_SET_UP                                                                    \
    "SET time_zone = '+00:00', autocommit = 1, sql_select_limit = 18446744073709551615, " \
    "sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'"
/* How often a statement that is a transaction of its own is repeated after losing a conflict. */
#define MOST_CONFLICTS 50
/* What a packet holds beside its statement, and some to spare. */
#define PACKET_HEAD_BYTES 16
/* The library converts seconds to milliseconds in an int. */
#define LONGEST_TIMEOUT_S (INT32_MAX / 1000)

void mysql_connection_close(MysqlConnection *connection) {
    if (connection->stream != NULL) {
        /* Or else the library would first read the rest of the result. */
        mariadb_cancel(connection->handle);
        mysql_free_result(connection->stream);
        connection->stream = NULL;
    }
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

static bool fail_as_reported(MysqlConnection *connection, Error *error) {
    const unsigned number = mysql_errno(connection->handle);
    /* The library's text for this ends in the number of EINPROGRESS, which misleads. */
    const char *cause = number == CR_CONNECTION_ERROR ? "the connection was refused or timed out"
                                                      : mysql_error(connection->handle);
    connection->error_number = number;
    return fail(connection, mysql_error_of_reading(number), cause, error);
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
    connection->packet_bytes = 0;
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

static bool send_and_wait(MysqlConnection *connection, Slice statement, Error *error) {
    MYSQL *handle = connection->handle;
    connection->error_number = 0;
    if (mysql_send_query(handle, statement.data, statement.length) != 0) {
        return fail_as_reported(connection, error);
    }
    return patience_await_input(connection->patience, mysql_get_socket(handle),
                                connection->url->socket_timeout_ms) ||
           fail(connection, ERROR_UNAVAILABLE, "no answer in time", error);
}

static bool begin_result(MysqlConnection *connection, Slice statement, size_t column_count,
                         Error *error) {
    TRY(send_and_wait(connection, statement, error));
    if (mysql_read_query_result(connection->handle) != 0) {
        return fail_as_reported(connection, error);
    }
    return mysql_field_count(connection->handle) >= column_count ||
           fail(connection, ERROR_UNAVAILABLE, "a result has too few columns", error);
}

bool mysql_connection_query(MysqlConnection *connection, Slice statement, size_t column_count,
                            MYSQL_RES **result, Error *error) {
    TRY(begin_result(connection, statement, column_count, error));
    *result = mysql_store_result(connection->handle);
    return *result != NULL || fail_as_reported(connection, error);
}

bool mysql_connection_stream(MysqlConnection *connection, Slice statement, size_t column_count,
                             Error *error) {
    TRY(begin_result(connection, statement, column_count, error));
    connection->stream = mysql_use_result(connection->handle);
    return connection->stream != NULL || fail_as_reported(connection, error);
}

bool mysql_connection_next_row(MysqlConnection *connection, MysqlRow *row, Error *error) {
    row->cells = mysql_fetch_row(connection->stream);
    if (row->cells != NULL) {
        row->lengths = mysql_fetch_lengths(connection->stream);
        return true;
    }
    /* A result that was broken off ends like a whole one. */
    if (mysql_errno(connection->handle) != 0) {
        return fail_as_reported(connection, error);
    }
    mysql_free_result(connection->stream);
    connection->stream = NULL;
    return true;
}

/* A server answers a longer statement by hanging up, which would pass for an outage. */
static bool check_length(MysqlConnection *connection, Slice statement, Error *error) {
    if (connection->packet_bytes == 0) {
        MYSQL_RES *result = NULL;
        TRY(mysql_connection_query(connection, SLICE("SELECT @@max_allowed_packet"), 1, &result,
                                   error));
        MYSQL_ROW row = mysql_fetch_row(result);
        connection->packet_bytes =
            row != NULL && row[0] != NULL ? strtoull(row[0], NULL, 10) : SIZE_MAX;
        mysql_free_result(result);
    }
    connection->error_number = 0;
    return statement.length + PACKET_HEAD_BYTES <= connection->packet_bytes ||
           error_set(error, ERROR_DATA,
                     "its statement has %zu bytes, and the server's max_allowed_packet is %zu",
                     statement.length, connection->packet_bytes);
}

bool mysql_connection_execute(MysqlConnection *connection, Slice statement, Error *error) {
    TRY(check_length(connection, statement, error));
    MYSQL *handle = connection->handle;
    unsigned status = 0;
    mariadb_get_infov(handle, MARIADB_CONNECTION_SERVER_STATUS, &status);
    size_t repeats_left = (status & SERVER_STATUS_IN_TRANS) != 0 ? 0 : MOST_CONFLICTS;
    do {
        TRY(send_and_wait(connection, statement, error));
        if (mysql_read_query_result(handle) == 0) {
            return true;
        }
        connection->error_number = mysql_errno(handle);
    } while (mysql_error_is_conflict(connection->error_number) && repeats_left-- > 0);
    const ErrorCode code = mysql_error_of_writing(connection->error_number, mysql_sqlstate(handle));
    return code == ERROR_DATA ? error_set(error, code, "%s", mysql_error(handle))
                              : fail(connection, code, mysql_error(handle), error);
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
