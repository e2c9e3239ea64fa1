#include "operators/pattern/value_reader.h"

#include "operators/aggregate/scalar.h"
#include "runtime/data/row_codec.h"

#define ROWS_PER_FEED 256
#define NO_ROW UINT64_MAX

/* Rows on their way into tallies. */
typedef struct Feed {
    AggregateReader *aggregate;
    size_t arg_count;
    size_t count;
    Slice rows[ROWS_PER_FEED];
    Tally *tallies[ROWS_PER_FEED];
} Feed;

static const Type *input_row(const ValueReader *reader) {
    return reader->owner->node->inputs.items[0]->row;
}

static const BoundCall *call_of(const AggregateReader *aggregate) {
    return &aggregate->aggregator.calls.items[1];
}

static void open_aggregate(ValueReader *reader, size_t index) {
    Arena *arena = &reader->plan_arena;
    const PatternValue *value = &reader->values->items[index];
    AggregateCall call = value->call;
    size_t *columns = ARENA_ARRAY(arena, size_t, call.arg_count);
    Field *fields = ARENA_ARRAY(arena, Field, call.arg_count);
    for (size_t i = 0; i < call.arg_count; i++) {
        columns[i] = i;
        fields[i] = (Field){"...", value->args[i]->type};
    }
    call.args = columns;
    AggregateReader *aggregate = &reader->aggregates[index];
    aggregate->args = evaluator_create(value->args, call.arg_count, reader->owner->settings);
    aggregate->args_row = type_row(arena, fields, call.arg_count);
    call.arg_count -= call.filter != AGGREGATE_NO_FILTER;
    aggregate->aggregator = aggregator_new(arena);
    aggregator_add_call(&aggregate->aggregator, arena, call_bind(call, aggregate->args_row, false));
    if (call_of(aggregate)->is_summarized) {
        const size_t readers = reader->spec->variable_count + 1;
        call_values_open(&aggregate->held, reader->owner, call_of(aggregate),
                         index * readers + MIN(reader->tried, readers - 1), false);
    }
}

void value_reader_open(ValueReader *reader, Operator *owner, const PatternSpec *spec,
                       const PatternValueList *values, size_t tried) {
    *reader = (ValueReader){.owner = owner, .spec = spec, .values = values, .tried = tried};
    const size_t width = input_row(reader)->field_count;
    reader->absent_row = (Slice){arena_zeroed(&reader->plan_arena, width), width};
    reader->aggregates = ARENA_NEW(&reader->plan_arena, AggregateReader, values->count);
    for (size_t i = 0; i < values->count; i++) {
        if (values->items[i].kind == PATTERN_AGGREGATE) {
            open_aggregate(reader, i);
        }
    }
}

void value_reader_start(ValueReader *reader) {
    for (size_t i = 0; reader->values != NULL && i < reader->values->count; i++) {
        call_values_start(&reader->aggregates[i].held);
    }
}

void value_reader_close(ValueReader *reader) {
    for (size_t i = 0; reader->values != NULL && i < reader->values->count; i++) {
        evaluator_destroy(reader->aggregates[i].args);
        call_values_close(&reader->aggregates[i].held);
    }
    arena_free(&reader->plan_arena);
    arena_free(&reader->feed_arena);
}

static RowRange rows_of(const ValueReader *reader, const Attempt *attempt, size_t variable) {
    RowRange range = attempt_rows(attempt, variable);
    range.end +=
        reader->tried != NOT_TRYING && (variable == reader->tried || variable == PATTERN_WHOLE);
    return range;
}

static uint64_t chosen_row(const ValueReader *reader, const Subject *subject,
                           const RowChoice *choice) {
    const RowRange range = rows_of(reader, subject->attempt, choice->variable);
    if (choice->offset >= range.end - range.first) {
        return NO_ROW;
    }
    const uint64_t row =
        choice->counts_from_first ? range.first + choice->offset : range.end - 1 - choice->offset;
    return row < subject->partition->oldest_row + choice->steps_back ? NO_ROW
                                                                     : row - choice->steps_back;
}

/* Uses up `rows`, and stops after `column_count` columns. */
static bool decode_rows(const ValueReader *reader, Arena *arena, Slice *rows, size_t count,
                        size_t column_count, Batch *batch, Error *error) {
    *batch = (Batch){.row_count = count,
                     .column_count = column_count,
                     .columns = ARENA_NEW(arena, Vector, column_count)};
    return rows_decode(arena, input_row(reader)->fields, column_count, rows, count, batch->columns,
                       error);
}

