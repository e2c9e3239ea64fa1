/* The middle of decoding a text format. The format first notes where each wanted value is, in a
 * cell; then the cells become vectors, one column at a time. So the scanning loop knows nothing of
 * types, each converting loop knows one, and a record that turns out bad is easy to take back. */
#pragma once
#include "connectors/formats/faults.h"
#include "connectors/formats/log_time.h"

/* At least this many readable bytes follow the text of a cell. */
#define CELL_PADDING_BYTES JSON_PADDING_BYTES

typedef enum CellKind {
    CELL_ABSENT, /* The record does not mention the field. */
    CELL_NULL,
    CELL_NESTED, /* A ROW or a list, whose parts are in the column's children. */
    CELL_TEXT,   /* Without its quotes and escapes. */
    CELL_TOKEN,  /* JSON that is not a string: a number, true, false, an object or an array. */
} CellKind;

typedef struct Cell {
    union {
        const char *data;     /* Of a text or a token. */
        size_t first_element; /* Of a list. */
    };
    uint32_t length; /* In bytes, or in elements. */
    CellKind kind;
} Cell;

/* Shaped like the Vector that it becomes. Cells that were not written are absent. */
typedef struct CellColumn {
    Cell *cells;
    const Type *type;
    const char *path; /* For messages, such as "person.age". NULL for the row as a whole. */
    struct CellColumn *children;
    /* Of a list: the rows of its children, and the record that each stems from. */
    size_t element_count;
    size_t element_capacity;
    uint32_t *element_records;
} CellColumn;

/* How a format spells its values. */
typedef struct CellRules {
    char timestamp_separator;
    bool takes_iso_separator; /* A T too, where no option says which. */
    bool has_lenient_dates;   /* 2024-1-5 */
    bool has_raw_bytes;       /* And not Base64. */
    bool fails_on_absent;
    /* Each may be NULL. */
    const char *null_option;    /* The option that names a text which stands for NULL. */
    const char *timestamp_hint; /* For a timestamp with the other separator. */
    const LogClock *log_clock;  /* With it, timestamps are read as logs spell them. */
} CellRules;

/* A list whose elements are the rows of a batch. It lives in `arena`, but for the cells, which
 * cells_close() releases. */
CellColumn *cells_open(Arena *arena, const Type *row);
void cells_close(CellColumn *rows);

void cells_grow(CellColumn *list);

/* Returns the new element's row in the list's children, whose cells may have moved. */
static inline size_t cells_add_element(CellColumn *list, size_t record) {
    if (UNLIKELY(list->element_count == list->element_capacity)) {
        cells_grow(list);
    }
    list->element_records[list->element_count] = (uint32_t)record;
    return list->element_count++;
}

/* Makes the cells of these rows absent, a ROW's fields included. */
void cells_clear(const CellColumn *column, size_t first_row, size_t row_count);
/* Removes all that stems from `first_record` and the records after it. */
void cells_take_back(CellColumn *rows, size_t first_record);

/* Converts the rows, reports the faults, and leaves the columns empty for the next batch. */
void cells_finish(CellColumn *rows, const CellRules *rules, Faults *faults, Decoded *decoded);
/* The same for a changelog. Borrows `changes`, which has a Change per row. */
void cells_finish_changes(CellColumn *rows, const uint8_t *changes, const CellRules *rules,
                          Faults *faults, Decoded *decoded);

static inline Cell cell_of(CellKind kind, Slice text) {
    return (Cell){.data = text.data, .length = (uint32_t)text.length, .kind = kind};
}

/* For the elements that were added to a list from `first_element` on. */
static inline Cell cell_of_list(const CellColumn *list, size_t first_element) {
    return (Cell){.first_element = first_element,
                  .length = (uint32_t)(list->element_count - first_element),
                  .kind = CELL_NESTED};
}

static inline Slice cell_text(Cell cell) {
    return (Slice){cell.data, cell.length};
}
