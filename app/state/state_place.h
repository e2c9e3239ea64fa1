/* Finds the state that a command is about: that of a script, or in the folder, savepoint or s3://
 * URI that stands in the script's place. */
#pragma once
#include "app/arguments.h"
#include "runtime/checkpoint/snapshot.h"
#include "sql/script.h"

/* `script` may be NULL. Of a script's jobs it takes the first that is unfinished. It fails unless
 * there is a checkpoint. Free the snapshot even then. */
MUST_CHECK bool state_place_take(Arena *arena, const Arguments *arguments, const Script *script,
                                 Snapshot *snapshot, Error *error);
