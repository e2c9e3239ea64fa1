#include "app/infer/shape_types.h"

#include "app/infer/ddl.h"
#include "connectors/formats/faults.h"
#include "runtime/types/digits.h"

/* With the columns, this stays below the limit for a table. */
#define MOST_NESTED_FIELDS 4000
/* So many keys are data if an object has few of them, and none is nearly always there. */
#define LEAST_SPARSE_KEYS 16
#define SPARSE_SHARE 0.25
#define USUAL_SHARE 0.9
#define ID_DIGITS 3
#define MOST_STRING_NOTES 10

typedef struct Typing {
    Shapes *shapes;
    unsigned time_kind;
    size_t nested_count;
} Typing;

static const Type *type_of(Typing *typing, Shape *shape);

static size_t count_with_kinds(const Shape *shape, unsigned kinds) {
    if (shape == NULL) {
        return 0;
    }
    size_t count = shape->kinds == kinds && (shape->zones & MOMENT_OFFSET) == 0;
    for (size_t i = 0; i < shape->fields.count; i++) {
        count += count_with_kinds(shape->fields.items[i], kinds);
    }
    return count + count_with_kinds(shape->entries, kinds) +
           count_with_kinds(shape->elements, kinds);
}

unsigned shapes_usual_time_kind(const Shapes *shapes) {
    return count_with_kinds(&shapes->row, SHAPE_ISO_TIME) >
                   count_with_kinds(&shapes->row, SHAPE_SQL_TIME)
               ? SHAPE_ISO_TIME
               : SHAPE_SQL_TIME;
}

/* A number, a date, an id, an address or a path. */
static bool looks_like_data(const char *key) {
    size_t digit_count = 0;
    for (const char *at = key; *at != '\0'; at++) {
        digit_count += digit_is(*at);
    }
    return digit_is(key[0]) || digit_count >= ID_DIGITS || key[0] == '/' ||
           strchr(key + 1, '@') != NULL;
}

static bool keys_are_data(const Shape *object) {
    unsigned kinds = 0;
    size_t data_count = 0;
    size_t member_count = 0;
    bool has_usual_key = false;
    for (size_t i = 0; i < object->fields.count; i++) {
        const Shape *field = object->fields.items[i];
        kinds |= field->kinds;
        data_count += looks_like_data(field->name);
        member_count += field->count;
        has_usual_key |= (double)field->count >= USUAL_SHARE * (double)object->object_count;
    }
    const size_t key_count = object->fields.count;
    const bool is_sparse =
        key_count >= LEAST_SPARSE_KEYS && !has_usual_key &&
        (double)member_count < SPARSE_SHARE * (double)(key_count * object->object_count);
    const bool are_values_alike = __builtin_popcount(kinds) <= 1;
    const bool look_like_data = key_count > 1 && data_count == key_count;
    return are_values_alike ? is_sparse || look_like_data : is_sparse && data_count > key_count / 2;
}

static bool is_map(const Typing *typing, const Shape *object) {
    bool lacks_name = false;
    for (size_t i = 0; i < object->fields.count; i++) {
        lacks_name |= object->fields.items[i]->name == NULL;
    }
    return object->fields.count == 0 || lacks_name || keys_are_data(object) ||
           typing->nested_count + object->fields.count > MOST_NESTED_FIELDS;
}

static const Type *row_of(Typing *typing, const Shape *object) {
    Field *fields = ARENA_ARRAY(typing->shapes->arena, Field, object->fields.count);
    size_t count = 0;
    for (size_t i = 0; i < object->fields.count; i++) {
        Shape *field = object->fields.items[i];
        if (field->name != NULL) {
            fields[count++] = (Field){field->name, type_of(typing, field)};
        }
    }
    return type_row(typing->shapes->arena, fields, count);
}

static const Type *nested_type_of(Typing *typing, Shape *shape) {
    Shapes *shapes = typing->shapes;
    if (typing->nested_count >= MOST_NESTED_FIELDS) {
        return &type_string;
    }
    if (shape->kinds == SHAPE_ARRAY) {
        typing->nested_count++;
        return type_array(shapes->arena, type_of(typing, shape_elements(shapes, shape)));
    }
    if (is_map(typing, shape)) {
        typing->nested_count += 2;
        return type_map(shapes->arena, &type_string, type_of(typing, shape_entries(shapes, shape)));
    }
    typing->nested_count += shape->fields.count;
    return row_of(typing, shape);
}

static const Type *time_type_of(const Typing *typing, const Shape *shape) {
    if (shape->kinds != typing->time_kind ||
        (shape->zones != MOMENT_LOCAL && shape->zones != MOMENT_UTC)) {
        return &type_string;
    }
    const int precision = MAX((shape->fraction_digits + 2) / 3 * 3, 3);
    return type_new(typing->shapes->arena,
                    shape->zones == MOMENT_UTC ? TYPE_TIMESTAMP_LTZ : TYPE_TIMESTAMP, precision, 0);
}

static const Type *type_of(Typing *typing, Shape *shape) {
    switch (shape->kinds) {
    case SHAPE_BOOLEAN:
        return &type_boolean;
    case SHAPE_NUMBER:
        return numerals_type(typing->shapes->arena, &shape->numerals);
    case SHAPE_DATE:
        return &type_date;
    case SHAPE_SQL_TIME:
    case SHAPE_ISO_TIME:
        return time_type_of(typing, shape);
    case SHAPE_OBJECT:
    case SHAPE_ARRAY:
        return nested_type_of(typing, shape);
    default: /* A STRING takes any value, an object as its JSON. */
        return &type_string;
    }
}

const Type *shapes_row_type(Shapes *shapes, unsigned time_kind) {
    return row_of(&(Typing){shapes, time_kind}, &shapes->row);
}

/* Such as 1,5 or 1,234.50, whose meaning depends on the country. */
static bool is_number_with_comma(Arena *arena, Slice text) {
    const char *spelling = arena_string(arena, text);
    return digit_is(spelling[spelling[0] == '-']) && strchr(spelling, ',') != NULL &&
           spelling[strspn(spelling, "-0123456789.,")] == '\0';
}

void shapes_note_strings(const Shapes *shapes, InferredTable *table) {
    Arena *arena = shapes->arena;
    size_t note_count = 0;
    for (size_t i = 0; i < shapes->row.fields.count && note_count < MOST_STRING_NOTES; i++) {
        const Shape *column = shapes->row.fields.items[i];
        if (column->name != NULL && column->text_count > 0 &&
            (shape_is_mostly_typed(column) || is_number_with_comma(arena, column->first_text))) {
            note_count++;
            ARENA_PUSH(arena, &table->notes,
                       arena_printf(arena, "%s is a STRING, since it has text such as %s.",
                                    ddl_name(arena, column->name),
                                    fault_quote(arena, column->first_text)));
        }
    }
}
