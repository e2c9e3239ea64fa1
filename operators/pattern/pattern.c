/* The operator. It takes ordered rows a batch at a time, and works through them in rounds. */
#include "operators/pattern/pattern.h"

#include "operators/pattern/conditions.h"
#include "runtime/base/clock.h"
#include "runtime/data/row_codec.h"

#define PARTITIONS_PER_EXPIRY 1024

typedef struct Matcher {
    Operator base;
    const PatternSpec *spec;
    OrderedBuffer buffer;
    Conditions conditions;
    Automaton automaton;
    Partitions partitions;
    ValueReader measures;
    Arena round_arena;

    /* The matches that wait to be emitted together. */
    LIST(Subject) matches;
    LIST(int64_t) match_times;
    Arena match_arena;
} Matcher;

/* A batch of ordered rows, chained by partition. */
typedef struct Chains {
    const OrderedRows *rows;
    uint32_t *next_turns; /* Per row: its partition's next row, plus one, or 0. */
    LIST(Partition *) partitions;
} Chains;

/* The first row at which an attempt may begin after this match. If the variable that SKIP names
 * gives none, it is the match's own first row. */
static uint64_t resume_row(const PatternSpec *spec, const Attempt *match) {
    if (spec->skip == SKIP_TO_NEXT_ROW) {
        return match->first_row + 1;
    }
    if (spec->skip == SKIP_PAST_LAST_ROW) {
        return match->first_row + match->row_count;
    }
    const RowRange range = attempt_rows(match, spec->skip_variable);
    if (range.first == range.end) {
        return match->first_row;
    }
    return spec->skip == SKIP_TO_FIRST ? range.first : range.end - 1;
}

/* Why the match cannot be followed by its SKIP, or NULL. */
static const char *skip_failure(const PatternSpec *spec, Arena *arena, const Attempt *match) {
    if (resume_row(spec, match) > match->first_row) {
        return NULL;
    }
    return arena_printf(arena, "AFTER MATCH SKIP cannot go to %s, which %s",
                        spec->variables[spec->skip_variable].name,
                        match->counts[spec->skip_variable] == 0
                            ? "has no row in this match"
                            : "is the first row of this match, so it would be found again");
}

/* Gives the match's resume_row(). */
static uint64_t take_match(Matcher *self, Partition *partition, const Attempt *attempt,
                           int64_t time) {
    const Attempt *match = arena_copy(&self->match_arena, attempt, self->automaton.attempt_size);
    LIST_PUSH(&self->matches, (Subject){partition, match});
    LIST_PUSH(&self->match_times, time);
    return resume_row(self->spec, match);
}

/* Takes the waiting matches that begin from `resume` up to `end`, drops those before, and gives the
 * row at which to resume after them. */
static uint64_t take_waiting(Matcher *self, Partition *partition, uint64_t resume, uint64_t end,
                             int64_t time) {
    for (const Attempt *match;
         (match = waiting_matches_earliest(&partition->waiting)) != NULL && match->first_row < end;
         waiting_matches_pop(&partition->waiting)) {
        if (match->first_row >= resume) {
            resume = take_match(self, partition, match, time);
        }
    }
    return resume;
}

/* Takes the complete attempts that no earlier one holds up, and drops those that they overlap and
 * those that have run out of time by `now`. */
static void take_matches(Matcher *self, Partition *partition, int64_t now) {
    AttemptList *attempts = &partition->attempts;
    const int64_t within_ms = self->spec->within_ms;
    int64_t time = now;
    uint64_t resume = 0;
    size_t first = 0;
    for (; first < attempts->count; first++) {
        const Attempt *attempt = attempt_at(&self->automaton, attempts, first);
        resume = take_waiting(self, partition, resume, attempt->first_row, time);
        if (attempt->first_row < resume) {
            continue;
        }
        if (attempt->is_complete) {
            resume = take_match(self, partition, attempt, time);
        } else if (within_ms > 0 && clock_after(attempt->first_time, within_ms) <= now) {
            time = clock_after(attempt->first_time, within_ms);
        } else {
            break;
        }
    }
    if (first == attempts->count) {
        take_waiting(self, partition, resume, UINT64_MAX, time);
    }
    attempts_keep(&self->automaton, attempts, first, attempts->count);
}

