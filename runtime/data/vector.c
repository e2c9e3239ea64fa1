#include "runtime/data/vector.h"

#include <math.h>

size_t layout_width(Layout layout) {
    static const size_t widths[] = {
        [LAYOUT_BOOL] = sizeof(uint8_t),
        [LAYOUT_INT64] = sizeof(int64_t),
        [LAYOUT_DOUBLE] = sizeof(double),
        [LAYOUT_INT128] = sizeof(Int128),
        [LAYOUT_STRING] = sizeof(Slice),
        [LAYOUT_LIST] = sizeof(ListRange),
        [LAYOUT_ROW] = 0,
    };
    return widths[layout];
}

static size_t value_width(const Type *type) {
    return layout_width(type_layout(type));
}

/* Room for the values and for the children, which the caller fills. */
static Vector vector_shell(Arena *arena, const Type *type, size_t row_count) {
    Vector vector = {.type = type, .values = arena_alloc(arena, row_count * value_width(type))};
    if (type->field_count > 0) {
        vector.children = ARENA_ARRAY(arena, Vector, type->field_count);
    }
    return vector;
}

Vector vector_new(Arena *arena, const Type *type, size_t row_count) {
    Vector vector = vector_shell(arena, type, row_count);
    for (size_t i = 0; i < type->field_count; i++) {
        vector.children[i] =
            vector_new(arena, type->fields[i].type, type->kind == TYPE_ROW ? row_count : 0);
    }
    return vector;
}

Vector vector_all_null(Arena *arena, const Type *type, size_t row_count) {
    Vector vector = vector_shell(arena, type, row_count);
    memset(vector.values, 0, row_count * value_width(type));
    vector.nulls = memset(arena_bytes(arena, row_count), 1, row_count);
    for (size_t i = 0; i < type->field_count; i++) {
        vector.children[i] =
            vector_all_null(arena, type->fields[i].type, type->kind == TYPE_ROW ? row_count : 0);
    }
    return vector;
}

uint8_t *vector_ensure_nulls(Arena *arena, Vector *vector, size_t row_count) {
    if (vector->nulls == NULL) {
        vector->nulls = arena_zeroed(arena, row_count);
    }
    return vector->nulls;
}

void vector_extend(Arena *arena, Vector *vector, size_t row_count, size_t capacity) {
    const size_t width = value_width(vector->type);
    const uint8_t *nulls = vector_ensure_nulls(arena, vector, row_count);
    vector->values = arena_grow(arena, vector->values, row_count * width, capacity * width);
    memset(vector->bools + row_count * width, 0, (capacity - row_count) * width);
    vector->nulls = arena_grow(arena, nulls, row_count, capacity);
    memset(vector->nulls + row_count, 1, capacity - row_count);
    if (vector->type->kind == TYPE_ROW) {
        for (size_t i = 0; i < vector->type->field_count; i++) {
            vector_extend(arena, &vector->children[i], row_count, capacity);
        }
    }
}

ALWAYS_INLINE void gather_fixed(char *restrict to, const char *restrict from, size_t width,
                                const uint32_t *restrict rows, size_t row_count) {
#pragma GCC unroll 4
    for (size_t i = 0; i < row_count; i++) {
        memcpy(to + i * width, from + rows[i] * width, width);
    }
}

/* Each branch has a constant width, and so compiles to plain loads and stores. */
static void *gather_values(Arena *arena, const void *from, size_t width, const uint32_t *rows,
                           size_t row_count) {
    if (rows == NULL) {
        return arena_copy(arena, from, row_count * width);
    }
    char *to = arena_alloc(arena, row_count * width);
    if (width == 1) {
        gather_fixed(to, from, 1, rows, row_count);
    } else if (width == 8) {
        gather_fixed(to, from, 8, rows, row_count);
    } else if (width == 16) {
        gather_fixed(to, from, 16, rows, row_count);
    }
    return to;
}

