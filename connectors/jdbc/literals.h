/* Values as SQL text. Whatever needs escaping goes as hexadecimal, so no value can be read as SQL,
 * whatever the session's modes. */
#pragma once
#include "runtime/base/buffer.h"
#include "runtime/types/calendar.h"

void literal_append_integer(Buffer *statement, int64_t value);
/* X'...', which the server may take for a number where one is wanted. */
void literal_append_hex(Buffer *statement, Slice bytes);
void literal_append_bytes(Buffer *statement, Slice bytes);
/* `text` is UTF-8. */
void literal_append_text(Buffer *statement, Slice text);

/* From 0001-01-01 to 9999-12-31. A literal outside is an error, and no row has such a date. */
static inline bool literal_has_date(int64_t millis) {
    const int64_t day = floor_divide(millis, MILLIS_PER_DAY);
    return day >= -719162 && day <= 2932896;
}
