/* The functions whose result holds all their values. */
#include "operators/aggregate/scalar.h"
#include "operators/aggregate/value_walk.h"
#include "runtime/data/row_codec.h"
#include "runtime/data/sort_key.h"

#define JSON_TEXT_LENGTH 2000

/* An encoded string or list is led by its length, which is known only once it is written. */
static void lead_with_length(Buffer *result, size_t length) {
    char head[VARINT_MAX_BYTES];
    const size_t head_length = (size_t)(varint_write(head, length + 1) - head);
    buffer_reserve(result, head_length);
    memmove(result->data + head_length, result->data, result->length);
    memcpy(result->data, head, head_length);
    result->length += head_length;
}

static Slice read_text(WireReader *args, Slice if_null) {
    Scalar text;
    return scalar_read(args, LAYOUT_STRING, &text) ? text.string : if_null;
}

static bool summarize_listagg(ValueWalk *values, Buffer *result) {
    size_t count = 0;
    for (; value_walk_next(values); count++) {
        WireReader args = {values->value};
        const Slice text = read_text(&args, SLICE(""));
        if (count > 0) {
            buffer_append_slice(result, read_text(&args, SLICE(",")));
        }
        buffer_append_slice(result, text);
    }
    if (count > 0) {
        lead_with_length(result, result->length);
    }
    return true;
}

static bool summarize_array(ValueWalk *values, Buffer *result) {
    size_t count = 0;
    for (; value_walk_next(values); count++) {
        buffer_append_slice(result, values->value);
    }
    if (count > 0) {
        lead_with_length(result, count);
    }
    return true;
}

typedef struct ElementOrder {
    SortKey keys[SORTED_MOST_KEYS];
    size_t key_count;
    Vector columns[SORTED_MOST_KEYS];
} ElementOrder;

static int compare_elements(const void *a_at, const void *b_at, void *context) {
    const ElementOrder *order = context;
    const size_t a = *(const size_t *)a_at;
    const size_t b = *(const size_t *)b_at;
    const int sign = sort_keys_compare(order->keys, order->key_count, order->columns, a, b);
    return sign != 0 ? sign : ORDER_OF(a, b);
}

static bool write_sorted(Arena *arena, ValueWalk *values, Buffer *result) {
    const Type *row = values->call->value_type;
    LIST(Slice) elements = {0};
    LIST(size_t) places = {0};
    while (value_walk_next(values)) {
        ARENA_PUSH(arena, &places, elements.count);
        /* The fields follow the byte that leads a ROW. */
        ARENA_PUSH(arena, &elements, slice_skip(values->value, 1));
    }
    if (elements.count == 0) {
        return true;
    }
    ElementOrder order = {.key_count = row->field_count - 1};
    for (size_t i = 0; i < order.key_count; i++) {
        const int64_t bits = values->call->call.parameter >> (i * SORTED_BITS_PER_KEY);
        order.keys[i] = (SortKey){i, bits & SORTED_DESCENDING, bits & SORTED_NULLS_FIRST};
    }
    /* This leaves just the values in `elements`. */
    TRY(rows_decode(arena, row->fields, order.key_count, elements.items, elements.count,
                    order.columns, &(Error){0}));
    qsort_r(places.items, places.count, sizeof(size_t), compare_elements, &order);
    wire_put_varint(result, elements.count + 1);
    for (size_t i = 0; i < places.count; i++) {
        buffer_append_slice(result, elements.items[places.items[i]]);
    }
    return true;
}

static bool summarize_sorted_array(ValueWalk *values, Buffer *result) {
    Arena arena = {0};
    const bool succeeded = write_sorted(&arena, values, result);
    arena_free(&arena);
    return succeeded;
}

static bool summarize_multiset(ValueWalk *values, Buffer *result) {
    size_t count = 0;
    for (; value_walk_next(values); count++) {
        TRY(values->count <= INT32_MAX);
        buffer_append_slice(result, values->value);
        scalar_write_word(result, (uint64_t)values->count);
    }
    lead_with_length(result, count);
    return true;
}

/* The argument is JSON text already. */
static bool summarize_json_array(ValueWalk *values, Buffer *result) {
    buffer_append_char(result, '[');
    for (size_t count = 0; value_walk_next(values); count++) {
        buffer_append_text(result, count == 0 ? "" : ",");
        buffer_append_slice(result, read_text(&(WireReader){values->value}, SLICE("null")));
    }
    buffer_append_char(result, ']');
    lead_with_length(result, result->length);
    return true;
}

