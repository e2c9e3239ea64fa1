#include "app/watch/progress.h"

#include "app/watch/wording.h"
#include "runtime/base/clock.h"
#include "runtime/base/log.h"
#include "runtime/types/time_text.h"

#include <inttypes.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define BAR_WIDTH 20

static void append_bar(Buffer *text, double share) {
    buffer_append_char(text, '[');
    for (int i = 0; i < BAR_WIDTH; i++) {
        buffer_append_char(text, i < (int)(share * BAR_WIDTH) ? '#' : '.');
    }
    buffer_printf(text, "] %3d%% | ", (int)(share * 100));
}

static void append_lag(Buffer *text, const JobStatus *status) {
    const Lag lag = job_status_lag(status);
    buffer_append_text(text, " | lag ");
    wording_append_quantity(text, (double)lag.amount);
    buffer_append_text(text, lag.is_in_bytes ? "B" : "");
}

static void append_times(Buffer *text, const JobStatus *status, int64_t now_ms) {
    if (watermark_is_a_time(status->watermark)) {
        buffer_append_text(text, " | watermark ");
        buffer_commit(text, timestamp_write(buffer_reserve(text, TIME_TEXT_BYTES),
                                            (Timestamp){.millis = status->watermark}, ' ', 0));
    }
    if (status->commits[0].time_ms != 0) {
        buffer_printf(text, " | commit %" PRIu64 ", %.1f s ago", status->commits[0].checkpoint,
                      (double)(now_ms - status->commits[0].time_ms) / 1000);
    }
}

void progress_show(Progress *progress, const JobStatus *status) {
    const int64_t now_ms = clock_wall_ms();
    const int64_t since_ms = MAX(progress->shown_at_ms, status->started_at_ms);
    const uint64_t record_count = job_status_total(status, COUNTER_RECORDS_READ);
    Buffer text = {0};
    if (status->phase == JOB_STARTING) {
        buffer_append_text(&text, "starting");
    } else {
        if (status->progress >= 0) {
            append_bar(&text, status->progress);
        }
        wording_append_quantity(&text, (double)(record_count - progress->record_count) * 1000 /
                                           (double)MAX(now_ms - since_ms, 1));
        buffer_append_text(&text, " rows/s");
        if (status->progress < 0) {
            append_lag(&text, status);
        }
        append_times(&text, status, now_ms);
    }
    /* A line that wraps could not be overwritten. */
    struct winsize terminal = {0};
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal) == 0 && terminal.ws_col > 0) {
        text.length = MIN(text.length, (size_t)terminal.ws_col - 1);
    }
    log_status_line(buffer_string(&text));
    buffer_free(&text);
    *progress = (Progress){now_ms, record_count};
}

static void append_count(Buffer *text, uint64_t count, const char *noun, const char *rest) {
    buffer_printf(text, "%" PRIu64 " %s%s%s", count, noun, count == 1 ? "" : "s", rest);
}

void progress_summarize(const JobStatus *status) {
    static const struct {
        Counter counter;
        const char *noun;
    } exceptions[] = {
        {COUNTER_LATE_ROWS, "late row"},
        {COUNTER_DEAD_LETTERS, "dead letter"},
        {COUNTER_IGNORED_RECORDS, "ignored parse error"},
        {COUNTER_FUTURE_ROWS, "far-future row"},
        {COUNTER_NULL_ROWS_DROPPED, "dropped NULL row"},
    };
    const double seconds = (double)MAX(clock_wall_ms() - status->started_at_ms, 1) / 1000;
    const uint64_t record_count = job_status_total(status, COUNTER_RECORDS_READ);
    Buffer text = {0};
    buffer_printf(&text, "%s: %s after %.2f s: ", status->name,
                  status->phase == JOB_FINISHED ? "finished" : "stopped", seconds);
    append_count(&text, record_count, "record", " read (");
    wording_append_quantity(&text, (double)record_count / seconds);
    buffer_append_text(&text, "/s), ");
    append_count(&text, job_status_rows_written(status), "row", " written");
    for (size_t i = 0; i < COUNT_OF(exceptions); i++) {
        const uint64_t count = job_status_total(status, exceptions[i].counter);
        if (count > 0) {
            buffer_append_text(&text, ", ");
            append_count(&text, count, exceptions[i].noun, "");
        }
    }
    log_notice("%s", buffer_string(&text));
    buffer_free(&text);
}
