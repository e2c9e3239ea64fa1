/* What a job has printed, and what the server says of it. The file only grows, so a place in it
 * stays valid, but the room of all but its last megabytes is given back. */
#pragma once
#include "runtime/base/buffer.h"
#include "runtime/base/error.h"

/* Appends the line to `lines`, with the time before it and without control characters. */
void job_log_format(Buffer *lines, Slice line);
/* A log that cannot be written is no reason to stop its job. */
void job_log_append(const char *job_folder, Slice lines);
/* Whole lines from *place on, or the last ones if that is negative. Moves *place past them. */
MUST_CHECK bool job_log_read(const char *job_folder, int64_t *place, Buffer *text, Error *error);
