#include "sql/bind/query.h"

#include "sql/bind/sizes.h"
#include "sql/bind/sort.h"

/* Views and WITH nest queries deeper than one statement's text does. This keeps the binder, which
 * recurses, within the stack. */
#define MOST_NESTING 250

bool rename_columns(const Planner *planner, const Type *row, const NameList *names,
                    const Type **renamed) {
    *renamed = row;
    if (names->count == 0) {
        return true;
    }
    if (names->count != row->field_count) {
        return error_at(planner->error, names->items[0].position,
                        "the list has %zu names for %zu columns", names->count, row->field_count);
    }
    Field *fields = ARENA_ARRAY(planner->arena, Field, names->count);
    for (size_t i = 0; i < names->count; i++) {
        const Name name = names->items[i];
        size_t earlier = 0;
        if (type_find_field(&(Type){.field_count = i, .fields = fields}, name.text, &earlier)) {
            return error_at(planner->error, name.position, "the list has \"%s\" twice", name.text);
        }
        fields[i] = (Field){name.text, row->fields[i].type};
    }
    *renamed = type_row(planner->arena, fields, names->count);
    return true;
}

bool bind_named_query(Binder *binder, const NamedQuery *named, Rel **rel) {
    const Planner *planner = &binder->planner;
    const Type *row = NULL;
    TRY(bind_query(binder, named->query, rel));
    *rel = without_idle_order(planner, *rel);
    TRY(rename_columns(planner, (*rel)->row, &named->columns, &row));
    if (row != (*rel)->row) {
        Projection columns = {0};
        for (size_t i = 0; i < row->field_count; i++) {
            projection_add(planner, &columns, row->fields[i].name, rel_column(planner, *rel, i));
        }
        *rel = rel_calc(planner, *rel, NULL, &columns);
    }
    return true;
}

static bool bind_with(Binder *binder, const Query *query, Rel **rel) {
    const WithEntry *outer = binder->with;
    for (size_t i = 0; i < query->with.entries.count; i++) {
        const NamedQuery *named = &query->with.entries.items[i];
        WithEntry *entry = ARENA_NEW(binder->planner.arena, WithEntry, 1);
        *entry = (WithEntry){.name = named->name.text, .outer = binder->with};
        TRY(bind_named_query(binder, named, &entry->rel));
        binder->with = entry;
    }
    TRY(bind_query(binder, query->with.body, rel));
    binder->with = outer;
    return true;
}

static bool bind_sort(Binder *binder, const Query *query, Rel **rel) {
    if (query->sort.body->kind == QUERY_SELECT) {
        return bind_select(binder, query, rel);
    }
    const Planner *planner = &binder->planner;
    Rel *body = NULL;
    TRY(bind_query(binder, query->sort.body, &body));
    const Scope scope = scope_of(planner, body->row, NULL, NULL);
    Projection columns = projection_of(planner, body, rel_width(body));
    OrderTermList terms = {0};
    TRY(bind_order_by(planner, &scope, &query->sort.order, NULL, &columns, &terms));
    *rel = bind_sorted(planner, query, &terms, rel_calc(planner, body, NULL, &columns),
                       rel_width(body));
    return true;
}

static bool bind_by_kind(Binder *binder, const Query *query, Rel **rel) {
    switch (query->kind) {
    case QUERY_SELECT:
        return bind_select(binder, query, rel);
    case QUERY_SORT:
        return bind_sort(binder, query, rel);
    case QUERY_VALUES:
        return bind_values(binder, query, rel);
    case QUERY_SET:
        return bind_set_operation(binder, query, rel);
    default:
        return bind_with(binder, query, rel);
    }
}

bool bind_query(Binder *binder, const Query *query, Rel **rel) {
    const Planner *planner = &binder->planner;
    if (binder->depth >= MOST_NESTING) {
        error_at(planner->error, query->position,
                 "views and sub-queries are nested more than %d levels deep", MOST_NESTING);
        return error_hint(planner->error, "Check that no view reads itself.");
    }
    binder->depth++;
    TRY(bind_by_kind(binder, query, rel));
    binder->depth--;
    return check_plan_size(planner, *rel, query->position);
}