static bool measure_matches(Matcher *self, Batch *output, Reading *reading, Error *error) {
    Arena *arena = &self->match_arena;
    const Type *row = self->base.node->row;
    const size_t key_count = self->spec->order.key_count;
    const size_t count = self->matches.count;
    *output = (Batch){count, row->field_count, ARENA_NEW(arena, Vector, row->field_count)};
    Slice *keys = ARENA_ARRAY(arena, Slice, count);
    for (size_t i = 0; i < count; i++) {
        keys[i] = partition_key(&self->partitions, self->matches.items[i].partition);
    }
    TRY(rows_decode(arena, row->fields, key_count, keys, count, output->columns, error));
    output->columns[key_count] =
        (Vector){.type = row->fields[key_count].type, .ints = self->match_times.items};
    TRY(value_reader_read(&self->measures, arena, self->matches.items, count, reading, error));
    memcpy(output->columns + key_count + 1, reading->columns,
           self->spec->measured.count * sizeof(Vector));
    return true;
}

static bool emit_matches(Matcher *self, Error *error) {
    if (self->matches.count == 0) {
        return true;
    }
    Arena *arena = &self->match_arena;
    Batch output = {0};
    Reading reading = {0};
    TRY(measure_matches(self, &output, &reading, error));
    uint8_t *failed = arena_zeroed(arena, output.row_count);
    bool has_failures = false;
    for (size_t i = 0; i < output.row_count; i++) {
        const char *reason = reading.failures[i] != NULL
                                 ? reading.failures[i]
                                 : skip_failure(self->spec, arena, self->matches.items[i].attempt);
        if (UNLIKELY(reason != NULL)) {
            TRY(operator_reject(&self->base, &output, i, NULL, reason, error));
            failed[i] = 1;
            has_failures = true;
        }
    }
    output = has_failures ? batch_without(arena, &output, failed) : output;
    TRY(operator_emit(&self->base, &output, error));
    self->matches.count = 0;
    self->match_times.count = 0;
    arena_reset(arena);
    return true;
}

/* Each row's partition. Only a row that has to be kept creates one, and the others may get NULL. */
static void **find_partitions(Matcher *self, const OrderedRows *rows) {
    Arena *arena = rows->arena;
    const size_t count = rows->batch.row_count;
    void **records = ARENA_ARRAY(arena, void *, count);
    uint32_t *founders = ARENA_ARRAY(arena, uint32_t, count);
    size_t founder_count = 0;
    for (size_t row = 0; row < count; row++) {
        const uint8_t *verdicts = conditions_row_verdicts(&self->conditions, row);
        founders[founder_count] = (uint32_t)row;
        founder_count +=
            self->partitions.look_back > 0 || automaton_may_begin(&self->automaton, verdicts);
    }
    if (founder_count == count) {
        state_find_or_insert(self->partitions.scope, &rows->keys, records);
        return records;
    }
    const KeyBatch keys = keys_gather(arena, &rows->keys, founders, founder_count);
    state_find_or_insert(self->partitions.scope, &keys, records);
    state_find(self->partitions.scope, &rows->keys, records);
    return records;
}

static Chains chain_rows(Matcher *self, const OrderedRows *rows) {
    const size_t count = rows->batch.row_count;
    void **records = find_partitions(self, rows);
    Chains chains = {.rows = rows, .next_turns = ARENA_ARRAY(rows->arena, uint32_t, count)};
    for (size_t row = count; row-- > 0;) {
        Partition *partition = records[row];
        if (partition == NULL) {
            continue;
        }
        if (partition->next_turn == 0) {
            ARENA_PUSH(rows->arena, &chains.partitions, partition);
            partition_prefetch(partition);
        }
        chains.next_turns[row] = partition->next_turn;
        partition->next_turn = (uint32_t)row + 1;
    }
    return chains;
}

