#include "operators/over/frames.h"

#include "runtime/data/row_codec.h"

#define MARK_BITS 12

void frames_open(Frames *frames, Operator *owner) {
    frames->owner = owner;
    frames->plan = owner->node->plan;
    const Aggregator *aggregator = &frames->plan->aggregator;
    frames->value_count = aggregator->calls.count;
    frames->values = MEMORY_NEW(CallValues, frames->value_count);
    for (size_t i = 0; i < frames->value_count; i++) {
        if (aggregator->calls.items[i].is_held) {
            call_values_open(&frames->values[i], owner, &aggregator->calls.items[i], i,
                             over_slides(frames->plan));
        }
    }
}

void frames_start(Frames *frames) {
    for (size_t i = 0; i < frames->value_count; i++) {
        call_values_start(&frames->values[i]);
    }
}

void frames_sweep(Frames *frames) {
    for (size_t i = 0; i < frames->value_count; i++) {
        call_values_sweep(&frames->values[i]);
    }
}

void frames_close(Frames *frames) {
    for (size_t i = 0; i < frames->value_count; i++) {
        call_values_close(&frames->values[i]);
    }
    free(frames->values);
    buffer_free(&frames->scratch);
    pool_free(&frames->pool);
}

void frames_forget(Frames *frames, Arena *arena, const KeyBatch *partitions) {
    for (size_t i = 0; i < frames->value_count; i++) {
        if (frames->values[i].call == NULL) {
            continue;
        }
        const GroupValues *found = call_values_find(&frames->values[i], arena, partitions);
        for (size_t partition = 0; partition < partitions->count; partition++) {
            call_values_forget(&frames->values[i], found[partition]);
        }
    }
}

/* One call's share of the operands. Either is NULL if it does not vary. */
typedef struct CallOperands {
    const int8_t *weights;
    const Slice *args;
} CallOperands;

static CallOperands call_operands(OverFunction function, const AggregateCall *call, Arena *arena,
                                  const Batch *batch) {
    if (function == OVER_LAG) {
        return (CallOperands){
            .args = rows_encode(arena, &batch->columns[call->args[0]], 1, batch->row_count)};
    }
    if (function != OVER_AGGREGATE && function != OVER_SLIDING_EXTREME) {
        return (CallOperands){0};
    }
    const bool needs_args = call->is_distinct || !call->function->ignores_values;
    return (CallOperands){call_weights(call, arena, batch),
                          needs_args ? call_encode_args(call, arena, batch) : NULL};
}

static const Slice *encode_operands(Frames *frames, Arena *arena, const Batch *batch) {
    const OverSpec *spec = &frames->plan->spec;
    CallOperands *calls = ARENA_ARRAY(arena, CallOperands, spec->call_count);
    size_t most_bytes = batch->row_count * spec->call_count * VARINT_MAX_BYTES;
    for (size_t i = 0; i < spec->call_count; i++) {
        calls[i] = call_operands(frames->plan->functions[i], &spec->calls[i], arena, batch);
        for (size_t row = 0; calls[i].args != NULL && row < batch->row_count; row++) {
            most_bytes += calls[i].args[row].length;
        }
    }
    Slice *operands = ARENA_ARRAY(arena, Slice, batch->row_count);
    char *to = arena_bytes(arena, most_bytes);
    for (size_t row = 0; row < batch->row_count; row++) {
        const char *start = to;
        for (size_t i = 0; i < spec->call_count; i++) {
            const bool counts = calls[i].weights == NULL || calls[i].weights[row] != 0;
            const Slice args = counts && calls[i].args != NULL ? calls[i].args[row] : SLICE("");
            to = bytes_copy(varint_write(to, args.length + counts), args.data, args.length);
        }
        operands[row] = (Slice){start, (size_t)(to - start)};
    }
    return operands;
}

/* Moves *operands past one call's. False if the row does not count for that call. */
ALWAYS_INLINE bool take_operand(Slice *operands, Slice *args) {
    WireReader reader = {*operands};
    const uint64_t head = wire_get_varint(&reader);
    *args = wire_get_bytes(&reader, head == 0 ? 0 : head - 1);
    *operands = reader.rest;
    return head != 0;
}

static Candidates *candidates_of(const OverPlan *plan, void *record, size_t index) {
    return (Candidates *)((char *)record + plan->offsets[index]);
}