/* Gathers values and nulls, and leaves the children shared. */
static Vector gather_top(Arena *arena, const Vector *source, const uint32_t *rows,
                         size_t row_count) {
    Vector result = *source;
    result.values =
        gather_values(arena, source->values, value_width(source->type), rows, row_count);
    if (source->nulls != NULL) {
        result.nulls = gather_values(arena, source->nulls, 1, rows, row_count);
    }
    return result;
}

Vector vector_gather(Arena *arena, const Vector *source, const uint32_t *rows, size_t row_count) {
    Vector result = gather_top(arena, source, rows, row_count);
    if (source->type->kind == TYPE_ROW) {
        result.children = ARENA_ARRAY(arena, Vector, source->type->field_count);
        for (size_t i = 0; i < source->type->field_count; i++) {
            result.children[i] = vector_gather(arena, &source->children[i], rows, row_count);
        }
    }
    return result;
}

/* Rewrites the ranges to lie end to end from `first_start`, and returns where their elements were.
 */
static uint32_t *pack_lists(Arena *arena, ListRange *lists, const uint8_t *nulls, size_t row_count,
                            size_t first_start, size_t *element_count) {
    size_t count = 0;
    for (size_t row = 0; row < row_count; row++) {
        lists[row].length = nulls != NULL && nulls[row] ? 0 : lists[row].length;
        count += lists[row].length;
    }
    uint32_t *elements = ARENA_ARRAY(arena, uint32_t, count);
    size_t at = 0;
    for (size_t row = 0; row < row_count; row++) {
        const ListRange old = lists[row];
        lists[row].start = (uint32_t)(first_start + at);
        for (uint32_t i = 0; i < old.length; i++) {
            elements[at++] = old.start + i;
        }
    }
    *element_count = count;
    return elements;
}

Vector vector_copy(Arena *arena, const Vector *source, const uint32_t *rows, size_t row_count) {
    Vector result = gather_top(arena, source, rows, row_count);
    const Layout layout = type_layout(source->type);
    if (layout == LAYOUT_STRING) {
        for (size_t row = 0; row < row_count; row++) {
            result.strings[row] =
                vector_is_null(&result, row) ? SLICE("") : arena_slice(arena, result.strings[row]);
        }
    } else if (layout == LAYOUT_LIST) {
        rows = pack_lists(arena, result.lists, result.nulls, row_count, 0, &row_count);
    }
    if (source->type->field_count > 0) {
        result.children = ARENA_ARRAY(arena, Vector, source->type->field_count);
    }
    for (size_t i = 0; i < source->type->field_count; i++) {
        result.children[i] = vector_copy(arena, &source->children[i], rows, row_count);
    }
    return result;
}

Vector vector_repeat(Arena *arena, const Vector *source, size_t row, size_t row_count) {
    uint32_t *rows = ARENA_ARRAY(arena, uint32_t, row_count);
    for (size_t i = 0; i < row_count; i++) {
        rows[i] = (uint32_t)row;
    }
    return vector_gather(arena, source, rows, row_count);
}

int64_t *integers_repeat(Arena *arena, int64_t value, size_t count) {
    int64_t *values = ARENA_ARRAY(arena, int64_t, count);
    for (size_t i = 0; i < count; i++) {
        values[i] = value;
    }
    return values;
}

static void concat_children(Arena *arena, Vector *result, const Vector *parts,
                            const size_t *row_counts, size_t part_count) {
    const bool is_list = result->type->kind != TYPE_ROW;
    size_t *counts = arena_copy(arena, row_counts, part_count * sizeof(size_t));
    uint32_t **elements = ARENA_NEW(arena, uint32_t *, part_count);
    for (size_t part = 0, row = 0, start = 0; is_list && part < part_count; part++) {
        elements[part] = pack_lists(arena, result->lists + row, parts[part].nulls, row_counts[part],
                                    start, &counts[part]);
        row += row_counts[part];
        start += counts[part];
    }
    Vector *pieces = ARENA_ARRAY(arena, Vector, part_count);
    for (size_t i = 0; i < result->type->field_count; i++) {
        for (size_t part = 0; part < part_count; part++) {
            const Vector *child = &parts[part].children[i];
            pieces[part] =
                is_list ? vector_gather(arena, child, elements[part], counts[part]) : *child;
        }
        result->children[i] = vector_concat(arena, pieces, counts, part_count);
    }
}

