#include "runtime/exec/source_run.h"

#include "runtime/base/clock.h"
#include "runtime/base/hash.h"
#include "runtime/exec/discovery.h"
#include "runtime/exec/exchange_node.h"
#include "runtime/exec/sink_node.h"
#include "runtime/exec/source_node.h"
#include "runtime/exec/split_watermarks.h"
#include "runtime/metrics/job_status.h"

#include <inttypes.h>

/* A difference of fewer reads in a step says nothing about which worker is slower. */
#define SLOWER_BY_READS 4

/* The stored form of a split. Its name is the key. */
static void encode_split(void *context, const void *record, Buffer *value) {
    const SplitRun *run = record;
    wire_put_signed(value, run->split.start);
    wire_put_signed(value, run->split.position);
    wire_put_signed(value, run->split.end);
    wire_put_u64(value, run->split.check);
    wire_put_varint(value, run->split.is_finished);
    wire_put_signed(value, run->watermark);
    buffer_append_slice(value, buffer_slice(&run->split.bookmark));
}

static void decode_split(void *context, WireReader *value, void *record) {
    SplitRun *run = record;
    run->split.start = wire_get_signed(value);
    run->split.position = wire_get_signed(value);
    run->split.end = wire_get_signed(value);
    run->split.check = wire_get_u64(value);
    run->split.is_finished = wire_get_varint(value);
    run->watermark = wire_get_signed(value);
    if (value->rest.length > 0) {
        buffer_append_slice(&run->split.bookmark, wire_get_bytes(value, value->rest.length));
    }
}

void source_run_describe_splits(TableLayout *layout) {
    layout_add(&layout->key, PART_TEXT, "split");
    layout_add(&layout->value, PART_SIGNED, "start");
    layout_add(&layout->value, PART_SIGNED, "position");
    layout_add(&layout->value, PART_SIGNED, "end");
    layout_add(&layout->value, PART_ORDINAL, NULL);
    layout_add(&layout->value, PART_FLAG, "finished");
    layout_add(&layout->value, PART_TIME, "watermark");
    layout_add(&layout->value, PART_BYTES, NULL);
}

static void release_split(void *context, void *record) {
    Split *split = &((SplitRun *)record)->split;
    free((void *)split->name);
    buffer_free(&split->bookmark);
}

static const StateCodec split_codec = {sizeof(SplitRun), encode_split, decode_split, release_split};

static StateScope *splits_scope(const SourceRun *run) {
    return state_table_scope(run->table, (ScopeId){0});
}

static bool reaches_sink_directly(const Node *node) {
    for (size_t i = 0; i < node->outputs.count; i++) {
        const Node *consumer = node->outputs.items[i].consumer;
        if (node_is_sink(consumer) ||
            (!node_is_exchange(consumer) && reaches_sink_directly(consumer))) {
            return true;
        }
    }
    return false;
}

bool source_run_open(SourceRun *run, const Graph *graph, const Node *node, const char *state_folder,
                     Waker *waker, Error *error) {
    const SourcePlan *plan = node->plan;
    const SourceType *type = node->table->connector->source;
    *run = (SourceRun){
        .node = node,
        .type = type,
        .watermark_spec = plan->watermark,
        .is_bounded = type->is_bounded(node->table),
        .reaches_sink_directly = reaches_sink_directly(node),
        .context = {&plan->access, graph->settings, waker, plan->may_divide, graph->is_query,
                    .may_idle = plan->watermark != NULL && plan->watermark->idle_timeout_ms > 0,
                    .queue_bytes = graph_queue_share_bytes(graph), .state_folder = state_folder},
        .discovery = discovery_create(),
        .highest_watermark = WATERMARK_NONE,
        .history_watermark = WATERMARK_NONE,
    };
    return type->open(&run->context, &run->source, error) ||
           error_context(error, "table %s", node->table->name);
}

void source_run_open_state(SourceRun *run, StateSet *state) {
    run->table =
        state_set_open(state, run->node->state_name, "splits", run->node->id, &split_codec, NULL);
}