static ExtremeKind extreme_kind(Frames *frames, size_t index) {
    const AggregateCall *call = &frames->plan->spec.calls[index];
    return (ExtremeKind){type_layout(call->type), call->function->extreme, &frames->pool};
}

void frames_release_record(Frames *frames, void *record) {
    const OverPlan *plan = frames->plan;
    aggregator_release_all(&plan->aggregator, &record, 1);
    for (size_t i = 0; i < plan->spec.call_count; i++) {
        if (plan->functions[i] == OVER_SLIDING_EXTREME) {
            candidates_release(candidates_of(plan, record, i), extreme_kind(frames, i));
        }
    }
}

void frames_restore_row(Frames *frames, void *record, Slice operands) {
    const OverPlan *plan = frames->plan;
    for (size_t i = 0; i < plan->spec.call_count; i++) {
        Slice args;
        if (take_operand(&operands, &args) && plan->functions[i] == OVER_SLIDING_EXTREME) {
            candidates_enter(candidates_of(plan, record, i), extreme_kind(frames, i), args);
        }
    }
}

FrameWork frames_begin(Frames *frames, Arena *arena, const Batch *batch, KeyBatch partitions) {
    const OverPlan *plan = frames->plan;
    FrameWork work = {.arena = arena,
                      .batch = batch,
                      .partitions = partitions,
                      .operands = encode_operands(frames, arena, batch),
                      .records = ARENA_ARRAY(arena, void *, batch->row_count),
                      .standings = ARENA_NEW(arena, RowStanding, batch->row_count),
                      .lagged = ARENA_NEW(arena, Slice *, plan->spec.call_count)};
    /* Mostly a row enters, has its result, and makes another leave. */
    work.events.capacity = 3 * batch->row_count;
    work.events.items = ARENA_ARRAY(arena, FrameEvent, work.events.capacity);
    for (size_t i = 0; i < plan->spec.call_count; i++) {
        if (plan->functions[i] == OVER_LAG) {
            work.lagged[i] = ARENA_NEW(arena, Slice, batch->row_count);
        }
    }
    return work;
}

static void run_summarized(CallValues *values, FrameWork *work, void *const *copies) {
    const GroupValues *groups = call_values_find(values, work->arena, &work->partitions);
    for (size_t i = 0; i < work->events.count; i++) {
        FrameEvent *event = &work->events.items[i];
        Slice args;
        if (event->kind == FRAME_RESULT) {
            call_values_summarize(values, groups[event->row], copies[event->row]);
        } else if (take_operand(&event->operands, &args)) {
            call_values_change(values, groups[event->row], args, event->kind);
        }
    }
}

static Vector run_sliding_extreme(Frames *frames, size_t index, FrameWork *work) {
    const OverPlan *plan = frames->plan;
    const ExtremeKind kind = extreme_kind(frames, index);
    const size_t row_count = work->batch->row_count;
    Vector results = vector_all_null(work->arena, plan->spec.calls[index].type, row_count);
    for (size_t row = 0; row < row_count; row++) {
        const Candidates *candidates = candidates_of(plan, work->records[row], index);
        if (candidates->items != NULL) {
            __builtin_prefetch(candidates->items + candidates->first);
            __builtin_prefetch(candidates->items + candidates->end);
        }
    }
    for (size_t i = 0; i < work->events.count; i++) {
        FrameEvent *event = &work->events.items[i];
        Candidates *candidates = candidates_of(plan, work->records[event->row], index);
        Slice args;
        if (event->kind == FRAME_RESULT) {
            candidates_give_best(candidates, kind, work->arena, &results, event->row);
        } else if (take_operand(&event->operands, &args)) {
            (event->kind == FRAME_ENTER ? candidates_enter : candidates_leave)(candidates, kind,
                                                                               args);
        }
    }
    return results;
}

/* Records that share a mark are taken for one, which only makes a run shorter. */
static void find_runs(FrameWork *work) {
    uint32_t *marks = ARENA_NEW(work->arena, uint32_t, 1 << MARK_BITS);
    uint32_t result_count = 0;
    for (size_t i = 0; i < work->events.count; i++) {
        const FrameEvent *event = &work->events.items[i];
        const uint64_t mixed = (uintptr_t)work->records[event->row] * UINT64_C(0x9e3779b97f4a7c15);
        uint32_t *mark = &marks[mixed >> (64 - MARK_BITS)];
        const uint32_t run = (uint32_t)work->run_ends.count + 1;
        if (event->kind == FRAME_RESULT) {
            *mark = run;
            result_count++;
        } else if (*mark == run) {
            ARENA_PUSH(work->arena, &work->run_ends, result_count);
        }
    }
    ARENA_PUSH(work->arena, &work->run_ends, result_count);
}

