/* The FROM clause. */
#include "sql/bind/expression.h"
#include "sql/bind/plugin_call.h"
#include "sql/bind/query.h"
#include "sql/bind/sort.h"
#include "sql/bind/table.h"
#include "sql/bind/window.h"
#include "sql/logical/final.h"
#include "sql/logical/kinds.h"

static bool hints_equal(const PropertyList *a, const PropertyList *b) {
    TRY(a->count == b->count);
    for (size_t i = 0; i < a->count; i++) {
        TRY(strcmp(a->items[i].key, b->items[i].key) == 0 &&
            strcmp(a->items[i].value, b->items[i].value) == 0);
    }
    return true;
}

/* A view means something else once a name in it does. */
static Rel *find_bound(const Binder *binder, const CatalogEntry *entry, const PropertyList *hint) {
    for (size_t i = 0; i < binder->bound.count; i++) {
        const Bound *bound = &binder->bound.items[i];
        if (bound->entry == entry && hints_equal(bound->hint, hint) &&
            (entry->table != NULL || bound->generation == binder->catalog->generation)) {
            return bound->rel;
        }
    }
    return NULL;
}

bool bind_view(Binder *binder, const CatalogEntry *view, Rel **rel) {
    const WithEntry *with = binder->with;
    Correlation *correlation = binder->correlation;
    const Catalog *catalog = binder->catalog;
    const Catalog seen = catalog_seen_by(catalog, view);
    binder->with = NULL;
    binder->correlation = NULL;
    binder->catalog = &seen;
    const bool succeeded = bind_named_query(binder, view->view, rel);
    binder->with = with;
    binder->correlation = correlation;
    binder->catalog = catalog;
    return succeeded;
}

bool bind_entry(Binder *binder, const CatalogEntry *entry, Rel **rel) {
    return entry->table != NULL ? bind_table_definition(binder, entry->table, rel)
                                : bind_view(binder, entry, rel);
}

static bool refuse_hint(const Binder *binder, const TableReference *reference) {
    return reference->options.count == 0 ||
           error_at(binder->planner.error, reference->options.items[0].position,
                    "\"%s\" is a query, and only a table takes the OPTIONS hint",
                    reference->name.text);
}

static bool bind_reference(Binder *binder, const TableReference *reference, Rel **rel) {
    for (const WithEntry *with = binder->with; with != NULL; with = with->outer) {
        if (reference->name.qualifier == NULL && strcmp(with->name, reference->name.text) == 0) {
            *rel = with->rel;
            return refuse_hint(binder, reference);
        }
    }
    const CatalogEntry *entry = NULL;
    TRY(catalog_resolve(binder->catalog, reference->name, &entry, binder->planner.error));
    *rel = find_bound(binder, entry, &reference->options);
    if (*rel != NULL) {
        return true;
    }
    TRY(entry->table != NULL ? bind_scan(binder, entry->table, reference, rel)
                             : refuse_hint(binder, reference) && bind_view(binder, entry, rel));
    const Bound bound = {entry, &reference->options, binder->catalog->generation, *rel};
    ARENA_PUSH(binder->planner.arena, &binder->bound, bound);
    return true;
}

bool bind_aliases(const Planner *planner, const From *from, const Type *row, Scope *scope) {
    const char *name = from->alias.text;
    if (name == NULL && from->kind == FROM_TABLE) {
        name = from->table.name.text;
    }
    TRY(rename_columns(planner, row, &from->column_aliases, &row));
    *scope = scope_of(planner, row, name, "FROM");
    return true;
}

static bool bind_join_as_of(Binder *binder, const From *from, Source *source) {
    const Planner *planner = &binder->planner;
    const Ast *as_of = from->join.right->as_of;
    const Expr *time = NULL;
    TRY(bind_expression(planner, &source->scope, as_of, &time));
    switch (time_attribute_of(source->rel, time).role) {
    case ROLE_EVENT_TIME:
        return bind_temporal_join(binder, from, time, source);
    case ROLE_PROCESSING_TIME:
        return bind_lookup_join(binder, from, source);
    default:
        error_at(planner->error, as_of->position,
                 "FOR SYSTEM_TIME AS OF needs a processing time or an event time");
        return error_hint(planner->error, "Name a column of the left table that has its WATERMARK, "
                                          "or give it a column `proc_time AS PROCTIME()`.");
    }
}

/* Whether it makes rows of each row of the left side. */
static bool is_expansion(const Binder *binder, const From *from) {
    return from->kind == FROM_UNNEST ||
           (from->kind == FROM_CALL &&
            !plugin_is_kind(&binder->planner, from->call.function.text, WEIR_OPERATOR));
}

static bool bind_join(Binder *binder, const From *from, Source *source) {
    const Join *join = &from->join;
    TRY(bind_from(binder, join->left, source));
    if ((join->is_natural || join->using.count > 0) &&
        (is_expansion(binder, join->right) || join->right->as_of != NULL)) {
        error_at(binder->planner.error, from->position,
                 "USING and NATURAL are not supported with UNNEST, a table function or FOR "
                 "SYSTEM_TIME AS OF");
        return error_hint(binder->planner.error, "Write the condition with ON.");
    }
    if (is_expansion(binder, join->right)) {
        return bind_unnest_join(binder, join, source);
    }
    if (join->right->as_of != NULL) {
        return bind_join_as_of(binder, from, source);
    }
    if (join->right->is_lateral) {
        return bind_lateral_join(binder, from, source);
    }
    Source right = {0};
    return bind_from(binder, join->right, &right) && bind_stream_join(binder, from, &right, source);
}

bool bind_from(Binder *binder, const From *from, Source *source) {
    const Planner *planner = &binder->planner;
    if (from->as_of != NULL) {
        error_at(planner->error, from->position,
                 "FOR SYSTEM_TIME AS OF belongs on the right side of a join");
        return error_hint(planner->error, "No table keeps its past, so there is no time travel. "
                                          "Filter on a time column instead.");
    }
    if (is_expansion(binder, from)) {
        return bind_unnest(binder, from, source);
    }
    switch (from->kind) {
    case FROM_TABLE:
        TRY(bind_reference(binder, &from->table, &source->rel));
        break;
    case FROM_QUERY:
        TRY(bind_query(binder, from->query, &source->rel));
        source->rel = without_idle_order(planner, source->rel);
        break;
    case FROM_PATTERN:
        TRY(bind_from(binder, from->pattern->input, source));
        source->rel = rel_settled(planner, source->rel);
        TRY(bind_pattern(planner, from->pattern, source));
        break;
    case FROM_UNPIVOT:
        TRY(bind_from(binder, from->unpivot->input, source) &&
            bind_unpivot(planner, from->unpivot, source));
        break;
    case FROM_WINDOW:
        TRY(bind_from(binder, from->window.data, source));
        TRY(bind_window_function(planner, &from->window, source->rel, &source->rel));
        break;
    case FROM_CALL:
        TRY(bind_process(binder, &from->call, &source->rel));
        break;
    default:
        return bind_join(binder, from, source);
    }
    return bind_aliases(planner, from, source->rel->row, &source->scope);
}
