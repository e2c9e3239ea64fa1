/* Runs the jobs of a script one after the other. */
#pragma once
#include "app/arguments.h"
#include "app/job_runner.h"

/* *is_finished is set unless a job was stopped or has failed. */
MUST_CHECK bool script_run(Arena *arena, const Arguments *arguments, const Script *script,
                           Watch *watch, const RunObserver *observer, bool *is_finished,
                           Error *error);
