#include "app/infer/header_row.h"

#include "app/infer/null_words.h"
#include "app/infer/shape.h"
#include "runtime/text/trim.h"

#include <ctype.h>

#define LONGEST_NAME_BYTES 64

static Slice field_at(const Batch *rows, size_t row, size_t column) {
    return text_trim(rows->columns[column].strings[row]);
}

/* How many more columns have a name above their numbers or times than have such a value there. */
static int64_t weigh_types(Arena *arena, const Batch *rows, size_t first) {
    Shapes shapes = shapes_new(arena);
    int64_t weight = 0;
    for (size_t column = 0; column < rows->column_count; column++) {
        Shape top = {0};
        Shape below = {0};
        for (size_t row = first; row < rows->row_count; row++) {
            const Slice field = field_at(rows, row, column);
            if (null_word_of(field) == NULL_WORD_COUNT) {
                shape_add_field(&shapes, row == first ? &top : &below, field);
            }
        }
        /* Dates may head columns of figures. */
        const bool is_heading = top.kinds == SHAPE_DATE && below.kinds == SHAPE_NUMBER;
        if (shape_is_mostly_typed(&below) && (top.kinds == SHAPE_TEXT || is_heading)) {
            weight++;
        } else if (shape_is_mostly_typed(&top)) {
            weight--;
        }
    }
    shapes_free(&shapes);
    return weight;
}

static bool looks_like_name(Slice field) {
    TRY(field.length > 0 && field.length <= LONGEST_NAME_BYTES);
    TRY(!isdigit((unsigned char)field.data[0]));
    return memchr(field.data, '@', field.length) == NULL &&
           memchr(field.data, ':', field.length) == NULL && field.data[0] != '/';
}

static bool is_common_name(Arena *arena, Slice field) {
    static const char common[] =
        " ID NAME TYPE CODE CITY COUNTRY STATE STATUS EMAIL TITLE USER LEVEL MESSAGE KEY VALUE URL "
        "DATE TIME TIMESTAMP CATEGORY DESCRIPTION ADDRESS FIRST LAST TEXT AMOUNT PRICE COUNT ";
    char *words = arena_upper_case(arena, arena_string(arena, field));
    char *rest = NULL;
    for (const char *word = strtok_r(words, " _-.", &rest); word != NULL;
         word = strtok_r(NULL, " _-.", &rest)) {
        if (strstr(common, arena_printf(arena, " %s ", word)) != NULL) {
            return true;
        }
    }
    return false;
}

/* Where all is text: each field could be a name and never comes again, and either one is a common
 * name, or it heads a column of values that could be none. */
static bool heads_text(Arena *arena, const Batch *rows) {
    bool has_sign = false;
    for (size_t column = 0; column < rows->column_count; column++) {
        const Slice top = field_at(rows, 0, column);
        size_t name_count = 0;
        TRY(looks_like_name(top));
        for (size_t row = 1; row < rows->row_count; row++) {
            const Slice field = field_at(rows, row, column);
            TRY(!slice_equal(field, top));
            name_count += field.length == 0 || looks_like_name(field);
        }
        has_sign |= is_common_name(arena, top) || (name_count == 0 && rows->row_count > 1);
    }
    return has_sign;
}

/* A spreadsheet pads a title or an empty row with delimiters. */
static size_t skip_titles(const Batch *rows) {
    for (size_t row = 0; row < rows->row_count; row++) {
        for (size_t column = 1; column < rows->column_count; column++) {
            if (field_at(rows, row, column).length > 0) {
                return row;
            }
        }
    }
    return 0;
}

static bool is_taken(const char *const *names, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++) {
        if (strcmp(names[i], name) == 0) {
            return true;
        }
    }
    return false;
}

static void take_names(Arena *arena, const Batch *rows, const char **names) {
    for (size_t column = 0; column < rows->column_count; column++) {
        const char *given = shape_usable_name(arena, field_at(rows, 0, column));
        const char *name = given != NULL ? given : names[column];
        while (is_taken(names, column, name)) {
            name = arena_printf(arena, "%s_%zu", name, column + 1);
        }
        names[column] = name;
    }
}

HeaderRow header_row_absent(Arena *arena, size_t column_count) {
    HeaderRow header = {ARENA_ARRAY(arena, const char *, column_count), .is_certain = true};
    for (size_t column = 0; column < column_count; column++) {
        header.names[column] = arena_printf(arena, "field_%zu", column + 1);
    }
    return header;
}

static bool has_field(Arena *arena, const Batch *rows, bool (*test)(Arena *arena, Slice field)) {
    for (size_t column = 0; column < rows->column_count; column++) {
        if (test(arena, field_at(rows, 0, column))) {
            return true;
        }
    }
    return false;
}

static bool is_empty(Arena *arena, Slice field) {
    return field.length == 0;
}

bool header_row_find(Arena *arena, const Decoded *head, HeaderRow *header, Error *error) {
    const Batch *rows = &head->batch;
    *header = header_row_absent(arena, rows->column_count);
    if (rows->row_count == 0) {
        return true;
    }
    size_t first = skip_titles(rows);
    int64_t weight = weigh_types(arena, rows, first);
    /* Captions over groups of columns leave gaps, and have the names below them. */
    if (weight >= 0 && has_field(arena, rows, is_empty) &&
        weigh_types(arena, rows, first + 1) > weight) {
        weight = weigh_types(arena, rows, ++first);
    }
    const size_t record = origin_record(&rows->origin, first);
    const bool is_on_top =
        first == 0 && (head->bad.count == 0 || head->bad.items[0].record > record);
    if (weight > 0 && !is_on_top) {
        error_set(error, ERROR_DATA, "its header seems to be line %zu, below other text",
                  record + 1);
        return error_hint(error, "Remove the lines above it.");
    }
    header->is_present = weight > 0 || (weight == 0 && is_on_top && heads_text(arena, rows));
    /* In country,2023,2024 the numbers are names. */
    header->is_certain = weight > 0 || (weight < 0 && !has_field(arena, rows, is_common_name));
    if (header->is_present) {
        take_names(arena, rows, header->names);
    }
    return true;
}
