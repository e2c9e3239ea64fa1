/* Records in the order in which they were last written. All records of a table live equally long,
 * so this is also the order in which they expire, and neither a write nor an expiry searches. */
#pragma once
#include <stdint.h>

/* A member of a record. All zeroes is one that is in no order. It may not move while it is. */
typedef struct WriteMark {
    struct WriteMark *older;
    struct WriteMark *newer;
    int64_t written_ms;
} WriteMark;

/* All zeroes is empty. */
typedef struct WriteOrder {
    WriteMark *oldest;
    WriteMark *newest;
} WriteOrder;

/* Makes the mark the newest. `written_ms` may not be less than that of any other. */
void write_order_put(WriteOrder *order, WriteMark *mark, int64_t written_ms);
/* Makes a mark the oldest, unless it is in the order already. */
void write_order_put_first(WriteOrder *order, WriteMark *mark);
/* Accepts a mark that is in no order. */
void write_order_remove(WriteOrder *order, WriteMark *mark);
