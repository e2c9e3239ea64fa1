/* What weir can be asked to do. `script` is NULL for a command that takes no SQL file. */
#pragma once
#include "app/arguments.h"
#include "sql/script.h"

MUST_CHECK bool command_run(Arena *arena, const Arguments *arguments, const Script *script,
                            Error *error);
MUST_CHECK bool command_explain(Arena *arena, const Arguments *arguments, const Script *script,
                                Error *error);
/* For these two it is also NULL if a folder stands in the file's place. */
MUST_CHECK bool command_savepoint(Arena *arena, const Arguments *arguments, const Script *script,
                                  Error *error);
MUST_CHECK bool command_state(Arena *arena, const Arguments *arguments, const Script *script,
                              Error *error);
MUST_CHECK bool command_infer(Arena *arena, const Arguments *arguments, const Script *script,
                              Error *error);
MUST_CHECK bool command_tail(Arena *arena, const Arguments *arguments, const Script *script,
                             Error *error);
MUST_CHECK bool command_reference(Arena *arena, const Arguments *arguments, const Script *script,
                                  Error *error);
