#include "app/topics/topic_tasks.h"

#include "app/infer/ddl.h"
#include "app/topics/grep.h"
#include "app/topics/topic_ddl.h"
#include "app/topics/topic_start.h"
#include "runtime/base/clock.h"
#include "runtime/text/json_values.h"
#include "runtime/text/utf8.h"
#include "runtime/text/visible_text.h"
#include "runtime/types/number_text.h"

#include <inttypes.h>

#define READING_MS 4500
#define USUAL_RECORDS 50
#define MOST_RECORDS 1000
#define MOST_SHOWN_BYTES (4 * KIB)
#define SAMPLE_RECORDS 20000

/* NULL if it is absent or empty. */
static const char *text_of(const json_t *request, const char *key) {
    const char *text = json_text_at(request, key);
    return text != NULL && text[0] != '\0' ? text : NULL;
}

static PropertyList properties_of(Arena *arena, const json_t *request, const char *member) {
    PropertyList properties = {0};
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(json_object_get(request, member), key, value) {
        if (json_is_string(value)) {
            ARENA_PUSH(arena, &properties, (Property){key, json_string_value(value)});
        }
    }
    return properties;
}

TopicAccess topics_task_access(Arena *arena, const json_t *request) {
    const char *servers = text_of(request, "servers");
    return (TopicAccess){
        {servers != NULL ? servers : "", properties_of(arena, request, "properties"), true},
        properties_of(arena, request, "variables"),
    };
}

static const char *topic_of(const json_t *request) {
    const char *topic = text_of(request, "topic");
    return topic != NULL ? topic : "";
}

static bool list_topics(Arena *arena, const json_t *request, json_t **reply, Error *error) {
    const TopicAccess access = topics_task_access(arena, request);
    KafkaCluster cluster;
    KafkaTopics topics = {0};
    TRY(topic_access_resolve(arena, &access, &cluster, error));
    TRY(kafka_browse_topics(arena, &cluster, &topics, error));
    json_t *list = json_array();
    for (size_t i = 0; i < topics.count; i++) {
        json_array_append_new(list, json_pack("{ss sI}", "name", topics.items[i].name, "partitions",
                                              (json_int_t)topics.items[i].partition_count));
    }
    *reply = json_pack("{so}", "topics", list);
    return true;
}

/* Sets *is_cut if it is not shown whole. */
static json_t *shown_bytes(Slice bytes, bool *is_cut) {
    if (bytes.data == NULL) {
        return json_null();
    }
    Buffer text = {0};
    visible_text_append(&text, bytes, VISIBLE_ON_LINES);
    const Slice head = {buffer_string(&text), MIN(text.length, MOST_SHOWN_BYTES)};
    json_t *shown = json_stringn(head.data, utf8_valid_length(head));
    *is_cut |= text.length > MOST_SHOWN_BYTES;
    buffer_free(&text);
    return shown;
}

static json_t *record_json(const KafkaRecord *record) {
    bool is_cut = false;
    json_t *key = shown_bytes(record->key, &is_cut);
    json_t *value = shown_bytes(record->value, &is_cut);
    json_t *timestamp = record->timestamp_ms == KAFKA_NO_TIMESTAMP
                            ? json_null()
                            : json_integer(record->timestamp_ms);
    return json_pack("{si sI so so so sb}", "partition", record->partition, "offset",
                     (json_int_t)record->offset, "timestamp", timestamp, "key", key, "value", value,
                     "is_cut", is_cut);
}

/* The offset in each partition, with dots between them. */
static json_t *cursor_json(const KafkaBrowser *browser) {
    Buffer text = {0};
    for (size_t i = 0; i < kafka_browser_place_count(browser); i++) {
        buffer_printf(&text, "%s%" PRId64, i == 0 ? "" : ".",
                      kafka_browser_place(browser, i).offset);
    }
    json_t *cursor = json_string(buffer_string(&text));
    buffer_free(&text);
    return cursor;
}

/* A partition that the cursor lacks has been added since, and is read from its start. */
static bool seek_cursor(KafkaBrowser *browser, const char *cursor, Error *error) {
    for (size_t i = 0; i < kafka_browser_place_count(browser); i++) {
        const Slice digits = {cursor, strspn(cursor, "0123456789")};
        int64_t offset = 0;
        if (*cursor != '\0' && !integer_parse(digits, &offset)) {
            break;
        }
        kafka_browser_seek(browser, i, offset);
        cursor += digits.length + (cursor[digits.length] == '.');
    }
    return *cursor == '\0' || error_set(error, ERROR_SQL, "that is not a cursor of this topic");
}

