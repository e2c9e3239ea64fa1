/* Goes through the statements in order. */
#include "sql/script.h"

#include "runtime/base/hash.h"
#include "sql/plan/compiler.h"

static bool compile_set(Compiler *compiler, const Statement *statement) {
    ScriptSettings *settings = &compiler->settings;
    ARENA_PUSH(compiler->arena, &settings->set, statement->setting);
    if (!script_settings_update(settings, compiler->error)) {
        settings->set.count--;
        return false;
    }
    /* Each update goes through the list, so it holds only the last value of a key. */
    script_settings_reset(settings, statement->setting.key);
    ARENA_PUSH(compiler->arena, &settings->set, statement->setting);
    return true;
}

static bool compile_statement(Compiler *compiler, const Statement *statement) {
    if (compiler->input->is_preview &&
        (statement->is_explained || statement->kind == STATEMENT_SHOW)) {
        return true;
    }
    if (statement->is_explained) {
        return compile_explain(compiler, statement);
    }
    switch (statement->kind) {
    case STATEMENT_SET:
        return compile_set(compiler, statement);
    case STATEMENT_RESET:
        script_settings_reset(&compiler->settings, statement->setting.key);
        return script_settings_update(&compiler->settings, compiler->error);
    case STATEMENT_INSERT:
        return compile_inserts(compiler, &statement->inserts);
    case STATEMENT_QUERY:
        return compile_query(compiler, statement);
    case STATEMENT_SHOW:
        return compile_show(compiler, statement);
    default:
        return compile_declaration(compiler, statement);
    }
}

static void compile_statements(Compiler *compiler, const StatementList *statements) {
    for (size_t i = 0; i < statements->count; i++) {
        const Statement *statement = statements->items[i];
        const Statement *after_job = compiler->after_job;
        compiler->after_job = after_job != NULL ? after_job : statement;
        if (statement->syntax_errors.count > 0 || !compile_statement(compiler, statement)) {
            diagnose(compiler, statement);
            /* Once it is mended, it may well be a part of the job. */
            compiler->after_job = compiler->job == NULL ? NULL : after_job;
        }
    }
    close_last_job(compiler);
    if (compiler->input->is_preview && compiler->script->errors.count == 0 &&
        !compile_preview(compiler)) {
        note_error(compiler, compiler->error);
    }
    if (compiler->input->wants_outline) {
        outline_script(compiler);
    }
}

bool script_compile(Arena *arena, const ScriptInput *input, Script *script, Error *error) {
    *script = (Script){*input};
    Compiler compiler = {arena, error, input, script, catalog_new(arena)};
    compiler.settings =
        (ScriptSettings){arena, &input->settings, &compiler.ignored, input->confinement};
    Variables variables = {&input->variables, hash_bytes(input->text),
                           .ignores_environment = input->confinement != NULL};
    StatementList statements = {0};
    if (parse_script(arena, input->text, &variables, &statements, error) &&
        script_settings_update(&compiler.settings, error)) {
        compile_statements(&compiler, &statements);
    } else {
        note_error(&compiler, error);
    }
    if (script->errors.count > 0) {
        *error = script->errors.items[0];
        return false;
    }

    script->hash = variables.hash;
    for (size_t i = 0; i < compiler.ignored.count; i++) {
        if (property_find(&script->ignored, compiler.ignored.items[i].key) == NULL) {
            ARENA_PUSH(arena, &script->ignored, compiler.ignored.items[i]);
        }
    }
    return true;
}