/* The arguments are the key, by which the values are sorted, then the key and the value as JSON. */
static bool summarize_json_object(ValueWalk *values, Buffer *result) {
    Slice previous_key = {0};
    buffer_append_char(result, '{');
    for (size_t count = 0; value_walk_next(values); count++) {
        WireReader args = {values->value};
        Scalar key;
        TRY(scalar_read(&args, LAYOUT_STRING, &key) && values->count == 1);
        TRY(count == 0 || !slice_equal(key.string, previous_key));
        previous_key = key.string;
        buffer_append_text(result, count == 0 ? "" : ",");
        buffer_append_slice(result, read_text(&args, SLICE("")));
        buffer_append_char(result, ':');
        buffer_append_slice(result, read_text(&args, SLICE("null")));
    }
    buffer_append_char(result, '}');
    lead_with_length(result, result->length);
    return true;
}

static const Type *listagg_bind(Arena *arena, const Type *const *args) {
    return type_is_text(args[0]) ? &type_string : NULL;
}

static const Type *array_bind(Arena *arena, const Type *const *args) {
    return type_array(arena, args[0]);
}

static const Type *sorted_array_bind(Arena *arena, const Type *const *args) {
    return type_array(arena, args[0]->fields[args[0]->field_count - 1].type);
}

static const Type *multiset_bind(Arena *arena, const Type *const *args) {
    return type_with_not_null(arena, type_multiset(arena, args[0]), true);
}

static const Type *json_bind(Arena *arena, const Type *const *args) {
    const Type *text = type_new(arena, TYPE_VARCHAR, JSON_TEXT_LENGTH, 0);
    return type_is_text(args[0]) ? type_with_not_null(arena, text, true) : NULL;
}

/* The members that the functions share whose result lists one argument's values as they came. */
#define LIST_BY_ARRIVAL(binder, summarizer)                                        \
    .fewest_args = 1, .most_args = 1, .bind = (binder), .summarize = (summarizer), \
    .is_by_arrival = true

const AggregateFunction aggregate_listagg = {
    .name = "LISTAGG",
    .signature = "LISTAGG(text [, separator])",
    .help = "The values that are not NULL, in order of arrival, with the separator or a comma "
            "between them.",
    .fewest_args = 1,
    .most_args = 2,
    .takes = "text",
    .bind = listagg_bind,
    .summarize = summarize_listagg,
    .is_by_arrival = true,
};

const AggregateFunction aggregate_array_agg = {
    .name = "ARRAY_AGG",
    .signature = "ARRAY_AGG(value [IGNORE NULLS | RESPECT NULLS] [ORDER BY ...])",
    .help = "The values, by default in order of arrival, or NULL if there is none.",
    LIST_BY_ARRIVAL(array_bind, summarize_array),
    .sees_nulls = true,
};

const AggregateFunction aggregate_sorted_array = {
    .name = "SORTED ARRAY_AGG",
    LIST_BY_ARRIVAL(sorted_array_bind, summarize_sorted_array),
};

const AggregateFunction aggregate_collect = {
    .name = "COLLECT",
    .signature = "COLLECT(value)",
    .help = "A MULTISET of the values that are not NULL.",
    .fewest_args = 1,
    .most_args = 1,
    .failure = "has a value more often than an INT can count",
    .bind = multiset_bind,
    .summarize = summarize_multiset,
};

const AggregateFunction aggregate_json_array = {
    .name = "JSON_ARRAYAGG",
    .signature = "JSON_ARRAYAGG(value [ABSENT ON NULL | NULL ON NULL])",
    .help = "A JSON array of the values, in order of arrival. By default NULLs are left out.",
    .takes = "JSON text",
    LIST_BY_ARRIVAL(json_bind, summarize_json_array),
    .sees_nulls = true,
};

const AggregateFunction aggregate_json_object = {
    .name = "JSON_OBJECTAGG",
    .signature = "JSON_OBJECTAGG([KEY] key VALUE value [NULL ON NULL | ABSENT ON NULL])",
    .help = "A JSON object, sorted by key. A key that is NULL or repeated is an error.",
    .fewest_args = 3,
    .most_args = 3,
    .takes = "text for its key",
    .failure = "has a key that is NULL or repeated; filter or group the rows so that none is",
    .bind = json_bind,
    .summarize = summarize_json_object,
    .sees_nulls = true,
};
