#include "connectors/jdbc/mysql_errors.h"

#include <mysqld_error.h>
#include <string.h>

/* The client library's header has MariaDB's numbers only. */
enum {
    MYSQL_GENERATED_COLUMN_SET = 3105,
    MYSQL_CHECK_VIOLATED = 3819,
    MYSQL_CANNOT_CONVERT_STRING = 3854,
    MYSQL_IMPOSSIBLE_CONVERSION = 3988,
    TIDB_LOCKED_ROW_CONFLICT = 8002,
    TIDB_TRANSACTION_TOO_LARGE = 8004,
    TIDB_LATCH_CONFLICT = 8005,
    TIDB_COMMIT_RETRYABLE = 8022,
    TIDB_ENTRY_TOO_LARGE = 8025,
    TIDB_WRITE_CONFLICT = 9007,
};

ErrorCode mysql_error_of_reading(unsigned number) {
    switch (number) {
    case ER_ACCESS_DENIED_ERROR:
    case ER_BAD_DB_ERROR:
    case ER_BAD_FIELD_ERROR:
    case ER_COLUMNACCESS_DENIED_ERROR:
    case ER_DBACCESS_DENIED_ERROR:
    case ER_NO_SUCH_TABLE:
    case ER_PARSE_ERROR:
    case ER_TABLEACCESS_DENIED_ERROR:
    case ER_VIEW_INVALID:
    case ER_WRONG_TABLE_NAME:
        return ERROR_REFUSED;
    default:
        return ERROR_UNAVAILABLE;
    }
}

/* A bad value, a broken constraint, or a trigger's SIGNAL. */
static bool state_blames_row(const char *sql_state) {
    return strncmp(sql_state, "22", 2) == 0 || strncmp(sql_state, "23", 2) == 0 ||
           strncmp(sql_state, "45", 2) == 0;
}

ErrorCode mysql_error_of_writing(unsigned number, const char *sql_state) {
    switch (number) {
    case ER_CANT_AGGREGATE_2COLLATIONS:
    case ER_INVALID_CHARACTER_STRING:
    case ER_NO_PARTITION_FOR_GIVEN_VALUE:
    case ER_SIGNAL_EXCEPTION:
    case ER_SIGNAL_NOT_FOUND:
    case ER_TOO_BIG_ROWSIZE:
    case ER_TRANS_CACHE_FULL:
    case ER_TRUNCATED_WRONG_VALUE_FOR_FIELD:
    case ER_UNDO_RECORD_TOO_BIG:
    case ER_VIEW_CHECK_FAILED:
    case ER_WRONG_VALUE:
    case ER_WRONG_VALUE_FOR_TYPE:
    case WARN_DATA_TRUNCATED:
    case MYSQL_CANNOT_CONVERT_STRING:
    case MYSQL_CHECK_VIOLATED:
    case MYSQL_IMPOSSIBLE_CONVERSION:
    case TIDB_ENTRY_TOO_LARGE:
    case TIDB_TRANSACTION_TOO_LARGE:
        return ERROR_DATA;
    case ER_FIELD_SPECIFIED_TWICE:
    case ER_NO_DEFAULT_FOR_FIELD:
    case ER_NO_DEFAULT_FOR_VIEW_FIELD:
    case ER_NON_INSERTABLE_TABLE:
    case ER_NON_UPDATABLE_TABLE:
    case ER_SPECIFIC_ACCESS_DENIED_ERROR:
    case ER_WARNING_NON_DEFAULT_VALUE_FOR_GENERATED_COLUMN:
    case MYSQL_GENERATED_COLUMN_SET:
        return ERROR_REFUSED;
    default:
        return state_blames_row(sql_state) ? ERROR_DATA : mysql_error_of_reading(number);
    }
}

bool mysql_error_is_conflict(unsigned number) {
    return number == ER_LOCK_DEADLOCK || number == TIDB_LOCKED_ROW_CONFLICT ||
           number == TIDB_LATCH_CONFLICT || number == TIDB_COMMIT_RETRYABLE ||
           number == TIDB_WRITE_CONFLICT;
}