/* Moves the turn to its partition's next row that can matter. False if there is none. */
static bool begin_turn(Matcher *self, const Chains *chains, Turn *turn) {
    Partition *partition = turn->partition;
    while (partition->next_turn != 0) {
        turn->row = partition->next_turn - 1;
        partition->next_turn = chains->next_turns[turn->row];
        const int64_t time = chains->rows->times[turn->row];
        take_matches(self, partition, time);
        const uint8_t *verdicts = conditions_row_verdicts(&self->conditions, turn->row);
        if (automaton_may_begin(&self->automaton, verdicts)) {
            attempts_begin(&self->automaton, &partition->attempts, partition_end(partition), time);
        }
        if (partition->attempts.count > 0 || self->partitions.look_back > 0) {
            LIST_PUSH(&partition->rows, (KeptRow){.encoded = chains->rows->encoded[turn->row]});
        }
        if (partition->attempts.count > 0) {
            return true;
        }
    }
    return false;
}

/* A row for which a condition fails is left out, as if it had not come. */
static bool reject_turn(Matcher *self, const OrderedRows *rows, const Turn *turn, size_t variable,
                        Error *error) {
    AttemptList *attempts = &turn->partition->attempts;
    if (attempt_at(&self->automaton, attempts, attempts->count - 1)->row_count == 0) {
        attempts_keep(&self->automaton, attempts, 0, attempts->count - 1);
    }
    partition_drop_latest(turn->partition);
    return operator_reject(&self->base, &rows->batch, turn->row,
                           self->spec->variables[variable].name,
                           conditions_failure(&self->conditions, turn->row, variable), error);
}

static bool play_round(Matcher *self, const OrderedRows *rows, Turn *turns, size_t count,
                       Error *error) {
    arena_reset(&self->round_arena);
    TRY(conditions_judge_turns(&self->conditions, &self->automaton, &self->round_arena, turns,
                               count, error));
    for (size_t i = 0; i < count; i++) {
        const Turn *turn = &turns[i];
        size_t failed = 0;
        TRY(attempts_advance(&self->automaton, &turn->partition->attempts, turn->verdicts,
                             &failed) ||
            reject_turn(self, rows, turn, failed, error));
        take_matches(self, turn->partition, rows->times[turn->row]);
        waiting_matches_take_from(&turn->partition->waiting, &self->automaton,
                                  &turn->partition->attempts);
    }
    return true;
}

static bool match_rows(Operator *base, const OrderedRows *rows, Error *error) {
    Matcher *self = (Matcher *)base;
    conditions_judge_rows(&self->conditions, rows->arena, &rows->batch);
    const Chains chains = chain_rows(self, rows);
    TRY(partitions_verify(&self->partitions, error));
    size_t count = chains.partitions.count;
    Turn *turns = ARENA_ARRAY(rows->arena, Turn, count);
    for (size_t i = 0; i < count; i++) {
        turns[i].partition = chains.partitions.items[i];
    }
    while (count > 0) {
        size_t playing = 0;
        for (size_t i = 0; i < count; i++) {
            turns[playing] = turns[i];
            playing += begin_turn(self, &chains, &turns[playing]);
        }
        count = playing;
        TRY(play_round(self, rows, turns, count, error));
    }
    TRY(emit_matches(self, error));
    partitions_settle(&self->partitions, rows->arena, chains.partitions.items,
                      chains.partitions.count);
    return true;
}

static bool expire_attempts(Matcher *self, int64_t now, Error *error) {
    Partition *expired[PARTITIONS_PER_EXPIRY];
    for (size_t count = PARTITIONS_PER_EXPIRY; count == PARTITIONS_PER_EXPIRY;) {
        int64_t due = 0;
        for (count = 0; count < PARTITIONS_PER_EXPIRY; count++) {
            Timer *timer = timer_queue_first(&self->partitions.timers, &due);
            if (timer == NULL || due > now) {
                break;
            }
            timer_cancel(timer);
            expired[count] = (Partition *)timer;
            partition_prefetch(expired[count]);
        }
        for (size_t i = 0; i < count; i++) {
            take_matches(self, expired[i], now);
        }
        TRY(emit_matches(self, error));
        arena_reset(&self->round_arena);
        partitions_settle(&self->partitions, &self->round_arena, expired, count);
    }
    return true;
}

