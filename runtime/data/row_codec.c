#include "runtime/data/row_codec.h"

#include "runtime/base/wire.h"

#include <math.h>

/* What leads a packed number of no bytes. */
#define PACKED_HEAD 2

/* The scalar functions take the layout apart from the vector. The loops over a column pass a
 * constant, which leaves no switch per row. */
ALWAYS_INLINE size_t scalar_size(const Vector *vector, Layout layout, size_t row) {
    if (layout == LAYOUT_BOOL || vector_is_null(vector, row)) {
        return 1;
    }
    if (layout == LAYOUT_STRING) {
        const size_t length = vector->strings[row].length;
        return length + (LIKELY(length < 127) ? 1 : varint_size(length + 1));
    }
    return layout == LAYOUT_INT128 ? 17 : 9;
}

ALWAYS_INLINE char *scalar_write(char *to, const Vector *vector, Layout layout, size_t row) {
    if (vector_is_null(vector, row)) {
        *to = 0;
        return to + 1;
    }
    if (layout == LAYOUT_STRING) {
        const Slice text = vector->strings[row];
        return bytes_copy(varint_write(to, text.length + 1), text.data, text.length);
    }
    *to++ = (char)(layout == LAYOUT_BOOL ? 1 + vector->bools[row] : 1);
    if (layout == LAYOUT_INT64) {
        return mempcpy(to, &vector->ints[row], sizeof(int64_t));
    }
    if (layout == LAYOUT_DOUBLE) {
        const double value = isnan(vector->doubles[row]) ? (double)NAN : vector->doubles[row];
        return mempcpy(to, &value, sizeof(value));
    }
    return layout == LAYOUT_INT128 ? mempcpy(to, &vector->wides[row], sizeof(Int128)) : to;
}

/* The rows of the children that make up a nested value, and the number that leads them. */
static ListRange nested_range(const Vector *vector, size_t row, uint64_t *head) {
    if (vector_is_null(vector, row)) {
        *head = 0;
        return (ListRange){0};
    }
    const bool is_row = vector->type->kind == TYPE_ROW;
    *head = is_row ? 1 : (uint64_t)vector->lists[row].length + 1;
    return is_row ? (ListRange){(uint32_t)row, 1} : vector->lists[row];
}

static size_t value_size(const Vector *vector, size_t row) {
    if (!type_is_nested(vector->type)) {
        return scalar_size(vector, type_layout(vector->type), row);
    }
    uint64_t head = 0;
    const ListRange range = nested_range(vector, row, &head);
    size_t size = varint_size(head);
    for (size_t element = range.start; element < range.start + range.length; element++) {
        for (size_t i = 0; i < vector->type->field_count; i++) {
            size += value_size(&vector->children[i], element);
        }
    }
    return size;
}

static char *value_write(char *to, const Vector *vector, size_t row) {
    if (!type_is_nested(vector->type)) {
        return scalar_write(to, vector, type_layout(vector->type), row);
    }
    uint64_t head = 0;
    const ListRange range = nested_range(vector, row, &head);
    to = varint_write(to, head);
    for (size_t element = range.start; element < range.start + range.length; element++) {
        for (size_t i = 0; i < vector->type->field_count; i++) {
            to = value_write(to, &vector->children[i], element);
        }
    }
    return to;
}

/* `column` is a copy, so that the compiler knows that writing a row does not change it. */
ALWAYS_INLINE void measure_column(Vector column, Layout layout, Slice *rows, size_t row_count) {
    for (size_t row = 0; row < row_count; row++) {
        rows[row].length +=
            layout >= LAYOUT_LIST ? value_size(&column, row) : scalar_size(&column, layout, row);
    }
}

ALWAYS_INLINE void write_column(Vector column, Layout layout, char **ends, size_t row_count) {
    for (size_t row = 0; row < row_count; row++) {
        ends[row] = layout >= LAYOUT_LIST ? value_write(ends[row], &column, row)
                                          : scalar_write(ends[row], &column, layout, row);
    }
}

/* Stores whole words, which the room of the unpacked number has space for. */
static void write_packed_column(Vector column, char **ends, size_t row_count) {
    for (size_t row = 0; row < row_count; row++) {
        const uint64_t zigzag = zigzag_of(column.ints[row]);
        if (UNLIKELY(vector_is_null(&column, row) || zigzag >> 56 != 0)) {
            ends[row] = scalar_write(ends[row], &column, LAYOUT_INT64, row);
            continue;
        }
        const size_t length = (size_t)(70 - __builtin_clzll(zigzag << 1 | 1)) / 8;
        const uint64_t word = zigzag << 8 | (PACKED_HEAD + length);
        memcpy(ends[row], &word, sizeof(word));
        ends[row] += 1 + length;
    }
}

