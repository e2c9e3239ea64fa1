#include "runtime/exec/eviction.h"

#include "runtime/base/clock.h"
#include "runtime/base/log.h"
#include "runtime/base/process_memory.h"

/* An operator stays in memory if it has less than one part in so many of what the largest has. */
#define SMALL_OPERATOR_SHARE 8
/* A table is warmed up in any case if it takes one part in so many of the limit on disk. */
#define SMALL_TABLE_SHARE 1024
/* What a record takes in memory: so many times its uncompressed entry, and then some. */
#define MEMORY_PER_RAW_BYTE 2
#define MEMORY_PER_RECORD 100
#define REVIEW_INTERVAL_MS 1000
#define APPLY_POLL_MS 1

static const Settings *settings_of(const Eviction *eviction) {
    return eviction->workplace->graph->settings;
}

typedef struct OperatorSize {
    size_t bytes;
    bool is_evictable;
} OperatorSize;

static OperatorSize measure_operator(const Eviction *eviction, size_t id) {
    OperatorSize size = {0};
    for (size_t worker = 0; worker < eviction->workplace->worker_count; worker++) {
        const TableList *tables = &eviction->workers[worker].operators[id]->tables;
        for (size_t i = 0; i < tables->count; i++) {
            size.bytes += state_table_bytes(tables->items[i]);
            size.is_evictable |= state_table_may_be_cold(tables->items[i]);
        }
    }
    return size;
}

/* NULL if none holds anything. */
static const Node *find_largest(const Eviction *eviction, bool must_be_evictable, size_t *bytes) {
    const Graph *graph = eviction->workplace->graph;
    const Node *largest = NULL;
    *bytes = 0;
    for (size_t id = 0; id < graph->nodes.count; id++) {
        const OperatorSize size = measure_operator(eviction, id);
        if (size.bytes > *bytes && (size.is_evictable || !must_be_evictable)) {
            largest = graph->nodes.items[id];
            *bytes = size.bytes;
        }
    }
    return largest;
}

static void settle_gauge(Eviction *eviction) {
    MemoryGauge *gauge = &eviction->workplace->memory;
    eviction->has_freed_little = memory_gauge_settle(gauge) > gauge->limit_bytes / 3 * 2;
    if (settings_of(eviction)->evicts_always && eviction->has_evictable) {
        gauge->is_always_full = true;
        eviction->has_freed_little = true;
    }
}

void eviction_open(Eviction *eviction, Worker *workers, Archive *archive, Control *control) {
    *eviction = (Eviction){
        workers->workplace,          workers, archive, control, .disk = workers->state.reader.disk,
        .evicted_at_bytes = SIZE_MAX};
    for (size_t i = 0; i < workers->state.tables.count; i++) {
        eviction->has_evictable |= state_table_may_be_cold(workers->state.tables.items[i]);
    }
    if (eviction->workplace->graph->is_side) {
        return; /* A gauge that is not opened never finds memory short. */
    }
    if (eviction->disk != NULL) {
        process_memory_release();
    }
    memory_gauge_open(&eviction->workplace->memory, settings_of(eviction), archive != NULL);
    settle_gauge(eviction);
}

static void name_largest_operator(const Eviction *eviction, Error *failure) {
    size_t bytes = 0;
    const Node *node = find_largest(eviction, false, &bytes);
    if (node != NULL) {
        Buffer text = {0};
        if (node->type->describe != NULL) {
            node->type->describe(node, &text);
        }
        error_context(failure, "too much state at once in %s (%.200s)", node->type->name,
                      buffer_string(&text));
        buffer_free(&text);
    }
}

void eviction_close(Eviction *eviction, Error *failure) {
    if (eviction->workplace != NULL && eviction->workplace->memory.has_failed) {
        name_largest_operator(eviction, failure);
    }
    cut_destroy(eviction->cut);
    scratch_database_close(&eviction->scratch);
}

/* All state is warmed up if it seems to fit. Once it has not, it must shrink first. */
static size_t choose_warm_bytes(const Eviction *eviction) {
    const Settings *settings = settings_of(eviction);
    const size_t limit = (size_t)settings->memory_limit_bytes;
    if (settings->evicts_always) {
        return 0;
    }
    const size_t stored_bytes = disk_stored_bytes(eviction->disk);
    const size_t warm_bytes = disk_raw_bytes(eviction->disk) * MEMORY_PER_RAW_BYTE +
                              disk_entry_count(eviction->disk) * MEMORY_PER_RECORD;
    const bool fits = warm_bytes < limit / 4 * 3 && stored_bytes < eviction->evicted_at_bytes / 2;
    return fits ? SIZE_MAX : limit / SMALL_TABLE_SHARE;
}

/* Caps each node's watermark too. */
static WakeTimes find_horizons(const Eviction *eviction) {
    Workplace *workplace = eviction->workplace;
    WakeTimes least = {.timers_ms = workplace->step.now_ms, .expiry_ms = workplace->step.now_ms};
    for (size_t id = 0; id < workplace->graph->nodes.count; id++) {
        NodeRun *node = &workplace->nodes[id];
        node->watermark_cap = WATERMARK_END;
        for (size_t worker = 0; eviction->disk != NULL && worker < workplace->worker_count;
             worker++) {
            const TableList *tables = &eviction->workers[worker].operators[id]->tables;
            for (size_t i = 0; i < tables->count; i++) {
                const WakeTimes horizon = state_table_wake_horizon(tables->items[i]);
                node->watermark_cap = MIN(node->watermark_cap, horizon.watermark);
                least.timers_ms = MIN(least.timers_ms, horizon.timers_ms);
                least.expiry_ms = MIN(least.expiry_ms, horizon.expiry_ms);
            }
        }
    }
    return least;
}

