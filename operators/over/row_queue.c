#include "operators/over/row_queue.h"

#include "operators/aggregate/keyed_rows.h"
#include "runtime/base/hash.h"

/* Fewer bytes than this are stored again whenever their partition changes. */
#define PAGE_BYTES 384

struct QueuePage {
    const RowQueue *queue; /* It holds the page's bytes. */
    QueuePage *next;
    uint64_t start;
    uint64_t end;
    Buffer loaded; /* From its decoding until its queue is restored. */
};

/* Those of them that have not been dropped. */
static Slice bytes_between(const RowQueue *queue, uint64_t start, uint64_t end) {
    const uint64_t first = MAX(start, queue->head);
    return first >= end ? SLICE("") : (Slice){queue->bytes + (first - queue->base), end - first};
}

static uint64_t first_unpaged(const RowQueue *queue) {
    return queue->newest_page == NULL ? queue->head : queue->newest_page->end;
}

static void encode_page(void *context, const void *record, Buffer *value) {
    const QueuePage *page = record;
    wire_put_slice(value, bytes_between(page->queue, page->start, page->end));
}

static void decode_page(void *context, WireReader *value, void *record) {
    buffer_append_slice(&((QueuePage *)record)->loaded, wire_get_slice(value));
}

static void release_page(void *context, void *record) {
    buffer_free(&((QueuePage *)record)->loaded);
}

static Slice partition_of_page(void *context, Slice key) {
    return (Slice){key.data, key.length - sizeof(uint64_t)};
}

void queue_pages_open(QueuePages *pages, Operator *owner, Pool *pool, size_t queue_offset) {
    static const StateCodec codec = {sizeof(QueuePage), encode_page, decode_page, release_page};
    *pages = (QueuePages){.table = operator_open_table(owner, "pages of rows", &codec, NULL),
                          .queue_offset = queue_offset,
                          .pool = pool};
    state_table_allow_cold(pages->table, (ColdRules){.owner_of = partition_of_page});
}

void queue_pages_start(QueuePages *pages, const StateScope *partitions) {
    pages->scope = state_table_scope(pages->table, (ScopeId){0});
    pages->partitions = partitions;
}

void queue_pages_close(QueuePages *pages) {
    buffer_free(&pages->key);
}

static RowQueue *queue_of(const QueuePages *pages, void *partition) {
    return (RowQueue *)((char *)partition + pages->queue_offset);
}

static QueuePage *look_up_page(QueuePages *pages, StateLookup lookup, const RowQueue *queue,
                               uint64_t end) {
    const void *partition = (const char *)queue - pages->queue_offset;
    pages->key.length = 0;
    buffer_append_slice(&pages->key,
                        hash_table_key(state_scope_entries(pages->partitions), partition));
    wire_put_u64(&pages->key, end);
    const Slice key = buffer_slice(&pages->key);
    const uint64_t hash = hash_bytes(key);
    void *record = NULL;
    lookup(pages->scope, &(KeyBatch){1, &key, &hash, &record_head(partition)->key_group}, &record);
    return record;
}

/* Puts it into the ring as the oldest. */
static void link_page(RowQueue *queue, QueuePage *page, uint64_t start, uint64_t end) {
    QueuePage *newest = queue->newest_page != NULL ? queue->newest_page : page;
    *page = (QueuePage){.queue = queue, .next = newest->next, .start = start, .end = end};
    newest->next = page;
    queue->newest_page = newest;
}

/* Each page's length says where the one before it ends. False if one is missing. */
static bool restore_queue(QueuePages *pages, RowQueue *queue) {
    for (uint64_t end = queue->paged_end; end > queue->head;) {
        QueuePage *page = look_up_page(pages, state_find, queue, end);
        TRY(page != NULL && page->loaded.length > 0);
        const size_t length = MIN(page->loaded.length, end - queue->head);
        memcpy(queue->bytes + (end - length - queue->base),
               page->loaded.data + (page->loaded.length - length), length);
        buffer_free(&page->loaded);
        link_page(queue, page, end - length, end);
        end -= length;
    }
    return true;
}