static bool read_forwards(KafkaBrowser *browser, size_t limit, json_t *records, Error *error) {
    const int64_t until_ms = clock_steady_ms() + READING_MS;
    while (json_array_size(records) < limit) {
        const KafkaRecord *record = NULL;
        TRY(kafka_browser_next(browser, until_ms, &record, error));
        if (record == NULL) {
            break;
        }
        json_array_append_new(records, record_json(record));
    }
    return true;
}

static bool read_newest(KafkaBrowser *browser, size_t limit, json_t *records, Error *error) {
    Patience patience = {0};
    patience_limit(&patience, READING_MS);
    KafkaPage page = {0};
    const bool succeeded = kafka_browser_newest(browser, limit, &patience, &page, error);
    for (size_t i = 0; i < page.records.count; i++) {
        json_array_append_new(records, record_json(&page.records.items[i]));
    }
    kafka_page_free(&page);
    return succeeded;
}

static bool limit_of(const json_t *request, size_t *limit, Error *error) {
    const json_t *given = json_object_get(request, "limit");
    const json_int_t number = given == NULL ? USUAL_RECORDS : json_integer_value(given);
    *limit = (size_t)number;
    return (number >= 1 && number <= MOST_RECORDS) ||
           error_set(error, ERROR_SQL, "the limit must be from 1 to %d", MOST_RECORDS);
}

static bool read_page(KafkaBrowser *browser, const char *cursor, const TopicStart *start,
                      size_t limit, json_t *records, Error *error) {
    if (cursor == NULL && start == NULL) {
        return read_newest(browser, limit, records, error);
    }
    TRY(cursor != NULL ? seek_cursor(browser, cursor, error)
                       : topic_start_seek(browser, *start, error));
    return read_forwards(browser, limit, records, error);
}

static bool show_records(Arena *arena, const json_t *request, json_t **reply, Error *error) {
    bool succeeded = false;
    Grep *grep = NULL;
    KafkaBrowser *browser = NULL;
    json_t *records = json_array();
    const TopicAccess access = topics_task_access(arena, request);
    const char *since = text_of(request, "since");
    /* A few bytes more than are shown tell that there are more, and complete the last character. */
    KafkaBrowsing browsing = {topic_of(request), -1, .most_bytes = MOST_SHOWN_BYTES + 4};
    KafkaCluster cluster;
    TopicStart start;
    size_t limit = 0;

    TRY_CLEANUP(limit_of(request, &limit, error));
    TRY_CLEANUP(since == NULL || topic_start_parse(arena, since, &start, error));
    TRY_CLEANUP(grep_attach(text_of(request, "grep"), &browsing, &grep, error));
    TRY_CLEANUP(topic_access_resolve(arena, &access, &cluster, error));
    TRY_CLEANUP(kafka_browser_open(&cluster, browsing, &browser, error));
    TRY_CLEANUP(read_page(browser, text_of(request, "cursor"), since == NULL ? NULL : &start, limit,
                          records, error));
    *reply = json_pack("{sO sI so sb}", "records", records, "scanned",
                       (json_int_t)kafka_browser_scanned_count(browser), "cursor",
                       cursor_json(browser), "at_end", kafka_browser_is_at_end(browser));
    succeeded = true;
cleanup:
    kafka_browser_close(browser);
    grep_destroy(grep);
    json_decref(records);
    return succeeded;
}

static bool make_ddl(Arena *arena, const json_t *request, json_t **reply, Error *error) {
    const TopicAccess access = topics_task_access(arena, request);
    const char *topic = topic_of(request);
    const char *name = ddl_plain_name(arena, slice_of(topic));
    Buffer sql = {0};
    const bool succeeded = topic_ddl_write(
        arena, &access, (TopicDdlRequest){topic, name, SAMPLE_RECORDS, READING_MS}, &sql, error);
    if (succeeded) {
        *reply = json_pack("{ss ss}", "ddl", buffer_string(&sql), "table", ddl_name(arena, name));
    } else if (error->code == ERROR_DATA) {
        error->code = ERROR_SQL;
    }
    buffer_free(&sql);
    return succeeded;
}

typedef bool Task(Arena *arena, const json_t *request, json_t **reply, Error *error);

static bool run_task(Task *task, const json_t *request, json_t **reply, Error *error) {
    Arena arena = {0};
    const bool succeeded = task(&arena, request, reply, error);
    arena_free(&arena);
    return succeeded;
}

bool topics_task_list(const json_t *request, json_t **reply, Error *error) {
    return run_task(list_topics, request, reply, error);
}

bool topics_task_records(const json_t *request, json_t **reply, Error *error) {
    return run_task(show_records, request, reply, error);
}

bool topics_task_ddl(const json_t *request, json_t **reply, Error *error) {
    return run_task(make_ddl, request, reply, error);
}
