/* A partition's rows that a frame or a LAG can still reach, oldest first. A queue is a stream of
 * bytes, in which a row is its time (varint) and its operands (slice). A "place" counts the bytes
 * that were ever pushed before it.
 *
 * The latest bytes are stored with the partition: the place of the oldest row, the length from
 * there, and those bytes (slice). Earlier ones are stored once, in pages, so that a checkpoint
 * costs what was added and not what is held. A page's key is the partition's key and then the place
 * of the page's end (u64). Its value is the bytes before that place (slice). A queue is in memory
 * either whole or not at all. */
#pragma once
#include "runtime/exec/operator.h"

typedef struct QueuePage QueuePage;

/* All zeroes is empty. It is a member of its partition's record. */
typedef struct RowQueue {
    char *bytes; /* From the pool. */
    size_t capacity;
    uint64_t base; /* The place of the first of `bytes`. */
    uint64_t head; /* That of the oldest row. */
    uint64_t end;
    uint64_t paged_end; /* Where the stored pages end, from its decoding until it is restored. */
    QueuePage *newest_page; /* They form a ring, so the oldest comes next. NULL without any. */
} RowQueue;

typedef struct QueuedRow {
    int64_t time;
    Slice operands; /* Borrowed until the next push. */
    uint64_t end;   /* The place of the next row. */
} QueuedRow;

/* The pages of all of an operator's queues. */
typedef struct QueuePages {
    StateTable *table;
    StateScope *scope;
    const StateScope *partitions;
    size_t queue_offset; /* Within a partition's record. */
    Pool *pool;
    Buffer key;
    bool is_damaged; /* A stored page is missing, so its queue may not be read. */
} QueuePages;

void queue_pages_open(QueuePages *pages, Operator *owner, Pool *pool, size_t queue_offset);
void queue_pages_start(QueuePages *pages, const StateScope *partitions);
/* Completes the queues of partitions that have just been decoded. */
void queue_pages_restore(QueuePages *pages, void *const *partitions, size_t count);
/* Fails if that has ever found a page missing. */
MUST_CHECK bool queue_pages_check(const QueuePages *pages, Error *error);
/* Accepts all zeroes. */
void queue_pages_close(QueuePages *pages);

/* After either of these, the partition has to count as changed. */
void row_queue_push(QueuePages *pages, RowQueue *queue, int64_t time, Slice operands);
/* Drops the rows before `place`. */
void row_queue_drop(QueuePages *pages, RowQueue *queue, uint64_t place);

/* For the partition's codec. */
void row_queue_encode(const RowQueue *queue, Buffer *value);
void row_queue_decode(Pool *pool, WireReader *value, RowQueue *queue);
void row_queue_release(Pool *pool, RowQueue *queue);

static inline QueuedRow row_queue_read(const RowQueue *queue, uint64_t place) {
    WireReader reader = {{queue->bytes + (place - queue->base), queue->end - place}};
    QueuedRow row = {.time = (int64_t)wire_get_varint(&reader)};
    row.operands = wire_get_slice(&reader);
    row.end = queue->end - reader.rest.length;
    return row;
}

/* Fetches both ends into the CPU's cache. */
ALWAYS_INLINE void row_queue_prefetch(const RowQueue *queue) {
    if (queue->bytes != NULL) {
        __builtin_prefetch(queue->bytes + (queue->head - queue->base));
        __builtin_prefetch(queue->bytes + (queue->end - queue->base));
    }
}
