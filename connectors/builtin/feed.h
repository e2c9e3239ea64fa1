/* A source whose rows another thread of the process hands in, as lines of JSON. It keeps them until
 * they are committed, so a job that fails reads them again. No SQL can name it. */
#pragma once
#include "runtime/io/connector.h"

typedef struct Feed Feed;

/* Both live in `arena`, but for the lines that wait, which feed_clear() frees. */
Feed *feed_new(Arena *arena, const char *name, const Type *row);
const Table *feed_table(const Feed *feed);

/* Any thread may call these, and none waits for the reader. */
/* Each line ends in a line feed. If too many wait already, it drops the oldest, and returns true.
 */
bool feed_add(Feed *feed, Slice lines);
/* The table ends after the lines that it has. */
void feed_end(Feed *feed);
bool feed_has_ended(Feed *feed);
/* Drops the lines that wait. */
void feed_clear(Feed *feed);
