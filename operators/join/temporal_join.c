/* Left rows wait in an ordered buffer until the watermark has passed them, and so their version is
 * known. The right side is an ordered map of versions per key. A version is freed once the
 * watermark has passed the next. As in Flink, a left row behind the watermark is joined with what
 * is left. What was left, and what had come, is told by the watermarks at the rows' arrival, so it
 * does not matter where steps end.
 *
 * A version's key is its TimeKey. Its value is the encoded row as a slice, which is empty from the
 * time when the row was deleted, its beginning as a signed varint, and a byte that is 1 while its
 * timer is set. */
#include "operators/join/temporal_join.h"

#include "operators/join/join_pairs.h"
#include "operators/join/stored_tables.h"
#include "operators/join/time_key.h"
#include "operators/ordered/ordered_buffer.h"
#include "runtime/base/clock.h"
#include "runtime/data/row_codec.h"
#include "runtime/exec/expiry.h"
#include "runtime/state/ordered_map.h"
#include "runtime/state/timer_queue.h"

typedef struct TemporalPlan {
    JoinSpec join;
    size_t time_columns[SIDE_COUNT];
    OrderedSpec order;
    int64_t ttl_ms;
    /* The left side's columns. If it is updating, the Change follows in one more. */
    const Type *waiting_row;
} TemporalPlan;

typedef struct Version {
    Timer timer; /* Set until the watermark has reached its beginning. */
    /* Its time, but one that came behind the watermark begins only when that moves. */
    int64_t beginning;
    char *bytes;
    uint32_t length;
    bool is_pending; /* Its timer is set, or will be when it is adopted. */
} Version;

typedef struct TemporalJoin {
    Operator base;
    const TemporalPlan *plan;
    OrderedBuffer waiting;
    OrderedMaps versions;
    TimerQueue beginnings;
    JoinPairs pairs;
    uint8_t *is_matched; /* Per row that is being released. */
} TemporalJoin;

static void version_set(Version *version, Slice row) {
    version->bytes = memory_resize(version->bytes, row.length + 1);
    version->length = (uint32_t)row.length;
    bytes_copy(version->bytes, row.data, row.length);
}

static Slice version_row(const Version *version) {
    return (Slice){version->bytes, version->length};
}

static void encode_version(void *context, const void *record, Buffer *value) {
    const Version *version = record;
    wire_put_slice(value, version_row(version));
    wire_put_signed(value, version->beginning);
    buffer_append_char(value, (char)version->is_pending);
}

static void decode_version(void *context, WireReader *value, void *record) {
    Version *version = record;
    version_set(version, wire_get_slice(value));
    version->beginning = wire_get_signed(value);
    version->is_pending = wire_get_byte(value) != 0;
}

static void release_version(void *context, void *record) {
    free(((Version *)record)->bytes);
}

static int64_t version_time(const TemporalJoin *join, const Version *version) {
    return time_key_read(ordered_map_key(&join->versions, version));
}

/* A retraction comes at any time, and must find the version that its row was joined with. */
static bool keeps_all_versions(const Node *node) {
    return node->is_updating;
}

static void schedule(TemporalJoin *join, Version *version) {
    if (!keeps_all_versions(join->base.node)) {
        version->is_pending = true;
        timer_queue_set(&join->beginnings, &version->timer, version->beginning);
    }
}

static int64_t version_due_time(void *context, const void *record) {
    const Version *version = record;
    return version->is_pending ? version->beginning : TIME_NEVER;
}

static void adopt_versions(void *join, StateScope *scope, void *const *records, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (((const Version *)records[i])->is_pending) {
            schedule(join, records[i]);
        }
    }
}