/* Moves the rows past a column. In a round of few rows, making its vector would cost the most. */
static bool skip_column(Arena *arena, const Field *field, Slice *rows, size_t count, Error *error) {
    const Layout layout = type_layout(field->type);
    if (layout >= LAYOUT_LIST) {
        return rows_decode(arena, field, 1, rows, count, &(Vector){0}, error);
    }
    for (size_t i = 0; i < count; i++) {
        WireReader reader = {rows[i]};
        scalar_read(&reader, layout, &(Scalar){0});
        rows[i] = reader.rest;
    }
    return true;
}

static bool read_cells(const ValueReader *reader, Arena *arena, const PatternValue *value,
                       const Subject *subjects, size_t count, Vector *column, Error *error) {
    Slice *rows = ARENA_ARRAY(arena, Slice, count);
    for (size_t i = 0; i < count; i++) {
        const uint64_t row = chosen_row(reader, &subjects[i], &value->choice);
        rows[i] =
            row == NO_ROW ? reader->absent_row : partition_row(subjects[i].partition, row)->encoded;
    }
    const Field *fields = input_row(reader)->fields;
    for (size_t i = 0; i < value->column; i++) {
        TRY(skip_column(arena, &fields[i], rows, count, error));
    }
    TRY(rows_decode(arena, &fields[value->column], 1, rows, count, column, error));
    column->type = value->type;
    return true;
}

static Vector read_classifiers(const ValueReader *reader, Arena *arena, const PatternValue *value,
                               const Subject *subjects, size_t count) {
    Vector column = vector_all_null(arena, value->type, count);
    for (size_t i = 0; i < count; i++) {
        const uint64_t row = chosen_row(reader, &subjects[i], &value->choice);
        for (size_t variable = 0; variable < reader->spec->variable_count; variable++) {
            const RowRange range = rows_of(reader, subjects[i].attempt, variable);
            if (row >= range.first && row < range.end) {
                column.strings[i] = slice_of(reader->spec->variables[variable].name);
                column.nulls[i] = 0;
            }
        }
    }
    return column;
}

/* A tally's values are held under its address. */
static const GroupValues *find_held(AggregateReader *aggregate, Arena *arena, Tally *const *tallies,
                                    size_t count) {
    Slice *addresses = ARENA_ARRAY(arena, Slice, count);
    for (size_t i = 0; i < count; i++) {
        addresses[i] = (Slice){(const char *)&tallies[i], sizeof(Tally *)};
    }
    const KeyBatch keys = keys_of_slices(arena, addresses, count);
    return call_values_find(&aggregate->held, arena, &keys);
}

static void hold_values(Feed *feed, Arena *arena, const Batch *args) {
    const AggregateCall *call = &call_of(feed->aggregate)->call;
    const GroupValues *groups = find_held(feed->aggregate, arena, feed->tallies, feed->count);
    const int8_t *weights = call_weights(call, arena, args);
    const Slice *values = call_encode_args(call, arena, args);
    for (size_t i = 0; i < feed->count; i++) {
        if (weights[i] != 0) {
            call_values_change(&feed->aggregate->held, groups[i], values[i], 1);
        }
    }
}

static void summarize_held(AggregateReader *aggregate, Arena *arena, Tally *const *tallies,
                           size_t count) {
    const GroupValues *groups = find_held(aggregate, arena, tallies, count);
    for (size_t i = 0; i < count; i++) {
        call_values_summarize(&aggregate->held, groups[i], tallies[i]->accumulators);
        call_values_forget(&aggregate->held, groups[i]);
    }
    call_values_sweep(&aggregate->held);
}

static bool flush_feed(ValueReader *reader, Feed *feed, Error *error) {
    if (feed->count == 0) {
        return true;
    }
    Arena *arena = &reader->feed_arena;
    arena_reset(arena);
    Batch rows = {0};
    const size_t width = feed->arg_count == 0 ? 0 : input_row(reader)->field_count;
    TRY(decode_rows(reader, arena, feed->rows, feed->count, width, &rows, error));
    const Evaluation args =
        evaluator_run(feed->aggregate->args, arena, &rows, reader->owner->step->now_ms);
    for (size_t i = 0; i < args.failures.count; i++) {
        Tally *tally = feed->tallies[args.failures.items[i].row];
        if (tally->failure == NULL) {
            tally->failure = memory_strdup(args.failures.items[i].reason);
        }
    }
    void **records = ARENA_ARRAY(arena, void *, feed->count);
    for (size_t i = 0; i < feed->count; i++) {
        records[i] = feed->tallies[i]->accumulators;
    }
    rows = batch_with_columns(&rows, args.columns, feed->arg_count);
    aggregator_update(&feed->aggregate->aggregator, arena, 0, &rows, records);
    if (call_of(feed->aggregate)->is_summarized) {
        hold_values(feed, arena, &rows);
    }
    feed->count = 0;
    return true;
}

/* The tally that is kept with the range's first row, or NULL if it cannot serve: it has gone past
 * the range's end, or serves another end in this reading. */
