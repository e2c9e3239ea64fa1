/* The comparisons in the filters of a path. */
#include "operators/expr/json/path.h"
#include "operators/expr/json/writing.h"
#include "runtime/types/number_text.h"

static bool is_kind(JsonItem item, JsonKind kind) {
    return item.document != NULL && json_kind(item) == kind;
}

/* Integers are compared as such, since a DOUBLE would take two large ids for one. */
static bool order_numbers(Slice a, Slice b, int *order) {
    int64_t a_integer = 0;
    int64_t b_integer = 0;
    if (integer_parse(a, &a_integer) && integer_parse(b, &b_integer)) {
        *order = ORDER_OF(a_integer, b_integer);
        return true;
    }
    double a_double = 0;
    double b_double = 0;
    TRY(double_parse(a, &a_double) && double_parse(b, &b_double));
    *order = ORDER_OF(a_double, b_double);
    return true;
}

/* Only two numbers or two strings have an order. */
static bool order_items(Arena *arena, JsonItem a, JsonItem b, int *order) {
    if (is_kind(a, JSON_STRING) && is_kind(b, JSON_STRING)) {
        *order = json_compare_names(json_contents(arena, a), json_contents(arena, b));
        return true;
    }
    return is_kind(a, JSON_NUMBER) && is_kind(b, JSON_NUMBER) &&
           order_numbers(json_source(arena, a), json_source(arena, b), order);
}

/* A number also equals a string that spells it. */
static bool are_equal(Arena *arena, JsonItem a, JsonItem b) {
    TRY(a.document != NULL && b.document != NULL);
    int order = 0;
    if (is_kind(a, JSON_NUMBER) && (is_kind(b, JSON_NUMBER) || is_kind(b, JSON_STRING))) {
        return order_numbers(json_source(arena, a), json_contents(arena, b), &order) && order == 0;
    }
    TRY(json_kind(a) == json_kind(b) || (is_kind(a, JSON_STRING) && is_kind(b, JSON_NUMBER)));
    if (json_is_scalar(a)) {
        return slice_equal(json_contents(arena, a), json_contents(arena, b));
    }
    Buffer scratch = {0};
    const Slice a_text = json_item_text(arena, a, &scratch);
    const Slice b_text = json_item_text(arena, b, &scratch);
    buffer_free(&scratch);
    return slice_equal(a_text, b_text);
}

static bool is_among(Arena *arena, JsonItem sought, JsonItem array) {
    TRY(is_kind(array, JSON_ARRAY));
    const JsonItems elements = json_children(arena, array);
    for (size_t i = 0; i < elements.count; i++) {
        if (are_equal(arena, sought, elements.items[i])) {
            return true;
        }
    }
    return false;
}

static bool holds(Arena *arena, const JsonFilter *filter, JsonItem left, JsonItem right) {
    int order = 0;
    switch (filter->test) {
    case TEST_EQUAL:
    case TEST_UNEQUAL:
        return are_equal(arena, left, right) == (filter->test == TEST_EQUAL);
    case TEST_LESS:
        return order_items(arena, left, right, &order) && order < 0;
    case TEST_AT_MOST:
        return order_items(arena, left, right, &order) && order <= 0;
    case TEST_GREATER:
        return order_items(arena, left, right, &order) && order > 0;
    case TEST_AT_LEAST:
        return order_items(arena, left, right, &order) && order >= 0;
    case TEST_IN:
    case TEST_NOT_IN:
        return is_among(arena, left, right) == (filter->test == TEST_IN);
    default:
        return left.document != NULL;
    }
}

Match json_compare(Arena *arena, const JsonFilter *filter, JsonItem left, JsonItem right) {
    if (filter->test != TEST_MATCHES) {
        return holds(arena, filter, left, right) ? MATCH_FOUND : MATCH_NONE;
    }
    const bool has_text =
        left.document != NULL && json_is_scalar(left) && json_kind(left) != JSON_NULL;
    return has_text ? regex_find(filter->regex, json_contents(arena, left), 0) : MATCH_NONE;
}