#define WITH_CONSTANT_LAYOUT(function, column, ...)   \
    switch (type_layout((column).type)) {             \
    case LAYOUT_BOOL:                                 \
        function(column, LAYOUT_BOOL, __VA_ARGS__);   \
        break;                                        \
    case LAYOUT_INT64:                                \
        function(column, LAYOUT_INT64, __VA_ARGS__);  \
        break;                                        \
    case LAYOUT_DOUBLE:                               \
        function(column, LAYOUT_DOUBLE, __VA_ARGS__); \
        break;                                        \
    case LAYOUT_INT128:                               \
        function(column, LAYOUT_INT128, __VA_ARGS__); \
        break;                                        \
    case LAYOUT_STRING:                               \
        function(column, LAYOUT_STRING, __VA_ARGS__); \
        break;                                        \
    default:                                          \
        function(column, LAYOUT_LIST, __VA_ARGS__);   \
    }

Slice *rows_encode(Arena *arena, const Vector *columns, size_t column_count, size_t row_count) {
    return rows_encode_after(arena, NULL, columns, column_count, row_count);
}

/* Gives each row the room that it takes unpacked, and its prefix. Returns where each goes on. */
static char **lay_out_rows(Arena *arena, const Slice *prefixes, const Vector *columns,
                           size_t column_count, Slice *rows, size_t row_count) {
    size_t fixed_length = 0;
    for (size_t i = 0; i < column_count; i++) {
        const Layout layout = type_layout(columns[i].type);
        if (columns[i].nulls == NULL && layout != LAYOUT_STRING && layout < LAYOUT_LIST) {
            fixed_length += scalar_size(&columns[i], layout, 0);
        } else {
            WITH_CONSTANT_LAYOUT(measure_column, columns[i], rows, row_count)
        }
    }
    size_t total = 0;
    for (size_t row = 0; row < row_count; row++) {
        rows[row].length += fixed_length + (prefixes == NULL ? 0 : prefixes[row].length);
        total += rows[row].length;
    }
    char **ends = ARENA_ARRAY(arena, char *, row_count);
    char *next = arena_bytes(arena, total);
    for (size_t row = 0; row < row_count; row++) {
        rows[row].data = next;
        ends[row] =
            prefixes == NULL ? next : bytes_copy(next, prefixes[row].data, prefixes[row].length);
        next += rows[row].length;
    }
    return ends;
}

Slice *rows_encode_after(Arena *arena, const Slice *prefixes, const Vector *columns,
                         size_t column_count, size_t row_count) {
    Slice *rows = ARENA_NEW(arena, Slice, row_count);
    char **ends = lay_out_rows(arena, prefixes, columns, column_count, rows, row_count);
    for (size_t i = 0; i < column_count; i++) {
        WITH_CONSTANT_LAYOUT(write_column, columns[i], ends, row_count)
    }
    return rows;
}

Slice *rows_pack(Arena *arena, const Slice *prefixes, const Vector *columns, size_t column_count,
                 size_t row_count) {
    Slice *rows = ARENA_NEW(arena, Slice, row_count);
    char **ends = lay_out_rows(arena, prefixes, columns, column_count, rows, row_count);
    for (size_t i = 0; i < column_count; i++) {
        if (type_layout(columns[i].type) == LAYOUT_INT64) {
            write_packed_column(columns[i], ends, row_count);
        } else {
            WITH_CONSTANT_LAYOUT(write_column, columns[i], ends, row_count)
        }
    }
    for (size_t row = 0; row < row_count; row++) {
        rows[row].length = (size_t)(ends[row] - rows[row].data);
    }
    return rows;
}

/* A vector that is being filled. Those of a list's elements grow as they are read. */
typedef struct Filling {
    Vector *vector;
    Layout layout;
    size_t element_count;
    size_t element_capacity;
    struct Filling *children;
} Filling;

static Filling filling_of(Arena *arena, Vector *vector) {
    Filling filling = {.vector = vector, .layout = type_layout(vector->type)};
    filling.children = ARENA_ARRAY(arena, Filling, vector->type->field_count);
    for (size_t i = 0; i < vector->type->field_count; i++) {
        filling.children[i] = filling_of(arena, &vector->children[i]);
    }
    return filling;
}

ALWAYS_INLINE int64_t packed_read(WireReader *reader, uint64_t length) {
    const size_t readable = reader->rest.length;
    const Slice bytes = wire_get_bytes(reader, length < 8 ? length : SIZE_MAX);
    uint64_t zigzag = 0;
    if (LIKELY(readable >= 8 && length < 8)) {
        zigzag = load_u64(bytes.data) & ((UINT64_C(1) << (length * 8)) - 1);
    } else {
        for (size_t at = 0; at < bytes.length; at++) {
            zigzag |= (uint64_t)(uint8_t)bytes.data[at] << (at * 8);
        }
    }
    return zigzag_value(zigzag);
}

