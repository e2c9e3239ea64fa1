#include "operators/plugin/results.h"

#include "operators/expr/call.h"
#include "operators/expr/choose.h"
#include "runtime/text/utf8.h"
#include "runtime/types/decimal.h"

typedef struct Inspection {
    Arena *arena;
    Vector *vector;
    size_t row_count;
    const char **flaws;
    const char *out_of_range; /* Made when it is first needed. */
} Inspection;

static void note_flaw(Inspection *inspection, size_t row, const char *flaw) {
    if (inspection->vector->nulls[row]) {
        return;
    }
    if (inspection->flaws == NULL) {
        inspection->flaws = ARENA_NEW(inspection->arena, const char *, inspection->row_count);
    }
    inspection->flaws[row] = flaw;
    inspection->vector->nulls[row] = 1;
}

static void note_out_of_range(Inspection *inspection, size_t row) {
    if (inspection->out_of_range == NULL) {
        inspection->out_of_range =
            arena_printf(inspection->arena, "the result is out of range for %s",
                         type_text(inspection->arena, inspection->vector->type));
    }
    note_flaw(inspection, row, inspection->out_of_range);
}

VECTORIZED static void make_flags(uint8_t *flags, size_t count) {
    for (size_t i = 0; i < count; i++) {
        flags[i] = flags[i] != 0;
    }
}

VECTORIZED static bool are_all_within(const int64_t *values, size_t count, int64_t least,
                                      int64_t most) {
    int64_t outside = 0;
    for (size_t i = 0; i < count; i++) {
        outside |= (values[i] < least) | (values[i] > most);
    }
    return outside == 0;
}

static void inspect_integers(Inspection *inspection) {
    const Type *type = inspection->vector->type;
    const bool is_32_bits = type->kind == TYPE_DATE || type->kind == TYPE_INTERVAL_MONTHS;
    const int64_t most = type->kind == TYPE_TIME
                             ? MILLIS_PER_DAY - 1
                             : type_integer_max(is_32_bits ? TYPE_INT : type->kind);
    const int64_t least = type->kind == TYPE_TIME ? 0 : -most - 1;
    int64_t *values = inspection->vector->ints;
    if (most == INT64_MAX || are_all_within(values, inspection->row_count, least, most)) {
        return;
    }
    for (size_t row = 0; row < inspection->row_count; row++) {
        if (values[row] < least || values[row] > most) {
            note_out_of_range(inspection, row);
            values[row] = 0;
        }
    }
}

static void inspect_wides(Inspection *inspection) {
    const Type *type = inspection->vector->type;
    /* A timestamp's milliseconds fit 64 bits. */
    const Int128 most = type->kind == TYPE_DECIMAL ? decimal_powers[type->precision] - 1
                                                   : (Int128)INT64_MAX * 1000000;
    Int128 *values = inspection->vector->wides;
    for (size_t row = 0; row < inspection->row_count; row++) {
        if (values[row] < -most || values[row] > most) {
            note_out_of_range(inspection, row);
            values[row] = 0;
        }
    }
}

static void round_to_floats(double *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        values[i] = (float)values[i];
    }
}

static const char *flaw_of_bytes(Slice bytes, bool is_text) {
    if (bytes.length > VALUE_MOST_BYTES) {
        return "the result is longer than 64 MiB, the limit for a value";
    }
    if (bytes.data == NULL) {
        return "the result has a length, but no data";
    }
    return is_text && utf8_valid_length(bytes) != bytes.length ? "the result is not valid UTF-8"
                                                               : NULL;
}

static void inspect_strings(Inspection *inspection) {
    const Vector *vector = inspection->vector;
    const bool is_text = type_is_text(vector->type);
    for (size_t row = 0; row < inspection->row_count; row++) {
        const bool is_blank = vector->nulls[row] || vector->strings[row].length == 0;
        const char *flaw = is_blank ? NULL : flaw_of_bytes(vector->strings[row], is_text);
        if (UNLIKELY(flaw != NULL)) {
            note_flaw(inspection, row, flaw);
        }
        if (is_blank || flaw != NULL) {
            vector->strings[row] = SLICE("");
        }
    }
}

static void inspect_ranges(Inspection *inspection, size_t element_count) {
    ListRange *lists = inspection->vector->lists;
    for (size_t row = 0; row < inspection->row_count; row++) {
        if ((size_t)lists[row].start + lists[row].length > element_count) {
            note_flaw(inspection, row, "the result has elements that it has not added");
            lists[row] = (ListRange){0};
        }
    }
}

/* A flaw in a field or an element is one of the whole value. */
static void inspect_fields(Inspection *inspection, const WeirColumn *column) {
    Vector *vector = inspection->vector;
    const bool is_row = column->type == WEIR_ROW;
    const size_t count = is_row ? inspection->row_count : column_room(column)->element_count;
    if (!is_row) {
        inspect_ranges(inspection, count);
    }
    vector->children = ARENA_ARRAY(inspection->arena, Vector, column->field_count);
    for (size_t i = 0; i < column->field_count; i++) {
        const char **flaws =
            column_finish(inspection->arena, &column->fields[i], count, &vector->children[i]);
        for (size_t row = 0; flaws != NULL && row < inspection->row_count; row++) {
            const ListRange range = is_row ? (ListRange){(uint32_t)row, 1} : vector->lists[row];
            for (size_t at = range.start; at < (size_t)range.start + range.length; at++) {
                if (flaws[at] != NULL) {
                    note_flaw(inspection, row, flaws[at]);
                }
            }
        }
    }
}

static void inspect_values(Inspection *inspection, const WeirColumn *column) {
    Vector *vector = inspection->vector;
    switch (type_layout(vector->type)) {
    case LAYOUT_BOOL:
        make_flags(vector->bools, inspection->row_count);
        break;
    case LAYOUT_INT64:
        inspect_integers(inspection);
        break;
    case LAYOUT_DOUBLE:
        round_to_floats(vector->doubles, column->type == WEIR_FLOAT ? inspection->row_count : 0);
        break;
    case LAYOUT_INT128:
        inspect_wides(inspection);
        break;
    case LAYOUT_STRING:
        inspect_strings(inspection);
        break;
    default:
        inspect_fields(inspection, column);
    }
}

const char **column_finish(Arena *arena, const WeirColumn *column, size_t row_count,
                           Vector *vector) {
    *vector = (Vector){
        .type = column_room(column)->type, .values = column->bools, .nulls = column->nulls};
    make_flags(vector->nulls, row_count);
    if (column->type == WEIR_NULL) {
        memset(vector->nulls, 1, row_count);
    }
    Inspection inspection = {arena, vector, row_count};
    inspect_values(&inspection, column);
    if (memchr(vector->nulls, 1, row_count) == NULL) {
        vector->nulls = NULL;
    }
    vector_push_nulls(arena, vector, row_count);
    return inspection.flaws;
}
