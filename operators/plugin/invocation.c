#include "operators/plugin/invocation.h"

#include "operators/plugin/guard.h"
#include "operators/plugin/results.h"

void invocation_begin(Invocation *invocation, const PluginInstance *instance, Arena *arena,
                      size_t row_count) {
    memset(invocation, 0,
           offsetof(Invocation, counters) + instance->extension.counter_count * sizeof(int64_t));
    invocation->call.host = &plugin_host;
    invocation->call.context = instance->context;
    invocation->call.counters = invocation->counters;
    invocation->call.count = row_count;
    invocation->instance = instance;
    invocation->row_count = row_count;
    invocation->arena = arena;
    invocation->outer = plugin_guard_enter(instance->plugin);
}

void invocation_end(Invocation *invocation) {
    plugin_guard_leave(invocation->outer);
    const Extension *extension = &invocation->instance->extension;
    for (size_t i = 0; i < extension->counter_count; i++) {
        if (invocation->counters[i] != 0) {
            atomic_fetch_add_explicit(&extension->counters[i], invocation->counters[i],
                                      memory_order_relaxed);
        }
    }
}

void invocation_give_args(Invocation *invocation, const Vector *args, size_t arg_count) {
    WeirColumn *columns = ARENA_ARRAY(invocation->arena, WeirColumn, arg_count);
    for (size_t i = 0; i < arg_count; i++) {
        columns[i] =
            column_of_vector(invocation->arena, invocation->instance->parameter_names[i], &args[i]);
    }
    invocation->call.args = columns;
}

void invocation_fail(Invocation *invocation, size_t row, const char *reason) {
    if (invocation->reasons == NULL) {
        invocation->reasons = ARENA_NEW(invocation->arena, const char *, invocation->row_count);
    }
    if (invocation->reasons[row] == NULL) {
        invocation->reasons[row] = reason;
    }
}

Vector invocation_fill(Invocation *invocation, const Type *type, void (*fill)(WeirCall *call)) {
    WeirColumn column = column_new(invocation->arena, "result", type, invocation->row_count);
    invocation->call.result = &column;
    fill(&invocation->call);
    invocation->call.result = NULL;
    /* What a failed row holds may be half made. */
    for (size_t row = 0; invocation->reasons != NULL && row < invocation->row_count; row++) {
        column.nulls[row] |= invocation->reasons[row] != NULL;
    }
    Vector result;
    const char **flaws = column_finish(invocation->arena, &column, invocation->row_count, &result);
    for (size_t row = 0; flaws != NULL && row < invocation->row_count; row++) {
        if (flaws[row] != NULL) {
            invocation_fail(invocation, row, flaws[row]);
        }
    }
    return result;
}

void invocation_allow_emitting(Invocation *invocation, const Type *row) {
    invocation->emitted = column_new(invocation->arena, "result", row, 0);
    invocation->call.result = invocation->emitted.fields;
}

Vector invocation_take_emitted(Invocation *invocation) {
    uint32_t *sources = invocation->sources.items;
    const size_t count = invocation->sources.count;
    Vector rows;
    const char **flaws = column_finish(invocation->arena, &invocation->emitted, count, &rows);
    for (size_t i = 0; flaws != NULL && i < count; i++) {
        if (flaws[i] != NULL) {
            invocation_fail(invocation, sources[i], flaws[i]);
        }
    }
    if (invocation->reasons == NULL) {
        return rows;
    }
    uint32_t *kept = ARENA_ARRAY(invocation->arena, uint32_t, count);
    size_t kept_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (invocation->reasons[sources[i]] == NULL) {
            kept[kept_count] = (uint32_t)i;
            sources[kept_count++] = sources[i];
        }
    }
    invocation->sources.count = kept_count;
    return vector_gather(invocation->arena, &rows, kept, kept_count);
}
