#include "app/serve/sizing.h"

#include "app/serve/timeline.h"

#define LEAST_LIMIT_BYTES (LEAST_MEMORY_LIMIT_MB * (int64_t)MIB)
#define LARGEST_FIRST_LIMIT_BYTES (256 * (int64_t)MIB)
#define FIRST_LIMIT_SHARE 32
/* What a small job is taken to use until it says. */
#define ASSUMED_USE_BYTES (24 * (int64_t)MIB)
/* Of its workers' time, apart from waiting for sinks and lookups. */
#define OVERWORKED_RATIO 0.75
/* What it would have with one worker fewer. The gap keeps a job from going to and fro. */
#define COMFORTABLE_RATIO 0.5
/* Taking away can wait, since load comes in waves. */
#define REVIEWS_BEFORE_SHRINKING 10

int64_t sizing_first_limit(const ServerConfig *config) {
    const int64_t share = config->memory_bytes / FIRST_LIMIT_SHARE / (int64_t)MIB * (int64_t)MIB;
    return MIN(MAX(share, LEAST_LIMIT_BYTES), LARGEST_FIRST_LIMIT_BYTES);
}

int64_t sizing_claim(const ServerConfig *config, const JobRecord *record, const json_t *report) {
    const int64_t used =
        report == NULL ? ASSUMED_USE_BYTES : json_integer_at(report, "private_memory_bytes");
    const bool is_set_aside = record->memory_limit_bytes > sizing_first_limit(config);
    return is_set_aside ? MAX(used, record->memory_limit_bytes) : used;
}

int64_t sizing_larger_limit(const ServerConfig *config, const JobRecord *record,
                            int64_t room_bytes) {
    const int64_t limit = record->memory_limit_bytes;
    const int64_t larger = MIN(4 * limit, room_bytes / (int64_t)MIB * (int64_t)MIB);
    return !record->pins_memory && larger >= limit + limit / 2 ? larger : limit;
}

int64_t sizing_smaller_limit(const ServerConfig *config, const JobRecord *record,
                             const json_t *report) {
    const int64_t limit = record->memory_limit_bytes;
    const int64_t smaller = MAX(limit / 2, LEAST_LIMIT_BYTES);
    return !record->pins_memory && sizing_claim(config, record, report) > smaller ? smaller : limit;
}

static bool has_hot_key(const json_t *report) {
    size_t index = 0;
    json_t *diagnosis = NULL;
    json_array_foreach(json_object_get(report, "diagnoses"), index, diagnosis) {
        TRY_ELSE(strcmp(json_text_at(diagnosis, "kind"), "hot_key") != 0, return true);
    }
    return false;
}

static void review_workers(const ServerConfig *config, const json_t *report, Room room,
                           Review *review, JobSize *size) {
    const TimelinePoint since = timeline_point(review->report, report);
    const double load = since.figures[FIGURE_BUSY_RATIO] - since.figures[FIGURE_BLOCKED_RATIO];
    const int64_t workers = size->worker_count;
    const int64_t lag = json_integer_at(report, "lag");
    const bool is_catching_up_soon = 2 * lag <= json_integer_at(review->report, "lag");
    const int64_t more = MIN(MIN(2 * workers, config->core_count), (int64_t)(room.cores + 0.5));
    const bool is_underworked =
        workers > 1 && load * (double)workers / (double)(workers - 1) < COMFORTABLE_RATIO;
    review->underworked_count = is_underworked ? review->underworked_count + 1 : 0;
    if (load > OVERWORKED_RATIO && !is_catching_up_soon && more > workers && !has_hot_key(report)) {
        size->worker_count = more;
        size->reason = "it lags and its workers are busy";
    } else if (review->underworked_count >= REVIEWS_BEFORE_SHRINKING) {
        const int64_t needed = (int64_t)(load * (double)workers / COMFORTABLE_RATIO) + 1;
        size->worker_count = MAX(needed, workers / 2);
        size->reason = "its workers are mostly idle";
    }
}

static void review_memory(const ServerConfig *config, const JobRecord *record, const json_t *report,
                          Room room, Review *review, JobSize *size) {
    const int64_t limit = size->memory_limit_bytes;
    const int64_t first = sizing_first_limit(config);
    const int64_t larger = sizing_larger_limit(config, record, room.memory_bytes);
    const bool is_short =
        json_integer_at(report, "evictions") > json_integer_at(review->report, "evictions");
    const bool is_oversized =
        limit > first && !is_short && json_integer_at(report, "memory_bytes") < limit / 8;
    review->oversized_count = is_oversized ? review->oversized_count + 1 : 0;
    if (is_short && larger > limit) {
        size->memory_limit_bytes = larger;
        size->reason = "its state has outgrown its memory";
    } else if (review->oversized_count >= REVIEWS_BEFORE_SHRINKING) {
        size->memory_limit_bytes = MAX(limit / 2, first);
        size->reason = "it uses little of its memory";
    }
}

JobSize sizing_review(const ServerConfig *config, const JobRecord *record, json_t *report,
                      Room room, Review *review) {
    JobSize size = {record->worker_count, record->memory_limit_bytes};
    if (json_integer_at(review->report, "start_time") == json_integer_at(report, "start_time")) {
        if (!record->pins_workers) {
            review_workers(config, report, room, review, &size);
        }
        if (!record->pins_memory) {
            review_memory(config, record, report, room, review, &size);
        }
    }
    json_decref(review->report);
    review->report = json_incref(report);
    return size;
}