static void close_split(const SourceRun *run, SplitRun *split) {
    if (split->split.cursor != NULL && run->type->close_split != NULL) {
        run->type->close_split(run->source, &split->split);
    }
    split->split.cursor = NULL;
}

void source_run_close(SourceRun *run) {
    for (size_t i = 0; i < run->live.count; i++) {
        close_split(run, run->live.items[i]);
    }
    if (run->source != NULL) {
        run->type->close(run->source);
    }
    discovery_destroy(run->discovery);
    free(run->live.items);
    free(run->waiting.items);
    free(run->moved.items);
}

static void retire(SourceRun *run, SplitRun *split) {
    close_split(run, split);
    run->finished_extent += split->split.position - split->split.start;
    if (split->split.parts_after > 0) {
        run->history_watermark = MAX(run->history_watermark, split->watermark);
    }
}

static void take_up(SourceRun *run, SplitRun *split) {
    split->source = run;
    split->order = run->split_count++;
    split->worker = SIZE_MAX;
    if (run->type->place != NULL) {
        run->type->place(run->source, &split->split);
    }
    run->highest_watermark = MAX(run->highest_watermark, split->watermark);
    if (split->split.is_finished) {
        retire(run, split);
    } else {
        LIST_PUSH(&run->waiting, split);
    }
}

/* Makes the splits of the earliest unfinished part live. Returns whether any were not. */
static bool admit_waiting(SourceRun *run) {
    size_t due = run->live.count > 0 ? run->live.items[0]->split.parts_after : 0;
    for (size_t i = 0; i < run->waiting.count; i++) {
        due = MAX(due, run->waiting.items[i]->split.parts_after);
    }
    const size_t count = run->waiting.count;
    run->waiting.count = 0;
    for (size_t i = 0; i < count; i++) {
        SplitRun *split = run->waiting.items[i];
        split->active_at_ms = clock_steady_ms();
        SplitList *list = split->split.parts_after == due ? &run->live : &run->waiting;
        LIST_PUSH(list, split);
    }
    return run->waiting.count < count;
}

static void note_moved(SourceRun *run, SplitRun *split) {
    if (!split->has_moved) {
        split->has_moved = true;
        LIST_PUSH(&run->moved, split);
    }
}

static int compare_names(const void *a, const void *b) {
    return strverscmp((*(SplitRun *const *)a)->split.name, (*(SplitRun *const *)b)->split.name);
}

void source_run_resume(SourceRun *run) {
    const HashTable *entries = state_scope_entries(splits_scope(run));
    SplitList splits = {0};
    for (size_t i = 0; i < entries->records.count; i++) {
        SplitRun *split = entries->records.items[i];
        const Slice name = hash_table_key(entries, split);
        split->split.name = memory_printf("%.*s", (int)name.length, name.data);
        discovery_remember(run->discovery, split->split.name);
        LIST_PUSH(&splits, split);
    }
    LIST_SORT(&splits, compare_names);
    for (size_t i = 0; i < splits.count; i++) {
        take_up(run, splits.items[i]);
        /* A crash may have come between the commit and the report of the positions. */
        note_moved(run, splits.items[i]);
    }
    free(splits.items);
    admit_waiting(run);
}

bool source_run_discover(SourceRun *run, bool is_first, Error *error) {
    bool has_found = false;
    if (!discovery_run(run->discovery, run->type, run->source, is_first, &has_found, error)) {
        return error_context(error, "table %s", run->node->table->name);
    }
    if (has_found) {
        waker_wake(run->context.waker);
    }
    return true;
}

bool source_run_verify(const SourceRun *run, Error *error) {
    return run->type->verify == NULL || run->type->verify(run->source, error) ||
           error_context(error, "table %s", run->node->table->name);
}

