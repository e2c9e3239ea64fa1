#include "runtime/exec/rejects.h"

#include "runtime/data/value_text.h"
#include "runtime/exec/source_run.h"
#include "runtime/exec/worker.h"
#include "runtime/text/utf8.h"
#include "runtime/types/time_text.h"

#define SHORT_VALUE_BYTES 64
/* Per worker and kind, so that a flood of rejects costs no more than a few. */
#define MOST_LOGGED_PER_STEP 8

enum {
    COLUMN_SOURCE,
    COLUMN_SPLIT,
    COLUMN_OFFSET,
    COLUMN_OPERATOR,
    COLUMN_FIELD,
    COLUMN_REASON,
    COLUMN_RECORD,
    COLUMN_RAW,
    COLUMN_REJECTED_AT,
    COLUMN_COUNT,
};

static const Field reject_fields[COLUMN_COUNT] = {
    {"source", &type_string},   {"split", &type_string}, {"offset", &type_bigint},
    {"operator", &type_string}, {"field", &type_string}, {"reason", &type_string},
    {"record", &type_string},   {"raw", &type_bytes},    {"rejected_at", &type_timestamp_ltz},
};

static const Type reject_row = {
    .kind = TYPE_ROW, .field_count = COLUMN_COUNT, .fields = reject_fields};

struct RejectedRow {
    Slice strings[COLUMN_COUNT]; /* With no data for NULL, and for the columns that are numbers. */
    int64_t offset;
};

/* What is being rejected: a record of the origin if it has a split, and a row if there is a batch.
 */
typedef struct Culprit {
    const Origin *origin;
    size_t record;
    const Batch *batch;
    size_t row;
    const char *field;
    const char *reason;
    Slice text; /* If there is neither. */
} Culprit;

void rejects_free(Rejects *rejects) {
    arena_free(&rejects->arena);
    free(rejects->rows.items);
}

static Slice optional_text(Arena *arena, const char *text) {
    return text == NULL ? (Slice){0} : value_bytes_as_text(arena, slice_of(text));
}

static void format_row(const Operator *self, const Culprit *culprit, Buffer *text) {
    const Batch *batch = culprit->batch;
    const Node *node = self->node;
    if (batch == NULL) {
        buffer_append_slice(text, culprit->text);
        return;
    }
    /* An operator rejects rows of its input, or else of its own result. */
    const Type *row = node->inputs.count > 0 ? node->inputs.items[0]->row : node->row;
    if (row->field_count != batch->column_count && node->row != NULL) {
        row = node->row;
    }
    for (size_t i = 0; i < batch->column_count; i++) {
        buffer_append_text(text, i == 0 ? "" : ", ");
        if (row->field_count == batch->column_count) {
            buffer_printf(text, "%s=", row->fields[i].name);
        }
        value_format(&batch->columns[i], culprit->row, self->settings->time_zone, text);
    }
}

static void keep(Operator *self, RejectKind kind, const Culprit *culprit) {
    Rejects *rejects = &self->worker->rejects[kind];
    Arena *arena = &rejects->arena;
    const Origin *origin = culprit->origin;
    RejectedRow row = {.strings = {[COLUMN_OPERATOR] = slice_of(self->node->type->name),
                                   [COLUMN_FIELD] = optional_text(arena, culprit->field),
                                   [COLUMN_REASON] = optional_text(arena, culprit->reason)}};
    if (origin->split != NULL) {
        row.strings[COLUMN_SOURCE] = optional_text(arena, split_table(origin->split)->name);
        row.strings[COLUMN_SPLIT] = optional_text(arena, origin->split->name);
        row.offset = origin->offsets[culprit->record];
    }
    if (origin->split != NULL && origin->records != NULL) {
        row.strings[COLUMN_RAW] = arena_slice(arena, origin->records[culprit->record]);
        row.strings[COLUMN_RECORD] = value_bytes_as_text(arena, origin->records[culprit->record]);
    } else if (culprit->batch != NULL || culprit->text.data != NULL) {
        Buffer text = {0};
        format_row(self, culprit, &text);
        row.strings[COLUMN_RECORD] = value_bytes_as_text(arena, buffer_slice(&text));
        buffer_free(&text);
    }
    LIST_PUSH(&rejects->rows, row);
}

