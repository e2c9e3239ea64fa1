#include "connectors/hbase/hbase_multiget.h"

#include "connectors/hbase/hbase_gateway.h"
#include "runtime/base/thread.h"

#define MOST_KEYS_PER_REQUEST 128

typedef struct RowRequest {
    const char *url;
    Slice reply;
} RowRequest;

typedef struct Lane {
    Multiget *multiget;
    HbaseGateway gateway;
    Thread thread;
    Arena replies;
    Error failure;
} Lane;

struct Multiget {
    const Table *table;
    const HbaseConfig *config;
    Lane *lanes; /* The first runs on the caller's thread, and knows how keys are spelt. */
    bool is_checked;
    Buffer url;
    size_t stem_length; /* Of what all URLs begin with. */
    LIST(RowRequest) requests;
    atomic_size_t next_request;
};

/* A comma in a qualifier cannot be escaped here. */
static bool can_list_columns(const HbaseConfig *config) {
    size_t length = 0;
    for (size_t i = 0; i < config->columns.count; i++) {
        const char *name = config->columns.items[i].name;
        TRY(strpbrk(name, ",/\\%") == NULL);
        length += strlen(name);
    }
    return length < HBASE_MOST_URL_BYTES / 4;
}

/* All the table's columns are asked for, so that what a query reads does not decide which rows
 * there are. */
static void write_stem(const HbaseConfig *config, Buffer *url) {
    const bool lists_columns = can_list_columns(config);
    buffer_printf(url, "%s/multiget", config->table_url);
    for (size_t i = 0; i < config->columns.count; i++) {
        const HbaseColumn *column = &config->columns.items[i];
        if (lists_columns || column->qualifier == 0) {
            const size_t length = lists_columns ? strlen(column->name) : strcspn(column->name, ":");
            char *name = memory_printf("%.*s", (int)length, column->name);
            buffer_append_char(url, i == 0 ? '/' : ',');
            http_escape(url, name, ":");
            free(name);
        }
    }
}

static bool check_table(Multiget *multiget, Error *error) {
    multiget->is_checked = hbase_gateway_check(&multiget->lanes[0].gateway, multiget->table, error);
    return multiget->is_checked;
}

bool hbase_multiget_open(const Table *table, const Patience *patience, Multiget **result,
                         Error *error) {
    const HbaseConfig *config = table->config;
    Multiget *multiget = *result = MEMORY_NEW(Multiget, 1);
    *multiget = (Multiget){table, config, MEMORY_NEW(Lane, (size_t)config->lane_count)};
    for (int64_t i = 0; i < config->lane_count; i++) {
        multiget->lanes[i].multiget = multiget;
        hbase_gateway_open(&multiget->lanes[i].gateway, config, patience);
    }
    write_stem(config, &multiget->url);
    multiget->stem_length = multiget->url.length;
    return check_table(multiget, error);
}

void hbase_multiget_close(Multiget *multiget) {
    for (int64_t i = 0; i < multiget->config->lane_count; i++) {
        hbase_gateway_close(&multiget->lanes[i].gateway);
        arena_free(&multiget->lanes[i].replies);
    }
    free(multiget->lanes);
    free(multiget->requests.items);
    buffer_free(&multiget->url);
    free(multiget);
}

static void plan_requests(Multiget *multiget, const Slice *keys, size_t key_count, Faults *faults) {
    const HbaseGateway *gateway = &multiget->lanes[0].gateway;
    Buffer *url = &multiget->url;
    multiget->requests.count = 0;
    for (size_t key = 0; key < key_count;) {
        url->length = multiget->stem_length;
        buffer_append_text(url, hbase_gateway_query(gateway));
        size_t count = 0;
        for (; key < key_count && count < MOST_KEYS_PER_REQUEST; key++) {
            /* No row has such a key. */
            if (keys[key].length == 0 || keys[key].length > HBASE_MOST_KEY_BYTES) {
                continue;
            }
            const char *fault = hbase_gateway_key_fault(gateway, keys[key], URL_QUERY);
            if (fault != NULL) {
                faults_add(faults, key, NULL, fault);
                continue;
            }
            const size_t length = url->length;
            buffer_append_text(url, "&row=");
            hbase_gateway_spell(gateway, keys[key], URL_QUERY, url);
            if (count > 0 && url->length > HBASE_MOST_URL_BYTES) {
                url->length = length;
                break;
            }
            count++;
        }
        if (count > 0) {
            LIST_PUSH(&multiget->requests,
                      (RowRequest){arena_string(faults->arena, buffer_slice(url))});
        }
    }
}

static void run_lane(void *argument) {
    Lane *lane = argument;
    Multiget *multiget = lane->multiget;
    arena_reset(&lane->replies);
    lane->failure.code = ERROR_NONE;
    for (size_t next = multiget->next_request++; next < multiget->requests.count;
         next = multiget->next_request++) {
        RowRequest *request = &multiget->requests.items[next];
        if (!hbase_gateway_get_rows(&lane->gateway, request->url, &lane->failure)) {
            multiget->next_request = multiget->requests.count;
            return;
        }
        request->reply =
            arena_slice(&lane->replies, buffer_slice(&lane->gateway.caller.reply.body));
    }
}

static bool send_requests(Multiget *multiget, Error *error) {
    const size_t lane_count = MIN((size_t)multiget->config->lane_count, multiget->requests.count);
    multiget->next_request = 0;
    for (size_t i = 1; i < lane_count; i++) {
        thread_start(&multiget->lanes[i].thread, "weir-hbase", run_lane, &multiget->lanes[i]);
    }
    run_lane(&multiget->lanes[0]);
    bool succeeded = true;
    for (size_t i = 0; i < lane_count; i++) {
        thread_join(&multiget->lanes[i].thread);
        if (multiget->lanes[i].failure.code != ERROR_NONE) {
            *error = multiget->lanes[i].failure;
            succeeded = false;
        }
    }
    return succeeded;
}

bool hbase_multiget_fetch(Multiget *multiget, const Slice *keys, size_t key_count, Faults *faults,
                          MultigetReplies *replies, Error *error) {
    TRY(multiget->is_checked || check_table(multiget, error));
    plan_requests(multiget, keys, key_count, faults);
    /* The table or the gateway may have changed, and then the next attempt names the cause. */
    multiget->is_checked = send_requests(multiget, error);
    TRY(multiget->is_checked);
    bool has_empty_reply = false;
    for (size_t i = 0; i < multiget->requests.count; i++) {
        const Slice reply = multiget->requests.items[i].reply;
        has_empty_reply |= reply.length == 0;
        if (reply.length > 0) {
            ARENA_PUSH(faults->arena, replies, reply);
        }
    }
    /* An older gateway says no more than that of a table or a family that has been dropped. */
    const bool is_doubtful = has_empty_reply && !multiget->lanes[0].gateway.takes_base64;
    return !is_doubtful || check_table(multiget, error);
}
