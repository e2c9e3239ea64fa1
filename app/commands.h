/* What weir can be asked to do. */
#pragma once
#include "app/arguments.h"
#include "sql/script.h"

/* `script` is NULL unless the command was given a SQL file. */
typedef bool CommandFunction(Arena *arena, const Arguments *arguments, const Script *script,
                             Error *error);

MUST_CHECK CommandFunction command_run, command_explain, command_savepoint, command_state;
MUST_CHECK CommandFunction command_infer, command_tail, command_schema, command_reference;
/* `weir serve` starts its processes as `weir task`. */
MUST_CHECK CommandFunction command_serve, command_task;
/* These call a server. Of the script, command_submit() is given only the text. */
MUST_CHECK CommandFunction command_submit, command_list, command_stop, command_start,
    command_delete, command_served_savepoint, command_logs;
