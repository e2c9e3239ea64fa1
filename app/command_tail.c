#include "app/commands.h"
#include "app/topics/grep.h"
#include "app/topics/record_line.h"
#include "app/topics/topic_access.h"
#include "app/topics/topic_start.h"
#include "connectors/builtin/print_output.h"
#include "runtime/base/clock.h"
#include "runtime/base/log.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#define USUAL_NEWEST_COUNT 10
/* How long the search for earlier records may hold up those that are being written. */
#define SEARCH_BEFORE_FOLLOWING_MS 5000
#define FLUSH_INTERVAL_MS 50
#define FLUSH_BYTES (64 * KIB)

typedef struct Tail {
    KafkaBrowser *browser;
    void (*write_line)(Buffer *output, const KafkaRecord *record);
    Buffer output;
    int64_t left_count;
} Tail;

static volatile sig_atomic_t is_stopping;
static Patience search_patience;

static void on_stop_signal(int number) {
    is_stopping = true;
    patience_limit(&search_patience, 0);
}

/* A second signal ends the process, in case it is stuck in a write. */
static void catch_stop_signals(void) {
    const struct sigaction action = {.sa_handler = on_stop_signal, .sa_flags = (int)SA_RESETHAND};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

static bool output_is_closed(void) {
    struct pollfd output = {STDOUT_FILENO};
    return poll(&output, 1, 0) > 0 && (output.revents & (POLLERR | POLLHUP)) != 0;
}

/* A reader such as `head` closes the pipe once it has enough, which is no failure. */
static bool flush(Tail *tail, Error *error) {
    const bool was_written =
        tail->output.length == 0 || print_output(stdout, buffer_slice(&tail->output), error);
    tail->output.length = 0;
    if (output_is_closed()) {
        is_stopping = true;
        return true;
    }
    return was_written;
}

static bool show(Tail *tail, const KafkaRecord *record, Error *error) {
    tail->write_line(&tail->output, record);
    tail->left_count--;
    return tail->output.length < FLUSH_BYTES || flush(tail, error);
}

static bool show_newest(Tail *tail, const Arguments *arguments, Error *error) {
    if (!arguments->no_follow && arguments->grep != NULL) {
        patience_limit(&search_patience, SEARCH_BEFORE_FOLLOWING_MS);
    }
    const size_t count = arguments->limit > 0 ? (size_t)arguments->limit : USUAL_NEWEST_COUNT;
    KafkaPage page = {0};
    bool succeeded = kafka_browser_newest(tail->browser, count, &search_patience, &page, error);
    if (succeeded && !is_stopping && patience_has_ended(&search_patience)) {
        log_notice("note: only the newest %" PRId64 " records were searched; --since goes further",
                   kafka_browser_scanned_count(tail->browser));
    }
    for (size_t i = 0; succeeded && !is_stopping && i < page.records.count; i++) {
        succeeded = show(tail, &page.records.items[i], error);
    }
    kafka_page_free(&page);
    return succeeded;
}

static bool show_next(Tail *tail, Error *error) {
    int64_t flush_at_ms = 0;
    while (!is_stopping && tail->left_count > 0 && !kafka_browser_is_at_end(tail->browser)) {
        const KafkaRecord *record = NULL;
        TRY(kafka_browser_next(tail->browser, flush_at_ms, &record, error));
        TRY(record != NULL ? show(tail, record, error) : flush(tail, error));
        if (record == NULL) {
            flush_at_ms = clock_steady_ms() + FLUSH_INTERVAL_MS;
        }
    }
    return true;
}

static bool check_arguments(const Arguments *arguments, Error *error) {
    const char *style = arguments->result_style;
    if (arguments->servers == NULL || arguments->topic == NULL) {
        return error_set(error, ERROR_SQL, "`weir tail` needs --bootstrap-servers and --topic");
    }
    if (arguments->since != NULL && arguments->offset >= 0) {
        return error_set(error, ERROR_SQL, "--since and --offset exclude each other");
    }
    return style == NULL || strcmp(style, "table") == 0 || strcmp(style, "json") == 0 ||
           error_set(error, ERROR_SQL, "the --format of `weir tail` is table or json");
}

bool command_tail(Arena *arena, const Arguments *arguments, const Script *script, Error *error) {
    TRY(check_arguments(arguments, error));
    const TopicAccess access = {{arguments->servers, arguments->properties}, arguments->variables};
    KafkaCluster cluster;
    TopicStart start = {TOPIC_START_OFFSET, arguments->offset};
    KafkaBrowsing browsing = {arguments->topic, arguments->partition,
                              .follows = !arguments->no_follow};
    Grep *grep = NULL;
    TRY(topic_access_resolve(arena, &access, &cluster, error));
    TRY(arguments->since == NULL || topic_start_parse(arena, arguments->since, &start, error));
    TRY(grep_attach(arguments->grep, &browsing, &grep, error));

    const bool writes_json =
        arguments->result_style != NULL && strcmp(arguments->result_style, "json") == 0;
    const bool has_start = arguments->since != NULL || arguments->offset >= 0;
    Tail tail = {.write_line = writes_json ? record_line_json : record_line_text,
                 .left_count = arguments->limit > 0 ? arguments->limit : INT64_MAX};
    catch_stop_signals();
    bool succeeded = kafka_browser_open(&cluster, browsing, &tail.browser, error) &&
                     (has_start ? topic_start_seek(tail.browser, start, error)
                                : show_newest(&tail, arguments, error)) &&
                     show_next(&tail, error);
    /* What was found before a failure is shown too. */
    succeeded = flush(&tail, succeeded ? error : &(Error){0}) && succeeded;
    kafka_browser_close(tail.browser);
    grep_destroy(grep);
    buffer_free(&tail.output);
    return succeeded;
}
