/* Values on their way to the server. They are packed without knowing the stored columns, and
 * become literals once those are known.
 *
 * Checkpoints hold packed values. Each is a letter, and then:
 *   0        nothing: it is NULL
 *   n, f     a number, and a FLOAT, as text led by its length
 *   s, b     text, and bytes, led by their length
 *   d, t     a DATE, and a TIME, in signed milliseconds
 *   w, i     a wall clock's time, and an instant, in signed milliseconds and then nanoseconds */
#pragma once
#include "connectors/jdbc/stored_table.h"
#include "runtime/base/wire.h"
#include "runtime/data/vector.h"

void sent_value_pack(Buffer *packed, const Vector *vector, size_t row);

/* Reads a packed value, and appends it as a literal for `column`. Returns NULL, or a reason in
 * `arena` if the server would change the value to store it and yet raise no error. */
const char *sent_value_append(Buffer *statement, WireReader *packed, const StoredColumn *column,
                              const TimeZone *zone, Arena *arena);

/* Appends packed values as a JSON array, for people. */
void sent_values_describe(Buffer *text, Slice packed);
