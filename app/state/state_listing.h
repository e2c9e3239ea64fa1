/* What `weir state` prints unless it dumps: a job's sources with their splits, its operators with
 * their sizes, and its sinks. They are numbered from 1 in the order of the manifest. */
#pragma once
#include "runtime/checkpoint/snapshot.h"

MUST_CHECK bool state_listing_write(Arena *arena, Snapshot *snapshot, bool as_json, Buffer *text,
                                    Error *error);
/* Such as "310 B" or "1.5 MB". */
const char *size_text(Arena *arena, uint64_t bytes);
