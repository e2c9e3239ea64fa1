/* Searching, changing and combining arrays. Among elements, NULL equals NULL. */
#include "operators/expr/functions/families.h"
#include "operators/expr/lists.h"

static const Vector *elements_of(const Call *call) {
    return &call->args[0].children[0];
}

static uint32_t end_of(ListRange list) {
    return list.start + list.length;
}

/* From 1, or 0 if the second argument is not in the first. */
static int64_t position_of_sought(const Call *call, size_t row) {
    const ListRange list = call->args[0].lists[row];
    for (uint32_t element = list.start; element < end_of(list); element++) {
        if (vector_compare(elements_of(call), element, &call->args[1], row) == 0) {
            return element - list.start + 1;
        }
    }
    return 0;
}

static void array_contains(Call *call) {
    call_add_nulls(call, call->args[0].nulls);
    FOR_EACH_VALUE(call, row) {
        call->result.bools[row] = position_of_sought(call, row) > 0;
    }
}

static void array_position(Call *call) {
    FOR_EACH_VALUE(call, row) {
        call->result.ints[row] = position_of_sought(call, row);
    }
}

/* `sign` is 1 for the greatest and -1 for the least. */
static void array_extreme(Call *call, int sign) {
    const Vector *elements = elements_of(call);
    uint32_t *chosen = ARENA_NEW(call->arena, uint32_t, call->row_count);
    FOR_EACH_VALUE(call, row) {
        const ListRange list = call->args[0].lists[row];
        bool is_found = false;
        for (uint32_t element = list.start; element < end_of(list); element++) {
            if (!vector_is_null(elements, element) &&
                (!is_found ||
                 sign * vector_compare(elements, element, elements, chosen[row]) > 0)) {
                chosen[row] = element;
                is_found = true;
            }
        }
        if (!is_found) {
            call_set_null(call, row);
        }
    }
    call_take_elements(call, elements, chosen);
}

static void array_max(Call *call) {
    array_extreme(call, 1);
}

static void array_min(Call *call) {
    array_extreme(call, -1);
}

static void array_join(Call *call) {
    const Vector *texts = elements_of(call);
    FOR_EACH_VALUE(call, row) {
        const ListRange list = call->args[0].lists[row];
        Slice separator = {0};
        for (uint32_t element = list.start; element < end_of(list) && value_has_room(call->scratch);
             element++) {
            const bool is_null = vector_is_null(texts, element);
            if (!is_null || call->arg_count == 3) {
                buffer_append_slice(call->scratch, separator);
                buffer_append_slice(call->scratch,
                                    is_null ? call->args[2].strings[row] : texts->strings[element]);
                separator = call->args[1].strings[row];
            }
        }
        call_take_scratch(call, row);
    }
}

static void array_slice(Call *call) {
    FOR_EACH_VALUE(call, row) {
        const ListRange list = call->args[0].lists[row];
        const int64_t length = list.length;
        const int64_t from = call->args[1].ints[row];
        const int64_t to = call_integer_or(call, 2, row, length);
        const int64_t first = MAX(from < 0 ? from + length + 1 : from, 1);
        const int64_t counted = to < 0 ? to + length + 1 : to;
        const int64_t last = MIN(counted == 0 ? 1 : counted, length);
        call->result.lists[row] =
            first > last ? (ListRange){0}
                         : (ListRange){list.start + first - 1, (uint32_t)(last - first + 1)};
    }
    call->result.children[0] = *elements_of(call);
}

static void array_reverse(Call *call) {
    ListBuilder lists = {.call = call};
    FOR_EACH_VALUE(call, row) {
        const ListRange list = call->args[0].lists[row];
        for (uint32_t element = end_of(list); element-- > list.start;) {
            list_pick(&lists, element);
        }
        list_end_row(&lists, row);
    }
    call->result.children[0] = list_picks(&lists, elements_of(call));
}

static void array_remove(Call *call) {
    ListBuilder lists = {.call = call};
    call_add_nulls(call, call->args[0].nulls);
    FOR_EACH_VALUE(call, row) {
        const ListRange list = call->args[0].lists[row];
        for (uint32_t element = list.start; element < end_of(list); element++) {
            if (vector_compare(elements_of(call), element, &call->args[1], row) != 0) {
                list_pick(&lists, element);
            }
        }
        list_end_row(&lists, row);
    }
    call->result.children[0] = list_picks(&lists, elements_of(call));
}

