/* What a source does with a record that is past RECORD_MOST_BYTES. No decoder sees it. */
#pragma once
#include "runtime/io/format.h"

/* Lists `records[record]` as the last of the bad ones, and cuts it to what a dead letter keeps. */
void decoded_add_too_long(Decoded *decoded, Arena *arena, Slice *records, size_t record);
