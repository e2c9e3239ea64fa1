/* Decides when an operator's plug-in gets its rows and its timers. A key's struct is stored under
 * that key, as stored_form.h says. */
#include "operators/aggregate/window_clock.h"
#include "operators/plugin/process_call.h"
#include "operators/plugin/stored_form.h"
#include "runtime/exec/expiry.h"

/* A timer that keeps setting itself never lets a step end if its time stands still, or if the
 * watermark has passed all times. So many of those may fire for each timer that there was. */
#define MOST_FRUITLESS_PER_TIMER 1000000

static void encode_struct(void *instance, const void *record, Buffer *value) {
    stored_struct_write(instance, record, value);
}

static void decode_struct(void *instance, WireReader *value, void *record) {
    stored_struct_read(instance, value, record);
}

static void release_struct(void *instance, void *record) {
    stored_struct_release(instance, record);
}

static void expire_struct(Operator *base, StateScope *scope, void *record) {
    state_remove(scope, record);
}

static void expire_entry(Operator *base, StateScope *scope, void *record) {
    ordered_map_remove(&((Process *)base)->slots.maps, record);
}

static void open_structs(Process *self) {
    const WeirFunction *function = self->function;
    self->codec = (StateCodec){(function->state_size + 7) & ~(size_t)7, encode_struct,
                               decode_struct, function->release != NULL ? release_struct : NULL};
    self->structs =
        operator_open_table(&self->base, "structs", &self->codec, (void *)self->spec->instance);
    state_table_allow_cold(self->structs, (ColdRules){0});
    operator_expire_table(&self->base, self->structs, self->base.settings->state_ttl_ms,
                          expire_struct);
}

static bool refuse_endless_timers(const Process *self, bool has_ended, Error *error) {
    error_set(
        error, ERROR_DATA, "the timers of the plug-in %s keep setting new ones %s, %d for each",
        self->spec->instance->plugin->name,
        has_ended ? "after the input has ended" : "that are no later", MOST_FRUITLESS_PER_TIMER);
    return error_hint(error, "A timer that sets itself again must move on in time, and must stop, "
                             "for example when its key has nothing left to do.");
}

static bool fire_timers(Process *self, WeirClock clock, int64_t until, const ComingRows *coming,
                        Error *error) {
    KeyTimers *timers = &self->timers[clock];
    if (key_timers_first_due(timers) > until) {
        return true;
    }
    const bool has_ended = until == WATERMARK_END - 1;
    const size_t most_fruitless = MOST_FRUITLESS_PER_TIMER * state_table_entry_count(timers->table);
    int64_t latest_start = INT64_MIN;
    for (size_t fruitless_count = 0; fruitless_count < most_fruitless;) {
        DueTimers fired;
        TRY(process_call_with_timers(self, clock, until, coming, &fired, error));
        if (fired.keys.count == 0) {
            return true;
        }
        const bool has_moved_on = !has_ended && fired.times[0] > latest_start;
        latest_start = MAX(latest_start, fired.times[0]);
        fruitless_count = has_moved_on ? 0 : fruitless_count + fired.keys.count;
    }
    return refuse_endless_timers(self, has_ended, error);
}

/* What a key's row sets may be due before its next row, so a call has each key once. */
static size_t find_run_end(Process *self, const OrderedRows *rows, size_t first) {
    if (self->function->on_timer == NULL) {
        return rows->batch.row_count;
    }
    key_marks_reset(&self->row_marks);
    size_t end = first;
    while (end < rows->batch.row_count && key_marks_add(&self->row_marks, rows->keys.hashes[end])) {
        end++;
    }
    return end;
}

/* A timer fires after its key's rows of the same time, and before the later ones. */
static bool process_in_order(Operator *base, const OrderedRows *rows, Error *error) {
    Process *self = (Process *)base;
    for (size_t first = 0, end = 0; first < rows->batch.row_count; first = end) {
        end = find_run_end(self, rows, first);
        const ComingRows coming = {&self->row_marks, rows->times + first};
        const int64_t last_time = timer_time_in_range(rows->times[end - 1]);
        TRY(fire_timers(self, WEIR_EVENT_TIME, last_time - 1, &coming, error));
        const Batch run = batch_range(rows->arena, &rows->batch, first, end - first);
        const KeyBatch keys = {end - first, rows->keys.keys + first, rows->keys.hashes + first};
        TRY(process_call_with_rows(self, &run, &keys, coming.times, error));
    }
    return true;
}

static bool process_open(Operator *base, Error *error) {
    Process *self = (Process *)base;
    self->spec = base->node->plan;
    self->function = self->spec->instance->plugin->function;
    if (self->function->state_size > 0) {
        open_structs(self);
    }
    slots_open(&self->slots, base, self->spec->instance);
    operator_expire_table(base, self->slots.maps.table, base->settings->state_ttl_ms, expire_entry);
    for (WeirClock clock = 0; clock < CLOCK_COUNT; clock++) {
        key_timers_open(&self->timers[clock], base, clock);
    }
    if (self->spec->is_in_order) {
        ordered_buffer_open(&self->buffer, base, &self->spec->order,
                            (OrderedCallbacks){.release = process_in_order});
    }
    return true;
}

static bool process_start(Operator *base, Error *error) {
    Process *self = (Process *)base;
    self->passed_watermark = base->watermark;
    ordered_maps_start(&self->slots.maps);
    for (WeirClock clock = 0; clock < CLOCK_COUNT; clock++) {
        key_timers_start(&self->timers[clock]);
    }
    if (self->spec->is_in_order) {
        ordered_buffer_start(&self->buffer);
    }
    return true;
}

