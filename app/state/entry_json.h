/* Stored entries as JSON, by their table's layout. */
#pragma once
#include "runtime/state/delta.h"
#include "runtime/state/table_layout.h"

/* Each writes an object. Bytes that the layout does not account for make it {"hex": "..."}. */
void entry_write_scope(const ParsedLayout *layout, ScopeId scope, Arena *arena, Buffer *json);
void entry_write_key(const ParsedLayout *layout, Slice key, Arena *arena, Buffer *json);
void entry_write_value(const ParsedLayout *layout, Slice value, Arena *arena, Buffer *json);

/* A string, in UTC, or null for the times that stand for "none" and "never". */
void entry_write_time(int64_t time_ms, Buffer *json);