/* The events that change one accumulator. */
typedef struct Updates {
    void **records;
    int8_t *weights;
    Slice *args;
    size_t count;
    size_t *counts_before; /* Per row, how many come before its result. */
} Updates;

static Updates list_updates(const BoundCall *call, CallValues *values, FrameWork *work) {
    Arena *arena = work->arena;
    const GroupValues *groups =
        call->is_held ? call_values_find(values, arena, &work->partitions) : NULL;
    Updates updates = {.records = ARENA_ARRAY(arena, void *, work->events.count),
                       .weights = ARENA_ARRAY(arena, int8_t, work->events.count),
                       .args = ARENA_ARRAY(arena, Slice, work->events.count),
                       .counts_before = ARENA_ARRAY(arena, size_t, work->batch->row_count)};
    for (size_t i = 0; i < work->events.count; i++) {
        FrameEvent *event = &work->events.items[i];
        Slice args;
        if (event->kind == FRAME_RESULT) {
            updates.counts_before[event->row] = updates.count;
        } else if (take_operand(&event->operands, &args) &&
                   (groups == NULL ||
                    call_values_change(values, groups[event->row], args, event->kind))) {
            updates.records[updates.count] = work->records[event->row];
            updates.weights[updates.count] = (int8_t)event->kind;
            updates.args[updates.count++] = args;
        }
    }
    return updates;
}

static void copy_accumulator(Frames *frames, const BoundCall *call, const void *from, void *to) {
    const Accumulator *kind = call->accumulator;
    if (kind->release == NULL) {
        bytes_copy(call_accumulator(call, to), call_accumulator(call, from), kind->size);
        return;
    }
    frames->scratch.length = 0;
    kind->encode(call, call_accumulator(call, from), &frames->scratch);
    kind->decode(call, &(WireReader){buffer_slice(&frames->scratch)}, call_accumulator(call, to));
}

/* Results are due in the order of the rows. */
static bool run_accumulated(Frames *frames, size_t index, FrameWork *work, void *const *copies,
                            Error *error) {
    const BoundCall *call = &frames->plan->aggregator.calls.items[index];
    const Updates updates = list_updates(call, &frames->values[index], work);
    const size_t arg_count = call->call.function->ignores_values ? 0 : call->call.arg_count;
    Vector *values = ARENA_ARRAY(work->arena, Vector, arg_count);
    Vector *args = ARENA_ARRAY(work->arena, Vector, arg_count);
    for (size_t i = 0; i < arg_count; i++) {
        TRY(rows_decode(work->arena, &frames->plan->input_row->fields[call->call.args[i]], 1,
                        updates.args, updates.count, &values[i], error));
    }
    for (size_t run = 0, row = 0, done = 0; run < work->run_ends.count; run++) {
        const size_t end = work->run_ends.items[run];
        const size_t due = end == 0 ? 0 : updates.counts_before[end - 1];
        if (due > done) {
            for (size_t i = 0; i < arg_count; i++) {
                args[i] = vector_skip(work->arena, &values[i], done);
            }
            const AccumulatorInput input = {due - done, updates.records + done, args,
                                            updates.weights + done, work->arena};
            call->accumulator->update(call, &input);
            done = due;
        }
        for (; row < end; row++) {
            copy_accumulator(frames, call, work->records[row], copies[row]);
        }
    }
    return true;
}

static bool find_lagged(const AggregateCall *call, size_t index, const FrameWork *work,
                        Vector *results, Error *error) {
    const size_t row_count = work->batch->row_count;
    Slice *values = rows_encode(work->arena, &work->batch->columns[call->args[1]], 1, row_count);
    for (size_t row = 0; row < row_count; row++) {
        Slice operands = work->lagged[index][row];
        for (size_t i = 0; operands.data != NULL && i <= index; i++) {
            take_operand(&operands, &values[row]);
        }
    }
    return rows_decode(work->arena, &(Field){.type = call->type}, 1, values, row_count, results,
                       error);
}

