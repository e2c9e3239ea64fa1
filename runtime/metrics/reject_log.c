#include "runtime/metrics/reject_log.h"

#include "runtime/data/value_text.h"

void reject_log_free(RejectLog *log) {
    for (size_t kind = 0; kind < REJECTED_KIND_COUNT; kind++) {
        for (size_t i = 0; i < REJECT_LOG_ROWS; i++) {
            arena_free(&log->rings[kind][i].arena);
        }
    }
}

static const char *copy_text(Arena *arena, const char *text, size_t most_bytes) {
    return text == NULL ? NULL : value_excerpt(arena, slice_of(text), most_bytes);
}

static RejectStatus copy_reject(Arena *arena, RejectStatus reject, size_t most_bytes) {
    reject.source = copy_text(arena, reject.source, most_bytes);
    reject.split = copy_text(arena, reject.split, most_bytes);
    reject.field = copy_text(arena, reject.field, most_bytes);
    reject.reason = copy_text(arena, reject.reason, most_bytes);
    reject.record = copy_text(arena, reject.record, SIZE_MAX);
    return reject;
}

void reject_log_add(RejectLog *log, const RejectStatus *reject) {
    pthread_mutex_lock(&log->mutex);
    LoggedReject *place = &log->rings[reject->kind][log->counts[reject->kind]++ % REJECT_LOG_ROWS];
    arena_reset(&place->arena);
    place->number = ++log->total_count;
    place->reject = copy_reject(&place->arena, *reject, REJECT_LOG_TEXT_BYTES);
    pthread_mutex_unlock(&log->mutex);
}

static int compare_newest_first(const void *a, const void *b) {
    return ORDER_OF(((const LoggedReject *)b)->number, ((const LoggedReject *)a)->number);
}

void reject_log_read(RejectLog *log, Arena *arena, JobStatus *status) {
    const size_t count = (size_t)REJECTED_KIND_COUNT * REJECT_LOG_ROWS;
    pthread_mutex_lock(&log->mutex);
    LoggedReject *all = arena_copy(arena, log->rings, sizeof(log->rings));
    qsort(all, count, sizeof(*all), compare_newest_first);
    for (size_t i = 0; i < count && all[i].number != 0; i++) {
        ARENA_PUSH(arena, &status->rejects, copy_reject(arena, all[i].reject, SIZE_MAX));
    }
    pthread_mutex_unlock(&log->mutex);
}
