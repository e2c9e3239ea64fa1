#include "runtime/exec/status_board.h"

#include "runtime/base/clock.h"
#include "runtime/base/log.h"
#include "runtime/exec/key_sampler.h"
#include "runtime/exec/operator_status.h"
#include "runtime/exec/split_watermarks.h"
#include "runtime/metrics/history.h"

/* A job that has not run dry for so long may know too little of its lag. */
#define BEHIND_AFTER_MS 1000
/* Someone who has read the status is taken to watch for so long. */
#define WATCHED_FOR_MS 60000

static void post_plugin_counters(JobStatus *status, const ExtensionList *extensions) {
    status->plugin_counters.count = 0;
    for (size_t i = 0; i < extensions->count; i++) {
        const Extension *extension = extensions->items[i];
        for (size_t counter = 0; counter < extension->counter_count; counter++) {
            LIST_PUSH(&status->plugin_counters,
                      (PluginCounter){extension->name, extension->counter_names[counter],
                                      extension->counters[counter]});
        }
    }
}

void status_board_open(StatusBoard *board, Workplace *workplace, const char *job_name) {
    const Graph *graph = workplace->graph;
    *board = (StatusBoard){
        .meters = &workplace->meters,
        .lag_waker = WAKER_INITIALIZER,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .status = {.name = job_name,
                   .started_at_ms = clock_wall_ms(),
                   .at_ms = clock_steady_ms(),
                   .window_ms = graph->settings->diagnosis_window_ms,
                   .keeps_dead_letters = graph->rejects[REJECT_DEAD_LETTER] != NULL,
                   .keeps_late_rows = graph->rejects[REJECT_LATE_ROW] != NULL,
                   .worker_count = workplace->worker_count,
                   .progress = graph_is_bounded(graph) ? 0 : -1,
                   .watermark = WATERMARK_NONE,
                   .memory_limit_bytes = (uint64_t)graph->settings->memory_limit_bytes}};
    for (size_t id = 0; id < graph->nodes.count; id++) {
        LIST_PUSH(&board->status.operators,
                  operator_status_new(&board->arena, graph, graph->nodes.items[id]));
    }
}

void status_board_close(StatusBoard *board) {
    history_free(&board->status);
    arena_free(&board->reaches.arena);
    free(board->status.operators.items);
    free(board->status.splits.items);
    free(board->status.plugin_counters.items);
    arena_free(&board->split_names);
    arena_free(&board->arena);
}

void status_board_set_phase(StatusBoard *board, JobPhase phase) {
    pthread_mutex_lock(&board->mutex);
    board->status.phase = phase;
    pthread_mutex_unlock(&board->mutex);
}

void status_board_set_resumed(StatusBoard *board, uint64_t checkpoint) {
    pthread_mutex_lock(&board->mutex);
    board->status.is_resumed = true;
    board->status.resumed_from = checkpoint;
    pthread_mutex_unlock(&board->mutex);
}

void status_board_set_state_path(StatusBoard *board, const char *path) {
    pthread_mutex_lock(&board->mutex);
    board->status.state_path = arena_strdup(&board->arena, path);
    pthread_mutex_unlock(&board->mutex);
}

static void add_operator(OperatorStatus *total, const Operator *self) {
    for (size_t counter = 0; counter < COUNTER_COUNT; counter++) {
        total->counters[counter] += self->counters[counter];
    }
    total->counters[COUNTER_BYTES_OUT] += self->meter->written_bytes;
    total->disorder_ms = MAX(total->disorder_ms, self->meter->disorder_ms);
    self->meter->disorder_ms = 0;
    total->state_gain += operator_state_gain(self);
    for (size_t i = 0; i < self->tables.count; i++) {
        total->state_entries += state_table_entry_count(self->tables.items[i]);
        total->state_bytes += state_table_bytes(self->tables.items[i]);
    }
}

