/* Binding stops at a statement's first error. To list all that stands in a script's way at once,
 * the parts of a statement that has failed are checked one by one: each INSERT, the query without
 * its connectors, each table's connector and options, and each function's name. */
#include "sql/bind/expression.h"
#include "sql/catalog/connection.h"
#include "sql/plan/compiler.h"

void note_error(Compiler *compiler, const Error *error) {
    ErrorList *errors = &compiler->script->errors;
    if (error->code == ERROR_CANCELLED || errors->count >= SCRIPT_MOST_ERRORS) {
        return;
    }
    /* They are kept in the order of the script. */
    size_t place = 0;
    for (size_t i = 0; i < errors->count; i++) {
        const int order = position_compare(errors->items[i].position, error->position);
        if (order == 0 &&
            (error->position.line > 0 || strcmp(errors->items[i].message, error->message) == 0)) {
            return;
        }
        place += order <= 0;
    }
    ARENA_PUSH(compiler->arena, errors, *error);
    memmove(errors->items + place + 1, errors->items + place,
            (errors->count - 1 - place) * sizeof(Error));
    errors->items[place] = *error;
}

static bool is_refused_function(const Compiler *compiler, const char *name) {
    for (size_t i = 0; i < compiler->refused_functions.count; i++) {
        if (strcasecmp(compiler->refused_functions.items[i].text, name) == 0) {
            return true;
        }
    }
    return false;
}

static bool is_at_refused_call(const Compiler *compiler, const Statement *statement,
                               SqlPosition position) {
    for (const Token *token = statement->text.first; token < statement->text.end; token++) {
        if (position_compare(token->position, position) == 0) {
            return is_refused_function(compiler, token->text) && token[1].kind == TOKEN_SYMBOL &&
                   strcmp(token[1].text, "(") == 0;
        }
    }
    return false;
}

static void note(Compiler *compiler, const Statement *statement, const Error *error) {
    if (!is_at_refused_call(compiler, statement, error->position)) {
        note_error(compiler, error);
    }
}

static void check_query(Compiler *compiler, const Statement *statement, const Query *query) {
    Binder binder = compiler_checker(compiler);
    Rel *rel = NULL;
    if (!bind_named_query(&binder, &(NamedQuery){.query = query}, &rel)) {
        note(compiler, statement, compiler->error);
    }
}

static void check_inserts(Compiler *compiler, const Statement *statement) {
    for (size_t i = 0; i < statement->inserts.count; i++) {
        const InsertList one = {&statement->inserts.items[i], 1};
        const Graph *graph = NULL;
        if (!plan_apart(compiler, NULL, &one, &graph)) {
            note(compiler, statement, compiler->error);
            check_query(compiler, statement, one.items[0].query);
        }
    }
}

static void check_options(Compiler *compiler, const TableDefinition *table,
                          const PropertyList *hint) {
    PropertyList options = {0};
    properties_append(compiler->arena, &options, &table->options);
    properties_append(compiler->arena, &options, hint);
    const ConnectionRequest request = {.position = table->name.position,
                                       .options = &options,
                                       .settings = compiler->settings.settings,
                                       .confinement = compiler->input->confinement};
    Table named = {.name = table->name.text, .position = table->name.position};
    if (!connection_check_options(compiler->arena, &request, &named, compiler->error)) {
        note_error(compiler, compiler->error);
    }
}

static bool is_first_visit(Compiler *compiler, const CatalogEntry *view) {
    for (size_t i = 0; i < compiler->diagnosed_views.count; i++) {
        TRY(compiler->diagnosed_views.items[i] != view);
    }
    ARENA_PUSH(compiler->arena, &compiler->diagnosed_views, view);
    return true;
}

static void check_tables(Compiler *compiler, const Catalog *catalog, const Statement *statement) {
    for (size_t i = 0; i < statement->named_tables.count; i++) {
        const TableReference *reference = &statement->named_tables.items[i];
        const CatalogEntry *entry = catalog_find(catalog, reference->name);
        if (entry != NULL && entry->table != NULL) {
            check_options(compiler, entry->table, &reference->options);
        } else if (entry != NULL && entry->view != NULL && is_first_visit(compiler, entry)) {
            const Catalog seen = catalog_seen_by(catalog, entry);
            check_tables(compiler, &seen, entry->source);
        }
    }
}

static void check_calls(Compiler *compiler, const Statement *statement) {
    const Binder binder = compiler_checker(compiler);
    for (size_t i = 0; i < statement->calls.count; i++) {
        const Ast *call = statement->calls.items[i];
        if (call->kind == AST_CALL && !is_refused_function(compiler, call->name) &&
            !check_function_name(&binder.planner, call)) {
            note_error(compiler, compiler->error);
        }
    }
}

/* Whatever a failed statement was to declare is there, but broken, and its uses fail in silence. */
static void assume_declared(Compiler *compiler, const Statement *statement) {
    Catalog *catalog = &compiler->catalog;
    if (statement->name.text == NULL || statement->is_explained ||
        statement->kind == STATEMENT_SHOW) {
        return;
    }
    if (statement->object == OBJECT_FUNCTION) {
        ARENA_PUSH(compiler->arena, &compiler->refused_functions, statement->name);
        return;
    }
    if (statement->object == OBJECT_DATABASE || statement->object == OBJECT_CATALOG) {
        databases_assume(&catalog->databases, statement);
        return;
    }
    const CatalogEntry *old = catalog_find(catalog, statement->name);
    if (statement->kind == STATEMENT_CREATE) {
        catalog_break(catalog, statement->name, statement->is_temporary);
    } else if (statement->kind == STATEMENT_ALTER) {
        const bool is_renamed =
            statement->alteration == ALTER_RENAME && statement->new_name.text != NULL;
        catalog_break(catalog, is_renamed ? statement->new_name : statement->name,
                      old != NULL && old->is_temporary);
    }
}

void diagnose(Compiler *compiler, const Statement *statement) {
    for (size_t i = 0; i < statement->syntax_errors.count; i++) {
        note(compiler, statement, &statement->syntax_errors.items[i]);
    }
    if (statement->syntax_errors.count == 0) {
        note(compiler, statement, compiler->error);
        if (statement->query != NULL) {
            check_query(compiler, statement, statement->query);
        }
    }
    check_inserts(compiler, statement);
    check_tables(compiler, &compiler->catalog, statement);
    /* A table that could not be declared is never used, but is surely meant to be. */
    if (statement->kind == STATEMENT_CREATE && statement->syntax_errors.count == 0 &&
        statement->like.source.text == NULL && statement->table.options.count > 0) {
        check_options(compiler, &statement->table, &(PropertyList){0});
    }
    check_calls(compiler, statement);
    assume_declared(compiler, statement);
}