typedef struct SortOrder {
    const Vector *elements;
    bool ascends;
    bool has_nulls_first;
} SortOrder;

static int compare_elements(const void *untyped_a, const void *untyped_b, void *untyped_order) {
    const SortOrder *order = untyped_order;
    const uint32_t a = *(const uint32_t *)untyped_a;
    const uint32_t b = *(const uint32_t *)untyped_b;
    const bool has_null = vector_is_null(order->elements, a) || vector_is_null(order->elements, b);
    const int natural = vector_compare(order->elements, a, order->elements, b);
    return (has_null ? order->has_nulls_first : order->ascends) ? natural : -natural;
}

static void array_sort(Call *call) {
    ListBuilder lists = {.call = call};
    FOR_EACH_VALUE(call, row) {
        const ListRange list = call->args[0].lists[row];
        SortOrder order = {elements_of(call), call->arg_count < 2 || call->args[1].bools[row]};
        order.has_nulls_first = call->arg_count < 3 ? order.ascends : call->args[2].bools[row];
        list_pick_range(&lists, list);
        if (list.length > 1) {
            qsort_r(lists.picks.items + lists.row_start, list.length, sizeof(uint32_t),
                    compare_elements, &order);
        }
        list_end_row(&lists, row);
    }
    call->result.children[0] = list_picks(&lists, elements_of(call));
}

typedef enum SetRule {
    KEEP_ALL,    /* Of every argument. */
    KEEP_SHARED, /* Of the first, those that the second has too. */
    KEEP_OWN,    /* Of the first, those that the second lacks. */
} SetRule;

static void combine_as_sets(Call *call, SetRule rule) {
    const ListPool pool = list_pool(call);
    ElementSet seen = element_set_new(call->arena, &pool.children[0], pool.element_count);
    ElementSet others = seen;
    ListBuilder lists = {.call = call};
    const size_t source_count = rule == KEEP_ALL ? call->arg_count : 1;
    FOR_EACH_VALUE(call, row) {
        const ListRange last = list_in_pool(&pool, call->arg_count - 1, row);
        const ListRange second = rule == KEEP_ALL ? (ListRange){0} : last;
        element_set_start(&seen, (size_t)call->args[0].lists[row].length + last.length);
        element_set_start(&others, second.length);
        for (uint32_t element = second.start; element < end_of(second); element++) {
            element_set_add(&others, element);
        }
        for (size_t i = 0; i < source_count; i++) {
            const ListRange list = list_in_pool(&pool, i, row);
            for (uint32_t element = list.start; element < end_of(list); element++) {
                if (element_set_has(&others, element) == (rule == KEEP_SHARED) &&
                    element_set_add(&seen, element)) {
                    list_pick(&lists, element);
                }
            }
        }
        list_end_row(&lists, row);
    }
    call->result.children[0] = list_picks(&lists, &pool.children[0]);
}

static void array_union(Call *call) {
    combine_as_sets(call, KEEP_ALL);
}

static void array_intersect(Call *call) {
    combine_as_sets(call, KEEP_SHARED);
}

static void array_except(Call *call) {
    combine_as_sets(call, KEEP_OWN);
}

static bool bind_arrays(Binding *binding) {
    return binding_unify(binding, 0, 1, &binding->type);
}

/* Casts the elements and the second argument to the type that they have in common. */
static bool bind_with_element(Binding *binding) {
    Arena *arena = binding->builder->arena;
    const Type *element =
        expr_common_type(arena, binding->args[0]->type->fields[0].type, binding->args[1]->type);
    TRY(element != NULL || binding_mismatch(binding));
    const Type *array = type_array(arena, element);
    binding->type = binding->function->returns != NULL ? binding->function->returns : array;
    binding->is_nullable |= !binding->args[0]->type->not_null;
    return binding_cast(binding, 0, array) && binding_cast(binding, 1, element);
}

static bool bind_addition(Binding *binding, size_t place) {
    TRY(bind_with_element(binding));
    const Expr *arrays[] = {binding->args[0], binding->args[0]};
    TRY(expr_call(binding->builder, "ARRAY", &binding->args[1], 1, &arrays[place], binding->error));
    return binding_replace(binding, "ARRAY_CONCAT", arrays, 2);
}

static bool bind_append(Binding *binding) {
    return bind_addition(binding, 1);
}

static bool bind_prepend(Binding *binding) {
    return bind_addition(binding, 0);
}

