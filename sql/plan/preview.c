/* What an editor asks of a script: the rows of one view or query, and what the script declares. */
#include "sql/plan/compiler.h"

#define DISCARD_TABLE "dead letters of the preview"

/* With these a preview would write something, or take more than it is given. */
static const char *const dropped_settings[] = {
    "dead-letter.table",
    "late-rows.table",
    "metrics.table",
    "events.table",
    "memory.limit",
    "parallelism.default",
    "execution.state-recovery.path",
    "execution.savepoint.path",
};

/* Bad rows that the job would set aside must not end its preview. */
static bool discard_dead_letters(Compiler *compiler) {
    Arena *arena = compiler->arena;
    TableDefinition *table = ARENA_NEW(arena, TableDefinition, 1);
    table->name = (Name){DISCARD_TABLE};
    ARENA_PUSH(arena, &table->columns,
               (ColumnDefinition){COLUMN_PHYSICAL, {"reason"}, &type_string});
    ARENA_PUSH(arena, &table->options, (Property){"connector", "blackhole"});
    ARENA_PUSH(arena, &compiler->settings.set, (Property){"dead-letter.table", DISCARD_TABLE});
    return catalog_add(&compiler->catalog, (CatalogEntry){table->name, true, table}, false,
                       compiler->error);
}

static bool settle_settings(Compiler *compiler) {
    const char *dead_letters = compiler->settings.settings->dead_letter_table;
    for (size_t i = 0; i < COUNT_OF(dropped_settings); i++) {
        script_settings_reset(&compiler->settings, dropped_settings[i]);
    }
    TRY(dead_letters == NULL || dead_letters[0] == '\0' || discard_dead_letters(compiler));
    return script_settings_update(&compiler->settings, compiler->error);
}

static const Query *select_all(Arena *arena, Name table) {
    Query *query = ARENA_NEW(arena, Query, 1);
    *query = (Query){.kind = QUERY_SELECT};
    query->select.from = arena_copy(arena, &(From){FROM_TABLE, .table = {table}}, sizeof(From));
    const Ast *star = arena_copy(arena, &(Ast){AST_STAR, .height = 1}, sizeof(Ast));
    ARENA_PUSH(arena, &query->select.items, (SelectItem){star});
    return query;
}

bool compile_preview(Compiler *compiler) {
    const char *table = compiler->input->previewed_table;
    const Query *query =
        table == NULL
            ? compiler->last_query
            : select_all(compiler->arena, table_of_setting(compiler, &(Property){.value = table}));
    if (query == NULL) {
        error_set(compiler->error, ERROR_SQL, "the script has no query and no INSERT to preview");
        return error_hint(compiler->error, "Add a SELECT, or name a view or a table.");
    }
    ScriptJob job = {.number = 1};
    TRY(settle_settings(compiler) && plan_apart(compiler, query, NULL, &job.graph));
    ARENA_PUSH(compiler->arena, &compiler->script->jobs, job);
    return true;
}

void outline_script(Compiler *compiler) {
    for (size_t i = 0; i < compiler->catalog.entries.count; i++) {
        const CatalogEntry *entry = compiler->catalog.entries.items[i];
        Binder binder = compiler_checker(compiler);
        Rel *rel = NULL;
        if ((entry->table != NULL || entry->view != NULL) && bind_entry(&binder, entry, &rel)) {
            ARENA_PUSH(compiler->arena, &compiler->script->outline,
                       (DeclaredTable){entry->name.text, entry->view != NULL, rel->row});
        }
    }
}