Vector vector_concat(Arena *arena, const Vector *parts, const size_t *row_counts,
                     size_t part_count) {
    size_t total = 0;
    for (size_t part = 0; part < part_count; part++) {
        total += row_counts[part];
    }
    Vector result = vector_shell(arena, parts[0].type, total);
    const size_t width = value_width(result.type);
    for (size_t part = 0, row = 0; part < part_count; row += row_counts[part++]) {
        bytes_copy((char *)result.values + row * width, parts[part].values,
                   row_counts[part] * width);
        if (parts[part].nulls != NULL) {
            memcpy(vector_ensure_nulls(arena, &result, total) + row, parts[part].nulls,
                   row_counts[part]);
        }
    }
    if (result.type->field_count > 0) {
        concat_children(arena, &result, parts, row_counts, part_count);
    }
    return result;
}

Vector vector_skip(Arena *arena, const Vector *source, size_t first_row) {
    Vector result = *source;
    if (source->nulls != NULL) {
        result.nulls += first_row;
    }
    if (source->type->kind != TYPE_ROW) {
        result.bools += first_row * value_width(source->type);
        return result;
    }
    result.children = ARENA_ARRAY(arena, Vector, source->type->field_count);
    for (size_t i = 0; i < source->type->field_count; i++) {
        result.children[i] = vector_skip(arena, &source->children[i], first_row);
    }
    return result;
}

static int compare_children(const Vector *a, size_t a_row, const Vector *b, size_t b_row) {
    int order = 0;
    for (size_t i = 0; order == 0 && i < a->type->field_count; i++) {
        order = vector_compare(&a->children[i], a_row, &b->children[i], b_row);
    }
    return order;
}

static int compare_lists(const Vector *a, ListRange a_list, const Vector *b, ListRange b_list) {
    int order = 0;
    for (uint32_t i = 0; order == 0 && i < MIN(a_list.length, b_list.length); i++) {
        order = compare_children(a, a_list.start + i, b, b_list.start + i);
    }
    return order != 0 ? order : ORDER_OF(a_list.length, b_list.length);
}

static int compare_doubles(double a, double b) {
    return isnan(a) || isnan(b) ? (isnan(a) != 0) - (isnan(b) != 0) : ORDER_OF(a, b);
}

int vector_compare(const Vector *a, size_t a_row, const Vector *b, size_t b_row) {
    if (vector_is_null(a, a_row) || vector_is_null(b, b_row)) {
        return vector_is_null(b, b_row) - vector_is_null(a, a_row);
    }
    switch (type_layout(a->type)) {
    case LAYOUT_BOOL:
        return ORDER_OF(a->bools[a_row], b->bools[b_row]);
    case LAYOUT_INT64:
        return ORDER_OF(a->ints[a_row], b->ints[b_row]);
    case LAYOUT_DOUBLE:
        return compare_doubles(a->doubles[a_row], b->doubles[b_row]);
    case LAYOUT_INT128:
        return ORDER_OF(a->wides[a_row], b->wides[b_row]);
    case LAYOUT_STRING:
        return slice_compare(a->strings[a_row], b->strings[b_row]);
    case LAYOUT_LIST:
        return compare_lists(a, a->lists[a_row], b, b->lists[b_row]);
    case LAYOUT_ROW:
        break;
    }
    return compare_children(a, a_row, b, b_row);
}