bool source_run_take_up_found(SourceRun *run) {
    const FoundSplits found = discovery_take(run->discovery);
    for (size_t i = 0; i < found.count; i++) {
        const Slice name = slice_of(found.items[i].name);
        void *record = NULL;
        state_upsert(splits_scope(run), &(KeyBatch){1, &name, (uint64_t[]){hash_bytes(name)}},
                     &record);
        SplitRun *split = record;
        *split = (SplitRun){.split = found.items[i], .watermark = WATERMARK_NONE};
        take_up(run, split);
    }
    free(found.items);
    admit_waiting(run);
    return found.count > 0;
}

/* Splits stay with their worker unless the shares have become uneven. Nothing is in flight between
 * steps, so moving one keeps its rows in order. */
static void share_out(SourceRun *run, size_t worker_count) {
    size_t *loads = MEMORY_NEW(size_t, worker_count);
    for (size_t i = 0; i < run->live.count; i++) {
        if (run->live.items[i]->worker != SIZE_MAX) {
            loads[run->live.items[i]->worker]++;
        }
    }
    for (size_t i = 0; i < run->live.count; i++) {
        SplitRun *split = run->live.items[i];
        /* Each source starts at another worker, so that tables of one split spread out too. */
        size_t lightest = run->node->id % worker_count;
        for (size_t worker = 0; worker < worker_count; worker++) {
            lightest = loads[worker] < loads[lightest] ? worker : lightest;
        }
        const bool may_move = !run->reaches_sink_directly || split->read_count == 0;
        if (split->worker == SIZE_MAX || (may_move && loads[split->worker] > loads[lightest] + 1)) {
            if (split->worker != SIZE_MAX) {
                loads[split->worker]--;
            }
            split->worker = lightest;
            loads[lightest]++;
        }
    }
    free(loads);
}

/* Greater for one that is further on. Of an endless split without a watermark nothing is known. */
static int64_t progress_of(const SplitRun *split) {
    if (split->source->watermark_spec != NULL) {
        return split->watermark;
    }
    return split->split.end == SPLIT_NO_END ? 0 : split->split.position - split->split.end;
}

static bool has_backlog(const SplitRun *split) {
    return !split->is_dry && !split->is_stuck;
}

/* A worker that owns a hot key has less time to read. So that its splits do not fall ever further
 * behind, the last of all changes places with the foremost of the worker that read the most. */
static void help_laggard(SourceRun *run, size_t worker_count) {
    uint64_t *read_counts = MEMORY_NEW(uint64_t, worker_count);
    size_t fastest = 0;
    for (size_t i = 0; i < run->live.count; i++) {
        const SplitRun *split = run->live.items[i];
        read_counts[split->worker] += split->was_read ? split->read_count : 0;
        fastest = read_counts[split->worker] > read_counts[fastest] ? split->worker : fastest;
    }
    SplitRun *last = NULL;
    SplitRun *foremost = NULL;
    for (size_t i = 0; i < run->live.count; i++) {
        SplitRun *split = run->live.items[i];
        if (has_backlog(split) && (last == NULL || progress_of(split) < progress_of(last))) {
            last = split;
        }
        if (has_backlog(split) && split->worker == fastest &&
            (foremost == NULL || progress_of(split) > progress_of(foremost))) {
            foremost = split;
        }
    }
    if (last != NULL && foremost != NULL && progress_of(last) < progress_of(foremost) &&
        read_counts[last->worker] + SLOWER_BY_READS < read_counts[fastest] * 7 / 8) {
        foremost->worker = last->worker;
        last->worker = fastest;
    }
    free(read_counts);
}

/* A split holds the watermark until it has been read from. If files came faster than that, no
 * window would ever close. So those that are found meanwhile wait, as if they had come later. */
static bool has_unread_split(const SourceRun *run) {
    for (size_t i = 0; run->watermark_spec != NULL && i < run->live.count; i++) {
        const SplitRun *split = run->live.items[i];
        if (split->watermark == WATERMARK_NONE && split->read_count == 0 && !split->is_dry) {
            return true;
        }
    }
    return false;
}

