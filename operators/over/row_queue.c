#include "operators/over/row_queue.h"

#include "runtime/base/hash.h"

/* Fewer bytes than this are stored again whenever their partition changes. */
#define PAGE_BYTES 384

struct QueuePage {
    const RowQueue *queue; /* It holds the page's bytes. */
    QueuePage *next;
    uint64_t start;
    uint64_t end;
    Buffer loaded; /* From a restore until the operator starts. */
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

void queue_pages_open(QueuePages *pages, Operator *owner, Pool *pool, size_t queue_offset) {
    static const StateCodec codec = {sizeof(QueuePage), encode_page, decode_page, release_page};
    *pages = (QueuePages){.table = operator_open_table(owner, "pages of rows", &codec, NULL),
                          .queue_offset = queue_offset,
                          .pool = pool};
}

void queue_pages_close(QueuePages *pages) {
    buffer_free(&pages->key);
}

static void link_page(RowQueue *queue, QueuePage *page) {
    page->queue = queue;
    page->start = first_unpaged(queue);
    page->next = page;
    if (queue->newest_page != NULL) {
        page->next = queue->newest_page->next;
        queue->newest_page->next = page;
    }
    queue->newest_page = page;
}

static Slice partition_key_of(const QueuePages *pages, const QueuePage *page) {
    const Slice key = hash_table_key(state_scope_entries(pages->scope), page);
    return (Slice){key.data, key.length - sizeof(uint64_t)};
}

/* False if it does not continue a queue. */
static bool restore_page(QueuePages *pages, QueuePage *page) {
    const Slice key = partition_key_of(pages, page);
    const uint64_t hash = hash_bytes(key);
    void *partition = NULL;
    state_find(pages->partitions, &(KeyBatch){1, &key, &hash}, &partition);
    TRY(partition != NULL);
    RowQueue *queue = (RowQueue *)((char *)partition + pages->queue_offset);
    link_page(queue, page);
    const size_t length = page->end - page->start;
    TRY(page->end > page->start && page->end <= queue->end && length <= page->loaded.length);
    memcpy(queue->bytes + (page->start - queue->base),
           page->loaded.data + (page->loaded.length - length), length);
    buffer_free(&page->loaded);
    return true;
}

static int compare_ends(const void *a, const void *b) {
    return ORDER_OF((*(QueuePage *const *)a)->end, (*(QueuePage *const *)b)->end);
}

bool queue_pages_start(QueuePages *pages, StateScope *partitions, Error *error) {
    pages->scope = state_table_scope(pages->table, (ScopeId){0});
    pages->partitions = partitions;
    const HashTable *entries = state_scope_entries(pages->scope);
    LIST(QueuePage *) sorted = {0};
    for (size_t i = 0; i < entries->records.count; i++) {
        QueuePage *page = entries->records.items[i];
        const Slice key = partition_key_of(pages, page);
        page->end = load_u64(key.data + key.length);
        LIST_PUSH(&sorted, page);
    }
    LIST_SORT(&sorted, compare_ends);
    bool fit = true;
    for (size_t i = 0; fit && i < sorted.count; i++) {
        fit = restore_page(pages, sorted.items[i]);
    }
    free(sorted.items);
    return fit || error_set(error, ERROR_STATE, "stored rows belong to no partition of OVER");
}

static void add_page(QueuePages *pages, RowQueue *queue) {
    const void *partition = (char *)queue - pages->queue_offset;
    pages->key.length = 0;
    buffer_append_slice(&pages->key,
                        hash_table_key(state_scope_entries(pages->partitions), partition));
    wire_put_u64(&pages->key, queue->end);
    const Slice key = buffer_slice(&pages->key);
    const uint64_t hash = hash_bytes(key);
    void *record = NULL;
    state_upsert(pages->scope, &(KeyBatch){1, &key, &hash, &record_head(partition)->key_group},
                 &record);
    QueuePage *page = record;
    page->end = queue->end;
    link_page(queue, page);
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
    }
}

void row_queue_release(Pool *pool, RowQueue *queue) {
    if (queue->bytes != NULL) {
        pool_give_back(pool, queue->bytes, queue->capacity);
    }
}
