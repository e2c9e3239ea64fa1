/* The side of `weir task`. See protocol.h. */
#pragma once
#include "app/arguments.h"
#include "app/task/protocol.h"
#include "sql/passwords.h"
#include "sql/script.h"

typedef struct Task {
    Arena *arena;
    const json_t *order;
    /* For a task with a script. */
    Arguments arguments; /* As `weir run` would be given them. */
    Confinement confinement;
    ClearedScript cleared;
    Script script;
    json_t *reply; /* Sent even after a failure. */
} Task;

/* Takes over the message, and hides the passwords in it. False once the server is gone. Any thread
 * may call it. */
bool task_send(json_t *message);

/* script_tasks.c */
/* Of `input`, only what the order does not settle is read. */
MUST_CHECK bool task_compile(Task *task, ScriptInput input, Error *error);
MUST_CHECK bool task_validate(Task *task, Error *error);
MUST_CHECK bool task_prepare(Task *task, Error *error);
MUST_CHECK bool task_preview(Task *task, Error *error);
MUST_CHECK bool task_savepoint(Task *task, Error *error);
/* job_task.c */
MUST_CHECK bool task_run_job(Task *task, Error *error);
