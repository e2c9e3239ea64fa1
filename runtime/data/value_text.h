/* Values as CAST(... AS STRING) shows them, also for printed results and messages. */
#pragma once
#include "runtime/data/vector.h"
#include "runtime/types/time_zone.h"

/* NULL is written as NULL. `zone` is for TIMESTAMP_LTZ. */
void value_format(const Vector *vector, size_t row, const TimeZone *zone, Buffer *text);
/* The same for people to read: bytes are shown as x'00ff', and not taken for text. */
void value_display(const Vector *vector, size_t row, const TimeZone *zone, Buffer *text);

/* A copy in valid UTF-8: as in Java, each broken character has become one U+FFFD. */
Slice value_bytes_as_text(Arena *arena, Slice bytes);
/* The same as a C string, in which a NUL is U+FFFD too. Past `most_bytes` it ends in "...". */
const char *value_excerpt(Arena *arena, Slice bytes, size_t most_bytes);

typedef void (*ValueFormatter)(const Vector *vector, size_t row, const void *style, Buffer *text);
/* [1, 2] or {a=1, b=2}, for those who show the items in a style of their own. */
void value_format_list(const Vector *vector, size_t row, ValueFormatter format_item,
                       const void *style, Buffer *text);
