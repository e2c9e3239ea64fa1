#include "operators/plugin/process_timers.h"

#include "runtime/base/hash.h"

#include <endian.h>

#define MARK_COUNT 8192

typedef struct KeyTimer {
    Timer timer; /* First, so that a timer is its record. */
    int64_t due;
    int64_t set_at_time;
} KeyTimer;

static void encode_timer(void *context, const void *record, Buffer *value) {
    const KeyTimer *timer = record;
    wire_put_signed(value, timer->due);
    wire_put_signed(value, timer->set_at_time);
}

static void decode_timer(void *context, WireReader *value, void *record) {
    KeyTimer *timer = record;
    timer->due = wire_get_signed(value);
    timer->set_at_time = wire_get_signed(value);
}

static int64_t timer_due_time(void *context, const void *record) {
    return ((const KeyTimer *)record)->due;
}

static void adopt_timers(void *context, StateScope *scope, void *const *records, size_t count) {
    KeyTimers *timers = context;
    for (size_t i = 0; i < count; i++) {
        KeyTimer *timer = records[i];
        timer_queue_set(&timers->queue, &timer->timer, timer->due);
    }
}

void key_timers_open(KeyTimers *timers, Operator *owner, WeirClock clock) {
    static const StateCodec codec = {sizeof(KeyTimer), encode_timer, decode_timer};
    const bool is_by_clock = clock == WEIR_PROCESSING_TIME;
    timers->queue = timer_queue_new();
    timers->table = operator_open_table(
        owner, is_by_clock ? PROCESSING_TIMERS_TABLE : EVENT_TIMERS_TABLE, &codec, NULL);
    state_table_allow_cold(timers->table, (ColdRules){.context = timers,
                                                      .adopt = adopt_timers,
                                                      .due_time = timer_due_time,
                                                      .is_due_by_clock = is_by_clock});
}

void key_timers_start(KeyTimers *timers) {
    timers->scope = state_table_scope(timers->table, (ScopeId){0});
}

void key_timers_close(KeyTimers *timers) {
    timer_queue_free(&timers->queue);
}

static KeyBatch stored_keys(const KeyedCall *call, const TimerChanges *changes) {
    uint32_t *rows = ARENA_ARRAY(call->arena, uint32_t, changes->count);
    int64_t *ids = ARENA_ARRAY(call->arena, int64_t, changes->count);
    for (size_t i = 0; i < changes->count; i++) {
        rows[i] = (uint32_t)changes->items[i].row;
        ids[i] = (int64_t)htobe64((uint64_t)changes->items[i].id);
    }
    const KeyBatch owners = keys_gather(call->arena, &call->keys, rows, changes->count);
    return keys_with_words(call->arena, &owners, ids);
}

/* A timer may be named several times, and its last change holds. */
static void remove_cancelled(KeyTimers *timers, void **records, size_t count) {
    size_t cancelled_count = 0;
    for (size_t i = 0; i < count; i++) {
        KeyTimer *timer = records[i];
        if (timer->due == TIME_NEVER) {
            timer->due = 0;
            records[cancelled_count++] = timer;
        }
    }
    state_remove_all(timers->scope, records, cancelled_count);
}

void key_timers_change(KeyTimers *timers, const KeyedCall *call, TimerChanges *changes) {
    if (changes->count == 0) {
        return;
    }
    const KeyBatch keys = stored_keys(call, changes);
    void **records = ARENA_ARRAY(call->arena, void *, changes->count);
    state_upsert(timers->scope, &keys, records);
    for (size_t i = 0; timers->takes_no_more && i < changes->count; i++) {
        if (!timer_is_set(records[i])) {
            changes->items[i].due = TIME_NEVER;
        }
    }
    for (size_t i = 0; i < changes->count; i++) {
        const TimerChange *change = &changes->items[i];
        KeyTimer *timer = records[i];
        if (change->due == TIME_NEVER) {
            timer_cancel(&timer->timer);
        } else if (!timer_is_set(&timer->timer) || timer->due != change->due) {
            timer_queue_set(&timers->queue, &timer->timer, change->due);
        }
        timer->due = change->due;
        timer->set_at_time = call->row_times == NULL ? 0 : call->row_times[change->row];
    }
    remove_cancelled(timers, records, changes->count);
}