void queue_pages_restore(QueuePages *pages, void *const *partitions, size_t count) {
    Arena arena = {0};
    LIST(void *) paged = {0};
    for (size_t i = 0; i < count; i++) {
        const RowQueue *queue = queue_of(pages, partitions[i]);
        if (queue->paged_end > queue->head) {
            ARENA_PUSH(&arena, &paged, partitions[i]);
        }
    }
    if (paged.count > 0) {
        const KeyBatch owners = keys_of_records(&arena, state_scope_entries(pages->partitions),
                                                paged.items, paged.count);
        state_fetch_owners(pages->scope, &owners);
    }
    for (size_t i = 0; i < paged.count; i++) {
        pages->is_damaged |= !restore_queue(pages, queue_of(pages, paged.items[i]));
    }
    arena_free(&arena);
}

bool queue_pages_check(const QueuePages *pages, Error *error) {
    return !pages->is_damaged ||
           error_set(error, ERROR_STATE, "stored rows of a partition of OVER are missing");
}

static void add_page(QueuePages *pages, RowQueue *queue) {
    QueuePage *page = look_up_page(pages, state_upsert_fresh, queue, queue->end);
    link_page(queue, page, first_unpaged(queue), queue->end);
    queue->newest_page = page;
}

/* It leaves as much room as the rows take, so moving them costs a constant per byte. */
static void make_room(Pool *pool, RowQueue *queue, size_t size) {
    const Slice held = bytes_between(queue, queue->head, queue->end);
    size_t capacity = 2 * held.length + size;
    if (capacity <= queue->capacity && capacity > queue->capacity / 4) {
        memmove(queue->bytes, held.data, held.length);
    } else {
        pool_class(&capacity);
        char *bytes = pool_take(pool, capacity);
        bytes_copy(bytes, held.data, held.length);
        row_queue_release(pool, queue);
        queue->bytes = bytes;
        queue->capacity = capacity;
    }
    queue->base = queue->head;
}

void row_queue_push(QueuePages *pages, RowQueue *queue, int64_t time, Slice operands) {
    const size_t most_bytes = operands.length + 2 * (size_t)VARINT_MAX_BYTES;
    if (queue->end - queue->base + most_bytes > queue->capacity) {
        make_room(pages->pool, queue, most_bytes);
    }
    char *to = queue->bytes + (queue->end - queue->base);
    to = varint_write(varint_write(to, (uint64_t)time), operands.length);
    to = bytes_copy(to, operands.data, operands.length);
    queue->end = queue->base + (size_t)(to - queue->bytes);
    if (queue->end - first_unpaged(queue) >= PAGE_BYTES) {
        add_page(pages, queue);
    }
}

void row_queue_drop(QueuePages *pages, RowQueue *queue, uint64_t place) {
    queue->head = place;
    while (queue->newest_page != NULL && queue->newest_page->next->end <= place) {
        QueuePage *oldest = queue->newest_page->next;
        queue->newest_page->next = oldest->next;
        queue->newest_page = oldest == queue->newest_page ? NULL : queue->newest_page;
        state_remove(pages->scope, oldest);
    }
}

void row_queue_encode(const RowQueue *queue, Buffer *value) {
    wire_put_varint(value, queue->head);
    wire_put_varint(value, queue->end - queue->head);
    wire_put_slice(value, bytes_between(queue, first_unpaged(queue), queue->end));
}

void row_queue_decode(Pool *pool, WireReader *value, RowQueue *queue) {
    queue->base = queue->head = queue->end = wire_get_varint(value);
    const uint64_t length = wire_get_varint(value);
    const Slice unpaged = wire_get_slice(value);
    value->failed |= unpaged.length > length;
    if (length > 0 && !value->failed) {
        make_room(pool, queue, length);
        memset(queue->bytes, 0, length - unpaged.length);
        bytes_copy(queue->bytes + (length - unpaged.length), unpaged.data, unpaged.length);
        queue->end += length;
        queue->paged_end = queue->end - unpaged.length;
    }
}

void row_queue_release(Pool *pool, RowQueue *queue) {
    if (queue->bytes != NULL) {
        pool_give_back(pool, queue->bytes, queue->capacity);
    }
}
