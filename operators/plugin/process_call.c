#include "operators/plugin/process_call.h"

#include "operators/plugin/invocation.h"
#include "runtime/data/row_codec.h"

/* What a call is about. */
typedef struct Subject {
    const Batch *rows;    /* Its first columns are the keys. Timers have no others. */
    const Vector *input;  /* The columns that arguments are made of. */
    const DueTimers *due; /* NULL for rows. */
    WeirClock clock;
    KeyedCall keyed;
} Subject;

static void reserve_fixed(Process *self, size_t row_count) {
    if (row_count <= self->fixed_count) {
        return;
    }
    Arena *arena = &self->fixed_arena;
    arena_reset(arena);
    self->fixed_count = MAX(row_count, 2 * self->fixed_count);
    self->constants = ARENA_NEW(arena, Vector, self->spec->arg_count);
    for (size_t i = 0; i < self->spec->arg_count; i++) {
        const Expr *constant = self->spec->args[i].constant;
        if (constant != NULL) {
            self->constants[i] = vector_repeat(arena, constant->constant, 0, self->fixed_count);
        }
    }
    const Type *input = self->base.node->inputs.items[0]->row;
    self->no_input = vector_all_null(arena, input, self->fixed_count).children;
}

static const WeirColumn *make_args(Process *self, const Vector *input) {
    Arena *arena = &self->call_arena;
    const ProcessSpec *spec = self->spec;
    WeirColumn *args = ARENA_ARRAY(arena, WeirColumn, spec->arg_count);
    for (size_t i = 0; i < spec->arg_count; i++) {
        const ProcessArgument *arg = &spec->args[i];
        const char *name = spec->instance->parameter_names[i];
        if (arg->constant != NULL) {
            args[i] = column_of_vector(arena, name, &self->constants[i]);
        } else if (arg->row != NULL) {
            args[i] = column_of_fields(arena, name, arg->row, input + arg->column);
        } else {
            args[i] = column_of_vector(arena, name, &input[arg->column]);
        }
    }
    return args;
}

static bool is_all_zeroes(const char *bytes, size_t size) {
    if (size >= sizeof(uint64_t) && load_u64(bytes) != 0) {
        return false;
    }
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
}

static void remove_empty_structs(const Process *self, StateScope *scope, void **structs,
                                 size_t count) {
    size_t empty_count = 0;
    for (size_t row = 0; row < count; row++) {
        char *bytes = structs[row];
        if (is_all_zeroes(bytes, self->function->state_size)) {
            bytes[0] = 1; /* So that another row of its key does not list it again. */
            structs[empty_count++] = bytes;
        }
    }
    for (size_t i = 0; i < empty_count; i++) {
        *(char *)structs[i] = 0;
    }
    state_remove_all(scope, structs, empty_count);
}

static Vector invoke(Process *self, Subject *subject, Invocation *invocation) {
    Arena *arena = &self->call_arena;
    const size_t count = subject->rows->row_count;
    StateScope *scope = NULL;
    void **structs = NULL;
    if (self->structs != NULL) {
        scope = state_table_scope(self->structs, (ScopeId){0});
        structs = ARENA_ARRAY(arena, void *, count);
        state_upsert(scope, &subject->keyed.keys, structs);
    }
    const Type key_row = {.kind = TYPE_ROW,
                          .field_count = self->spec->order.key_count,
                          .fields = self->base.node->row->fields};
    WeirColumn *key = ARENA_ARRAY(arena, WeirColumn, 1);
    *key = column_of_fields(arena, "key", &key_row, subject->rows->columns);

    invocation_begin(invocation, self->spec->instance, arena, count);
    invocation_allow_emitting(invocation, self->spec->emitted);
    invocation->keyed = &subject->keyed;
    WeirCall *call = &invocation->call;
    call->args = make_args(self, subject->input);
    call->states = structs;
    call->key = key;
    call->watermark = self->base.watermark;
    call->now = self->base.step->now_ms;
    if (subject->due == NULL) {
        call->times = subject->keyed.row_times;
        self->function->process(call);
    } else {
        call->times = subject->due->times;
        call->timer_ids = subject->due->ids;
        self->function->on_timer(call, subject->clock);
    }
    const Vector emitted = invocation_take_emitted(invocation);
    invocation_end(invocation);
    if (structs != NULL) {
        remove_empty_structs(self, scope, structs, count);
    }
    return emitted;
}

