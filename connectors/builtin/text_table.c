#include "connectors/builtin/text_table.h"

#include "runtime/data/value_text.h"
#include "runtime/text/visible_text.h"

/* A longer value is shown whole and pushes its own line out, so that the others stay readable. */
#define MOST_COLUMN_WIDTH 120

/* A piece of the table's `cell_text`. */
typedef struct Cell {
    size_t start;
    size_t length;
    size_t width; /* On the screen. */
} Cell;

typedef struct Column {
    size_t width;
    bool is_right_aligned;
} Column;

struct TextTable {
    const TimeZone *zone;
    bool shows_changes;
    LIST(Column) columns;
    LIST(Cell) cells; /* Row by row: the header, then the held rows. */
    Buffer cell_text;
    Buffer value;
    size_t row_count;
    bool has_header;
    bool has_widened; /* Since the header was drawn. */
};

static void add_cell(TextTable *table, Slice value) {
    Cell cell = {.start = table->cell_text.length};
    visible_text_append(&table->cell_text, value, VISIBLE_ON_ONE_LINE);
    cell.length = table->cell_text.length - cell.start;
    cell.width = visible_text_width(slice_skip(buffer_slice(&table->cell_text), cell.start));
    Column *column = &table->columns.items[table->cells.count % table->columns.count];
    if (cell.width > column->width && cell.width <= MOST_COLUMN_WIDTH) {
        column->width = cell.width;
        table->has_widened = true;
    }
    LIST_PUSH(&table->cells, cell);
}

TextTable *text_table_create(const SinkContext *context) {
    TextTable *table = MEMORY_NEW(TextTable, 1);
    table->zone = context->settings->time_zone;
    table->shows_changes = context->is_updating;
    buffer_reserve(&table->cell_text, KIB);
    const Type *row = context->access->row;
    if (table->shows_changes) {
        LIST_PUSH(&table->columns, (Column){0});
        add_cell(table, SLICE("op"));
    }
    for (size_t i = 0; i < row->field_count; i++) {
        LIST_PUSH(&table->columns, (Column){0, type_is_numeric(row->fields[i].type)});
        add_cell(table, slice_of(row->fields[i].name));
    }
    return table;
}

void text_table_destroy(TextTable *table) {
    free(table->columns.items);
    free(table->cells.items);
    buffer_free(&table->cell_text);
    buffer_free(&table->value);
    free(table);
}

void text_table_add(TextTable *table, const Batch *batch) {
    for (size_t row = 0; row < batch->row_count; row++) {
        if (table->shows_changes) {
            add_cell(table, slice_of(change_text(batch_change(batch, row))));
        }
        for (size_t i = 0; i < batch->column_count; i++) {
            table->value.length = 0;
            value_display(&batch->columns[i], row, table->zone, &table->value);
            add_cell(table, buffer_slice(&table->value));
        }
    }
    table->row_count += batch->row_count;
}

size_t text_table_held_bytes(const TextTable *table) {
    const size_t held_cells = table->cells.count - table->columns.count;
    return held_cells == 0 ? 0 : table->cell_text.length + held_cells * sizeof(Cell);
}

static void append_repeated(Buffer *text, const char *piece, size_t count) {
    for (size_t i = 0; i < count; i++) {
        buffer_append_text(text, piece);
    }
}

static void draw_border(const TextTable *table, const char *left, const char *between,
                        const char *right, Buffer *text) {
    for (size_t i = 0; i < table->columns.count; i++) {
        buffer_append_text(text, i == 0 ? left : between);
        append_repeated(text, "─", table->columns.items[i].width + 2);
    }
    buffer_printf(text, "%s\n", right);
}

static void draw_row(const TextTable *table, const Cell *cells, Buffer *text) {
    for (size_t i = 0; i < table->columns.count; i++) {
        const Column *column = &table->columns.items[i];
        const size_t padding = column->width - MIN(cells[i].width, column->width);
        buffer_append_text(text, "│ ");
        append_repeated(text, " ", column->is_right_aligned ? padding : 0);
        buffer_append(text, table->cell_text.data + cells[i].start, cells[i].length);
        append_repeated(text, " ", column->is_right_aligned ? 1 : padding + 1);
    }
    buffer_append_text(text, "│\n");
}

static void draw_header(TextTable *table, Buffer *text) {
    if (table->has_header && !table->has_widened) {
        return;
    }
    draw_border(table, "┌", "┬", "┐", text);
    draw_row(table, table->cells.items, text);
    draw_border(table, "├", "┼", "┤", text);
    table->has_header = true;
    table->has_widened = false;
}

void text_table_draw(TextTable *table, Buffer *text) {
    const size_t column_count = table->columns.count;
    if (table->cells.count == column_count) {
        return;
    }
    draw_header(table, text);
    for (size_t first = column_count; first < table->cells.count; first += column_count) {
        draw_row(table, &table->cells.items[first], text);
    }
    table->cell_text.length = table->cells.items[column_count].start;
    table->cells.count = column_count;
}

void text_table_draw_end(TextTable *table, Buffer *text) {
    draw_header(table, text);
    draw_border(table, "└", "┴", "┘", text);
    buffer_printf(text, "%zu %s%s\n", table->row_count, table->shows_changes ? "change" : "row",
                  table->row_count == 1 ? "" : "s");
}