static bool process_process(Operator *base, size_t input, const Batch *batch, Error *error) {
    Process *self = (Process *)base;
    const OrderedSpec *order = &self->spec->order;
    if (self->spec->is_in_order) {
        return ordered_buffer_process(&self->buffer, batch, error);
    }
    Batch rows = *batch;
    const int64_t *times = NULL;
    if (self->spec->has_time) {
        const WindowSpec clock = {.time_column = order->time_column};
        TRY(window_row_instants(base, &clock, &rows, &times, error));
    }
    const KeyBatch keys = keys_of_columns(&base->arena, &rows, order->keys, order->key_count);
    return rows.row_count == 0 || process_call_with_rows(self, &rows, &keys, times, error);
}

/* Once the input has ended each timer fires once, since it may be what flushes the last rows. */
static int64_t advance_clock(Process *self) {
    KeyTimers *timers = &self->timers[WEIR_PROCESSING_TIME];
    if (self->base.watermark != WATERMARK_END) {
        return self->base.step->timers_ms;
    }
    timers->takes_no_more = true;
    state_table_wake(timers->table, TIME_NEVER - 1);
    return TIME_NEVER - 1;
}

/* The timers of each clock may set due ones of the other. None may be left, as a cold timer is
 * woken only by the step that reaches its time. */
static bool fire_both_clocks(Process *self, Error *error) {
    const int64_t watermark = MIN(self->base.watermark, TIME_NEVER - 1);
    for (size_t round = 0; round < MOST_FRUITLESS_PER_TIMER; round++) {
        TRY(fire_timers(self, WEIR_EVENT_TIME, watermark, NULL, error));
        TRY(fire_timers(self, WEIR_PROCESSING_TIME, advance_clock(self), NULL, error));
        if (key_timers_first_due(&self->timers[WEIR_EVENT_TIME]) > watermark) {
            return true;
        }
    }
    return refuse_endless_timers(self, false, error);
}

static bool process_end_step(Operator *base, Error *error) {
    Process *self = (Process *)base;
    TRY(!self->spec->is_in_order || ordered_buffer_end_step(&self->buffer, error));
    TRY(fire_both_clocks(self, error));
    base->wake_at_ms =
        MIN(base->wake_at_ms, key_timers_first_due(&self->timers[WEIR_PROCESSING_TIME]));
    self->passed_watermark = base->watermark;
    ordered_maps_sweep(&self->slots.maps);
    return true;
}

static void process_close(Operator *base) {
    Process *self = (Process *)base;
    slots_close(&self->slots);
    for (WeirClock clock = 0; clock < CLOCK_COUNT; clock++) {
        key_timers_close(&self->timers[clock]);
    }
    ordered_buffer_close(&self->buffer);
    free(self->row_marks.numbers);
    free(self->timer_marks.numbers);
    arena_free(&self->fixed_arena);
    arena_free(&self->call_arena);
}

static void write_argument(const ProcessArgument *arg, const Type *input, Buffer *text) {
    if (arg->constant != NULL) {
        expr_format(arg->constant, input, text);
        return;
    }
    buffer_append_char(text, '(');
    for (size_t i = 0; i < (arg->row == NULL ? 1 : arg->row->field_count); i++) {
        buffer_printf(text, "%s%s", i == 0 ? "" : ", ", input->fields[arg->column + i].name);
    }
    buffer_append_char(text, ')');
}

void process_spec_write(const ProcessSpec *spec, const Type *input, Buffer *text) {
    buffer_printf(text, "%s(", spec->instance->plugin->name);
    for (size_t i = 0; i < spec->arg_count; i++) {
        buffer_append_text(text, i == 0 ? "" : ", ");
        write_argument(&spec->args[i], input, text);
    }
    buffer_append_char(text, ')');
    if (spec->is_in_order) {
        buffer_append_char(text, ' ');
        ordered_spec_write(&spec->order, input, text);
        return;
    }
    for (size_t i = 0; i < spec->order.key_count; i++) {
        buffer_printf(text, "%s %s", i == 0 ? " PARTITION BY" : ",", input->fields[i].name);
    }
    if (spec->has_time) {
        buffer_printf(text, " ON TIME %s", input->fields[spec->order.time_column].name);
    }
}

static void process_describe(const Node *node, Buffer *text) {
    process_spec_write(node->plan, node->inputs.items[0]->row, text);
}

static void process_describe_state(const Node *node, Buffer *text) {
    const ProcessSpec *spec = node->plan;
    buffer_printf(text, "%swhat the plug-in keeps per key, until it clears that, and otherwise ",
                  spec->is_in_order ? "rows until their time has come; " : "");
    expiry_describe(spec->instance->settings->state_ttl_ms, text);
}

static const OperatorType process_type = {
    .name = "process",
    .size = sizeof(Process),
    .describe = process_describe,
    .describe_state = process_describe_state,
    .describe_table = process_describe_table,
    .open = process_open,
    .start = process_start,
    .process = process_process,
    .end_step = process_end_step,
    .close = process_close,
};

Node *process_add(Graph *graph, Node *input, const ProcessSpec *spec, const Type *row,
                  const char *state_name) {
    Node node = {.type = &process_type,
                 .plan = arena_copy(graph->arena, spec, sizeof(*spec)),
                 .row = row,
                 .state_name = state_name};
    ARENA_PUSH(graph->arena, &node.state_versions, plugin_state_version(spec->instance->plugin));
    input = graph_add_exchange(graph, input, spec->order.keys, spec->order.key_count);
    return graph_add(graph, node, &input, 1);
}
