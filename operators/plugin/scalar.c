/* Scalar and table functions, as kernels. A plug-in is given only the rows that it is to compute,
 * so that a plain loop over them is right. */
#include "operators/plugin/invocation.h"

/* Per row of the call, the range of its rows. Puts those in that order, if they are not yet. */
static ListRange *group_by_source(const Invocation *invocation, Vector *rows) {
    Arena *arena = invocation->arena;
    const uint32_t *sources = invocation->sources.items;
    const size_t count = invocation->sources.count;
    ListRange *lists = ARENA_NEW(arena, ListRange, invocation->row_count);
    bool is_in_order = true;
    for (size_t i = 0; i < count; i++) {
        lists[sources[i]].length++;
        is_in_order &= i == 0 || sources[i - 1] <= sources[i];
    }
    for (size_t row = 1; row < invocation->row_count; row++) {
        lists[row].start = lists[row - 1].start + lists[row - 1].length;
    }
    if (!is_in_order) {
        uint32_t *placed = ARENA_NEW(arena, uint32_t, invocation->row_count);
        uint32_t *order = ARENA_ARRAY(arena, uint32_t, count);
        for (size_t i = 0; i < count; i++) {
            order[lists[sources[i]].start + placed[sources[i]]++] = (uint32_t)i;
        }
        *rows = vector_gather(arena, rows, order, count);
    }
    return lists;
}

static Vector emit_arrays(Invocation *invocation, const Type *type) {
    invocation_allow_emitting(invocation, type->fields[0].type);
    invocation->instance->plugin->function->process(&invocation->call);
    Vector *rows = ARENA_ARRAY(invocation->arena, Vector, 1);
    *rows = invocation_take_emitted(invocation);
    return (Vector){.type = type, .lists = group_by_source(invocation, rows), .children = rows};
}

/* The rows that are not NULL in the result already. `rows` is NULL if that is all. */
typedef struct Wanted {
    const uint32_t *rows;
    size_t count;
} Wanted;

static Wanted find_wanted(Call *call) {
    if (call->result.nulls == NULL) {
        return (Wanted){NULL, call->row_count};
    }
    call_list_values(call);
    return (Wanted){call->value_rows, call->value_count};
}

static const Vector *wanted_args(const Call *call, Wanted wanted) {
    if (wanted.rows == NULL) {
        return call->args;
    }
    Vector *args = ARENA_ARRAY(call->arena, Vector, call->arg_count);
    for (size_t i = 0; i < call->arg_count; i++) {
        Vector arg = call->args[i];
        /* Its NULLs are among the rows that are left out. */
        arg.nulls = call->expr->function->traits & SEES_NULLS ? arg.nulls : NULL;
        args[i] = vector_gather(call->arena, &arg, wanted.rows, wanted.count);
    }
    return args;
}

ALWAYS_INLINE void scatter(void *to, const void *from, size_t width, Wanted wanted) {
#pragma GCC unroll 4
    for (size_t i = 0; i < wanted.count; i++) {
        memcpy((char *)to + wanted.rows[i] * width, (const char *)from + i * width, width);
    }
}

/* Puts each result in its row of `all`, whose other rows are safe to read, and NULL in the call. */
static void spread(const Call *call, const Vector *results, Wanted wanted, Vector *all) {
    const size_t width = layout_width(type_layout(results->type));
    /* Each branch has a constant width, and so compiles to plain loads and stores. */
    if (width == 1) {
        scatter(all->values, results->values, 1, wanted);
    } else if (width == 8) {
        scatter(all->values, results->values, 8, wanted);
    } else if (width == 16) {
        scatter(all->values, results->values, 16, wanted);
    }
    all->nulls = call->result.nulls;
    if (results->nulls != NULL) {
        all->nulls = arena_copy(call->arena, call->result.nulls, call->row_count);
        scatter(all->nulls, results->nulls, 1, wanted);
    }
    if (results->type->kind != TYPE_ROW) {
        all->children = results->children;
        return;
    }
    for (size_t i = 0; i < results->type->field_count; i++) {
        spread(call, &results->children[i], wanted, &all->children[i]);
    }
}

static void run_plugin(Call *call) {
    const PluginInstance *instance = PLUGIN_INSTANCE_OF(call->expr->function, scalar);
    const WeirFunction *function = instance->plugin->function;
    const Type *type = call->expr->type;
    const Wanted wanted = find_wanted(call);
    if (wanted.count == 0) {
        call->result = vector_all_null(call->arena, type, call->row_count);
        return;
    }
    Invocation invocation;
    invocation_begin(&invocation, instance, call->arena, wanted.count);
    invocation_give_args(&invocation, wanted_args(call, wanted), call->arg_count);
    const Vector results = function->kind == WEIR_TABLE
                               ? emit_arrays(&invocation, type)
                               : invocation_fill(&invocation, type, function->process);
    invocation_end(&invocation);
    Vector all = results;
    if (wanted.rows != NULL) {
        all = type->kind == TYPE_ROW ? vector_all_null(call->arena, type, call->row_count)
                                     : call->result;
        spread(call, &results, wanted, &all);
    }
    call->result = all;
    call->owns_nulls = false;
    for (size_t i = 0; invocation.reasons != NULL && i < wanted.count; i++) {
        const size_t row = wanted.rows == NULL ? i : wanted.rows[i];
        if (invocation.reasons[i] != NULL) {
            call_fail(call, row, "%s: %s", call_show_all(call, row), invocation.reasons[i]);
        }
    }
}

/* State that holds its results is named by this text, and so is not kept for another version. */
static void format_versioned(const Expr *expr, const Type *input, Buffer *text) {
    const Plugin *plugin = PLUGIN_INSTANCE_OF(expr->function, scalar)->plugin;
    format_as_call(expr, input, text);
    buffer_printf(text, " VERSION %u", plugin->function->state_version);
}

ScalarFunction plugin_scalar_function(const Plugin *plugin) {
    const uint32_t flags = plugin->function->flags;
    return (ScalarFunction){
        .name = plugin->name,
        .kernel = run_plugin,
        .format = plugin->function->state_version != 0 ? format_versioned : NULL,
        .traits = GIVES_NULLS | CAN_FAIL | NEEDS_JOB | (flags & WEIR_SEES_NULLS ? SEES_NULLS : 0) |
                  (flags & WEIR_VOLATILE ? IS_VOLATILE : 0)};
}
