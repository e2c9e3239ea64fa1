/* The text that a committer's transaction carries to say which checkpoint it committed. This is a
 * stored format: "weir1 ID NONCE", then " from ORIGIN" for a job that began at a savepoint, and
 * " finished FINGERPRINT" for a finished one. The id is decimal and the others are hexadecimal. */
#pragma once
#include "runtime/checkpoint/checkpoint_file.h"
#include "runtime/io/sink.h"

void marker_write(const Checkpoint *checkpoint, char marker[MARKER_BYTES]);
bool marker_names(const char *marker, const Checkpoint *checkpoint);
bool marker_is_finished(const char *marker, uint64_t *fingerprint);
/* Each is 0 if the marker has none. */
uint64_t marker_id(const char *marker);
uint64_t marker_origin(const char *marker);