void eviction_plan_step(Eviction *eviction, bool is_held) {
    Workplace *workplace = eviction->workplace;
    Step *step = &workplace->step;
    const WakeTimes horizon = find_horizons(eviction);
    const bool is_expiry_behind = horizon.expiry_ms < step->now_ms;
    workplace->expired_until_ms = horizon.expiry_ms;
    /* No timer may fire while its rows could meet a record that has expired. Neither should a
     * backlog of them grow the state further when an eviction is coming. */
    if (is_expiry_behind || (is_held && memory_gauge_is_short(&workplace->memory))) {
        for (size_t id = 0; id < workplace->graph->nodes.count; id++) {
            workplace->nodes[id].watermark_cap = workplace->nodes[id].watermark;
        }
    } else {
        step->timers_ms = MAX(step->timers_ms, horizon.timers_ms);
    }
    workplace->is_catching_up = is_held || is_expiry_behind || step->timers_ms < step->now_ms;
    if (eviction->disk != NULL && clock_steady_ms() >= eviction->next_review_ms) {
        workplace->warm_below_bytes = choose_warm_bytes(eviction);
        eviction->next_review_ms = clock_steady_ms() + REVIEW_INTERVAL_MS;
    }
}

bool eviction_is_needed(Eviction *eviction) {
    Workplace *workplace = eviction->workplace;
    return workplace->must_evict || memory_gauge_is_short(&workplace->memory);
}

/* The sizes leave out what records point to. So if they have misled once, all operators go. */
static void choose_operators(Eviction *eviction) {
    Workplace *workplace = eviction->workplace;
    size_t largest_bytes = 0;
    if (!atomic_exchange(&workplace->must_evict, false) && !eviction->has_freed_little) {
        find_largest(eviction, true, &largest_bytes);
    }
    for (size_t id = 0; id < workplace->graph->nodes.count; id++) {
        const OperatorSize size = measure_operator(eviction, id);
        workplace->nodes[id].is_to_be_evicted =
            size.is_evictable && size.bytes >= largest_bytes / SMALL_OPERATOR_SHARE;
    }
}

void eviction_begin(Eviction *eviction, Cut *cut) {
    const Settings *settings = settings_of(eviction);
    eviction->cut = cut;
    eviction->checkpoint = cut->checkpoint.id;
    /* What other threads keep for later, no eviction can take from them. */
    process_memory_keep_freed(0);
    if (!eviction->has_evictable) {
        return;
    }
    if (eviction->evicted_at_bytes == SIZE_MAX && !settings->evicts_always) {
        log_notice("state has outgrown 'memory.limit' (%zu MB), so most of it is kept on disk",
                   (size_t)settings->memory_limit_bytes / MIB);
    }
    eviction->workplace->meters.eviction_count++;
    choose_operators(eviction);
}

static bool submit_cut(Eviction *eviction, Error *error) {
    Cut *cut = eviction->cut;
    if (eviction->has_evictable && eviction->archive == NULL) {
        TRY(scratch_database_apply(&eviction->scratch, settings_of(eviction), &cut->checkpoint,
                                   error));
    } else if (eviction->has_evictable) {
        archive_hurry(eviction->archive, eviction->checkpoint);
    }
    eviction->cut = NULL;
    TRY(control_submit(eviction->control, cut, error));
    /* Until then its deltas would pass for memory that cannot be freed. */
    while (control_has_cut_in_flight(eviction->control) &&
           control_sleep(eviction->control, clock_steady_ms() + APPLY_POLL_MS)) {
    }
    return true;
}

/* NULL if the job fails meanwhile. */
static const Disk *await_disk(const Eviction *eviction) {
    if (eviction->archive == NULL) {
        return database_disk_for_workers(eviction->scratch.database);
    }
    const Disk *disk = NULL;
    while ((disk = archive_disk_with(eviction->archive, eviction->checkpoint)) == NULL &&
           control_sleep(eviction->control, clock_steady_ms() + APPLY_POLL_MS)) {
    }
    return disk;
}

static bool after_closing(void *context, Error *error) {
    Eviction *eviction = context;
    TRY(submit_cut(eviction, error));
    if (eviction->has_evictable) {
        eviction->disk = await_disk(eviction);
        TRY(eviction->disk != NULL || error_set(error, ERROR_CANCELLED, "the job has failed"));
        eviction->evicted_at_bytes = disk_stored_bytes(eviction->disk);
        eviction->next_review_ms = 0;
    }
    process_memory_release();
    settle_gauge(eviction);
    return true;
}

bool eviction_run(Eviction *eviction, Worker *worker, Error *error) {
    return worker_evict(worker, error) &&
           team_gather(&worker->member, after_closing, eviction, error) &&
           worker_restart_evicted(worker, eviction->disk, eviction->checkpoint + 1, error);
}
