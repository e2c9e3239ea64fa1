/* A job's name and the place of its state, by the command line and the settings. */
#pragma once
#include "app/arguments.h"
#include "runtime/exec/job.h"
#include "sql/script.h"

/* That of the file, less its folder and its ending. */
const char *script_name(Arena *arena, const char *path);

/* For the script's job at `index`. Connects to nothing. Close the options even after a failure. */
MUST_CHECK bool job_options_choose(Arena *arena, const Arguments *arguments, const Script *script,
                                   size_t index, JobOptions *options, Error *error);
/* For all its jobs, of which only one keeps the savepoint. Close each even after a failure. */
MUST_CHECK bool job_options_choose_all(Arena *arena, const Arguments *arguments,
                                       const Script *script, JobOptions **options, Error *error);
void job_options_close(JobOptions *options);
