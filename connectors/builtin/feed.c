/* It is one split, whose position counts the bytes of all lines that were ever added. */
#include "connectors/builtin/feed.h"

#include "connectors/formats/formats.h"
#include "connectors/formats/json.h"
#include "runtime/io/source.h"

/* The lines that were added last come on top of this, however many they are. */
#define MOST_WAITING_BYTES MIB

struct Feed {
    Table table;
    JsonConfig format;
    void *decoder;

    pthread_mutex_t mutex; /* Guards the rest. */
    Buffer lines;
    int64_t start; /* The position of the first of `lines`. */
    bool has_ended;
    Waker *waker; /* NULL while no job reads. */
};

static void drop_bytes(Feed *feed, size_t count) {
    if (count > 0) {
        feed->lines.length -= count;
        memmove(feed->lines.data, feed->lines.data + count, feed->lines.length);
        feed->start += (int64_t)count;
    }
}

static void wake_and_unlock(Feed *feed) {
    if (feed->waker != NULL) {
        waker_wake(feed->waker);
    }
    pthread_mutex_unlock(&feed->mutex);
}

bool feed_add(Feed *feed, Slice lines) {
    pthread_mutex_lock(&feed->mutex);
    const bool is_full = feed->lines.length > MOST_WAITING_BYTES;
    if (is_full) {
        const char *last_dropped = feed->lines.data + feed->lines.length - MOST_WAITING_BYTES - 1;
        const char *line_end = memchr(last_dropped, '\n', MOST_WAITING_BYTES + 1);
        drop_bytes(feed, (size_t)(line_end + 1 - feed->lines.data));
    }
    buffer_append_slice(&feed->lines, lines);
    buffer_reserve(&feed->lines, RECORD_PADDING_BYTES);
    wake_and_unlock(feed);
    return is_full;
}

void feed_end(Feed *feed) {
    pthread_mutex_lock(&feed->mutex);
    feed->has_ended = true;
    wake_and_unlock(feed);
}

bool feed_has_ended(Feed *feed) {
    pthread_mutex_lock(&feed->mutex);
    const bool has_ended = feed->has_ended;
    pthread_mutex_unlock(&feed->mutex);
    return has_ended;
}

void feed_clear(Feed *feed) {
    pthread_mutex_lock(&feed->mutex);
    drop_bytes(feed, feed->lines.length);
    buffer_free(&feed->lines);
    pthread_mutex_unlock(&feed->mutex);
}

static void set_waker(Feed *feed, Waker *waker) {
    pthread_mutex_lock(&feed->mutex);
    feed->waker = waker;
    pthread_mutex_unlock(&feed->mutex);
}

/* Only a bounded source can finish a job, however long that takes. */
static bool feed_is_bounded(const Table *table) {
    return true;
}

static bool feed_open(const SourceContext *context, void **source, Error *error) {
    Feed *feed = context->access->table->config;
    feed->decoder = json_format.decoder->open(&json_format, &feed->format, feed->table.row,
                                              context->access->row);
    set_waker(feed, context->waker);
    *source = feed;
    return true;
}

static bool feed_discover(void *source, Discovery *discovery, Error *error) {
    discovery_add(discovery, &(Split){.name = "memory", .end = SPLIT_NO_END});
    return true;
}

/* Only the thread that has the split uses the decoder, so all readers are the feed itself. */
static void *feed_open_reader(void *source) {
    return source;
}

static void feed_close_reader(void *reader) {
}

/* Copies the next records, since the lines may move as soon as the mutex is released. */
static size_t take_records(Feed *feed, Split *split, const ReadRequest *request, Slice *records,
                           int64_t *offsets) {
    pthread_mutex_lock(&feed->mutex);
    split->position = MAX(split->position, feed->start);
    Framing framing = {
        .bytes = slice_skip(buffer_slice(&feed->lines), (size_t)(split->position - feed->start)),
        .records = records,
        .most_records = request->most_records,
    };
    if (framing.bytes.length > 0) {
        json_format.frame(&feed->format, &framing);
    }
    for (size_t i = 0; i < framing.record_count; i++) {
        offsets[i] = feed->start + (records[i].data - feed->lines.data);
        records[i] = arena_slice_padded(request->arena, records[i], RECORD_PADDING_BYTES);
    }
    split->position += (int64_t)framing.consumed_bytes;
    split->available = feed->start + (int64_t)feed->lines.length;
    split->is_finished = feed->has_ended && split->position == split->available;
    pthread_mutex_unlock(&feed->mutex);
    return framing.record_count;
}

static bool feed_read(void *reader, Split *split, const ReadRequest *request, ReadResult *result,
                      Error *error) {
    Feed *feed = reader;
    Slice *records = ARENA_ARRAY(request->arena, Slice, request->most_records);
    int64_t *offsets = ARENA_ARRAY(request->arena, int64_t, request->most_records);
    result->record_count = take_records(feed, split, request, records, offsets);
    if (result->record_count > 0) {
        json_format.decoder->decode(feed->decoder, request->arena, records, result->record_count,
                                    &result->decoded);
        result->decoded.batch.origin.records = records;
        result->decoded.batch.origin.offsets = offsets;
    }
    return true;
}

static void feed_committed(void *source, const SplitPosition *positions, size_t count) {
    Feed *feed = source;
    pthread_mutex_lock(&feed->mutex);
    if (count > 0 && positions[0].position > feed->start) {
        drop_bytes(feed, (size_t)(positions[0].position - feed->start));
    }
    pthread_mutex_unlock(&feed->mutex);
}

static void feed_close(void *source) {
    Feed *feed = source;
    set_waker(feed, NULL);
    json_format.decoder->close(feed->decoder);
}

static const Connector feed_connector = {
    .name = "feed",
    .source = &(const SourceType){.is_bounded = feed_is_bounded,
                                  .position_unit = "byte",
                                  .open = feed_open,
                                  .discover = feed_discover,
                                  .open_reader = feed_open_reader,
                                  .read = feed_read,
                                  .committed = feed_committed,
                                  .close_reader = feed_close_reader,
                                  .close = feed_close},
};

Feed *feed_new(Arena *arena, const char *name, const Type *row) {
    Feed *feed = ARENA_NEW(arena, Feed, 1);
    feed->table = (Table){name, &feed_connector, feed, row};
    feed->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    return feed;
}

const Table *feed_table(const Feed *feed) {
    return &feed->table;
}
