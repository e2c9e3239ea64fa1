#include "runtime/exec/status_board.h"

#include "runtime/base/clock.h"
#include "runtime/base/log.h"
#include "runtime/exec/operator_status.h"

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

void status_board_open(StatusBoard *board, const Workplace *workplace, const char *job_name) {
    const Graph *graph = workplace->graph;
    *board = (StatusBoard){
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .status = {.name = job_name,
                   .started_at_ms = clock_wall_ms(),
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

static void count_state(JobStatus *status, const StateSet *state) {
    for (size_t i = 0; i < state->tables.count; i++) {
        const StateTable *table = state->tables.items[i];
        status->operators.items[state_table_owner(table)].state_entries +=
            state_table_entry_count(table);
    }
}

static void post_operators(JobStatus *status, const Worker *workers) {
    for (size_t id = 0; id < status->operators.count; id++) {
        OperatorStatus *total = &status->operators.items[id];
        total->state_entries = 0;
        for (size_t counter = 0; counter < COUNTER_COUNT; counter++) {
            total->counters[counter] = 0;
            for (size_t worker = 0; worker < status->worker_count; worker++) {
                total->counters[counter] += workers[worker].operators[id]->counters[counter];
            }
        }
    }
    for (size_t worker = 0; worker < status->worker_count; worker++) {
        count_state(status, &workers[worker].state);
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
                                run->type->position_unit, split->position, lag, live->watermark,
                                live->is_idle, run->node->id});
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

void status_board_post_step(StatusBoard *board, const Worker *workers, const Endpoints *endpoints) {
    const Workplace *workplace = workers[0].workplace;
    pthread_mutex_lock(&board->mutex);
    post_operators(&board->status, workers);
    post_plugin_counters(&board->status, &workplace->graph->extensions);
    post_sources(board, workplace->nodes, endpoints);
    warn_of_first_losses(board, workplace->graph->settings);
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

JobStatus status_board_read(StatusBoard *board, Arena *arena) {
    pthread_mutex_lock(&board->mutex);
    JobStatus status = board->status;
    status.operators.items =
        arena_copy(arena, status.operators.items, status.operators.count * sizeof(OperatorStatus));
    status.splits.items =
        arena_copy(arena, status.splits.items, status.splits.count * sizeof(SplitStatus));
    status.plugin_counters.items = arena_copy(arena, status.plugin_counters.items,
                                              status.plugin_counters.count * sizeof(PluginCounter));
    for (size_t id = 0; id < status.operators.count; id++) {
        OperatorStatus *entry = &status.operators.items[id];
        entry->description = arena_strdup(arena, entry->description);
        entry->inputs = arena_copy(arena, entry->inputs, entry->input_count * sizeof(size_t));
    }
    for (size_t i = 0; i < status.splits.count; i++) {
        status.splits.items[i].name = arena_strdup(arena, status.splits.items[i].name);
    }
    pthread_mutex_unlock(&board->mutex);
    status.operators.capacity = status.operators.count;
    status.splits.capacity = status.splits.count;
    status.plugin_counters.capacity = status.plugin_counters.count;
    return status;
}
