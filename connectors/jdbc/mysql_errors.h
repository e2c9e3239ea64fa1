/* What the error numbers of MySQL, MariaDB and TiDB mean for whoever got one. */
#pragma once
#include "runtime/base/error.h"

/* ERROR_REFUSED for what is known to last, or else ERROR_UNAVAILABLE: reading is safe to repeat. */
ErrorCode mysql_error_of_reading(unsigned number);

/* The same for a change, but ERROR_DATA if a row is to blame or the rows are too much at once. What
 * is not known is retried, which loses nothing. */
ErrorCode mysql_error_of_writing(unsigned number, const char *sql_state);

/* Whether the statement lost against another transaction, was undone, and may succeed at once. */
bool mysql_error_is_conflict(unsigned number);