/* A hot key matters only to a job that is behind, and has workers to share the keys among. */
static void post_operators(JobStatus *status, const Worker *workers, bool has_backlog) {
    Workplace *workplace = workers[0].workplace;
    for (size_t id = 0; id < status->operators.count; id++) {
        OperatorStatus *total = &status->operators.items[id];
        const uint64_t rows_before = total->counters[COUNTER_ROWS_IN];
        memset(total->counters, 0, sizeof(total->counters));
        total->state_entries = 0;
        total->state_bytes = 0;
        total->state_gain = 0;
        for (size_t worker = 0; worker < status->worker_count; worker++) {
            add_operator(total, workers[worker].operators[id]);
        }
        const bool is_sampled =
            has_backlog && status->worker_count > 1 && total->role == OPERATOR_EXCHANGE;
        workplace->nodes[id].sample_stride =
            is_sampled ? key_sampler_stride(total->counters[COUNTER_ROWS_IN] - rows_before) : 0;
    }
}

/* Returns the share of the source that has been read. */
static double post_splits(StatusBoard *board, const SourceRun *run) {
    double done = (double)run->finished_extent;
    double left = 0;
    for (size_t i = 0; i < run->live.count; i++) {
        const SplitRun *live = run->live.items[i];
        const Split *split = &live->split;
        const int64_t lag = MAX(MIN(split->available, split->end) - split->position, 0);
        LIST_PUSH(&board->status.splits,
                  (SplitStatus){run->node->table->name,
                                arena_strdup(&board->split_names, split->name),
                                split_position_unit(split), split->position, lag, live->watermark,
                                live->is_idle, run->node->id, live == run->holder,
                                split_silent_since_ms(live)});
        done += (double)(split->position - split->start);
        left += (double)(split->end == SPLIT_NO_END ? lag : split->end - split->position);
    }
    return done + left > 0 ? done / (done + left) : run->live.count == 0;
}

static void post_sources(StatusBoard *board, const NodeRun *nodes, const Endpoints *endpoints) {
    JobStatus *status = &board->status;
    double progress = 0;
    bool has_watermark = false;
    int64_t watermark = WATERMARK_END;
    status->splits.count = 0;
    arena_reset(&board->split_names);
    for (size_t i = 0; i < endpoints->sources.count; i++) {
        const SourceRun *run = endpoints->sources.items[i];
        progress += post_splits(board, run) / (double)endpoints->sources.count;
        if (run->watermark_spec != NULL) {
            OperatorStatus *entry = &status->operators.items[run->node->id];
            entry->hold = run->hold;
            entry->idle_timeout_ms = run->watermark_spec->idle_timeout_ms;
            has_watermark = true;
            watermark = MIN(watermark, nodes[run->node->id].watermark);
        }
    }
    status->watermark = has_watermark ? watermark : WATERMARK_NONE;
    status->progress = status->progress < 0 ? -1 : progress;
}

static bool is_first_count(StatusBoard *board, Counter counter) {
    const bool is_first = !board->has_warned[counter] && job_status_total(&board->status, counter);
    board->has_warned[counter] |= is_first;
    return is_first;
}

static void warn_of_first_losses(StatusBoard *board, const Settings *settings) {
    if (is_first_count(board, COUNTER_LATE_ROWS)) {
        if (settings->late_rows_table == NULL) {
            log_warning("rows are arriving late, and are dropped. A longer WATERMARK delay would "
                        "admit them, and SET 'late-rows.table' would keep them.");
        } else {
            log_warning("rows are arriving late, and go to table %s", settings->late_rows_table);
        }
    }
    if (is_first_count(board, COUNTER_DEAD_LETTERS)) {
        log_warning("bad rows are going to table %s", settings->dead_letter_table);
    }
    if (is_first_count(board, COUNTER_IGNORED_RECORDS)) {
        log_warning("records that cannot be parsed are being ignored, as 'ignore-parse-errors' "
                    "asks. SET 'dead-letter.table' in its place would keep them.");
    }
}

static void catch_up_with_clock(StatusBoard *board) {
    history_note(&board->status, clock_steady_ms());
    meters_read_times(board->meters, &board->status);
}

void status_board_post_step(StatusBoard *board, const Worker *workers, const Endpoints *endpoints,
                            bool has_backlog) {
    const Workplace *workplace = workers[0].workplace;
    pthread_mutex_lock(&board->mutex);
    catch_up_with_clock(board);
    post_operators(&board->status, workers, has_backlog);
    post_plugin_counters(&board->status, &workplace->graph->extensions);
    post_sources(board, workplace->nodes, endpoints);
    warn_of_first_losses(board, workplace->graph->settings);
    if (!has_backlog) {
        board->caught_up_at_ms = board->status.at_ms;
        board->reaches.count = 0;
    }
    pthread_mutex_unlock(&board->mutex);
}

