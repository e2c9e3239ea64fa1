#include "runtime/exec/expiry.h"

#include "runtime/base/clock.h"
#include "runtime/exec/worker.h"
#include "runtime/types/calendar.h"

#include <inttypes.h>

/* A step that has rows expires records on time. One without only frees memory, which can wait. */
#define IDLE_DELAY_MS 1000

void operator_expire_table(Operator *self, StateTable *table, int64_t ttl_ms, ExpireRecord expire) {
    if (ttl_ms != 0) {
        state_table_set_ttl(table, ttl_ms, &self->step->now_ms);
        LIST_PUSH(&self->worker->expiring, (ExpiringTable){self, table, expire});
    }
}

void expiry_describe(int64_t ttl_ms, Buffer *text) {
    static const struct {
        int64_t length_ms;
        const char *name;
    } units[] = {{MILLIS_PER_DAY, "d"},
                 {MILLIS_PER_HOUR, "h"},
                 {MILLIS_PER_MINUTE, "min"},
                 {MILLIS_PER_SECOND, "s"},
                 {1, "ms"}};
    if (ttl_ms == 0) {
        buffer_append_text(text, "kept for ever");
        return;
    }
    size_t unit = 0;
    while (ttl_ms % units[unit].length_ms != 0) {
        unit++;
    }
    buffer_printf(text, "kept for %" PRId64 " %s after its last change",
                  ttl_ms / units[unit].length_ms, units[unit].name);
}

bool expiring_table_begin_step(const ExpiringTable *expiring) {
    Operator *owner = expiring->owner;
    bool has_expired = false;
    for (size_t i = 0; i < state_table_scope_count(expiring->table); i++) {
        StateScope *scope = state_table_scope_at(expiring->table, i);
        void *record = NULL;
        while (state_scope_next_expiry(scope, &record) <= owner->step->now_ms) {
            arena_reset(&owner->arena);
            expiring->expire(owner, scope, record);
            has_expired = true;
        }
    }
    return has_expired;
}

void expiring_table_end_step(const ExpiringTable *expiring) {
    int64_t due_ms = state_table_next_cold_expiry_ms(expiring->table);
    for (size_t i = 0; i < state_table_scope_count(expiring->table); i++) {
        void *record = NULL;
        StateScope *scope = state_table_scope_at(expiring->table, i);
        due_ms = MIN(due_ms, state_scope_next_expiry(scope, &record));
    }
    Operator *owner = expiring->owner;
    owner->wake_at_ms = MIN(owner->wake_at_ms, clock_after(due_ms, IDLE_DELAY_MS));
}
