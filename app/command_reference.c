/* Writes docs/reference.md from the tables that the engine itself works from. */
#include "app/commands.h"

#include "connectors/registry.h"
#include "operators/aggregate/function.h"
#include "operators/expr/function.h"
#include "runtime/base/files.h"
#include "runtime/metrics/counters.h"
#include "sql/catalog/connection.h"

#include <unistd.h>

static void write_cell(Buffer *page, const char *text, bool is_code) {
    buffer_append_text(page, is_code ? "| `" : "| ");
    for (; *text != '\0'; text++) {
        buffer_append_text(page, *text == '|' ? "\\" : "");
        buffer_append_char(page, *text);
    }
    buffer_append_text(page, is_code ? "` " : " ");
}

static void write_entry(Buffer *page, const char *code, const char *help) {
    write_cell(page, code, true);
    write_cell(page, help, false);
    buffer_append_text(page, "|\n");
}

static const char *option_key(Arena *arena, const char *prefix, const Option *option) {
    const bool is_prefix = option->name[strlen(option->name) - 1] == '.';
    return arena_printf(arena, "%s%s%s", prefix, option->name, is_prefix ? "*" : "");
}

static const char *option_values(Arena *arena, const Option *option) {
    static const char *const kinds[] = {
        [OPTION_STRING] = "text",       [OPTION_BOOLEAN] = "boolean", [OPTION_INTEGER] = "integer",
        [OPTION_DURATION] = "duration", [OPTION_SIZE] = "size",       [OPTION_PREFIX] = "text",
        [OPTION_FORMAT] = "format",     [OPTION_REAL] = "number",
    };
    if (option->type != OPTION_CHOICE) {
        return kinds[option->type];
    }
    const char *values = arena_printf(arena, "`%s`", option->choices[0]);
    for (size_t i = 1; option->choices[i] != NULL; i++) {
        values = arena_printf(arena, "%s, `%s`", values, option->choices[i]);
    }
    return values;
}

static void write_ignored(Arena *arena, Buffer *page, const char *prefix, const Option *options) {
    size_t count = 0;
    for (const Option *option = options; option->name != NULL; option++) {
        if (option->type == OPTION_IGNORED) {
            buffer_printf(page, "%s`%s`", count++ == 0 ? "\nAccepted and without effect: " : ", ",
                          option_key(arena, prefix, option));
        }
    }
    buffer_append_text(page, count > 0 ? ".\n" : "");
}

static void write_options(Arena *arena, Buffer *page, const char *prefix, const Option *options) {
    size_t count = 0;
    for (const Option *option = options; option->name != NULL; option++) {
        if (option->type == OPTION_IGNORED) {
            continue;
        }
        if (count++ == 0) {
            buffer_append_text(page, "\n| Key | Value | Default | Meaning |\n|---|---|---|---|\n");
        }
        const bool has_default = option->default_value != NULL && option->default_value[0] != '\0';
        const char *absence = option->required ? "required" : "";
        write_cell(page, option_key(arena, prefix, option), true);
        write_cell(page, option_values(arena, option), false);
        write_cell(page, has_default ? option->default_value : absence, has_default);
        write_cell(page, option->help, false);
        buffer_append_text(page, "|\n");
    }
    write_ignored(arena, page, prefix, options);
}

static void write_metadata(Arena *arena, Buffer *page, const char *prefix,
                           const MetadataField *metadata) {
    if (metadata == NULL) {
        return;
    }
    buffer_append_text(page, "\n| Metadata | Type | Writable | Meaning |\n|---|---|---|---|\n");
    for (const MetadataField *field = metadata; field->name != NULL; field++) {
        write_cell(page, arena_printf(arena, "%s%s", prefix, field->name), true);
        write_cell(page, type_text(arena, field->type), true);
        write_cell(page, field->is_writable ? "yes" : "no", false);
        write_cell(page, field->help, false);
        buffer_append_text(page, "|\n");
    }
}

static void write_connector(Arena *arena, Buffer *page, const Connector *connector) {
    buffer_printf(page, "\n### `%s`\n\n%s\n", connector->name, connector->help);
    write_options(arena, page, "", connector->options);
    write_metadata(arena, page, "", connector->metadata);
}

static void write_functions(Buffer *page) {
    const char *const head = "\n### %s\n\n| Syntax | Result |\n|---|---|\n";
    buffer_append_text(page, "\n## Functions\n");
    for (const FunctionFamily *family = function_families; family->title != NULL; family++) {
        buffer_printf(page, head, family->title);
        for (const ScalarFunction *known = family->functions; known->name != NULL; known++) {
            if (known->syntax != NULL) {
                write_entry(page, known->syntax, known->help);
            }
        }
    }
    buffer_printf(page, head, "Aggregates");
    for (const AggregateFunction *const *known = aggregate_functions; *known != NULL; known++) {
        write_entry(page, (*known)->signature, (*known)->help);
    }
}

bool command_reference(Arena *arena, const Arguments *arguments, const Script *script,
                       Error *error) {
    Buffer page = {0};
    buffer_append_text(&page, "# Reference\n\nThis page is the output of `weir reference`.\n"
                              "\n## Settings\n\nGive them with `SET 'key' = 'value'` or `-D`.\n");
    write_options(arena, &page, "", settings_options);
    buffer_append_text(&page, "\n## Connectors\n\nEvery table takes these options.\n");
    write_options(arena, &page, "", watermark_options);
    for (const Connector *const *known = registry_connectors; *known != NULL; known++) {
        write_connector(arena, &page, *known);
    }
    buffer_append_text(&page, "\n## Formats\n");
    for (const Format *const *known = registry_formats; *known != NULL; known++) {
        buffer_printf(&page, "\n### `%s`\n\n%s\n", (*known)->name, (*known)->help);
        write_options(arena, &page, arena_printf(arena, "%s.", (*known)->name), (*known)->options);
        write_metadata(arena, &page, "value.", (*known)->metadata);
    }
    write_functions(&page);
    buffer_append_text(&page, "\n## Counters\n\n| Metric | Meaning |\n|---|---|\n");
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        write_entry(&page, arena_printf(arena, "weir_%s_total", counter_infos[i].name),
                    counter_infos[i].help);
    }
    const bool succeeded = file_write(STDOUT_FILENO, "standard output", buffer_slice(&page), error);
    buffer_free(&page);
    return succeeded;
}
