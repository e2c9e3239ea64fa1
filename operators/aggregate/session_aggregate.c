/* A SESSION aggregate. Most keys have one open session, so a key's latest is a record under the key
 * itself. Its earlier ones are in an ordered map, by their anchors. An anchor is the time of the
 * row that began the session, which stays within it however it grows. */
#include "operators/aggregate/groups.h"
#include "operators/aggregate/session_rows.h"
#include "operators/aggregate/session_values.h"
#include "operators/aggregate/stored_tables.h"
#include "operators/aggregate/window_clock.h"
#include "runtime/data/row_codec.h"
#include "runtime/state/timer_queue.h"

/* The accumulators follow it in the record. */
typedef struct Session {
    Timer timer; /* Due at an end that the session once had. It is moved on only when it is due. */
    int64_t start;
    int64_t end;
    int64_t anchor;
    bool may_have_earlier; /* Of a key's latest session. */
    /* The rest is not stored. */
    bool is_latest;
    /* While a batch is placed, a key's latest session may be vacant: without a timer. */
    bool may_be_vacant;
    uint32_t round; /* The operator's, when a row was last placed here. */
} Session;

typedef struct SessionAggregate {
    Operator base;
    const AggregatePlan *plan;
    const Aggregator *aggregator;
    StateCodec codec;
    StateTable *latest_table;
    StateScope *latest;
    OrderedMaps earlier;
    uint32_t round; /* Counts the times that placed rows were accumulated. */
    SessionValues values;
    SessionRows rows;
    TimerQueue timers;
    WindowClock clock;

    /* Sessions that have been taken out of the state, and wait to be emitted together. */
    size_t closed_count;
    Slice closed_keys[GROUPS_PER_CHUNK];
    void *closed_records[GROUPS_PER_CHUNK];
    int64_t closed_starts[GROUPS_PER_CHUNK];
    int64_t closed_ends[GROUPS_PER_CHUNK];
    Arena closed_arena;
    LIST(void *) vacant; /* Latest sessions that are about to be removed together. */
} SessionAggregate;

/* A batch whose rows are placed one by one, and accumulated together. */
typedef struct Placing {
    const Batch *batch;
    KeyBatch keys;
    void **records;     /* Per row that has been placed. */
    size_t applied_end; /* The rows before this have been accumulated. */
    HeldRows held;
    OrderedMap **row_maps; /* These two are per row, if the rows are kept. */
    const Slice *encoded_rows;
    LIST(Session *) maybe_vacant;
} Placing;

static void *accumulators_of(const Session *session) {
    return (void *)(session + 1);
}

static void encode_session(void *aggregator, const void *record, Buffer *value) {
    const Session *session = record;
    wire_put_signed(value, session->start);
    wire_put_signed(value, session->end - session->start);
    wire_put_signed(value, session->anchor - session->start);
    wire_put_varint(value, session->may_have_earlier);
    aggregator_encode(aggregator, accumulators_of(session), value);
}

static void decode_session(void *aggregator, WireReader *value, void *record) {
    Session *session = record;
    session->start = wire_get_signed(value);
    session->end = session->start + wire_get_signed(value);
    session->anchor = session->start + wire_get_signed(value);
    session->may_have_earlier = wire_get_varint(value) != 0;
    aggregator_decode(aggregator, value, accumulators_of(session));
}

static void release_session(void *aggregator, void *record) {
    aggregator_release(aggregator, accumulators_of(record));
}

static void adopt_sessions(void *context, StateScope *scope, void *const *records, size_t count) {
    SessionAggregate *self = context;
    for (size_t i = 0; i < count; i++) {
        Session *session = records[i];
        session->is_latest = scope == self->latest;
        timer_queue_set(&self->timers, &session->timer, session->end);
    }
}

static int64_t session_due_time(void *context, const void *record) {
    SessionAggregate *self = context;
    return window_clock_closing_time(&self->clock, ((const Session *)record)->end);
}

static bool session_open(Operator *base, Error *error) {
    SessionAggregate *self = (SessionAggregate *)base;
    self->plan = base->node->plan;
    self->aggregator = &self->plan->aggregator;
    self->clock = window_clock_new(&self->plan->spec.window, self->plan->zone);
    self->codec =
        (StateCodec){sizeof(Session) + self->aggregator->record_size, encode_session,
                     decode_session, self->aggregator->owns_memory ? release_session : NULL};
    void *context = (void *)self->aggregator;
    self->latest_table = operator_open_table(base, "latest sessions", &self->codec, context);
    ordered_maps_init(&self->earlier, self->codec, session_order_anchored, NULL);
    self->earlier.table =
        operator_open_table(base, "earlier sessions", &self->earlier.codec, context);
    const ColdRules rules = {.context = self,
                             .adopt = adopt_sessions,
                             .due_time = session_due_time,
                             .is_due_by_clock = self->clock.is_processing_time};
    state_table_allow_cold(self->latest_table, rules);
    ordered_maps_allow_cold(&self->earlier, rules);
    session_values_open(&self->values, base);
    session_rows_open(&self->rows, base);
    self->timers = timer_queue_new();
    return true;
}