/* The old image of an update says nothing that the new one does not. */
static void add_versions(TemporalJoin *join, const Batch *batch) {
    Arena *arena = &join->base.arena;
    const Vector *times = &batch->columns[join->plan->time_columns[SIDE_RIGHT]];
    const uint8_t *null_keys = join_null_keys(arena, &join->plan->join, batch);
    const KeyBatch keys = join_keys(arena, &join->plan->join, batch);
    OrderedMap **maps = ordered_maps_open(&join->versions, arena, &keys);
    const Slice *rows = rows_encode(arena, batch->columns, batch->column_count, batch->row_count);
    for (size_t row = 0; row < batch->row_count; row++) {
        const Change change = batch_change(batch, row);
        if (change == CHANGE_UPDATE_BEFORE || vector_is_null(times, row) ||
            (null_keys != NULL && null_keys[row])) {
            continue;
        }
        const TimeKey time = time_key_of(times->ints[row]);
        Version *version = ordered_map_upsert(&join->versions, maps[row], time_key_bytes(&time));
        if (version->bytes == NULL) {
            const int64_t watermark = operator_row_watermark(&join->base, batch, row);
            version->beginning = MAX(times->ints[row], clock_after(watermark, 1));
        }
        version_set(version, change == CHANGE_DELETE ? SLICE("") : rows[row]);
        schedule(join, version);
    }
}

static Batch with_change_column(TemporalJoin *join, const Batch *batch) {
    Arena *arena = &join->base.arena;
    const size_t width = batch->column_count;
    Vector *columns =
        arena_grow(arena, batch->columns, width * sizeof(Vector), (width + 1) * sizeof(Vector));
    columns[width] = vector_new(arena, &type_tinyint, batch->row_count);
    for (size_t row = 0; row < batch->row_count; row++) {
        columns[width].ints[row] = batch_change(batch, row);
    }
    return batch_with_columns(batch, columns, width + 1);
}

static Batch without_change_column(Arena *arena, const Batch *batch) {
    Batch rows = batch_with_columns(batch, batch->columns, batch->column_count - 1);
    uint8_t *changes = arena_alloc(arena, rows.row_count);
    for (size_t row = 0; row < rows.row_count; row++) {
        changes[row] = (uint8_t)batch->columns[rows.column_count].ints[row];
    }
    rows.changes = changes;
    return rows;
}

static bool temporal_process(Operator *self, size_t input, const Batch *batch, Error *error) {
    TemporalJoin *join = (TemporalJoin *)self;
    if (input == SIDE_RIGHT) {
        add_versions(join, batch);
        return true;
    }
    const Batch rows = self->node->is_updating ? with_change_column(join, batch) : *batch;
    return ordered_buffer_process(&join->waiting, &rows, error);
}

static bool take_pairs(Operator *self, JoinPairs *pairs, Error *error) {
    for (size_t i = 0; i < pairs->count; i++) {
        ((TemporalJoin *)self)->is_matched[pairs->probe_rows[i]] = 1;
    }
    Batch result;
    return join_pairs_result(pairs, &result, error) && operator_emit(self, &result, error);
}

/* The version for a row of that time, among those that had come when it was due. */
static Version *find_version(TemporalJoin *join, const OrderedMap *map, int64_t time, int64_t due) {
    while (true) {
        const TimeKey key = time_key_of(time);
        Version *version =
            ordered_map_around(&join->versions, map, time_key_bytes(&key)).at_or_before;
        if (version == NULL || version->beginning <= due) {
            return version;
        }
        time = version_time(join, version) - 1;
    }
}

/* Whether a version after that time had begun by the watermark, which frees those before it. */
static bool is_superseded(TemporalJoin *join, const OrderedMap *map, int64_t time,
                          int64_t watermark) {
    TRY(time < watermark && !keeps_all_versions(join->base.node));
    const TimeKey key = time_key_of(time);
    const Version *later = ordered_map_around(&join->versions, map, time_key_bytes(&key)).after;
    while (later != NULL && version_time(join, later) <= watermark) {
        if (later->beginning <= watermark) {
            return true;
        }
        later = ordered_map_next(&join->versions, later);
    }
    return false;
}

