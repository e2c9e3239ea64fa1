/* Fetches the cold records that are due or have expired. */
#include "runtime/base/clock.h"
#include "runtime/state/table_parts.h"

static KeyBatch own_keys(const StateSet *set, Arena *arena, const KeyBatch *keys) {
    uint32_t *rows = ARENA_ARRAY(arena, uint32_t, keys->count);
    size_t count = 0;
    for (size_t row = 0; row < keys->count; row++) {
        rows[count] = (uint32_t)row;
        count += keys->groups[row] >= set->first_group && keys->groups[row] <= set->last_group;
    }
    return keys_gather(arena, keys, rows, count);
}

/* Among those that have expired the order does not matter. */
static void list_expired(StateScope *scope, Arena *arena, const KeyBatch *keys) {
    const StateTable *table = scope->table;
    void **records = ARENA_ARRAY(arena, void *, keys->count);
    hash_table_find(&scope->entries, keys, records);
    for (size_t row = 0; row < keys->count; row++) {
        WriteMark *mark = records[row] == NULL ? NULL : mark_of(table, records[row]);
        if (mark != NULL && clock_after(mark->written_ms, table->ttl_ms) <= *table->now_ms) {
            write_order_put_first(&scope->writes, mark);
        }
    }
}

static void wake(StateTable *table, WakeClock clock, int64_t until) {
    Arena arena = {0};
    for (WakeUps taken; wake_cursor_take(&table->wake_ups[clock], &arena, until, &taken);) {
        StateScope *scope = state_table_find_scope(table, taken.scope);
        const KeyBatch keys = own_keys(table->set, &arena, &taken.keys);
        if (scope != NULL && scope->cold != NULL) {
            scope_fetch(scope, &keys, false);
        }
        if (scope != NULL && clock == WAKE_BY_WRITE_TIME) {
            list_expired(scope, &arena, &keys);
        }
        arena_reset(&arena);
    }
    arena_free(&arena);
}

void state_table_wake(StateTable *table, int64_t until) {
    if (table->wake_ups[WAKE_WHEN_DUE].reader != NULL) {
        wake(table, WAKE_WHEN_DUE, until);
    }
}

static void wake_for_good(StateTable *table, WakeClock clock, int64_t until) {
    table->woken_until[clock] = until;
    if (table->wake_ups[clock].reader != NULL) {
        wake(table, clock, until);
    }
}

void state_table_wake_by_clock(StateTable *table, int64_t timers_ms, int64_t expiry_ms) {
    if (table->rules.is_due_by_clock) {
        wake_for_good(table, WAKE_WHEN_DUE, timers_ms);
    }
    if (table->ttl_ms != 0) {
        wake_for_good(table, WAKE_BY_WRITE_TIME, expiry_ms - table->ttl_ms);
    }
}

void state_table_wake_by_watermark(StateTable *table, int64_t watermark) {
    if (!table->rules.is_due_by_clock) {
        wake_for_good(table, WAKE_WHEN_DUE, watermark);
    }
}

WakeTimes state_table_wake_horizon(StateTable *table) {
    const size_t page_count = table->set->sizes.wake_pages;
    const int64_t due = wake_cursor_horizon(&table->wake_ups[WAKE_WHEN_DUE], page_count);
    const int64_t expiry_ms = clock_after(
        wake_cursor_horizon(&table->wake_ups[WAKE_BY_WRITE_TIME], page_count), table->ttl_ms);
    return table->rules.is_due_by_clock ? (WakeTimes){TIME_NEVER, due, expiry_ms}
                                        : (WakeTimes){due, TIME_NEVER, expiry_ms};
}

int64_t state_table_next_cold_due_ms(const StateTable *table) {
    return table->rules.is_due_by_clock ? wake_cursor_next_time(&table->wake_ups[WAKE_WHEN_DUE])
                                        : TIME_NEVER;
}

int64_t state_table_next_cold_expiry_ms(const StateTable *table) {
    return clock_after(wake_cursor_next_time(&table->wake_ups[WAKE_BY_WRITE_TIME]), table->ttl_ms);
}