static bool bind_extreme(Binding *binding) {
    binding->type = binding->args[0]->type->fields[0].type;
    return true;
}

static bool bind_join(Binding *binding) {
    const Type *element = binding->args[0]->type->fields[0].type;
    if (element->kind == TYPE_NULL) {
        return binding_cast(binding, 0, type_array(binding->builder->arena, &type_string));
    }
    return type_is_text(element) || binding_mismatch(binding);
}

#define AND_ELEMENT .takes = {ARG_ARRAY, ARG_ANY}, .bind = bind_with_element
#define TWO_ARRAYS {ARG_ARRAY, ARG_ARRAY}, .bind = bind_arrays
#define EXTREME {ARG_ARRAY}, .traits = GIVES_NULLS, .bind = bind_extreme

const ScalarFunction array_functions[] = {
    {"ARRAY_CONTAINS", array_contains, AND_ELEMENT, .returns = &type_boolean, .traits = SEES_NULLS,
     .syntax = "ARRAY_CONTAINS(array, value)",
     .help = "Whether an element equals the value. NULL equals NULL, here and below."},
    {"ARRAY_POSITION", array_position, AND_ELEMENT, .returns = &type_int,
     .syntax = "ARRAY_POSITION(array, value)",
     .help = "The index of the first equal element, or 0. NULL if the value is NULL."},
    {"ARRAY_MIN", array_min, EXTREME, .syntax = "ARRAY_MIN(array), ARRAY_MAX(array)",
     .help = "The least or the greatest element that is not NULL."},
    {"ARRAY_MAX", array_max, EXTREME},
    {"ARRAY_JOIN",
     array_join,
     {ARG_ARRAY, ARG_TEXT, ARG_TEXT},
     &type_string,
     .optional_count = 1,
     .bind = bind_join,
     .syntax = "ARRAY_JOIN(array, separator [, for_null])",
     .help = "Joins an array of texts. NULLs are left out unless a text is given for them."},
    {"ARRAY_APPEND",
     NULL,
     {ARG_ARRAY, ARG_ANY},
     .bind = bind_append,
     .syntax = "ARRAY_APPEND(array, value), ARRAY_PREPEND(array, value)",
     .help = "With one more element, at the end or at the start."},
    {"ARRAY_PREPEND", NULL, {ARG_ARRAY, ARG_ANY}, .bind = bind_prepend},
    {"ARRAY_REMOVE", array_remove, AND_ELEMENT, .traits = SEES_NULLS,
     .syntax = "ARRAY_REMOVE(array, value)", .help = "Without the elements that equal the value."},
    {"ARRAY_SLICE",
     array_slice,
     {ARG_ARRAY, ARG_INTEGER, ARG_INTEGER},
     .optional_count = 1,
     .syntax = "ARRAY_SLICE(array, first [, last])",
     .help =
         "The elements between two indexes, both included. A negative one counts from the end."},
    {"ARRAY_REVERSE",
     array_reverse,
     {ARG_ARRAY},
     .syntax = "ARRAY_REVERSE(array)",
     .help = "The elements in the other order."},
    {"ARRAY_SORT",
     array_sort,
     {ARG_ARRAY, ARG_BOOLEAN, ARG_BOOLEAN},
     .optional_count = 2,
     .syntax = "ARRAY_SORT(array [, ascending [, nulls_first]])",
     .help = "In order. Unless the third argument is given, NULL is the least element."},
    {"ARRAY_CONCAT",
     lists_concat,
     {ARG_ARRAY},
     .traits = REPEATS_LAST,
     .bind = bind_arrays,
     .syntax = "ARRAY_CONCAT(array, ...)",
     .help = "The elements of each array in turn."},
    {"ARRAY_DISTINCT",
     array_union,
     {ARG_ARRAY},
     .syntax = "ARRAY_DISTINCT(array)",
     .help = "The first of each set of equal elements."},
    {"ARRAY_UNION", array_union, TWO_ARRAYS, .syntax = "ARRAY_UNION(a, b)",
     .help = "The distinct elements of both."},
    {"ARRAY_INTERSECT", array_intersect, TWO_ARRAYS, .syntax = "ARRAY_INTERSECT(a, b)",
     .help = "The distinct elements of a that b has too."},
    {"ARRAY_EXCEPT", array_except, TWO_ARRAYS, .syntax = "ARRAY_EXCEPT(a, b)",
     .help = "The distinct elements of a that b lacks."},
    {0},
};
