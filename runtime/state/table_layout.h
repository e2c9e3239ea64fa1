/* How a state table's entries are to be read, for whoever shows them without the job's script. This
 * is a stored format, in the terms of wire.h: the parts of the scope, of the key and of the value
 * (three slices). The scope's parts read two signed varints.
 *
 *   part  kind (byte), name (slice; a part without one is not shown), and then by kind:
 *     VALUE        its type
 *     ACCUMULATOR  the result's type, the function (slice; empty if the result itself is stored),
 *                  and the type of its argument (NULL without one)
 *     a group      its parts, and then the byte 0
 *   type  TypeKind, precision, scale, the number of fields (varints), and each field's name (slice)
 *         and type */
#pragma once
#include "runtime/base/error.h"
#include "runtime/base/wire.h"
#include "runtime/types/type.h"

/* Stored, so the values may not change. */
typedef enum PartKind {
    PART_END = 0,
    PART_VALUE = 1, /* As in row_codec.h. */
    PART_ACCUMULATOR = 2,
    PART_VARINT = 3,
    PART_SIGNED = 4,
    PART_FLAG = 5,        /* A varint. */
    PART_TIME = 6,        /* A signed varint of milliseconds. */
    PART_TIME_OFFSET = 7, /* The same, counted from the last PART_TIME. */
    PART_TIME_WORD = 8,   /* Milliseconds as a u64. */
    PART_TIME_KEY = 9,    /* The same, big-endian and with the sign bit inverted. */
    PART_ORDINAL = 10,    /* 8 bytes, big-endian. */
    PART_TEXT = 11,       /* These two take all that is left. */
    PART_BYTES = 12,
    PART_COUNT = 13,  /* A varint, for the next PART_LIST or PART_IF. */
    PART_PREFIX = 14, /* As many bytes as the last four of all that is left say, as a u32. */
    /* Groups. One with a name is shown as an object of its own, or as an array of those. */
    PART_GROUP = 15,
    PART_SLICE = 16, /* Its parts read a slice, unless that is empty. */
    PART_LIST = 17,
    PART_IF = 18,
    PART_SERIES = 19, /* Its parts repeat until nothing is left. */
} PartKind;

/* All zeroes is a table of which nothing is known. */
typedef struct TableLayout {
    Buffer scope;
    Buffer key;
    Buffer value;
} TableLayout;

/* `name` may be NULL. A group lasts until layout_end(). */
void layout_add(Buffer *parts, PartKind kind, const char *name);
void layout_end(Buffer *parts);
/* A PART_VALUE for each of these fields. `columns` is NULL for the first `count`. */
void layout_add_columns(Buffer *parts, const Type *row, const size_t *columns, size_t count);
/* A group of this kind and name, with all fields of the row. */
void layout_add_row(Buffer *parts, PartKind kind, const char *name, const Type *row);
/* Passes over a slice. */
void layout_skip_slice(Buffer *parts);
/* `function` and `argument` may be NULL. */
void layout_add_accumulator(Buffer *parts, const char *name, const Type *result,
                            const char *function, const Type *argument);
/* Gives the stored form, and frees the layout. */
Slice table_layout_finish(TableLayout *layout, Arena *arena);

typedef struct LayoutPart LayoutPart;
typedef LIST(LayoutPart) LayoutParts;

struct LayoutPart {
    PartKind kind;
    const char *name; /* Empty if it has none, and so is `function`. */
    const Type *type;
    const char *function;
    const Type *argument;
    LayoutParts parts;
};

typedef struct ParsedLayout {
    LayoutParts scope;
    LayoutParts key;
    LayoutParts value;
} ParsedLayout;

/* False if it is malformed. */
bool table_layout_parse(Arena *arena, Slice stored, ParsedLayout *layout);