static bool session_start(Operator *base, Error *error) {
    SessionAggregate *self = (SessionAggregate *)base;
    self->latest = state_table_scope(self->latest_table, (ScopeId){0});
    ordered_maps_start(&self->earlier);
    ordered_maps_start(&self->values.maps);
    ordered_maps_start(&self->rows.maps);
    return true;
}

static Slice key_of(const SessionAggregate *self, const Session *session) {
    return session->is_latest
               ? hash_table_key(state_scope_entries(self->latest), session)
               : ordered_map_owner(&self->earlier, ordered_map_of(&self->earlier, session));
}

static void remove_session(SessionAggregate *self, Session *session) {
    timer_cancel(&session->timer);
    if (session->is_latest) {
        state_remove(self->latest, session);
    } else {
        ordered_map_remove(&self->earlier, session);
    }
}

static bool emit_closed(SessionAggregate *self, Error *error) {
    if (self->closed_count == 0) {
        return true;
    }
    const ClosedGroups closed = {self->closed_count, self->closed_keys, self->closed_records,
                                 self->closed_starts, self->closed_ends};
    TRY(session_values_feed(&self->values, &self->closed_arena, error));
    TRY(self->plan->emits_rows
            ? session_rows_emit(&self->rows, &self->base, &self->closed_arena, &closed, error)
            : groups_emit_closed(&self->base, &self->closed_arena, &closed, error));
    aggregator_release_all(self->aggregator, self->closed_records, self->closed_count);
    self->closed_count = 0;
    arena_reset(&self->closed_arena);
    return true;
}

/* Leaves the session vacant. */
static bool close_session(SessionAggregate *self, Session *session, Error *error) {
    Arena *arena = &self->closed_arena;
    const size_t size = self->aggregator->record_size;
    const size_t index = self->closed_count++;
    const Slice key = key_of(self, session);
    self->closed_keys[index] = arena_slice(arena, key);
    self->closed_starts[index] = session->start;
    self->closed_ends[index] = session->end;
    self->closed_records[index] = arena_copy(arena, accumulators_of(session), size);
    memset(accumulators_of(session), 0, size); /* The copy owns what they point to. */
    session_values_take(&self->values, arena, key, session->start, session->end,
                        self->closed_records[index]);
    if (self->plan->emits_rows) {
        session_rows_take(&self->rows, arena, key, session->start, session->end, index);
    }
    timer_cancel(&session->timer);
    return self->closed_count < GROUPS_PER_CHUNK || emit_closed(self, error);
}

/* Accumulates the placed rows before `end`. */
static void apply_rows(SessionAggregate *self, Placing *placing, size_t end) {
    const size_t first = placing->applied_end;
    if (end > first) {
        const Batch rows = batch_range(&self->base.arena, placing->batch, first, end - first);
        aggregator_update(self->aggregator, &self->base.arena, 0, &rows, placing->records + first);
    }
    placing->applied_end = end;
    self->round++;
}

/* It has to precede moving or removing the session's accumulators. */
static void apply_rows_of(SessionAggregate *self, Placing *placing, size_t end,
                          const Session *session) {
    if (session->round == self->round) {
        apply_rows(self, placing, end);
    }
}

static OrderedMap *earlier_sessions(SessionAggregate *self, const Placing *placing, size_t row) {
    const KeyBatch key = {1, &placing->keys.keys[row], &placing->keys.hashes[row]};
    return ordered_maps_open(&self->earlier, &self->base.arena, &key)[0];
}

static Session *add_earlier(SessionAggregate *self, Placing *placing, size_t row, Session *latest,
                            int64_t anchor) {
    latest->may_have_earlier = true;
    Session *session = ordered_map_upsert(&self->earlier, earlier_sessions(self, placing, row),
                                          (Slice){(const char *)&anchor, sizeof(anchor)});
    session->anchor = anchor;
    return session;
}

/* Moves the latest session among the earlier ones, and leaves its record vacant. */
static void supersede(SessionAggregate *self, Placing *placing, size_t row, Session *latest) {
    apply_rows_of(self, placing, row, latest);
    Session *moved = add_earlier(self, placing, row, latest, latest->anchor);
    moved->start = latest->start;
    moved->end = latest->end;
    memcpy(accumulators_of(moved), accumulators_of(latest), self->aggregator->record_size);
    memset(accumulators_of(latest), 0, self->aggregator->record_size);
    timer_cancel(&latest->timer);
    timer_queue_set(&self->timers, &moved->timer, moved->end);
}