static bool is_logged(const Operator *self, RejectedKind kind) {
    return self->worker->logged_counts[kind] < MOST_LOGGED_PER_STEP;
}

static void log_culprit(const Operator *self, RejectedKind kind, const Culprit *culprit) {
    const Origin *origin = culprit->origin;
    RejectStatus reject = {kind, self->step->now_ms, self->node->id, .field = culprit->field,
                           .reason = culprit->reason};
    if (origin->split != NULL) {
        reject.source = split_table(origin->split)->name;
        reject.split = origin->split->name;
        reject.unit = split_position_unit(origin->split);
        reject.offset = origin->offsets[culprit->record];
    }
    Arena arena = {0};
    Buffer row = {0};
    if (origin->split != NULL && origin->records != NULL) {
        reject.record =
            value_excerpt(&arena, origin->records[culprit->record], REJECT_LOG_TEXT_BYTES);
    } else if (culprit->batch != NULL || culprit->text.data != NULL) {
        format_row(self, culprit, &row);
        reject.record = value_excerpt(&arena, buffer_slice(&row), REJECT_LOG_TEXT_BYTES);
    }
    reject_log_add(&self->worker->workplace->meters.rejects, &reject);
    self->worker->logged_counts[kind]++;
    buffer_free(&row);
    arena_free(&arena);
}

static bool fail_job(const Operator *self, const Culprit *culprit, bool is_routable, Error *error) {
    log_culprit(self, REJECTED_POISON, culprit);
    Buffer place = {0};
    if (culprit->origin->split != NULL) {
        split_locate(culprit->origin->split, culprit->origin->offsets[culprit->record], &place);
    } else {
        Buffer row = {0};
        format_row(self, culprit, &row);
        buffer_printf(&place, "the row (%.*s)", SLICE_SHOWN(buffer_slice(&row)));
        buffer_free(&row);
    }
    if (culprit->field != NULL) {
        buffer_printf(&place, ", field %s", culprit->field);
    }
    error_set(error, ERROR_DATA, "%s: %s", buffer_string(&place), culprit->reason);
    buffer_free(&place);
    if (is_routable) {
        error_hint(error, "To keep such rows and go on, declare a table for them and name it in "
                          "SET 'dead-letter.table'. The job resumes from its last checkpoint.");
    }
    return false;
}

static bool reject(Operator *self, const Culprit *culprit, Error *error) {
    const Graph *graph = self->worker->workplace->graph;
    const bool is_routable = !graph_follows_rejects(graph, self->node);
    if (!is_routable || graph->rejects[REJECT_DEAD_LETTER] == NULL) {
        return fail_job(self, culprit, is_routable, error);
    }
    self->counters[COUNTER_DEAD_LETTERS]++;
    keep(self, REJECT_DEAD_LETTER, culprit);
    if (is_logged(self, REJECTED_DEAD_LETTER)) {
        log_culprit(self, REJECTED_DEAD_LETTER, culprit);
    }
    return true;
}

static Culprit culprit_of_row(const Batch *batch, size_t row, const char *field,
                              const char *reason) {
    return (Culprit){&batch->origin, origin_record(&batch->origin, row), batch, row, field, reason};
}

bool operator_reject(Operator *self, const Batch *batch, size_t row, const char *field,
                     const char *reason, Error *error) {
    const Culprit culprit = culprit_of_row(batch, row, field, reason);
    return reject(self, &culprit, error);
}

bool operator_reject_record(Operator *self, const Origin *origin, size_t record, const char *field,
                            const char *reason, Error *error) {
    return reject(self,
                  &(Culprit){.origin = origin, .record = record, .field = field, .reason = reason},
                  error);
}

bool operator_reject_text(Operator *self, Slice text, const char *reason, Error *error) {
    return reject(self, &(Culprit){&(Origin){0}, .reason = reason, .text = text}, error);
}