static bool join_released(Operator *self, const OrderedRows *released, Error *error) {
    TemporalJoin *join = (TemporalJoin *)self;
    Arena *arena = released->arena;
    const Batch rows =
        self->node->is_updating ? without_change_column(arena, &released->batch) : released->batch;
    OrderedMap **maps = ordered_maps_open(&join->versions, arena, &released->keys);
    join->is_matched = arena_zeroed(arena, rows.row_count);
    join_pairs_begin(&join->pairs, SIDE_LEFT, &rows);
    for (size_t row = 0; row < rows.row_count; row++) {
        const int64_t time = released->times[row];
        const int64_t watermark = rows.watermarks == NULL ? INT64_MIN : rows.watermarks[row];
        if (is_superseded(join, maps[row], time, watermark)) {
            if (join->plan->join.type == JOIN_TYPE_INNER) {
                operator_reject_late(self, &rows, row);
            }
            continue;
        }
        Version *version = find_version(join, maps[row], time, MAX(time, watermark + 1));
        /* As in Flink, either side keeps a key alive. */
        if (version != NULL && join->plan->ttl_ms != 0) {
            ordered_map_touch(&join->versions, version);
        }
        TRY(version == NULL || version->length == 0 ||
            join_pairs_offer(&join->pairs, row, version_row(version), version, error));
    }
    TRY(join_pairs_flush(&join->pairs, error));
    if (join->plan->join.type == JOIN_TYPE_INNER) {
        return true;
    }
    const Batch unmatched = batch_without(arena, &rows, join->is_matched);
    const Batch padded =
        join_pad_rows(arena, self->node, &join->plan->join, SIDE_LEFT, &unmatched, NULL);
    return operator_emit(self, &padded, error);
}

/* Whether the row would vanish because its version may have been freed. */
static bool is_lost(Operator *self, const KeyBatch *key, int64_t time) {
    TemporalJoin *join = (TemporalJoin *)self;
    return join->plan->join.type == JOIN_TYPE_INNER &&
           is_superseded(join, ordered_maps_open(&join->versions, &self->arena, key)[0], time,
                         self->watermark);
}

/* Frees the versions before one that has begun. */
static void free_superseded(TemporalJoin *join, const Version *begun) {
    const OrderedMap *map = ordered_map_of(&join->versions, begun);
    for (Version *oldest; (oldest = ordered_map_first(&join->versions, map)) != begun;) {
        timer_cancel(&oldest->timer);
        ordered_map_remove(&join->versions, oldest);
    }
}

static bool temporal_end_step(Operator *self, Error *error) {
    TemporalJoin *join = (TemporalJoin *)self;
    TRY(ordered_buffer_end_step(&join->waiting, error));
    int64_t time = 0;
    Timer *timer = NULL;
    while ((timer = timer_queue_first(&join->beginnings, &time)) != NULL &&
           time <= self->watermark) {
        Version *begun = (Version *)timer;
        timer_cancel(timer);
        begun->is_pending = false;
        ordered_map_touch(&join->versions, begun);
        free_superseded(join, begun);
    }
    ordered_maps_sweep(&join->versions);
    return true;
}

/* Only the oldest may go, or its predecessor would hold in its place, and only once it has begun.
 */
static void expire_version(Operator *self, StateScope *scope, void *record) {
    TemporalJoin *join = (TemporalJoin *)self;
    Version *version = record;
    const OrderedMap *map = ordered_map_of(&join->versions, version);
    if (ordered_map_first(&join->versions, map) == version &&
        version_time(join, version) <= self->watermark) {
        timer_cancel(&version->timer);
        ordered_map_remove(&join->versions, version);
    } else {
        state_touch(scope, version);
    }
}