static Session *begin_session(SessionAggregate *self, Placing *placing, size_t row, Session *latest,
                              int64_t time) {
    if (timer_is_set(&latest->timer) && time > latest->end) {
        supersede(self, placing, row, latest);
    }
    Session *session =
        timer_is_set(&latest->timer) ? add_earlier(self, placing, row, latest, time) : latest;
    session->anchor = time;
    session->start = time;
    session->end = time + self->plan->spec.window.size_ms;
    timer_queue_set(&self->timers, &session->timer, session->end);
    return session;
}

static MapNeighbours sessions_around(SessionAggregate *self, const Placing *placing, size_t row,
                                     Session *latest, int64_t time) {
    MapNeighbours around = {0};
    if (!timer_is_set(&latest->timer)) {
        return around;
    }
    if (time >= latest->start) {
        return (MapNeighbours){.at_or_before = latest};
    }
    if (latest->may_have_earlier) {
        around = ordered_map_around(&self->earlier, earlier_sessions(self, placing, row),
                                    (Slice){(const char *)&time, sizeof(time)});
    }
    around.after = around.after != NULL ? around.after : latest;
    return around;
}

/* The session for a row at `time`, after all merging, or NULL if the row is late. */
static Session *find_session(SessionAggregate *self, Placing *placing, size_t row, Session *latest,
                             int64_t time, int64_t horizon) {
    const int64_t end = time + self->plan->spec.window.size_ms;
    const MapNeighbours around = sessions_around(self, placing, row, latest, time);
    Session *before = around.at_or_before;
    Session *after = around.after;
    before = before != NULL && before->end >= time ? before : NULL;
    after = after != NULL && after->start <= end ? after : NULL;
    Session *session = after != NULL ? after : before;
    if (session == NULL) {
        return end <= horizon ? NULL : begin_session(self, placing, row, latest, time);
    }
    if (!session->is_latest) {
        ordered_map_touch(&self->earlier, session);
    }
    session->start = MIN(session->start, time);
    session->end = MAX(session->end, end);
    if (before != NULL && after != NULL) {
        apply_rows_of(self, placing, row, before);
        aggregator_merge(self->aggregator, (void *[]){accumulators_of(after)},
                         (void *[]){accumulators_of(before)}, 1);
        after->start = MIN(after->start, before->start);
        remove_session(self, before);
    }
    return session;
}

/* What the row's watermark has closed would be gone by now, had every row ended a step. */
static bool close_passed(SessionAggregate *self, Placing *placing, size_t row, Session *latest,
                         int64_t horizon, Error *error) {
    const OrderedMap *map = latest->may_have_earlier ? earlier_sessions(self, placing, row) : NULL;
    for (Session *oldest = NULL; map != NULL &&
                                 (oldest = ordered_map_first(&self->earlier, map)) != NULL &&
                                 oldest->end <= horizon;) {
        apply_rows_of(self, placing, row, oldest);
        TRY(close_session(self, oldest, error));
        remove_session(self, oldest);
    }
    if (timer_is_set(&latest->timer) && latest->end <= horizon) {
        apply_rows_of(self, placing, row, latest);
        TRY(close_session(self, latest, error));
    }
    if (!timer_is_set(&latest->timer) && !latest->may_be_vacant) {
        latest->may_be_vacant = true;
        ARENA_PUSH(&self->base.arena, &placing->maybe_vacant, latest);
    }
    return true;
}

static void remove_vacant(SessionAggregate *self, const Placing *placing) {
    for (size_t i = 0; i < placing->maybe_vacant.count; i++) {
        Session *latest = placing->maybe_vacant.items[i];
        latest->may_be_vacant = false;
        if (!timer_is_set(&latest->timer)) {
            remove_session(self, latest);
        }
    }
}

static bool place_row(SessionAggregate *self, Placing *placing, size_t row, Session *latest,
                      int64_t instant, Error *error) {
    const int64_t horizon =
        window_clock_row_horizon(&self->clock, &self->base, placing->batch, row);
    const int64_t time = window_clock_time(&self->clock, instant);
    latest->is_latest = true;
    /* A row after the horizon is not late, and cannot touch a session that has closed. */
    TRY(time > horizon || close_passed(self, placing, row, latest, horizon, error));
    Session *session = find_session(self, placing, row, latest, time, horizon);
    if (session == NULL) {
        apply_rows(self, placing, row);
        placing->applied_end++;
        operator_reject_late(&self->base, placing->batch, row);
        return true;
    }
    session->round = self->round;
    placing->records[row] = accumulators_of(session);
    const int64_t anchor = session->anchor;
    session_values_add(&self->values, &placing->held, row, anchor);
    if (placing->row_maps != NULL) {
        session_rows_add(&self->rows, placing->row_maps[row], anchor,
                         batch_change(placing->batch, row), placing->encoded_rows[row]);
    }
    return true;
}

