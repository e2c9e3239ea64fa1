#include "sql/catalog/definition_text.h"

#include "connectors/hybrid/hybrid.h"
#include "connectors/registry.h"
#include "runtime/base/secrets.h"
#include "sql/catalog/definition.h"
#include "sql/parse/parser.h"

#include <ctype.h>

#define STARS "******"

static void write_quoted(char quote, const char *content, Buffer *text) {
    buffer_append_char(text, quote);
    for (; *content != '\0'; content++) {
        buffer_append_char(text, *content);
        if (*content == quote) {
            buffer_append_char(text, quote);
        }
    }
    buffer_append_char(text, quote);
}

static void write_names(const NameList *names, Buffer *text) {
    for (size_t i = 0; i < names->count; i++) {
        buffer_append_text(text, i == 0 ? "(" : ", ");
        write_quoted('`', names->items[i].text, text);
    }
    buffer_append_text(text, names->count > 0 ? ")" : "");
}

static void write_word(const Token *token, const TableDefinition *table, Buffer *text) {
    const bool is_field = token_is(token - 1, ".");
    if (table == NULL) {
        buffer_append_text(text, token->text);
    } else if (!token_is(token + 1, "(") &&
               (is_field || definition_column(table, token->text) != NULL)) {
        write_quoted('`', token->text, text);
    } else {
        for (const char *at = token->text; *at != '\0'; at++) {
            buffer_append_char(text, (char)toupper((unsigned char)*at));
        }
    }
}

static bool is_any(const Token *token, const char *const *words) {
    for (; *words != NULL; words++) {
        if (token_is(token, *words)) {
            return true;
        }
    }
    return false;
}

static bool has_space_before(const Token *token) {
    static const char *const closers[] = {",", ")", "]", "[", ".", NULL};
    static const char *const openers[] = {"(", "[", ".", NULL};
    if (token_is(token, "(") && (token_is_name(token - 1) || token_is(token - 1, "CAST"))) {
        return false;
    }
    return !is_any(token, closers) && !is_any(token - 1, openers);
}

void write_tokens(TokenRange tokens, const TableDefinition *table, Buffer *text) {
    static const char *const prefixes[] = {[TOKEN_TEXT] = "",
                                           [TOKEN_UNICODE_TEXT] = "U&",
                                           [TOKEN_ESCAPED_TEXT] = "E",
                                           [TOKEN_HEX] = "X"};
    bool is_in_options = false;
    for (const Token *token = tokens.first; token < tokens.end; token++) {
        buffer_append_text(text, token != tokens.first && has_space_before(token) ? " " : "");
        is_in_options = token_is(token, "/*+") || (is_in_options && !token_is(token, "*/"));
        if (token->kind >= TOKEN_TEXT) {
            /* Only the table that a hint is for knows which of its options are secret. */
            const bool is_hidden = is_in_options && token_is(token - 1, "=");
            buffer_append_text(text, prefixes[token->kind]);
            write_quoted('\'', is_hidden ? STARS : token->text, text);
        } else if (token->kind == TOKEN_QUOTED_NAME) {
            write_quoted('`', token->text, text);
        } else if (token->kind == TOKEN_WORD) {
            write_word(token, table, text);
        } else {
            buffer_append_text(text, token->text);
        }
    }
}

void write_type(const Type *type, bool spells_lengths, Buffer *text) {
    if (!type_is_nested(type)) {
        if (spells_lengths && type->precision == TYPE_MAX_LENGTH) {
            buffer_printf(text, "%s(%d)", type_kind_name(type->kind), type->precision);
        } else {
            type_format(type, text);
        }
        return;
    }
    buffer_printf(text, "%s<", type_kind_name(type->kind));
    for (size_t i = 0; i < (type->kind == TYPE_MULTISET ? 1 : type->field_count); i++) {
        buffer_append_text(text, i == 0 ? "" : ", ");
        if (type->kind == TYPE_ROW) {
            write_quoted('`', type->fields[i].name, text);
            buffer_append_char(text, ' ');
        }
        write_type(type->fields[i].type, spells_lengths, text);
        buffer_append_text(text, type->fields[i].type->not_null ? " NOT NULL" : "");
    }
    buffer_append_char(text, '>');
}

void write_column_origin(const TableDefinition *table, const ColumnDefinition *column,
                         Buffer *text) {
    if (column->kind == COLUMN_COMPUTED) {
        buffer_append_text(text, "AS ");
        write_tokens(column->value_text, table, text);
    } else if (column->kind == COLUMN_METADATA) {
        buffer_append_text(text, column->names_key ? "METADATA FROM " : "METADATA");
        if (column->names_key) {
            write_quoted('\'', column->metadata_key, text);
        }
        buffer_append_text(text, column->is_virtual ? " VIRTUAL" : "");
    }
}

static bool is_declared_secret(const Connector *connector, const char *key) {
    bool is_secret = false;
    for (const Option *option = connector->options; option->name != NULL; option++) {
        if (strcmp(option->name, key) == 0) {
            return option->secret;
        }
        is_secret |= option->secret && slice_starts_with(slice_of(key), slice_of(option->name));
    }
    return is_secret;
}

static const Connector *connector_under(const PropertyList *options, Slice prefix) {
    char *key = memory_printf("%.*sconnector", (int)prefix.length, prefix.data);
    const Property *named = property_find(options, key);
    free(key);
    return named == NULL ? NULL : registry_find_connector(named->value);
}