static bool temporal_open(Operator *self, Error *error) {
    static const StateCodec codec = {sizeof(Version), encode_version, decode_version,
                                     release_version};
    TemporalJoin *join = (TemporalJoin *)self;
    join->plan = self->node->plan;
    /* Versions that came before a row may still be on their way, until the step ends. */
    const OrderedCallbacks callbacks = {join_released, is_lost, .releases_per_step = true};
    ordered_buffer_open(&join->waiting, self, &join->plan->order, callbacks);
    join->waiting.row = join->plan->waiting_row;
    ordered_maps_init(&join->versions, codec, time_key_order, NULL);
    join->versions.table = operator_open_table(self, "versions", &join->versions.codec, NULL);
    ordered_maps_allow_cold(
        &join->versions,
        (ColdRules){.context = join, .adopt = adopt_versions, .due_time = version_due_time});
    operator_expire_table(self, join->versions.table, join->plan->ttl_ms, expire_version);
    join->beginnings = timer_queue_new();
    join_pairs_open(&join->pairs, self, &join->plan->join, take_pairs);
    return true;
}

static bool temporal_start(Operator *self, Error *error) {
    TemporalJoin *join = (TemporalJoin *)self;
    ordered_buffer_start(&join->waiting);
    ordered_maps_start(&join->versions);
    return true;
}

static void temporal_close(Operator *self) {
    TemporalJoin *join = (TemporalJoin *)self;
    ordered_buffer_close(&join->waiting);
    ordered_maps_free(&join->versions);
    timer_queue_free(&join->beginnings);
    join_pairs_close(&join->pairs);
}

static void temporal_describe(const Node *node, Buffer *text) {
    const TemporalPlan *plan = node->plan;
    join_describe(node, &plan->join, text);
    buffer_printf(text, "; as of %s",
                  join_side_row(node, SIDE_LEFT)->fields[plan->time_columns[SIDE_LEFT]].name);
}

static void temporal_describe_state(const Node *node, Buffer *text) {
    buffer_printf(text, "left rows until the watermark has passed them, and %s of each right key",
                  keeps_all_versions(node) ? "every version" : "the current version");
    const TemporalPlan *plan = node->plan;
    if (plan->ttl_ms != 0) {
        buffer_append_text(text, ", ");
        expiry_describe(plan->ttl_ms, text);
        buffer_append_text(text, " or use");
    }
}

static bool temporal_has_unbounded_state(const Node *node) {
    const TemporalPlan *plan = node->plan;
    return plan->ttl_ms == 0;
}

static const OperatorType temporal_join_type = {
    .name = "temporal join",
    .size = sizeof(TemporalJoin),
    .describe = temporal_describe,
    .describe_state = temporal_describe_state,
    .describe_table = temporal_join_describe_table,
    .has_unbounded_state = temporal_has_unbounded_state,
    .open = temporal_open,
    .start = temporal_start,
    .process = temporal_process,
    .end_step = temporal_end_step,
    .close = temporal_close,
};

static const Type *waiting_row_of(Arena *arena, const Node *left) {
    const size_t width = left->row->field_count;
    Field *fields =
        arena_grow(arena, left->row->fields, width * sizeof(Field), (width + 1) * sizeof(Field));
    fields[width] = (Field){"$change", &type_tinyint};
    return type_row(arena, fields, width + left->is_updating);
}

Node *temporal_join_add(Graph *graph, Node *const inputs[SIDE_COUNT], const JoinSpec *spec,
                        const size_t time_columns[SIDE_COUNT]) {
    const TemporalPlan plan = {
        .join = *spec,
        .time_columns = {time_columns[SIDE_LEFT], time_columns[SIDE_RIGHT]},
        .order = {.keys = join_key_columns(graph->arena, spec),
                  .key_count = spec->key_count,
                  .time_column = time_columns[SIDE_LEFT]},
        .ttl_ms = graph->settings->state_ttl_ms,
        .waiting_row = waiting_row_of(graph->arena, inputs[SIDE_LEFT]),
    };
    const Node node = {.type = &temporal_join_type,
                       .plan = arena_copy(graph->arena, &plan, sizeof(plan)),
                       .is_updating = inputs[SIDE_LEFT]->is_updating};
    return join_add_node(graph, node, inputs, spec);
}