int64_t key_timers_first_due(KeyTimers *timers) {
    int64_t due = 0;
    return timer_queue_first(&timers->queue, &due) == NULL ? TIME_NEVER : due;
}

void key_marks_reset(KeyMarks *marks) {
    if (marks->numbers == NULL) {
        *marks = (KeyMarks){MEMORY_NEW(uint64_t, MARK_COUNT), .next_number = 1};
    }
    marks->first_number = marks->next_number;
}

bool key_marks_add(KeyMarks *marks, uint64_t hash) {
    uint64_t *number = &marks->numbers[hash % MARK_COUNT];
    TRY(*number < marks->first_number);
    *number = marks->next_number++;
    return true;
}

/* If another key's row is taken for its own, the timer only waits longer than it needs to. */
static bool must_wait(const ComingRows *coming, uint64_t hash, int64_t due) {
    const uint64_t number = coming->marks->numbers[hash % MARK_COUNT];
    return number >= coming->marks->first_number &&
           coming->times[number - coming->marks->first_number] <= due;
}

static Slice stored_key_of(const KeyTimers *timers, const KeyTimer *timer) {
    return hash_table_key(state_scope_entries(timers->scope), timer);
}

static Slice owner_in(Slice stored_key) {
    return (Slice){stored_key.data, stored_key.length - MIN(stored_key.length, sizeof(uint64_t))};
}

typedef LIST(void *) RecordList;

/* Takes them out of the queue. */
static RecordList choose_due(KeyTimers *timers, Arena *arena, const DueRequest *request) {
    RecordList chosen = {0};
    RecordList waiting = {0};
    key_marks_reset(request->scratch);
    while (chosen.count < request->most_count) {
        int64_t due = 0;
        KeyTimer *timer = (KeyTimer *)timer_queue_first(&timers->queue, &due);
        if (timer == NULL || due > request->until) {
            break;
        }
        const uint64_t hash = hash_bytes(owner_in(stored_key_of(timers, timer)));
        const bool waits = request->coming != NULL && must_wait(request->coming, hash, due);
        /* A key's first timer may move or cancel its second. */
        if (!waits && !key_marks_add(request->scratch, hash)) {
            break;
        }
        timer_cancel(&timer->timer);
        RecordList *list = waits ? &waiting : &chosen;
        ARENA_PUSH(arena, list, timer);
    }
    adopt_timers(timers, timers->scope, waiting.items, waiting.count);
    return chosen;
}

DueTimers key_timers_take(KeyTimers *timers, Arena *arena, const DueRequest *request) {
    if (key_timers_first_due(timers) > request->until) {
        return (DueTimers){0};
    }
    const RecordList chosen = choose_due(timers, arena, request);
    Slice *keys = ARENA_ARRAY(arena, Slice, chosen.count);
    int64_t *ids = ARENA_ARRAY(arena, int64_t, chosen.count);
    int64_t *times = ARENA_ARRAY(arena, int64_t, chosen.count);
    int64_t *set_at_times = ARENA_ARRAY(arena, int64_t, chosen.count);
    for (size_t i = 0; i < chosen.count; i++) {
        const KeyTimer *timer = chosen.items[i];
        const Slice stored_key = stored_key_of(timers, timer);
        keys[i] = arena_slice(arena, owner_in(stored_key));
        WireReader id = {slice_skip(stored_key, keys[i].length)};
        ids[i] = (int64_t)be64toh(wire_get_u64(&id));
        times[i] = timer->due;
        set_at_times[i] = timer->set_at_time;
    }
    state_remove_all(timers->scope, chosen.items, chosen.count);
    return (DueTimers){keys_of_slices(arena, keys, chosen.count), ids, times, set_at_times};
}