static Tally *kept_tally(const ValueReader *reader, const Aggregator *aggregator,
                         const Partition *partition, RowRange range) {
    if (reader->tried == NOT_TRYING || aggregator->has_held_calls || range.first == range.end) {
        return NULL;
    }
    KeptRow *row = partition_row(partition, range.first);
    Tally *tally = row->tallies;
    while (tally != NULL && tally->aggregator != aggregator) {
        tally = tally->next;
    }
    if (tally == NULL) {
        tally = memory_zeroed(1, sizeof(Tally) + aggregator->record_size);
        *tally = (Tally){.next = row->tallies, .aggregator = aggregator, .end = range.first};
        row->tallies = tally;
    }
    if (tally->end > range.end || (tally->end < range.end && tally->reading == reader->reading)) {
        return NULL;
    }
    tally->reading = reader->reading;
    return tally;
}

static bool fill_tally(ValueReader *reader, Feed *feed, const Partition *partition, Tally *tally,
                       uint64_t end, Error *error) {
    for (; tally->end < end; tally->end++) {
        feed->rows[feed->count] = partition_row(partition, tally->end)->encoded;
        feed->tallies[feed->count++] = tally;
        TRY(feed->count < ROWS_PER_FEED || flush_feed(reader, feed, error));
    }
    return true;
}

static void finish_tallies(AggregateReader *aggregate, Arena *arena, Tally *const *tallies,
                           size_t count, Vector *column, const char **failures) {
    void **records = ARENA_ARRAY(arena, void *, count);
    for (size_t i = 0; i < count; i++) {
        records[i] = tallies[i]->accumulators;
    }
    if (call_of(aggregate)->is_summarized) {
        summarize_held(aggregate, arena, tallies, count);
    }
    const CallFailures overflows =
        aggregator_finish(&aggregate->aggregator, arena, records, count, column);
    *column = vector_copy(arena, column, NULL, count);
    for (size_t i = 0; i < count; i++) {
        if (tallies[i]->failure != NULL) {
            failures[i] = arena_strdup(arena, tallies[i]->failure);
        } else if (overflows.calls[i] != 0) {
            failures[i] =
                call_failure(&call_of(aggregate)->call, arena, aggregate->args_row, &overflows, i);
        }
    }
}

static bool read_aggregates(ValueReader *reader, Arena *arena, size_t index,
                            const Subject *subjects, size_t count, Reading *reading, Error *error) {
    const PatternValue *value = &reader->values->items[index];
    const Aggregator *aggregator = &reader->aggregates[index].aggregator;
    Feed *feed = ARENA_ARRAY(arena, Feed, 1);
    feed->aggregate = &reader->aggregates[index];
    feed->arg_count = value->call.arg_count;
    feed->count = 0;
    Tally **tallies = ARENA_ARRAY(arena, Tally *, count);
    Tally *temporary = NULL;
    bool succeeded = false;
    for (size_t i = 0; i < count; i++) {
        const RowRange range = rows_of(reader, subjects[i].attempt, value->choice.variable);
        tallies[i] = kept_tally(reader, aggregator, subjects[i].partition, range);
        if (tallies[i] == NULL) {
            tallies[i] = arena_zeroed(arena, sizeof(Tally) + aggregator->record_size);
            *tallies[i] = (Tally){.next = temporary, .aggregator = aggregator, .end = range.first};
            temporary = tallies[i];
        }
        TRY_CLEANUP(fill_tally(reader, feed, subjects[i].partition, tallies[i], range.end, error));
    }
    TRY_CLEANUP(flush_feed(reader, feed, error));
    finish_tallies(feed->aggregate, arena, tallies, count, &reading->columns[index],
                   reading->failures);
    succeeded = true;
cleanup:
    for (; temporary != NULL; temporary = temporary->next) {
        tally_release(temporary);
    }
    return succeeded;
}

bool value_reader_read(ValueReader *reader, Arena *arena, const Subject *subjects, size_t count,
                       Reading *reading, Error *error) {
    *reading = (Reading){ARENA_NEW(arena, Vector, reader->values->count),
                         ARENA_NEW(arena, const char *, count)};
    reader->reading++;
    for (size_t i = 0; count > 0 && i < reader->values->count; i++) {
        const PatternValue *value = &reader->values->items[i];
        if (value->kind == PATTERN_CELL) {
            TRY(read_cells(reader, arena, value, subjects, count, &reading->columns[i], error));
        } else if (value->kind == PATTERN_CLASSIFIER) {
            reading->columns[i] = read_classifiers(reader, arena, value, subjects, count);
        } else {
            TRY(read_aggregates(reader, arena, i, subjects, count, reading, error));
        }
    }
    return true;
}
