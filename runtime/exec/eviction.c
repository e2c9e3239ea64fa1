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

/* By node id, over all workers. Free the result. */
static OperatorSize *measure_operators(const Eviction *eviction) {
    OperatorSize *sizes = MEMORY_NEW(OperatorSize, eviction->workplace->graph->nodes.count);
    for (size_t worker = 0; worker < eviction->workplace->worker_count; worker++) {
        const StateSet *state = &eviction->workers[worker].state;
        for (size_t i = 0; i < state->tables.count; i++) {
            const StateTable *table = state->tables.items[i];
            sizes[state_table_owner(table)].bytes += state_table_bytes(table);
            sizes[state_table_owner(table)].is_evictable |= state_table_may_be_cold(table);
        }
    }
    return sizes;
}

static void settle_gauge(Eviction *eviction) {
    MemoryGauge *gauge = &eviction->workplace->memory;
    eviction->has_freed_little = memory_gauge_settle(gauge) > gauge->limit_bytes / 3 * 2;
    if (settings_of(eviction)->evicts_always && eviction->has_evictable) {
        gauge->full_bytes = 0;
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
    if (eviction->disk != NULL) {
        process_memory_release();
    }
    memory_gauge_open(&eviction->workplace->memory, settings_of(eviction), archive != NULL);
    settle_gauge(eviction);
}

static void name_largest_operator(const Eviction *eviction, Error *failure) {
    const Graph *graph = eviction->workplace->graph;
    OperatorSize *sizes = measure_operators(eviction);
    size_t largest = 0;
    for (size_t id = 0; id < graph->nodes.count; id++) {
        largest = sizes[id].bytes > sizes[largest].bytes ? id : largest;
    }
    const Node *node = graph->nodes.items[largest];
    if (sizes[largest].bytes > 0) {
        Buffer text = {0};
        if (node->type->describe != NULL) {
            node->type->describe(node, &text);
        }
        error_context(failure, "too much state at once in %s (%.200s)", node->type->name,
                      buffer_string(&text));
        buffer_free(&text);
    }
    free(sizes);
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

void eviction_plan_step(Eviction *eviction) {
    Workplace *workplace = eviction->workplace;
    workplace->woken_until_ms = workplace->step.now_ms;
    for (size_t id = 0; id < workplace->graph->nodes.count; id++) {
        workplace->nodes[id].watermark_cap = WATERMARK_END;
    }
    if (eviction->disk == NULL) {
        return;
    }
    for (size_t worker = 0; worker < workplace->worker_count; worker++) {
        const StateSet *state = &eviction->workers[worker].state;
        for (size_t i = 0; i < state->tables.count; i++) {
            const WakeTimes horizon = state_table_wake_horizon(state->tables.items[i]);
            NodeRun *node = &workplace->nodes[state_table_owner(state->tables.items[i])];
            node->watermark_cap = MIN(node->watermark_cap, horizon.watermark);
            workplace->woken_until_ms = MIN(workplace->woken_until_ms, horizon.clock_ms);
        }
    }
    if (clock_steady_ms() >= eviction->next_review_ms) {
        workplace->warm_below_bytes = choose_warm_bytes(eviction);
        eviction->next_review_ms = clock_steady_ms() + REVIEW_INTERVAL_MS;
    }
}

bool eviction_is_needed(Eviction *eviction, bool has_changed) {
    return memory_gauge_is_full(&eviction->workplace->memory) &&
           (has_changed || !settings_of(eviction)->evicts_always);
}

/* The sizes leave out what records point to. So if they have misled once, all operators go. */
static void choose_operators(Eviction *eviction) {
    const size_t node_count = eviction->workplace->graph->nodes.count;
    OperatorSize *sizes = measure_operators(eviction);
    size_t largest_bytes = 0;
    for (size_t id = 0; id < node_count; id++) {
        largest_bytes = MAX(largest_bytes, sizes[id].is_evictable ? sizes[id].bytes : 0);
    }
    const size_t least_bytes =
        eviction->has_freed_little ? 0 : largest_bytes / SMALL_OPERATOR_SHARE;
    for (size_t id = 0; id < node_count; id++) {
        eviction->workplace->nodes[id].is_to_be_evicted =
            sizes[id].is_evictable && sizes[id].bytes >= least_bytes;
    }
    free(sizes);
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
