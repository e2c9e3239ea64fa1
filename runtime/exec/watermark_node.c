/* Moves a split's watermark with every row.
 *
 * Operators learn of a new watermark only at the end of a step. So that the answer does not depend
 * on where steps end, a batch in which some row is behind its split's watermark says per row what
 * the watermark was. That is done only while the source has one split. With several, the others may
 * hold the watermark back, and rows are judged by the operator's. */
#include "runtime/exec/watermark_node.h"

#include "runtime/base/clock.h"
#include "runtime/base/log.h"
#include "runtime/exec/source_node.h"
#include "runtime/exec/source_run.h"
#include "runtime/types/time_text.h"

/* The latest event time that may move the watermark. */
static int64_t latest_time(const Operator *self, const Type *time_type) {
    const WatermarkSpec *spec = self->node->plan;
    int64_t now_ms = self->step->now_ms;
    if (time_type->kind == TYPE_TIMESTAMP) {
        /* It may be a wall clock's time in the job's zone just as well as in UTC. */
        now_ms = MAX(now_ms, time_zone_to_local(self->settings->time_zone, now_ms));
    }
    return clock_after(now_ms, spec->max_ahead_ms);
}

static void note_future_row(Operator *self, const Batch *batch, size_t row, int64_t time_ms) {
    SplitRun *split = split_run_of(batch->origin.split);
    self->counters[COUNTER_FUTURE_ROWS]++;
    if (split->was_named_ahead) {
        return;
    }
    split->was_named_ahead = true;
    char time[TIME_TEXT_BYTES + 1];
    *timestamp_write(time, (Timestamp){.millis = time_ms}, ' ', 3) = '\0';
    Buffer place = {0};
    split_locate(&split->split, batch->origin.offsets[origin_record(&batch->origin, row)], &place);
    log_warning(
        "%s: the event time %s is further ahead of the clock than "
        "'scan.watermark.max-ahead'. Such rows are processed, but do not move the watermark.",
        buffer_string(&place), time);
    buffer_free(&place);
}

static bool reject_null_times(Operator *self, Batch *batch, Error *error) {
    const WatermarkSpec *spec = self->node->plan;
    const uint8_t *nulls = batch->columns[spec->time_column].nulls;
    if (nulls == NULL || memchr(nulls, 1, batch->row_count) == NULL) {
        return true;
    }
    uint8_t *is_rejected = ARENA_ARRAY(&self->arena, uint8_t, batch->row_count);
    const bool is_upsert =
        split_run_of(batch->origin.split)->source->node->table->changelog == CHANGELOG_UPSERTS;
    for (size_t row = 0; row < batch->row_count; row++) {
        /* An upsert table's deletion may have nothing but its key. */
        is_rejected[row] = nulls[row] && !(is_upsert && batch_change(batch, row) == CHANGE_DELETE);
        if (is_rejected[row]) {
            TRY(operator_reject(self, batch, row, self->node->row->fields[spec->time_column].name,
                                "the event time is NULL", error));
        }
    }
    *batch = batch_without(&self->arena, batch, is_rejected);
    return true;
}

/* An idle split's watermark may be behind the operator's. */
static void note_disorder(Operator *self, const Batch *batch, const int64_t *watermarks) {
    const WatermarkSpec *spec = self->node->plan;
    const Vector *times = &batch->columns[spec->time_column];
    int64_t most_ms = self->meter->disorder_ms;
    for (size_t row = 0; row < batch->row_count; row++) {
        const int64_t watermark = MAX(watermarks[row], self->watermark);
        if (UNLIKELY(times->ints[row] <= watermark) && !vector_is_null(times, row)) {
            most_ms = MAX(most_ms, clock_after(watermark, 1 - times->ints[row]));
        }
    }
    self->meter->disorder_ms = most_ms;
}

static bool watermark_process(Operator *self, size_t input, const Batch *given, Error *error) {
    const WatermarkSpec *spec = self->node->plan;
    Batch batch = *given;
    TRY(reject_null_times(self, &batch, error));
    const int64_t *times = batch.columns[spec->time_column].ints;
    const Vector marks = batch.columns[spec->watermark_column];
    const int64_t latest = latest_time(self, batch.columns[spec->time_column].type);
    const int64_t delay_ms = spec->delay_ms;
    SplitRun *split = split_run_of(batch.origin.split);
    int64_t *watermarks = ARENA_ARRAY(&self->arena, int64_t, batch.row_count);
    int64_t watermark = split->watermark;
    bool may_be_late = false;
    for (size_t row = 0; row < batch.row_count; row++) {
        watermarks[row] = watermark;
        /* A row just after the watermark still touches a session that it has closed. */
        may_be_late |= times[row] <= watermark + 1;
        if (UNLIKELY(times[row] > latest)) {
            note_future_row(self, &batch, row, times[row]);
        } else if (!vector_is_null(&marks, row)) {
            watermark = MAX(watermark, marks.ints[row] - delay_ms);
        }
    }
    if (may_be_late || split->watermark < self->watermark) {
        note_disorder(self, &batch, watermarks);
    }
    split->watermark = watermark;
    batch.watermarks = (may_be_late || spec->marks_every_batch) && split->source->live.count == 1
                           ? watermarks
                           : NULL;
    return operator_emit(self, &batch, error);
}

static void watermark_describe(const Node *node, Buffer *text) {
    const WatermarkSpec *spec = node->plan;
    buffer_printf(text, "for %s as %s - %g s", node->row->fields[spec->time_column].name,
                  node->row->fields[spec->watermark_column].name,
                  (double)spec->delay_ms / MILLIS_PER_SECOND);
}

static const OperatorType watermark_type = {
    .name = "watermark",
    .size = sizeof(Operator),
    .describe = watermark_describe,
    .process = watermark_process,
};

bool node_is_watermark(const Node *node) {
    return node->type == &watermark_type;
}

Node *graph_add_watermark(Graph *graph, Node *input, const WatermarkSpec *spec) {
    const WatermarkSpec *plan = arena_copy(graph->arena, spec, sizeof(*spec));
    const Node *source = input;
    while (!node_is_source(source)) {
        source = source->inputs.items[0];
    }
    ((SourcePlan *)source->plan)->watermark = plan;
    return graph_add(graph,
                     (Node){.type = &watermark_type,
                            .plan = plan,
                            .row = input->row,
                            .is_updating = input->is_updating},
                     &input, 1);
}