/* The tiles that have one row more come first. */
static int64_t tile_of(const RowStanding *standing, int64_t tile_count) {
    const int64_t small_size = standing->partition_size / tile_count;
    const int64_t large_count = standing->partition_size % tile_count;
    const int64_t before = standing->number - 1;
    return before < large_count * (small_size + 1) ? before / (small_size + 1) + 1
                                                   : (before - large_count) / small_size + 1;
}

static Vector find_standings(OverFunction function, const AggregateCall *call,
                             const FrameWork *work) {
    const Vector results = vector_new(work->arena, call->type, work->batch->row_count);
    for (size_t row = 0; row < work->batch->row_count; row++) {
        const RowStanding *at = &work->standings[row];
        switch (function) {
        case OVER_PERCENT_RANK:
            results.doubles[row] = (double)(at->rank - 1) / (double)MAX(at->partition_size - 1, 1);
            break;
        case OVER_CUME_DIST:
            results.doubles[row] = (double)at->last_peer / (double)at->partition_size;
            break;
        case OVER_NTILE:
            results.ints[row] = tile_of(at, call->parameter);
            break;
        case OVER_RANK:
            results.ints[row] = at->rank;
            break;
        default:
            results.ints[row] = function == OVER_DENSE_RANK ? at->dense_rank : at->number;
        }
    }
    return results;
}

static void skip_operands(FrameWork *work) {
    for (size_t i = 0; i < work->events.count; i++) {
        take_operand(&work->events.items[i].operands, &(Slice){0});
    }
}

static bool run_calls(Frames *frames, FrameWork *work, void *const *copies, Vector *columns,
                      Error *error) {
    const OverPlan *plan = frames->plan;
    for (size_t i = 0, aggregate = 1; i < plan->spec.call_count; i++) {
        const AggregateCall *call = &plan->spec.calls[i];
        if (plan->functions[i] == OVER_LAG) {
            skip_operands(work);
            TRY(find_lagged(call, i, work, &columns[i], error));
        } else if (plan->functions[i] == OVER_SLIDING_EXTREME) {
            columns[i] = run_sliding_extreme(frames, i, work);
        } else if (plan->functions[i] != OVER_AGGREGATE) {
            skip_operands(work);
            columns[i] = find_standings(plan->functions[i], call, work);
        } else if (plan->aggregator.calls.items[aggregate].is_summarized) {
            run_summarized(&frames->values[aggregate++], work, copies);
        } else {
            TRY(run_accumulated(frames, aggregate++, work, copies, error));
        }
    }
    return true;
}

bool frames_run(Frames *frames, FrameWork *work, FrameResults *results, Error *error) {
    const OverPlan *plan = frames->plan;
    Arena *arena = work->arena;
    const Batch *input = work->batch;
    Vector *columns = arena_grow(arena, input->columns, input->column_count * sizeof(Vector),
                                 plan->spec.row->field_count * sizeof(Vector));
    *results = (FrameResults){
        .batch = batch_with_columns(input, columns, plan->spec.row->field_count),
        .copies = aggregator_new_records(&plan->aggregator, arena, input->row_count)};
    Vector *calls = columns + input->column_count;
    find_runs(work);
    TRY(run_calls(frames, work, results->copies, calls, error));

    Vector *aggregates = ARENA_ARRAY(arena, Vector, plan->aggregator.calls.count);
    results->failures =
        aggregator_finish(&plan->aggregator, arena, results->copies, input->row_count, aggregates);
    for (size_t i = 0; i < plan->spec.call_count; i++) {
        if (plan->functions[i] == OVER_AGGREGATE) {
            calls[i] = *aggregates++;
        }
    }
    return true;
}

bool frames_reject(Frames *frames, const FrameResults *results, size_t row, Arena *arena,
                   Error *error) {
    const OverPlan *plan = frames->plan;
    const BoundCall *call = &plan->aggregator.calls.items[results->failures.calls[row]];
    const Batch input =
        batch_with_columns(&results->batch, results->batch.columns, plan->input_row->field_count);
    return operator_reject(
        frames->owner, &input, row, NULL,
        call_failure(&call->call, arena, plan->input_row, &results->failures, row), error);
}

void frames_end(Frames *frames, const FrameResults *results) {
    aggregator_release_all(&frames->plan->aggregator, results->copies, results->batch.row_count);
}
