/* The state of the walk through a script, and the parts that each take some of its statements.
 * Those that return false have set `error`, which the caller has yet to note. */
#pragma once
#include "sql/plan/job_plan.h"
#include "sql/plan/script_settings.h"
#include "sql/script.h"

typedef struct Compiler {
    Arena *arena;
    Error *error;
    const ScriptInput *input;
    Script *script;
    Catalog catalog;
    ScriptSettings settings;
    PropertyList ignored;
    JobPlan *job;               /* The one that further INSERTs may join, or NULL. */
    const Statement *after_job; /* The statement after its last, or NULL. */
    size_t numbered_job_count;
    const Query *last_query; /* In a preview, where queries and INSERTs make no jobs. */
    /* So that nothing is reported twice, or for the sake of an earlier error. */
    NameList refused_functions;
    LIST(const CatalogEntry *) diagnosed_views;
} Compiler;

/* jobs.c */
Binder compiler_binder(Compiler *compiler);
/* The same, for a plan that will not run. */
Binder compiler_checker(Compiler *compiler);
/* The value of a setting that names a table, perhaps with its database and its catalog. */
Name table_of_setting(const Compiler *compiler, const Property *setting);
MUST_CHECK bool compile_query(Compiler *compiler, const Statement *statement);
MUST_CHECK bool compile_inserts(Compiler *compiler, const InsertList *inserts);
/* Adds a job that prints the rows, which are constants. */
MUST_CHECK bool compile_report(Compiler *compiler, const Statement *statement, Rel *rows);
/* The graph of a query, or else of the inserts, apart from the script's jobs. */
MUST_CHECK bool plan_apart(Compiler *compiler, const Query *query, const InsertList *inserts,
                           const Graph **graph);
/* Finishes the open job, if there is one, and notes its errors. */
void close_last_job(Compiler *compiler);

/* declarations.c: CREATE, ALTER, DROP and USE. */
MUST_CHECK bool compile_declaration(Compiler *compiler, const Statement *statement);
/* What CREATE TABLE AS would insert. */
MUST_CHECK bool plan_create_as(Compiler *compiler, const Statement *statement, InsertList *inserts);

/* show.c */
MUST_CHECK bool compile_show(Compiler *compiler, const Statement *statement);
MUST_CHECK bool compile_explain(Compiler *compiler, const Statement *statement);

/* preview.c, after the last statement */
MUST_CHECK bool compile_preview(Compiler *compiler);
void outline_script(Compiler *compiler);

/* diagnosis.c */
/* Adds `error` to the script's, unless it is there already or follows from another. */
void note_error(Compiler *compiler, const Error *error);
/* For a statement that has failed, with `error` unless it has syntax errors. Notes all that is
 * wrong with it, and spares the statements that follow the errors that it would cause. */
void diagnose(Compiler *compiler, const Statement *statement);
