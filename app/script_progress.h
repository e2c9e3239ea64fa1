/* Which run of a script its jobs belong to. A finished job is run anew if the script has changed.
 * But an edit that gets a later job or a waiting outbox going again must not repeat what is done,
 * so a script is the same run until all its output is sent. This is a stored format: weir.script,
 * beside the first job's state, holds the line "weir1 RUN TEXT FINISHED FRESH CHECKSUM", in
 * hexadecimal. The checksum is the XXH3-64 of what precedes its space. */
#pragma once
#include "runtime/exec/job.h"

typedef struct ScriptProgress {
    const JobOptions *keeper; /* That first job. */
    uint64_t run_hash;        /* Of the script as it was when this run began. */
    uint64_t text_hash;       /* Of the script as it is now. */
    size_t fresh_from;        /* The first job that --fresh has yet to start over, or 0. */
} ScriptProgress;

/* Sets the run's hash to the stored one, if that run is unfinished or ended with this very text. */
MUST_CHECK bool script_progress_load(ScriptProgress *progress, Error *error);
MUST_CHECK bool script_progress_save(const ScriptProgress *progress, bool is_finished,
                                     Error *error);
