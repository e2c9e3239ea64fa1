/* Gathers queries and INSERTs into jobs. */
#include "sql/plan/compiler.h"

#include "sql/logical/kinds.h"
#include "sql/plan/side_jobs.h"

#define SEPARATE_SCRIPT "Move it before that job, or into a script of its own."

Binder compiler_binder(Compiler *compiler) {
    return (Binder){
        .planner = {compiler->arena, compiler->settings.settings, compiler->error,
                    &compiler->catalog.databases.current.database, &compiler->input->shapes,
                    job_functions_new(compiler->arena, &compiler->catalog.functions)},
        .catalog = &compiler->catalog,
        .ignored = &compiler->ignored,
        .confinement = compiler->input->confinement,
    };
}

Binder compiler_checker(Compiler *compiler) {
    Binder binder = compiler_binder(compiler);
    binder.is_only_checking = true;
    return binder;
}

/* `remedy` is for the error if the job never ends and something follows it. */
static bool finish_job(Compiler *compiler, JobPlan *job, const char *remedy) {
    ScriptJob finished = {.number = job->is_report ? 0 : ++compiler->numbered_job_count};
    TRY(job_plan_finish(job, &finished.graph));
    memcpy(finished.sides, job->sides, sizeof(finished.sides));
    ARENA_PUSH(compiler->arena, &compiler->script->jobs, finished);
    if (remedy != NULL && compiler->after_job != NULL && !graph_is_bounded(finished.graph)) {
        error_at(compiler->error, compiler->after_job->position,
                 "this statement would never be reached: the job before it reads input that does "
                 "not end");
        return error_hint(compiler->error, "%s", remedy);
    }
    return true;
}

/* Its errors are not those of the statement that closes it, which goes on. */
static void close_job(Compiler *compiler, const char *remedy) {
    JobPlan *job = compiler->job;
    compiler->job = NULL;
    if (job != NULL && !finish_job(compiler, job, remedy)) {
        note_error(compiler, compiler->error);
    }
}

void close_last_job(Compiler *compiler) {
    close_job(compiler, SEPARATE_SCRIPT);
}

Name table_of_setting(const Compiler *compiler, const Property *setting) {
    Name name = {setting->value, setting->position};
    /* A dot may also be a part of the table's own name. */
    const char *dot = NULL;
    for (int part = 1; part < 3 && catalog_find(&compiler->catalog, name) == NULL &&
                       (dot = strchr(name.text, '.')) != NULL;
         part++) {
        Name *qualifier = arena_copy(compiler->arena, &name, sizeof(name));
        qualifier->text =
            arena_string(compiler->arena, (Slice){name.text, (size_t)(dot - name.text)});
        name = (Name){dot + 1, setting->position, qualifier};
    }
    return name;
}

static bool find_table_setting(const Compiler *compiler, const char *key, Name *table) {
    const Property *setting = property_find(&compiler->settings.in_force, key);
    TRY(setting != NULL && setting->value[0] != '\0');
    *table = table_of_setting(compiler, setting);
    return true;
}

/* The setting is checked before the statement, and must not hide the errors of that. */
static void note_setting_error(Compiler *compiler, const char *key) {
    error_context(compiler->error, "'%s'", key);
    note_error(compiler, compiler->error);
}

static void bind_reject_setting(Compiler *compiler, JobPlan *job, RejectKind kind,
                                const char *key) {
    Name table;
    if (!find_table_setting(compiler, key, &table)) {
        return;
    }
    Rel *rejects = rel_rejects(&job->binder.planner, kind);
    Rel *sink = NULL;
    if (bind_table_by_names(&job->binder, rejects, "rejected rows", table, &sink)) {
        ARENA_PUSH(compiler->arena, &job->reject_sinks, sink);
    } else {
        note_setting_error(compiler, key);
    }
}

static void plan_side_jobs(Compiler *compiler, JobPlan *job) {
    for (SideKind kind = 0; kind < SIDE_KIND_COUNT; kind++) {
        Name table;
        if (find_table_setting(compiler, side_job_setting(kind), &table) &&
            !side_job_plan(compiler_binder(compiler), kind, table, &job->sides[kind])) {
            note_setting_error(compiler, side_job_setting(kind));
        }
    }
}

