/* What has been seen at one place in the records: a column, a nested field, a list's elements. */
#pragma once
#include "app/infer/moment.h"
#include "app/infer/numerals.h"
#include "runtime/data/hash_table.h"

/* Bits of Shape.kinds. */
enum {
    SHAPE_BOOLEAN = 1 << 0,
    SHAPE_NUMBER = 1 << 1,
    SHAPE_DATE = 1 << 2,
    SHAPE_SQL_TIME = 1 << 3, /* A timestamp with a space in the middle. */
    SHAPE_ISO_TIME = 1 << 4, /* One with a T. */
    SHAPE_TEXT = 1 << 5,
    SHAPE_OBJECT = 1 << 6,
    SHAPE_ARRAY = 1 << 7,
};

/* Leaves room below the limit for a table's columns with their nested fields. */
#define SHAPE_MOST_COLUMNS 4000

/* The values that could be times. */
typedef struct Timeline {
    size_t row_count; /* That have one. */
    size_t last_row;
    int64_t units_per_second; /* Of numbers; 0 for timestamps. */
    bool is_mixed;
    size_t part; /* In which `latest_ms` was seen. */
    int64_t latest_ms;
    int64_t disorder_ms; /* The furthest that one lay behind an earlier one of its part. */
} Timeline;

typedef struct Shape Shape;

struct Shape {
    const char *name; /* Of a field. NULL if SQL cannot spell it. */
    Slice key;
    Shape *follower; /* The field that came next when this one was last seen. */
    size_t count;    /* How often it was there, if only as null. */
    unsigned kinds;
    size_t text_count;   /* Of the values that are nothing but text. */
    Slice first_text;    /* How it begins. */
    bool takes_numerals; /* A text that spells a number counts as one. */
    Numerals numerals;
    unsigned zones;
    int fraction_digits;
    Timeline timeline;

    size_t object_count;
    Shape *first_field;
    LIST(Shape *) fields; /* In order of appearance. */
    Shape *entries;       /* In place of `fields`, once they have become too many. */
    Shape *elements;
};

/* The shapes of one sample. */
typedef struct Shapes {
    Arena *arena;
    Shape row;
    size_t row_count;
    size_t part;
    bool has_surplus_columns; /* They were left out. */
    HashTable fields;         /* By their object's address and their key. */
    Buffer key;
} Shapes;

Shapes shapes_new(Arena *arena);
/* The shapes themselves stay in the arena. */
void shapes_free(Shapes *shapes);

/* Where the value of a member goes. `previous` is what this gave for the member before it, or NULL.
 * Gives NULL for a column that is left out. */
Shape *shape_member(Shapes *shapes, Shape *object, Shape *previous, Slice key);
Shape *shape_elements(Shapes *shapes, Shape *array);
/* One shape for the values of all an object's members. */
Shape *shape_entries(Shapes *shapes, Shape *object);

void shape_add_number(Shapes *shapes, Shape *shape, Slice text);
/* A JSON string. */
void shape_add_string(Shapes *shapes, Shape *shape, Slice text);
/* A field of delimited text, which may spell a value of any plain type. */
void shape_add_field(Shapes *shapes, Shape *shape, Slice text);

/* Whether it has values that are not text, and more of them than of text. */
bool shape_is_mostly_typed(const Shape *shape);

/* A copy, or NULL if it is empty or has a character that SQL or a terminal would not take. */
const char *shape_usable_name(Arena *arena, Slice key);
