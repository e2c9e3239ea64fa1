#include "app/infer/ddl.h"

#include "runtime/text/visible_text.h"

#include <ctype.h>

#define INDENT "    "
#define LINE_COLUMNS 100

static void append_quoted(Buffer *sql, char quote, const char *text) {
    buffer_append_char(sql, quote);
    for (; *text != '\0'; text++) {
        if (*text == quote) {
            buffer_append_char(sql, quote);
        }
        buffer_append_char(sql, *text);
    }
    buffer_append_char(sql, quote);
}

static const char *move_to_arena(Arena *arena, Buffer *text) {
    const char *copy = arena_strdup(arena, buffer_string(text));
    buffer_free(text);
    return copy;
}

const char *ddl_name(Arena *arena, const char *name) {
    Buffer sql = {0};
    append_quoted(&sql, '`', name);
    return move_to_arena(arena, &sql);
}

const char *ddl_literal_value(Arena *arena, const char *value) {
    Buffer escaped = {0};
    for (; *value != '\0'; value++) {
        if (strncmp(value, "${", 2) == 0) {
            buffer_append_char(&escaped, '$');
        }
        buffer_append_char(&escaped, *value);
    }
    return move_to_arena(arena, &escaped);
}

const char *ddl_plain_name(Arena *arena, Slice text) {
    const bool needs_prefix = text.length == 0 || isdigit((unsigned char)text.data[0]);
    Buffer name = {0};
    buffer_append_text(&name, needs_prefix ? "t_" : "");
    for (size_t at = 0; at < text.length; at++) {
        buffer_append_char(&name, isalnum((unsigned char)text.data[at]) ? text.data[at] : '_');
    }
    return move_to_arena(arena, &name);
}

/* A note may quote a record, which must neither end the comment nor speak to the terminal. */
static void write_note(Buffer *sql, const char *note) {
    Buffer shown = {0};
    visible_text_append(&shown, slice_of(note), VISIBLE_ON_ONE_LINE);
    const size_t most_bytes = LINE_COLUMNS - strlen("-- ");
    for (Slice rest = buffer_slice(&shown); rest.length > 0;) {
        const char *space = rest.length > most_bytes ? memrchr(rest.data, ' ', most_bytes) : NULL;
        const size_t length = space != NULL ? (size_t)(space - rest.data) : rest.length;
        buffer_printf(sql, "-- %.*s\n", (int)length, rest.data);
        rest = slice_skip(rest, length + (space != NULL));
    }
    buffer_free(&shown);
}

static void start_line(Buffer *sql, size_t depth) {
    buffer_append_char(sql, '\n');
    for (size_t i = 0; i < depth; i++) {
        buffer_append_text(sql, INDENT);
    }
}

static void write_type(Buffer *sql, const Type *type, size_t depth);

static void write_fields(Buffer *sql, const Type *row, size_t depth) {
    for (size_t i = 0; i < row->field_count; i++) {
        buffer_append_text(sql, i == 0 ? "" : ",");
        start_line(sql, depth);
        append_quoted(sql, '`', row->fields[i].name);
        buffer_append_char(sql, ' ');
        write_type(sql, row->fields[i].type, depth);
    }
}

static void write_type(Buffer *sql, const Type *type, size_t depth) {
    if (!type_is_nested(type)) {
        type_format(type, sql);
        return;
    }
    buffer_printf(sql, "%s<", type_kind_name(type->kind));
    if (type->kind == TYPE_ROW) {
        write_fields(sql, type, depth + 1);
        start_line(sql, depth);
    }
    for (size_t i = 0; type->kind != TYPE_ROW && i < type->field_count; i++) {
        buffer_append_text(sql, i == 0 ? "" : ", ");
        write_type(sql, type->fields[i].type, depth);
    }
    buffer_append_char(sql, '>');
}

static void write_time(Buffer *sql, const InferredTime *time) {
    Buffer column = {0};
    append_quoted(&column, '`', time->column);
    const char *name = buffer_string(&column);
    if (time->expression != NULL) {
        buffer_printf(sql, ",\n" INDENT "%s AS %s", name, time->expression);
    }
    buffer_printf(sql, ",\n" INDENT "WATERMARK FOR %s AS %s - %s", name, name, time->delay);
    buffer_free(&column);
}

static void write_key(Buffer *sql, const InferredTexts *columns) {
    for (size_t i = 0; i < columns->count; i++) {
        buffer_append_text(sql, i == 0 ? ",\n" INDENT "PRIMARY KEY (" : ", ");
        append_quoted(sql, '`', columns->items[i]);
    }
    buffer_append_text(sql, columns->count > 0 ? ") NOT ENFORCED" : "");
}

static void write_options(Buffer *sql, const PropertyList *options, bool are_first) {
    for (size_t i = 0; i < options->count; i++) {
        buffer_append_text(sql, are_first && i == 0 ? "\n" INDENT : ",\n" INDENT);
        append_quoted(sql, '\'', options->items[i].key);
        buffer_append_text(sql, " = ");
        append_quoted(sql, '\'', options->items[i].value);
    }
}

void ddl_write(Buffer *sql, const char *name, const InferredTable *table,
               const PropertyList *connector) {
    for (size_t i = 0; i < table->notes.count; i++) {
        write_note(sql, table->notes.items[i]);
    }
    buffer_append_text(sql, "CREATE TABLE ");
    append_quoted(sql, '`', name);
    buffer_append_text(sql, " (");
    write_fields(sql, table->row, 1);
    if (table->time.column != NULL) {
        write_time(sql, &table->time);
    }
    write_key(sql, &table->primary_key);
    buffer_append_text(sql, "\n) WITH (");
    write_options(sql, connector, true);
    write_options(sql, &table->options, connector->count == 0);
    buffer_append_text(sql, "\n);\n");
}
