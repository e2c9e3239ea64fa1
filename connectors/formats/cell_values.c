#include "connectors/formats/cell_values.h"

#include "connectors/formats/cell_scalars.h"
#include "connectors/formats/map_keys.h"

static Vector *convert_children(const Conversion *conversion, const CellColumn *column);

/* Finds the faults among the cells that are not objects. */
static void report_rows(const Conversion *conversion, const CellColumn *column, Vector *vector) {
    for (size_t i = 0; i < conversion->listed_count; i++) {
        const size_t row = conversion->rows[i];
        if (column->cells[row].kind != CELL_NESTED) {
            cell_set_null(conversion, column, vector, row);
        }
    }
}

/* The fields of a NULL row are NULL too, and their cells are not looked at. */
static void convert_rows(const Conversion *conversion, const CellColumn *column, Vector *vector) {
    const Cell *cells = column->cells;
    const uint32_t *outer_rows = conversion->rows;
    const size_t outer_count = conversion->listed_count;
    uint32_t *rows = ARENA_ARRAY(conversion->arena, uint32_t, outer_count);
    size_t count = 0;
    bool has_misfits = false;
    for (size_t i = 0; i < outer_count; i++) {
        const CellKind kind = cells[outer_rows[i]].kind;
        rows[count] = outer_rows[i];
        count += kind == CELL_NESTED;
        has_misfits |= kind >= CELL_TEXT;
    }
    if (count < outer_count) {
        uint8_t *nulls = arena_alloc(conversion->arena, conversion->row_count);
        vector->nulls = memset(nulls, 1, conversion->row_count);
        for (size_t i = 0; i < count; i++) {
            nulls[rows[i]] = 0;
        }
        if (has_misfits || conversion->rules->fails_on_absent) {
            report_rows(conversion, column, vector);
        }
    }
    Conversion inner = *conversion;
    inner.outer_nulls = vector->nulls;
    inner.rows = rows;
    inner.listed_count = count;
    inner.is_in_row = true;
    vector->children = convert_children(&inner, column);
}

static void convert_lists(const Conversion *conversion, const CellColumn *column, Vector *vector) {
    for (size_t i = 0; i < conversion->listed_count; i++) {
        const size_t row = conversion->rows[i];
        const Cell cell = column->cells[row];
        if (cell.kind == CELL_NESTED) {
            vector->lists[row] = (ListRange){(uint32_t)cell.first_element, cell.length};
        } else {
            vector->lists[row] = (ListRange){0};
            cell_set_null(conversion, column, vector, row);
        }
    }
    vector->children = cell_values_of_elements(column, conversion->rules, conversion->faults);
    if (column->type->kind != TYPE_ARRAY) {
        map_keys_merge(conversion->arena, vector, conversion->row_count, column->element_count);
    }
}

static Vector *convert_children(const Conversion *conversion, const CellColumn *column) {
    Vector *vectors = ARENA_ARRAY(conversion->arena, Vector, column->type->field_count);
    for (size_t i = 0; i < column->type->field_count; i++) {
        const CellColumn *child = &column->children[i];
        const Layout layout = type_layout(child->type);
        vectors[i] = (Vector){
            .type = child->type,
            .values = arena_alloc(conversion->arena, conversion->row_count * layout_width(layout)),
        };
        if (conversion->outer_nulls != NULL) {
            memset(vectors[i].values, 0, conversion->row_count * layout_width(layout));
            vectors[i].nulls =
                arena_copy(conversion->arena, conversion->outer_nulls, conversion->row_count);
        }
        if (layout == LAYOUT_ROW) {
            convert_rows(conversion, child, &vectors[i]);
        } else if (layout == LAYOUT_LIST) {
            convert_lists(conversion, child, &vectors[i]);
        } else {
            cell_scalars_convert(conversion, child, &vectors[i]);
        }
    }
    return vectors;
}

Vector *cell_values_of_elements(const CellColumn *list, const CellRules *rules, Faults *faults) {
    const size_t row_count = list->element_count;
    uint32_t *rows = ARENA_ARRAY(faults->arena, uint32_t, row_count);
    for (size_t row = 0; row < row_count; row++) {
        rows[row] = (uint32_t)row;
    }
    const Conversion conversion = {
        .rules = rules,
        .faults = faults,
        .arena = faults->arena,
        .row_count = row_count,
        .rows = rows,
        .listed_count = row_count,
        .records = list->element_records,
        .minute = &(KnownMinute){.is_set = false},
    };
    return convert_children(&conversion, list);
}