static JobPlan *new_job(Compiler *compiler, bool is_query) {
    JobPlan *job = ARENA_NEW(compiler->arena, JobPlan, 1);
    job->binder = compiler_binder(compiler);
    job->is_query = is_query;
    return job;
}

static bool bind_inserts(JobPlan *job, const InsertList *inserts, RelList *sinks) {
    for (size_t i = 0; i < inserts->count; i++) {
        Rel *sink = NULL;
        TRY(bind_insert(&job->binder, &inserts->items[i], &sink));
        ARENA_PUSH(job->binder.planner.arena, sinks, sink);
    }
    return true;
}

/* A job of the query, or else of the inserts. */
static bool bind_job(Compiler *compiler, const Query *query, const InsertList *inserts,
                     JobPlan **job) {
    JobPlan *made = new_job(compiler, query != NULL);
    bind_reject_setting(compiler, made, REJECT_DEAD_LETTER, "dead-letter.table");
    bind_reject_setting(compiler, made, REJECT_LATE_ROW, "late-rows.table");
    plan_side_jobs(compiler, made);
    if (query == NULL) {
        TRY(bind_inserts(made, inserts, &made->sinks));
    } else {
        Rel *sink = NULL;
        TRY(bind_printed_query(&made->binder, query, compiler->input->result_style, &sink));
        ARENA_PUSH(compiler->arena, &made->sinks, sink);
    }
    *job = made;
    return true;
}

bool plan_apart(Compiler *compiler, const Query *query, const InsertList *inserts,
                const Graph **graph) {
    JobPlan *job = NULL;
    return bind_job(compiler, query, inserts, &job) && job_plan_finish(job, graph);
}

bool compile_query(Compiler *compiler, const Statement *statement) {
    if (compiler->input->is_preview) {
        compiler->last_query = statement->query;
        return true;
    }
    close_job(compiler, SEPARATE_SCRIPT);
    compiler->after_job = NULL;
    return bind_job(compiler, statement->query, NULL, &compiler->job);
}

bool compile_report(Compiler *compiler, const Statement *statement, Rel *rows) {
    close_job(compiler, SEPARATE_SCRIPT);
    JobPlan *job = new_job(compiler, true);
    job->is_report = true;
    Rel *sink = NULL;
    TRY(bind_printed_rows(&job->binder, rows, statement->position, compiler->input->result_style,
                          &sink));
    ARENA_PUSH(compiler->arena, &job->sinks, sink);
    return finish_job(compiler, job, NULL);
}

/* Adds the inserts to the open job, or else closes that. */
static void join_job(Compiler *compiler, const InsertList *inserts) {
    JobPlan *job = compiler->job;
    if (job->is_query) {
        close_job(compiler, SEPARATE_SCRIPT);
        return;
    }
    if (job->binder.planner.settings != compiler->settings.settings) {
        close_job(compiler, "INSERTs run as one job if they have the same settings. Move each SET "
                            "and RESET before the first of them.");
        return;
    }
    RelList sinks = {0};
    if (!bind_inserts(job, inserts, &sinks)) {
        /* A binder that has failed is of no further use. A new job meets the error again. */
        close_job(compiler, NULL);
    } else if (job_plan_feeds(job, &sinks)) {
        close_job(compiler, "An INSERT that reads a bounded table waits for the job that writes "
                            "it. Read the table without an end, or read a view.");
    } else if (sinks_overwrite(&job->sinks) || sinks_overwrite(&sinks)) {
        close_job(compiler, "An INSERT OVERWRITE is a job of its own. " SEPARATE_SCRIPT);
    } else {
        for (size_t i = 0; i < sinks.count; i++) {
            ARENA_PUSH(compiler->arena, &job->sinks, sinks.items[i]);
        }
    }
}

bool compile_inserts(Compiler *compiler, const InsertList *inserts) {
    if (compiler->input->is_preview) {
        compiler->last_query = inserts->items[inserts->count - 1].query;
        return true;
    }
    if (compiler->job != NULL) {
        join_job(compiler, inserts);
    }
    compiler->after_job = NULL;
    return compiler->job != NULL || bind_job(compiler, NULL, inserts, &compiler->job);
}