/* Returns the number that leads the value. */
ALWAYS_INLINE uint64_t scalar_read(WireReader *reader, Vector *vector, Layout layout, size_t row) {
    const uint64_t head = wire_get_varint(reader);
    if (head == 0) {
        return 0;
    }
    vector->nulls[row] = 0;
    if (layout == LAYOUT_BOOL) {
        vector->bools[row] = head == 2;
    } else if (layout == LAYOUT_STRING) {
        vector->strings[row] = wire_get_bytes(reader, head - 1);
    } else if (layout == LAYOUT_INT128) {
        const uint64_t low = wire_get_u64(reader);
        vector->wides[row] = (Int128)((UInt128)wire_get_u64(reader) << 64 | low);
    } else if (layout == LAYOUT_INT64 && head >= PACKED_HEAD) {
        vector->ints[row] = packed_read(reader, head - PACKED_HEAD);
    } else if (layout < LAYOUT_LIST) {
        const uint64_t word = wire_get_u64(reader);
        memcpy(&vector->ints[row], &word, sizeof(word));
    }
    return head;
}

static ListRange add_elements(Arena *arena, Filling *list, size_t length) {
    const ListRange range = {(uint32_t)list->element_count, (uint32_t)length};
    if (list->element_count + length > list->element_capacity) {
        list->element_capacity = (list->element_count + length) * 2;
        for (size_t i = 0; i < list->vector->type->field_count; i++) {
            vector_extend(arena, &list->vector->children[i], list->element_count,
                          list->element_capacity);
        }
    }
    list->element_count += length;
    return range;
}

static void value_read(Arena *arena, WireReader *reader, Filling *filling, size_t row) {
    const uint64_t head = scalar_read(reader, filling->vector, filling->layout, row);
    if (head == 0 || filling->layout < LAYOUT_LIST) {
        return;
    }
    ListRange range = {(uint32_t)row, 1};
    if (filling->layout == LAYOUT_LIST) {
        /* An element takes at least a byte, which bounds what damaged input can allocate. */
        reader->failed |= head - 1 > reader->rest.length;
        range = add_elements(arena, filling, reader->failed ? 0 : head - 1);
        filling->vector->lists[row] = range;
    }
    for (size_t element = range.start; element < range.start + range.length; element++) {
        for (size_t i = 0; i < filling->vector->type->field_count; i++) {
            value_read(arena, reader, &filling->children[i], element);
        }
    }
}

ALWAYS_INLINE void read_column(Vector column, Layout layout, Arena *arena, Slice *rows,
                               size_t row_count, bool *failed) {
    Filling filling = layout >= LAYOUT_LIST ? filling_of(arena, &column) : (Filling){0};
    for (size_t row = 0; row < row_count; row++) {
        WireReader reader = {.rest = rows[row]};
        if (layout >= LAYOUT_LIST) {
            value_read(arena, &reader, &filling, row);
        } else {
            scalar_read(&reader, &column, layout, row);
        }
        rows[row] = reader.rest;
        *failed |= reader.failed;
    }
}

bool rows_decode(Arena *arena, const Field *fields, size_t field_count, Slice *rows,
                 size_t row_count, Vector *columns, Error *error) {
    bool failed = false;
    for (size_t i = 0; i < field_count; i++) {
        columns[i] = vector_all_null(arena, fields[i].type, row_count);
        WITH_CONSTANT_LAYOUT(read_column, columns[i], arena, rows, row_count, &failed)
        if (memchr(columns[i].nulls, 1, row_count) == NULL) {
            columns[i].nulls = NULL;
        }
    }
    return !failed || error_set(error, ERROR_STATE, "a stored row is cut short");
}

static void skip_fields(WireReader *reader, const Field *fields, size_t field_count) {
    for (size_t i = 0; i < field_count; i++) {
        const Type *type = fields[i].type;
        const Layout layout = type_layout(type);
        const uint64_t head = wire_get_varint(reader);
        if (head == 0 || layout == LAYOUT_BOOL) {
            continue;
        }
        if (layout == LAYOUT_STRING) {
            wire_get_bytes(reader, head - 1);
        } else if (layout < LAYOUT_LIST) {
            wire_get_bytes(reader, layout == LAYOUT_INT128 ? sizeof(Int128) : sizeof(int64_t));
        } else {
            const uint64_t element_count = layout == LAYOUT_LIST ? head - 1 : 1;
            for (uint64_t element = 0; element < element_count && !reader->failed; element++) {
                skip_fields(reader, type->fields, type->field_count);
            }
        }
    }
}

Slice row_leading_fields(Slice row, const Field *fields, size_t field_count) {
    WireReader reader = {.rest = row};
    skip_fields(&reader, fields, field_count);
    return (Slice){row.data, reader.failed ? 0 : row.length - reader.rest.length};
}