bool source_run_begin_step(SourceRun *run, size_t worker_count) {
    const bool has_new = !has_unread_split(run) && source_run_take_up_found(run);
    /* Rows that are printed should come in the order of their files. */
    const bool keeps_order =
        run->context.is_query && source_run_reads_bounded(run) && !run->watermark_spec;
    share_out(run, keeps_order ? 1 : worker_count);
    if (!run->reaches_sink_directly) {
        help_laggard(run, worker_count);
    }
    run->drift_limit = split_watermarks_drift_limit(run);
    for (size_t i = 0; i < run->live.count; i++) {
        SplitRun *split = run->live.items[i];
        split->watermark_before = split->watermark;
        split->was_read = false;
        split->is_dry = false;
    }
    return has_new;
}

static void note_progress(SourceRun *run, SplitRun *split) {
    state_touch(splits_scope(run), split);
    run->highest_watermark = MAX(run->highest_watermark, split->watermark);
    note_moved(run, split);
}

/* A sequel that moves on had rows in this step, so its watermark follows the earlier part's. One
 * that has had none for a while holds it back, as it would if all its rows were read from itself.
 */
static void move_sequels(SourceRun *run) {
    int64_t watermark_before = WATERMARK_END;
    for (size_t i = 0; run->waiting.count > 0 && i < run->live.count; i++) {
        watermark_before = MIN(watermark_before, run->live.items[i]->watermark_before);
    }
    for (size_t i = 0; i < run->waiting.count; i++) {
        SplitRun *split = run->waiting.items[i];
        const Split before = split->split;
        if (before.is_sequel) {
            run->type->move_sequel(run->source, &split->split);
        }
        if (split->split.position > before.position) {
            split->watermark = MAX(split->watermark, watermark_before);
        }
        if (split->split.position != before.position || split->split.start != before.start) {
            note_progress(run, split);
        }
    }
}

SourceReport source_run_end_step(SourceRun *run) {
    SourceReport report = {.wake_at_ms = TIME_NEVER};
    move_sequels(run);
    size_t live_count = 0;
    for (size_t i = 0; i < run->live.count; i++) {
        SplitRun *split = run->live.items[i];
        if (split->was_read) {
            note_progress(run, split);
            report.has_changed = true;
        }
        if (split->split.is_finished) {
            retire(run, split);
            continue;
        }
        run->live.items[live_count++] = split;
        report.has_backlog |= !split->is_dry;
        if (split->is_dry && split->split.ready_at_ms != 0) {
            report.wake_at_ms = MIN(report.wake_at_ms, split->split.ready_at_ms);
        }
    }
    run->live.count = live_count;
    report.has_backlog |= admit_waiting(run);
    report.is_finished = run->is_bounded && run->live.count == 0;
    split_watermarks_combine(run, &report);
    return report;
}

SplitPosition *source_run_take_moved(SourceRun *run, Arena *arena, size_t *count) {
    *count = run->moved.count;
    SplitPosition *positions = ARENA_ARRAY(arena, SplitPosition, *count);
    for (size_t i = 0; i < *count; i++) {
        SplitRun *split = run->moved.items[i];
        positions[i] = (SplitPosition){split->split.name, split->split.position};
        split->has_moved = false;
    }
    run->moved.count = 0;
    return positions;
}

const char *split_position_unit(const Split *split) {
    return split->position_unit != NULL ? split->position_unit
                                        : ((const SplitRun *)split)->source->type->position_unit;
}

const Table *split_table(Split *split) {
    return split_run_of(split)->source->node->table;
}

void split_locate(Split *split, int64_t offset, Buffer *text) {
    const SourceRun *run = split_run_of(split)->source;
    buffer_printf(text, "table %s, %s, %s %" PRId64, run->node->table->name, split->name,
                  split_position_unit(split), offset);
    Buffer detail = {0};
    if (run->type->locate != NULL) {
        run->type->locate(run->source, split, offset, &detail);
    }
    if (detail.length > 0) {
        buffer_printf(text, " (%s)", buffer_string(&detail));
    }
    buffer_free(&detail);
}