static bool matcher_open(Operator *base, Error *error) {
    Matcher *self = (Matcher *)base;
    self->spec = base->node->plan;
    TRY(conditions_open(&self->conditions, base, self->spec, error));
    self->automaton = automaton_new(self->spec, self->conditions.are_memoryless);
    ordered_buffer_open(&self->buffer, base, &self->spec->order,
                        (OrderedCallbacks){.release = match_rows});
    partitions_open(&self->partitions, base, &self->automaton);
    value_reader_open(&self->measures, base, self->spec, &self->spec->measured, NOT_TRYING);
    return true;
}

static bool matcher_start(Operator *base, Error *error) {
    Matcher *self = (Matcher *)base;
    ordered_buffer_start(&self->buffer);
    conditions_start(&self->conditions);
    value_reader_start(&self->measures);
    partitions_start(&self->partitions);
    return true;
}

static bool matcher_process(Operator *base, size_t input, const Batch *batch, Error *error) {
    return ordered_buffer_process(&((Matcher *)base)->buffer, batch, error);
}

static bool matcher_end_step(Operator *base, Error *error) {
    Matcher *self = (Matcher *)base;
    TRY(ordered_buffer_end_step(&self->buffer, error));
    if (base->watermark == WATERMARK_END) {
        /* The end of the input also ends what the clock has yet to reach. */
        state_table_wake(self->partitions.table, WATERMARK_END);
    }
    TRY(partitions_verify(&self->partitions, error));
    TRY(expire_attempts(self, self->buffer.released_to, error));
    int64_t due = 0;
    if (self->spec->order.is_processing_time &&
        timer_queue_first(&self->partitions.timers, &due) != NULL) {
        base->wake_at_ms = MIN(base->wake_at_ms, clock_after(due, 1));
    }
    return true;
}

static void matcher_close(Operator *base) {
    Matcher *self = (Matcher *)base;
    ordered_buffer_close(&self->buffer);
    conditions_close(&self->conditions);
    automaton_free(&self->automaton);
    partitions_free(&self->partitions);
    value_reader_close(&self->measures);
    arena_free(&self->round_arena);
    arena_free(&self->match_arena);
    free(self->matches.items);
    free(self->match_times.items);
}

static void matcher_describe(const Node *node, Buffer *text) {
    pattern_write(node->plan, node->inputs.items[0]->row, text);
}

static void matcher_describe_state(const Node *node, Buffer *text) {
    const PatternSpec *spec = node->plan;
    buffer_printf(text, "rows until their time has come, and those of partial matches %s",
                  spec->within_ms > 0 ? "until WITHIN has passed"
                                      : "until these end; WITHIN would bound them");
    if (pattern_look_back(spec) > 0) {
        buffer_append_text(text, "; for PREV, each partition's latest rows, kept for ever");
    }
}

static bool matcher_has_unbounded_state(const Node *node) {
    const PatternSpec *spec = node->plan;
    return spec->within_ms == 0 || (pattern_look_back(spec) > 0 && spec->order.key_count > 0);
}

static const OperatorType matcher_type = {
    .name = "match recognize",
    .size = sizeof(Matcher),
    .describe = matcher_describe,
    .describe_state = matcher_describe_state,
    .describe_table = pattern_describe_table,
    .has_unbounded_state = matcher_has_unbounded_state,
    .open = matcher_open,
    .start = matcher_start,
    .process = matcher_process,
    .end_step = matcher_end_step,
    .close = matcher_close,
};

Node *pattern_add(Graph *graph, Node *input, const PatternSpec *spec, const Type *row,
                  const char *state_name) {
    input = graph_add_exchange(graph, input, spec->order.keys, spec->order.key_count);
    const Node node = {.type = &matcher_type, .plan = spec, .row = row, .state_name = state_name};
    return graph_add(graph, node, &input, 1);
}