void status_board_post_commit(StatusBoard *board, uint64_t checkpoint, size_t size,
                              int64_t duration_ms, uint64_t apply_count) {
    pthread_mutex_lock(&board->mutex);
    JobStatus *status = &board->status;
    status->commit_count++;
    memmove(status->commits + 1, status->commits, sizeof(status->commits) - sizeof(CommitStatus));
    status->commits[0] = (CommitStatus){checkpoint, clock_wall_ms(), duration_ms, size};
    status->apply_count = apply_count;
    pthread_mutex_unlock(&board->mutex);
}

static bool wants_reaches(const StatusBoard *board) {
    const int64_t now_us = stopwatch_now_us();
    return board->read_at_ms != 0 && now_us / 1000 - board->read_at_ms < WATCHED_FOR_MS &&
           now_us / 1000 - board->caught_up_at_ms >= BEHIND_AFTER_MS &&
           stopwatch_lap_us(&board->meters->idle, now_us) == 0;
}

static void copy_operators(JobStatus *status, Arena *arena) {
    status->operators.items = arena_copy(arena, status->operators.items,
                                         status->operators.count * sizeof(OperatorStatus));
    status->operators.capacity = status->operators.count;
    for (size_t id = 0; id < status->operators.count; id++) {
        OperatorStatus *entry = &status->operators.items[id];
        entry->description = arena_strdup(arena, entry->description);
        entry->inputs = arena_copy(arena, entry->inputs, entry->input_count * sizeof(size_t));
    }
}

static void copy_splits(JobStatus *status, const Reaches *reaches, Arena *arena) {
    status->splits.items =
        arena_copy(arena, status->splits.items, status->splits.count * sizeof(SplitStatus));
    status->splits.capacity = status->splits.count;
    for (size_t i = 0; i < status->splits.count; i++) {
        SplitStatus *split = &status->splits.items[i];
        split->name = arena_strdup(arena, split->name);
        if (i < reaches->count && reaches->sources[i] == split->source &&
            strcmp(reaches->splits[i].name, split->name) == 0) {
            split->lag = MAX(split->lag, reaches->splits[i].position - split->position);
        }
    }
}

JobStatus status_board_read(StatusBoard *board, Arena *arena) {
    pthread_mutex_lock(&board->mutex);
    catch_up_with_clock(board);
    board->read_at_ms = board->status.at_ms;
    JobStatus status = board->status;
    copy_operators(&status, arena);
    copy_splits(&status, &board->reaches, arena);
    history_copy(&status, arena);
    status.plugin_counters.items = arena_copy(arena, status.plugin_counters.items,
                                              status.plugin_counters.count * sizeof(PluginCounter));
    status.plugin_counters.capacity = status.plugin_counters.count;
    status.state_path = status.state_path == NULL ? NULL : arena_strdup(arena, status.state_path);
    if (wants_reaches(board)) {
        waker_wake(&board->lag_waker);
    }
    pthread_mutex_unlock(&board->mutex);
    meters_read_samples(board->meters, arena, &status);
    return status;
}

bool status_board_wants_reaches(StatusBoard *board) {
    pthread_mutex_lock(&board->mutex);
    const bool is_wanted = wants_reaches(board);
    pthread_mutex_unlock(&board->mutex);
    return is_wanted;
}

Reaches status_board_list_splits(StatusBoard *board) {
    pthread_mutex_lock(&board->mutex);
    Reaches reaches = {.count = board->status.splits.count};
    reaches.sources = ARENA_ARRAY(&reaches.arena, size_t, reaches.count);
    reaches.splits = ARENA_ARRAY(&reaches.arena, SplitPosition, reaches.count);
    for (size_t i = 0; i < reaches.count; i++) {
        const SplitStatus *split = &board->status.splits.items[i];
        reaches.sources[i] = split->source;
        reaches.splits[i] =
            (SplitPosition){arena_strdup(&reaches.arena, split->name), split->position};
    }
    pthread_mutex_unlock(&board->mutex);
    return reaches;
}

void status_board_post_reaches(StatusBoard *board, Reaches reaches) {
    pthread_mutex_lock(&board->mutex);
    arena_free(&board->reaches.arena);
    board->reaches = reaches;
    pthread_mutex_unlock(&board->mutex);
}