void operator_reject_late(Operator *self, const Batch *batch, size_t row) {
    self->counters[COUNTER_LATE_ROWS]++;
    const bool is_kept = self->worker->workplace->graph->rejects[REJECT_LATE_ROW] != NULL;
    if (!is_kept && !is_logged(self, REJECTED_LATE_ROW)) {
        return;
    }
    char reason[64 + TIME_TEXT_BYTES] = "late: the watermark was ";
    const Timestamp watermark = {.millis = operator_row_watermark(self, batch, row)};
    *timestamp_write(reason + strlen(reason), watermark, ' ', 3) = '\0';
    const Culprit culprit = culprit_of_row(batch, row, NULL, reason);
    if (is_kept) {
        keep(self, REJECT_LATE_ROW, &culprit);
    }
    if (is_logged(self, REJECTED_LATE_ROW)) {
        log_culprit(self, REJECTED_LATE_ROW, &culprit);
    }
}

bool rejects_shorten(Arena *arena, const Batch *batch, size_t row, Batch *shorter) {
    *shorter = batch_gather(arena, batch, &(uint32_t){(uint32_t)row}, 1);
    Slice *longest = NULL;
    for (size_t i = 0; i < shorter->column_count; i++) {
        const Vector *column = &shorter->columns[i];
        if (type_layout(column->type) == LAYOUT_STRING && !vector_is_null(column, 0) &&
            column->strings[0].length > (longest == NULL ? SHORT_VALUE_BYTES : longest->length)) {
            longest = &column->strings[0];
        }
    }
    if (longest == NULL) {
        return false;
    }
    size_t length = longest->length / 2;
    while (length > 0 && utf8_is_continuation(longest->data[length])) {
        length--;
    }
    const Slice mark = SLICE(REJECTS_CUT_MARK);
    char *cut = arena_grow(arena, longest->data, length, length + mark.length);
    bytes_copy(cut + length, mark.data, mark.length);
    *longest = (Slice){cut, length + mark.length};
    return true;
}

static Vector column_of(Operator *self, const Rejects *rejects, size_t column) {
    Vector vector = vector_all_null(&self->arena, reject_fields[column].type, rejects->rows.count);
    for (size_t i = 0; i < rejects->rows.count; i++) {
        const RejectedRow *row = &rejects->rows.items[i];
        if (column == COLUMN_OFFSET) {
            vector.ints[i] = row->offset;
            vector.nulls[i] = row->strings[COLUMN_SPLIT].data == NULL;
        } else if (column == COLUMN_REJECTED_AT) {
            vector.ints[i] = self->step->now_ms;
            vector.nulls[i] = 0;
        } else {
            vector.strings[i] = row->strings[column];
            vector.nulls[i] = row->strings[column].data == NULL;
        }
    }
    return vector;
}

static bool rejects_end_step(Operator *self, Error *error) {
    Rejects *rejects = &self->worker->rejects[*(const RejectKind *)self->node->plan];
    if (rejects->rows.count == 0) {
        return true;
    }
    Vector columns[COLUMN_COUNT];
    for (size_t column = 0; column < COLUMN_COUNT; column++) {
        columns[column] = column_of(self, rejects, column);
    }
    TRY(operator_emit(self, &(Batch){rejects->rows.count, COLUMN_COUNT, columns}, error));
    rejects->rows.count = 0;
    arena_reset(&rejects->arena);
    return true;
}

static const OperatorType rejects_types[REJECT_KIND_COUNT] = {
    [REJECT_DEAD_LETTER] = {"dead letters", sizeof(Operator), .end_step = rejects_end_step},
    [REJECT_LATE_ROW] = {"late rows", sizeof(Operator), .end_step = rejects_end_step},
};

Node *graph_add_rejects(Graph *graph, RejectKind kind) {
    Node *node = graph_add(graph,
                           (Node){.type = &rejects_types[kind],
                                  .plan = arena_copy(graph->arena, &kind, sizeof(kind)),
                                  .row = &reject_row},
                           NULL, 0);
    graph->rejects[kind] = node;
    return node;
}