static bool reject_failed(Process *self, const Subject *subject, const char *const *reasons,
                          Error *error) {
    for (size_t row = 0; reasons != NULL && row < subject->rows->row_count; row++) {
        if (reasons[row] != NULL) {
            const char *reason =
                arena_printf(&self->call_arena, "%s%s: %s", self->spec->instance->plugin->name,
                             subject->due == NULL ? "" : ", at a timer", reasons[row]);
            TRY(operator_reject(&self->base, subject->rows, row, NULL, reason, error));
        }
    }
    return true;
}

static bool emit(Process *self, const Subject *subject, const Vector *emitted,
                 const uint32_t *sources, size_t count, Error *error) {
    Arena *arena = &self->call_arena;
    const Type *row = self->base.node->row;
    const size_t key_count = self->spec->order.key_count;
    Batch keys = batch_with_columns(subject->rows, subject->rows->columns, key_count);
    /* Timers fire as the step ends, and by a row's own watermark their results could be late. */
    keys.watermarks = self->function->on_timer == NULL ? keys.watermarks : NULL;
    keys = batch_gather(arena, &keys, sources, count);
    Vector *columns = arena_grow(arena, keys.columns, key_count * sizeof(Vector),
                                 row->field_count * sizeof(Vector));
    memcpy(columns + key_count, emitted->children, emitted->type->field_count * sizeof(Vector));
    if (self->spec->has_time) {
        const Vector times = {.type = row->fields[row->field_count - 1].type,
                              .ints = (int64_t *)subject->keyed.row_times};
        columns[row->field_count - 1] = vector_gather(arena, &times, sources, count);
    }
    const Batch output = batch_with_columns(&keys, columns, row->field_count);
    return operator_emit(&self->base, &output, error);
}

static bool run(Process *self, Subject *subject, Error *error) {
    subject->keyed.arena = &self->call_arena;
    subject->keyed.slots = &self->slots;
    Invocation invocation;
    const Vector emitted = invoke(self, subject, &invocation);
    for (WeirClock clock = 0; clock < CLOCK_COUNT; clock++) {
        key_timers_change(&self->timers[clock], &subject->keyed,
                          &subject->keyed.timer_changes[clock]);
    }
    TRY(reject_failed(self, subject, invocation.reasons, error));
    return invocation.sources.count == 0 ||
           emit(self, subject, &emitted, invocation.sources.items, invocation.sources.count, error);
}

bool process_call_with_rows(Process *self, const Batch *rows, const KeyBatch *keys,
                            const int64_t *times, Error *error) {
    arena_reset(&self->call_arena);
    reserve_fixed(self, rows->row_count);
    Subject subject = {
        .rows = rows, .input = rows->columns, .keyed = {.keys = *keys, .row_times = times}};
    return run(self, &subject, error);
}

/* A processing-time timer's rows have the event time of what set it, unless that would be late. */
static const int64_t *times_of_results(Process *self, WeirClock clock, const DueTimers *due) {
    if (!self->spec->has_time) {
        return NULL;
    }
    if (clock == WEIR_EVENT_TIME) {
        return due->times;
    }
    const int64_t earliest =
        watermark_is_a_time(self->passed_watermark) ? self->passed_watermark + 1 : INT64_MIN;
    int64_t *times = ARENA_ARRAY(&self->call_arena, int64_t, due->keys.count);
    for (size_t i = 0; i < due->keys.count; i++) {
        times[i] = MAX(due->set_at_times[i], earliest);
    }
    return times;
}

bool process_call_with_timers(Process *self, WeirClock clock, int64_t until,
                              const ComingRows *coming, DueTimers *fired, Error *error) {
    Arena *arena = &self->call_arena;
    arena_reset(arena);
    const DueRequest request = {until, operator_batch_rows(&self->base), &self->timer_marks,
                                coming};
    *fired = key_timers_take(&self->timers[clock], arena, &request);
    const size_t count = fired->keys.count;
    /* Timers outlast a version of the plug-in that had a use for them. */
    if (count == 0 || self->function->on_timer == NULL) {
        return true;
    }
    const size_t key_count = self->spec->order.key_count;
    const Batch keys = {count, key_count, ARENA_NEW(arena, Vector, key_count)};
    TRY(rows_decode(arena, self->base.node->row->fields, key_count,
                    arena_copy(arena, fired->keys.keys, count * sizeof(Slice)), count, keys.columns,
                    error));
    reserve_fixed(self, count);
    Subject subject = {
        .rows = &keys,
        .input = self->no_input,
        .due = fired,
        .clock = clock,
        .keyed = {.keys = fired->keys, .row_times = times_of_results(self, clock, fired)}};
    return run(self, &subject, error);
}
