/* Gives an aggregate one form however it was written, so that its state outlasts an edit of the
 * SELECT list, and a second INSERT with the same GROUP BY shares the first one's state. */
#include "sql/logical/aggregate.h"
#include "sql/logical/calc.h"
#include "sql/logical/calc_identity.h"
#include "sql/optimize/passes.h"

/* A key or a call, and the column of the result that it was written for. */
typedef struct Item {
    const char *text;
    size_t column;
} Item;

/* The input's columns that the aggregate reads, each once, in the order of first use. */
typedef struct Operands {
    const Planner *planner;
    const Rel *input;
    Projection projection;
} Operands;

static int compare_items(const void *a, const void *b) {
    const Item *first = a;
    const Item *second = b;
    const int order = strcmp(first->text, second->text);
    return order != 0 ? order : ORDER_OF(first->column, second->column);
}

/* The keys, and then the calls. */
static const Item *sort_items(const Planner *planner, const Rel *rel) {
    const AggregateDetails *details = rel_as_aggregate(rel);
    const Type *input = rel_input(rel)->notes.identity.columns;
    const size_t key_count = details->key_count;
    Item *items = ARENA_ARRAY(planner->arena, Item, key_count + details->call_count);
    for (size_t i = 0; i < key_count + details->call_count; i++) {
        items[i] = (Item){i < key_count ? input->fields[details->keys[i]].name
                                        : aggregate_call_text(planner, rel, i - key_count),
                          i};
    }
    qsort(items, key_count, sizeof(Item), compare_items);
    qsort(items + key_count, details->call_count, sizeof(Item), compare_items);
    return items;
}

static size_t place_operand(Operands *operands, size_t column) {
    const Rel *input = operands->input;
    for (size_t i = 0; i < operands->projection.exprs.count; i++) {
        const size_t placed = operands->projection.exprs.items[i]->index;
        if (calc_columns_agree(&input->notes.identity, placed, column)) {
            return i;
        }
    }
    /* The binder only numbers what it computes, and `weir state` shows these names. */
    const char *name = input->row->fields[column].name;
    name = name[0] == '$' ? input->notes.identity.columns->fields[column].name : name;
    return projection_add(operands->planner, &operands->projection, name,
                          rel_column(operands->planner, input, column));
}

static AggregateCall place_call(Operands *operands, AggregateCall call) {
    size_t *args = ARENA_ARRAY(operands->planner->arena, size_t, call.arg_count);
    for (size_t i = 0; i < call.arg_count; i++) {
        args[i] = place_operand(operands, call.args[i]);
    }
    call.args = args;
    if (call.filter != AGGREGATE_NO_FILTER) {
        call.filter = place_operand(operands, call.filter);
    }
    return call;
}

static Rel *identified(const Planner *planner, Rel *rel) {
    rel->notes.identity = rel->rules->identify(planner, rel);
    return rel;
}

static Rel *in_order_of(const Planner *planner, const Rel *rel, const Item *items) {
    const AggregateDetails *written = rel_as_aggregate(rel);
    const size_t key_count = written->key_count;
    Operands operands = {planner, rel_input(rel)};
    size_t *keys = ARENA_ARRAY(planner->arena, size_t, key_count);
    for (size_t i = 0; i < key_count; i++) {
        keys[i] = place_operand(&operands, written->keys[items[i].column]);
    }
    AggregateCall *calls = ARENA_ARRAY(planner->arena, AggregateCall, written->call_count);
    const char **names = ARENA_ARRAY(planner->arena, const char *, written->call_count);
    for (size_t i = 0; i < written->call_count; i++) {
        const size_t index = items[key_count + i].column - key_count;
        calls[i] = place_call(&operands, written->calls[index]);
        names[i] = written->call_names[index];
    }
    AggregateDetails details = *written;
    details.keys = keys;
    details.calls = calls;
    details.call_names = names;
    WindowSpec *window = &details.windowing.spec;
    if (window->kind != WINDOW_NONE) {
        window->time_column = place_operand(&operands, window->time_column);
    }
    Rel *input = identified(planner, rel_calc(planner, rel_input(rel), NULL, &operands.projection));
    return identified(planner, rel_aggregate(planner, input, &details));
}

/* A plug-in's name may have been given to another function in between. */
static bool call_the_same(const AggregateDetails *first, const AggregateDetails *second) {
    bool are_same = first->call_count == second->call_count;
    for (size_t i = 0; are_same && i < first->call_count; i++) {
        are_same = first->calls[i].function == second->calls[i].function;
    }
    return are_same;
}

static bool compute_the_same(const Rel *a, const Rel *b) {
    const AggregateDetails *first = rel_as_aggregate(a);
    const AggregateDetails *second = rel_as_aggregate(b);
    return strcmp(a->notes.identity.rows, b->notes.identity.rows) == 0 &&
           call_the_same(first, second) && first->state_ttl_ms == second->state_ttl_ms &&
           first->keys_hold_window == second->keys_hold_window &&
           calcs_agree(&rel_input(a)->notes.identity, &rel_input(b)->notes.identity);
}

static Rel *share(const Planner *planner, Rel *aggregate, RelList *earlier) {
    for (size_t i = 0; i < earlier->count; i++) {
        if (compute_the_same(earlier->items[i], aggregate)) {
            return earlier->items[i];
        }
    }
    ARENA_PUSH(planner->arena, earlier, aggregate);
    return aggregate;
}

void arrange_aggregate(const Planner *planner, Rel *rel, RelList *earlier) {
    const AggregateDetails *details = rel_as_aggregate(rel);
    const Item *items = sort_items(planner, rel);
    Rel *arranged = share(planner, in_order_of(planner, rel, items), earlier);
    Projection columns = projection_of(planner, rel, rel_width(rel));
    for (size_t i = 0; i < details->key_count + details->call_count; i++) {
        columns.exprs.items[items[i].column] = rel_column(planner, arranged, i);
    }
    rel_replace(rel, rel_calc(planner, arranged, NULL, &columns));
}