static bool session_process(Operator *base, size_t input, const Batch *batch, Error *error) {
    SessionAggregate *self = (SessionAggregate *)base;
    const AggregateSpec *spec = &self->plan->spec;
    Batch rows = *batch;
    const int64_t *instants = NULL;
    TRY(window_row_instants(base, &spec->window, &rows, &instants, error));
    const KeyBatch keys = keys_of_columns(&base->arena, &rows, spec->keys, spec->key_count);
    void **latest = ARENA_ARRAY(&base->arena, void *, rows.row_count);
    state_upsert(self->latest, &keys, latest);
    Placing placing = {.batch = &rows,
                       .keys = keys,
                       .records = ARENA_ARRAY(&base->arena, void *, rows.row_count),
                       .held = session_values_read(&self->values, &base->arena, &rows, &keys)};
    if (self->plan->emits_rows) {
        placing.row_maps = ordered_maps_open(&self->rows.maps, &base->arena, &keys);
        placing.encoded_rows =
            rows_encode(&base->arena, rows.columns, rows.column_count, rows.row_count);
    }
    for (size_t row = 0; row < rows.row_count; row++) {
        record_prefetch(latest[MIN(row + PREFETCH_DISTANCE, rows.row_count - 1)],
                        self->codec.record_size);
        TRY(place_row(self, &placing, row, latest[row], instants[row], error));
    }
    apply_rows(self, &placing, rows.row_count);
    remove_vacant(self, &placing);
    return true;
}

static void remove_closed(SessionAggregate *self) {
    state_remove_all(self->latest, self->vacant.items, self->vacant.count);
    self->vacant.count = 0;
}

static bool close_due(SessionAggregate *self, Session *session, Error *error) {
    TRY(close_session(self, session, error));
    if (!session->is_latest) {
        remove_session(self, session);
        return true;
    }
    LIST_PUSH(&self->vacant, session);
    if (self->vacant.count == GROUPS_PER_CHUNK) {
        remove_closed(self);
    }
    return true;
}

static bool session_end_step(Operator *base, Error *error) {
    SessionAggregate *self = (SessionAggregate *)base;
    const int64_t horizon = window_clock_step_horizon(&self->clock, base);
    if (base->watermark == WATERMARK_END) {
        /* The end of the input also closes what the clock has yet to reach. */
        state_table_wake(self->latest_table, WATERMARK_END);
        state_table_wake(self->earlier.table, WATERMARK_END);
    }
    int64_t due = 0;
    for (Timer *first = NULL; (first = timer_queue_first(&self->timers, &due)) != NULL;) {
        Session *session = (Session *)first;
        if (due > horizon) {
            window_clock_wake_for(&self->clock, base, due);
            break;
        }
        if (session->end > due) {
            timer_queue_set(&self->timers, &session->timer, session->end);
        } else {
            TRY(close_due(self, session, error));
        }
    }
    remove_closed(self);
    ordered_maps_sweep(&self->earlier);
    ordered_maps_sweep(&self->values.maps);
    ordered_maps_sweep(&self->rows.maps);
    return emit_closed(self, error);
}

static void session_close(Operator *base) {
    SessionAggregate *self = (SessionAggregate *)base;
    if (self->aggregator != NULL) {
        aggregator_release_all(self->aggregator, self->closed_records, self->closed_count);
    }
    ordered_maps_free(&self->earlier);
    session_values_close(&self->values);
    session_rows_close(&self->rows);
    timer_queue_free(&self->timers);
    arena_free(&self->closed_arena);
    free(self->vacant.items);
}

static void session_describe_state(const Node *node, Buffer *text) {
    const AggregatePlan *plan = node->plan;
    buffer_printf(text, "a record per session%s%s, until the session has closed",
                  plan->emits_rows ? ", and its rows" : "",
                  plan->aggregator.has_held_calls ? ", and its distinct values" : "");
}

const OperatorType session_aggregate_type = {
    .name = "session aggregate",
    .size = sizeof(SessionAggregate),
    .describe = aggregate_describe,
    .describe_state = session_describe_state,
    .describe_table = aggregate_describe_table,
    .open = session_open,
    .start = session_start,
    .process = session_process,
    .end_step = session_end_step,
    .close = session_close,
};
