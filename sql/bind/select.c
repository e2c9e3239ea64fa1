/* One SELECT, clause by clause. */
#include "runtime/base/hash.h"
#include "runtime/data/hash_table.h"
#include "sql/bind/embedded_json.h"
#include "sql/bind/expression.h"
#include "sql/bind/hints.h"
#include "sql/bind/query.h"
#include "sql/bind/sizes.h"
#include "sql/bind/sort.h"
#include "sql/bind/subquery.h"
#include "sql/bind/window.h"
#include "sql/logical/final.h"

static const char *item_name(const Planner *planner, const SelectItem *item, size_t column) {
    const Ast *value = item->value;
    if (item->alias.text != NULL) {
        return item->alias.text;
    }
    if (value->kind == AST_NAME) {
        return value->path.items[value->path.count - 1].text;
    }
    return value->is_bare ? value->name : arena_printf(planner->arena, "EXPR$%zu", column);
}

typedef struct NameUse {
    bool is_taken;
    size_t next_suffix;
} NameUse;

static NameUse *use_of(HashTable *uses, const char *name) {
    const Slice key = slice_of(name);
    const uint64_t hash = hash_bytes(key);
    void *use = NULL;
    hash_table_upsert(uses, &(KeyBatch){.count = 1, .keys = &key, .hashes = &hash}, &use);
    return use;
}

/* As in Flink, a second `id` becomes id0, and a third id1. */
static void make_names_unique(const Planner *planner, Projection *projection) {
    HashTable uses = hash_table_new(sizeof(NameUse));
    for (size_t i = 0; i < projection->fields.count; i++) {
        Field *field = &projection->fields.items[i];
        const char *written = field->name;
        NameUse *first = use_of(&uses, written);
        NameUse *use = first;
        while (use->is_taken) {
            field->name = arena_printf(planner->arena, "%s%zu", written, first->next_suffix++);
            use = use_of(&uses, field->name);
        }
        use->is_taken = true;
    }
    hash_table_free(&uses);
}

/* Lists the items that are a CAST in `casts`. */
static bool bind_items(const Planner *planner, const Scope *scope, const Select *select,
                       Projection *items, ColumnList *casts) {
    for (size_t i = 0; i < select->items.count; i++) {
        const SelectItem *item = &select->items.items[i];
        TRY(check_column_count(planner, items->exprs.count + 1, item->value->position));
        if (item->value->kind == AST_STAR) {
            TRY(scope_expand_star(planner, scope, item->value, items));
            continue;
        }
        const Expr *expr = NULL;
        TRY(bind_expression(planner, scope, item->value, &expr));
        if (item->value->kind == AST_CAST) {
            ARENA_PUSH(planner->arena, casts, items->exprs.count);
        }
        projection_add(planner, items, item_name(planner, item, items->exprs.count), expr);
    }
    make_names_unique(planner, items);
    return true;
}

/* The clauses that see the rows after GROUP BY. */
typedef struct Outputs {
    Projection items; /* With those that only ORDER BY needs after the first `width`. */
    size_t width;
    ColumnList casts;
    const Expr *having;
    const Expr *qualify;
    OverCalls overs;
    OrderTermList order;
} Outputs;

static bool bind_outputs(const Planner *planner, Scope scope, const Select *select,
                         const Query *sorted, Outputs *outputs) {
    outputs->overs.windows = &select->windows;
    scope.overs = &outputs->overs;
    TRY(bind_items(planner, &scope, select, &outputs->items, &outputs->casts));
    outputs->width = outputs->items.exprs.count;

    Scope with_aliases = scope;
    with_aliases.aliases = &outputs->items;
    TRY(bind_condition(planner, &with_aliases, "QUALIFY", select->qualify, &outputs->qualify));
    const char *refusal =
        select->is_distinct ? "with DISTINCT, ORDER BY takes only what is selected" : NULL;
    TRY(sorted == NULL || bind_order_by(planner, &scope, &sorted->sort.order, refusal,
                                        &outputs->items, &outputs->order));
    scope.overs = NULL;
    return bind_condition(planner, &scope, "HAVING", select->having, &outputs->having);
}

/* Moves the outputs from the grouping's input to its result. */
static bool build_groups(const Planner *planner, const Grouping *grouping, Outputs *outputs,
                         ExprList *exprs, Rel **rel) {
    Grouped grouped = {0};
    TRY(grouping_build(planner, grouping, &grouped));
    TRY(over_rewrite_grouped(planner, grouping, &grouped, &outputs->overs, exprs));
    TRY(grouping_rewrite(planner, grouping, &grouped, &outputs->having));
    return bind_filter(planner, rel_settled(planner, grouped.rel), outputs->having, rel);
}

/* A cast to the type that it has already is how Flink's users make an ordinary column of a time
 * attribute, for example to get a regular join, for which no row is late. */
static void drop_cast_times(const ColumnList *casts, Rel *rel) {
    for (size_t i = 0; i < casts->count; i++) {
        TimeAttribute *time = &rel->times[casts->items[i]];
        if (time->role == ROLE_EVENT_TIME || time->role == ROLE_PROCESSING_TIME) {
            *time = (TimeAttribute){0};
        }
    }
}

static bool build_outputs(const Planner *planner, const Select *select, const Grouping *grouping,
                          Outputs *outputs, Rel **rel) {
    /* QUALIFY is rewritten along with the items, as one more of them. */
    ExprList *exprs = &outputs->items.exprs;
    ARENA_PUSH(planner->arena, exprs, outputs->qualify);
    Rel *rows = grouping->input;
    if (select->has_group_by || outputs->having != NULL || grouping->calls.count > 0) {
        TRY(build_groups(planner, grouping, outputs, exprs, &rows));
    }
    TRY(over_build(planner, &outputs->overs, &rows, exprs));
    const Expr *qualify = exprs->items[--exprs->count];
    TRY(mark_embedded_json(planner, rows, exprs));
    TRY(bind_calc(planner, rows, qualify, &outputs->items, rel));
    drop_cast_times(&outputs->casts, *rel);
    return true;
}

bool bind_select(Binder *binder, const Query *query, Rel **rel) {
    const Planner *planner = &binder->planner;
    const Query *sorted = query->kind == QUERY_SORT ? query : NULL;
    query = sorted != NULL ? sorted->sort.body : query;
    const Select *select = &query->select;
    Source source = {0};
    if (select->from != NULL) {
        TRY(bind_from(binder, select->from, &source));
    } else {
        source.rel = bind_single_row(binder);
        source.scope = scope_of(planner, source.rel->row, NULL, NULL);
    }
    source.scope = scope_with_subqueries(binder, &source.scope);
    const Expr *where = NULL;
    TRY(bind_condition(planner, &source.scope, "WHERE", select->where, &where));
    Rel *rows = NULL;
    TRY(bind_filter(planner, source.rel, where, &rows));

    Grouping grouping = {.input = rows,
                         .state_ttl_ms = input_state_ttl_ms(planner, select->from),
                         .position = query->position};
    Outputs outputs = {0};
    source.scope.grouping = &grouping;
    TRY(grouping_bind_keys(planner, &source.scope, &select->group_by, &grouping));
    TRY(grouping.time == NULL || keep_timed_rows(planner, grouping.time, &grouping.input));
    TRY(bind_outputs(planner, source.scope, select, sorted, &outputs));

    TRY(build_outputs(planner, select, &grouping, &outputs, rel));
    TRY(!select->is_distinct || bind_distinct(planner, *rel, query->position, rel));
    if (sorted != NULL) {
        *rel = bind_sorted(planner, sorted, &outputs.order, *rel, outputs.width);
    }
    return true;
}