const char *option_shown(const PropertyList *options, const Property *option) {
    if (strcmp(option->key, "connector") == 0 || strcmp(option->key, "type") == 0 ||
        strcmp(option->key, "default-database") == 0) {
        return option->value;
    }
    const Connector *connector = connector_under(options, SLICE(""));
    const char *key = option->key;
    const char *dot = strchr(key, '.');
    if (connector == &hybrid_connector && dot != NULL) {
        connector = connector_under(options, (Slice){key, (size_t)(dot + 1 - key)});
        key = dot + 1;
    }
    const bool is_safe = connector != NULL && !is_declared_secret(connector, key) &&
                         !text_mentions_secret(slice_of(option->key)) &&
                         !text_mentions_secret(slice_of(option->value));
    return is_safe ? option->value : STARS;
}

static int compare_keys(const void *a, const void *b) {
    return strcmp(((const Property *)a)->key, ((const Property *)b)->key);
}

static void write_options(Arena *arena, const PropertyList *options, Buffer *text) {
    PropertyList sorted = {0};
    for (size_t i = 0; i < options->count; i++) {
        if (property_find(options, options->items[i].key) == &options->items[i]) {
            ARENA_PUSH(arena, &sorted, options->items[i]);
        }
    }
    LIST_SORT(&sorted, compare_keys);
    for (size_t i = 0; i < sorted.count; i++) {
        buffer_append_text(text, i == 0 ? "WITH (\n  " : ",\n  ");
        write_quoted('\'', sorted.items[i].key, text);
        buffer_append_text(text, " = ");
        write_quoted('\'', option_shown(options, &sorted.items[i]), text);
    }
    buffer_append_text(text, sorted.count > 0 ? "\n)\n" : "");
}

static void write_comment(const char *before, const char *comment, const char *after,
                          Buffer *text) {
    if (comment != NULL) {
        buffer_printf(text, "%sCOMMENT ", before);
        write_quoted('\'', comment, text);
        buffer_append_text(text, after);
    }
}

static void write_head(const CatalogEntry *entry, const char *noun, Buffer *text) {
    buffer_printf(text, "CREATE %s%s ", entry->is_temporary ? "TEMPORARY " : "", noun);
    write_quoted('`', entry->database.catalog, text);
    buffer_append_char(text, '.');
    write_quoted('`', entry->database.database, text);
    buffer_append_char(text, '.');
    write_quoted('`', entry->name.text, text);
    buffer_append_text(text, " (");
}

static void write_column(const TableDefinition *table, const ColumnDefinition *column,
                         Buffer *text) {
    write_quoted('`', column->name.text, text);
    if (column->type != NULL) {
        buffer_append_char(text, ' ');
        write_type(column->type, true, text);
        buffer_append_text(text, column->type->not_null ? " NOT NULL" : "");
    }
    buffer_append_text(text, column->kind == COLUMN_PHYSICAL ? "" : " ");
    write_column_origin(table, column, text);
    write_comment(" ", column->comment, "", text);
}

static void write_constraints(Arena *arena, const TableDefinition *table, Buffer *text) {
    if (table->watermark != NULL) {
        buffer_append_text(text, ",\n  WATERMARK FOR ");
        write_quoted('`', table->time_column.text, text);
        buffer_append_text(text, " AS ");
        write_tokens(table->watermark_text, table, text);
    }
    if (table->primary_key.count > 0) {
        buffer_append_text(text, ",\n  CONSTRAINT ");
        write_quoted('`', definition_primary_key_name(arena, table), text);
        buffer_append_text(text, " PRIMARY KEY ");
        write_names(&table->primary_key, text);
        buffer_append_text(text, " NOT ENFORCED");
    }
}

static void write_distribution(const Distribution *distribution, Buffer *text) {
    buffer_append_text(text, distribution->keys.count > 0 ? "DISTRIBUTED BY " : "DISTRIBUTED");
    buffer_append_text(text, distribution->algorithm != NULL ? distribution->algorithm : "");
    write_names(&distribution->keys, text);
    if (distribution->bucket_count > 0) {
        buffer_printf(text, " INTO %d BUCKETS", distribution->bucket_count);
    }
    buffer_append_char(text, '\n');
}

void write_create_table(Arena *arena, const CatalogEntry *entry, Buffer *text) {
    const TableDefinition *table = entry->table;
    write_head(entry, "TABLE", text);
    for (size_t i = 0; i < table->columns.count; i++) {
        buffer_append_text(text, i == 0 ? "\n  " : ",\n  ");
        write_column(table, &table->columns.items[i], text);
    }
    write_constraints(arena, table, text);
    buffer_append_text(text, "\n)\n");
    write_comment("", entry->comment, "\n", text);
    if (table->distribution != NULL) {
        write_distribution(table->distribution, text);
    }
    if (table->partition_keys.count > 0) {
        buffer_append_text(text, "PARTITIONED BY ");
        write_names(&table->partition_keys, text);
        buffer_append_char(text, '\n');
    }
    write_options(arena, &table->options, text);
}

void write_create_view(const CatalogEntry *entry, const Type *row, Buffer *text) {
    write_head(entry, "VIEW", text);
    for (size_t i = 0; i < row->field_count; i++) {
        buffer_append_text(text, i == 0 ? "\n  " : ",\n  ");
        write_quoted('`', row->fields[i].name, text);
    }
    buffer_append_text(text, "\n)\n");
    write_comment("", entry->comment, "\n", text);
    buffer_append_text(text, "AS ");
    write_tokens(entry->source->view_text, NULL, text);
    buffer_append_char(text, '\n');
}

void write_create_catalog(Arena *arena, const Namespace *catalog, Buffer *text) {
    buffer_append_text(text, "CREATE CATALOG ");
    write_quoted('`', catalog->name.catalog, text);
    buffer_append_char(text, '\n');
    write_comment("", catalog->comment, "\n", text);
    write_options(arena, &catalog->options, text);
}
