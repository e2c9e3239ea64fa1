/* The statements that change the catalog. */
#include "sql/bind/expression.h"
#include "sql/catalog/definition.h"
#include "sql/plan/compiler.h"

static CatalogEntry entry_of(const Statement *statement) {
    return (CatalogEntry){.name = statement->name,
                          .is_temporary = statement->is_temporary,
                          .comment = statement->comment};
}

static bool check_table(Compiler *compiler, const TableDefinition *table) {
    Binder binder = compiler_checker(compiler);
    Rel *rel = NULL;
    return bind_table_definition(&binder, table, &rel);
}

static bool take_query(Compiler *compiler, const Statement *statement, CatalogEntry *view) {
    Binder binder = compiler_checker(compiler);
    Rel *rel = NULL;
    view->view = &statement->view;
    view->source = statement;
    view->context = compiler->catalog.databases.current;
    return bind_named_query(&binder, view->view, &rel);
}

/* The entry that CREATE TABLE would clash with, or NULL. */
static const CatalogEntry *find_namesake(const Compiler *compiler, const Statement *statement) {
    const CatalogEntry *entry = catalog_find(&compiler->catalog, statement->name);
    return entry != NULL && entry->is_temporary == statement->is_temporary ? entry : NULL;
}

bool plan_create_as(Compiler *compiler, const Statement *statement, InsertList *inserts) {
    Insert insert = {.target = {statement->name}, .query = statement->query};
    const bool exists = find_namesake(compiler, statement) != NULL;
    if (statement->replacement == REPLACE_ALWAYS && !exists) {
        error_at(compiler->error, statement->name.position, "there is no table \"%s\" to replace",
                 statement->name.text);
        return error_hint(compiler->error, "Write CREATE OR REPLACE TABLE.");
    }
    /* As in Flink, IF NOT EXISTS keeps the table that is there, and still writes to it. */
    if (!exists || !statement->is_conditional) {
        Binder binder = compiler_checker(compiler);
        Rel *rel = NULL;
        TRY(bind_named_query(&binder, &(NamedQuery){.query = statement->query}, &rel));
        TRY(definition_from_query(compiler->arena, statement, rel->row, &insert.definition,
                                  compiler->error));
        TRY(check_table(compiler, insert.definition));
        for (size_t i = 0; i < rel_width(rel); i++) {
            ARENA_PUSH(compiler->arena, &insert.columns,
                       (Name){rel->row->fields[i].name, statement->query->position});
        }
    }
    ARENA_PUSH(compiler->arena, inserts, insert);
    return true;
}

/* The query is bound before the table is declared, since it may read one that is replaced. */
static bool create_table_as(Compiler *compiler, const Statement *statement) {
    InsertList inserts = {0};
    TRY(plan_create_as(compiler, statement, &inserts) && compile_inserts(compiler, &inserts));
    if (inserts.items[0].definition == NULL) {
        return true;
    }
    if (statement->replacement != REPLACE_NEVER) {
        catalog_remove(&compiler->catalog, find_namesake(compiler, statement));
    }
    CatalogEntry entry = entry_of(statement);
    entry.table = inserts.items[0].definition;
    return catalog_add(&compiler->catalog, entry, false, compiler->error);
}

static bool create(Compiler *compiler, const Statement *statement) {
    CatalogEntry entry = entry_of(statement);
    if (statement->object == OBJECT_VIEW) {
        TRY(take_query(compiler, statement, &entry));
    } else {
        TRY(definition_complete(&compiler->catalog, statement, &entry.table, compiler->error));
        TRY(check_table(compiler, entry.table));
    }
    return catalog_add(&compiler->catalog, entry, statement->is_conditional, compiler->error);
}

static bool alter_table(Compiler *compiler, const Statement *statement, CatalogEntry *entry) {
    Error *error = compiler->error;
    if (definition_alter(compiler->arena, statement, &entry->table, error) &&
        check_table(compiler, entry->table)) {
        return true;
    }
    /* What no longer fits was written in an earlier statement, but this one is to blame. */
    if (position_compare(error->position, statement->position) < 0) {
        error_context(error, "what line %u declares no longer fits", error->position.line);
        error->position = statement->name.position;
    }
    return false;
}

static bool alter(Compiler *compiler, const Statement *statement) {
    Catalog *catalog = &compiler->catalog;
    if (statement->is_conditional && catalog_find(catalog, statement->name) == NULL) {
        return true;
    }
    const CatalogEntry *old = NULL;
    TRY(catalog_resolve_as(catalog, statement->name, statement->object, &old, compiler->error));
    CatalogEntry entry = *old;
    if (statement->object == OBJECT_TABLE) {
        TRY(alter_table(compiler, statement, &entry));
    } else if (statement->alteration == ALTER_QUERY) {
        TRY(take_query(compiler, statement, &entry));
    }
    entry.name = statement->alteration == ALTER_RENAME ? statement->new_name : statement->name;
    if (entry.name.qualifier == NULL) {
        entry.name.qualifier = statement->name.qualifier;
    }
    catalog_remove(catalog, old);
    return catalog_add(catalog, entry, false, compiler->error);
}

static bool declare_function(Compiler *compiler, const Statement *statement) {
    const Binder binder = compiler_checker(compiler);
    const Name name = statement->name;
    if (statement->kind == STATEMENT_CREATE && is_built_in_name(&binder.planner, name.text)) {
        error_at(compiler->error, name.position, "%s is a built-in function", name.text);
        return error_hint(compiler->error, "Give the plug-in another name.");
    }
    /* A view that calls it may now mean something else. */
    compiler->catalog.generation +=
        user_function_find(&compiler->catalog.functions, name.text) != NULL;
    return user_functions_apply(
        compiler->arena, &compiler->catalog.functions, statement,
        (PluginPlace){compiler->input->folder, compiler->input->confinement != NULL},
        compiler->error);
}

bool compile_declaration(Compiler *compiler, const Statement *statement) {
    if (statement->object == OBJECT_FUNCTION) {
        return declare_function(compiler, statement);
    }
    if (statement->object == OBJECT_DATABASE || statement->object == OBJECT_CATALOG) {
        return catalog_apply_to_databases(&compiler->catalog, statement, compiler->error);
    }
    switch (statement->kind) {
    case STATEMENT_CREATE:
        return statement->query != NULL ? create_table_as(compiler, statement)
                                        : create(compiler, statement);
    case STATEMENT_ALTER:
        return alter(compiler, statement);
    default:
        return catalog_drop(&compiler->catalog, statement, compiler->error);
    }
}
