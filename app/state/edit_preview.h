/* What `weir run` would do with the state that it finds, for `weir explain`. It reads local folders
 * without their locks, and connects to nothing but S3, if the state is there. */
#pragma once
#include "runtime/exec/job.h"
#include "sql/script.h"

/* The text starts empty, and the caller frees it. */
typedef struct EditPreview {
    const Graph *graph; /* The one that it would run, with its state names. */
    Buffer text;
    bool is_refused;
} EditPreview;

/* For the script's job at `index`. */
MUST_CHECK bool edit_preview_make(Arena *arena, const Script *script, size_t index,
                                  const JobOptions *options, EditPreview *result, Error *error);
