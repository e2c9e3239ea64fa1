#include "connectors/found_rows.h"

#include "runtime/text/utf8.h"
#include "runtime/types/number_text.h"

static const CellRules stored_rules = {.timestamp_separator = ' ', .has_raw_bytes = true};

bool found_rows_check_field(const Field *field, SqlPosition position, Error *error) {
    return field->type->kind < TYPE_INTERVAL_MONTHS ||
           error_at(error, position, "column \"%s\" cannot have the type %s in this connector",
                    field->name, type_kind_name(field->type->kind));
}

FoundRows found_rows_open(Arena *arena, const Type *row) {
    return (FoundRows){.row = row, .cells = cells_open(arena, row)};
}

void found_rows_close(FoundRows *rows) {
    cells_close(rows->cells);
}

void found_rows_start(FoundRows *rows, Arena *arena, size_t key_count) {
    cells_take_back(rows->cells, 0);
    rows->faults = (Faults){.arena = arena, .record_count = key_count};
}

void found_rows_add(FoundRows *rows, size_t key) {
    const size_t row = cells_add_element(rows->cells, key);
    rows->cells->children[0].cells[row].kind = CELL_NESTED;
}

void found_rows_set(FoundRows *rows, size_t column, Slice text) {
    const Field *field = &rows->row->fields[column];
    const size_t row = rows->cells->element_count - 1;
    Arena *arena = rows->faults.arena;
    int64_t number = 0;
    if (field->type->kind == TYPE_BOOLEAN && integer_parse(text, &number)) {
        text = number == 0 ? SLICE("false") : SLICE("true");
    } else if (type_is_text(field->type) && utf8_valid_length(text) < text.length) {
        faults_add(&rows->faults, rows->cells->element_records[row], field->name,
                   fault_not_utf8(arena, text));
    }
    rows->cells->children[0].children[column].cells[row] =
        cell_of(CELL_TEXT, arena_slice_padded(arena, text, CELL_PADDING_BYTES));
}

void found_rows_finish(FoundRows *rows, Decoded *found) {
    cells_finish(rows->cells, &stored_rules, &rows->faults, found);
}
