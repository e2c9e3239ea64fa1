/* What a source connector implements. The runtime owns the splits: it assigns them to workers,
 * picks the next to read, keeps their watermarks, and checkpoints their positions. */
#pragma once
#include "runtime/base/waker.h"
#include "runtime/io/connector.h"
#include "runtime/io/format.h"

#define SPLIT_NO_END INT64_MAX

/* A sequence of records that is read in order: a partition, a file, a part of a file. One thread at
 * a time uses it, though not always the same one. */
struct Split {
    /* Checkpointed. The connector gives them at discovery, and moves them as it reads. */
    const char *name; /* For people, and the split's identity from run to run. */
    int64_t start;
    int64_t position; /* Of the next record. */
    int64_t end;      /* Where a bounded split stops, or SPLIT_NO_END. */
    uint64_t check;   /* The connector's own, to notice that the input was swapped under it. */
    bool is_finished;
    /* The connector's own, where a number cannot say how far it has read. The runtime frees it. */
    Buffer bookmark;

    /* Not checkpointed, and zero at first. */
    int64_t available; /* How far the input is known to reach: the lag is this less `position`. */
    int64_t
        ready_at_ms; /* If set, when a split with nothing to read now will have more (steady). */
    /* If set, until when nothing could be learnt of the split, which then is no silence (steady).
     * TIME_NEVER while that lasts. */
    int64_t unheard_until_ms;
    void *cursor; /* The connector's own. */

    /* From place(), in a source of several parts. A split waits until all are finished that have
     * more parts after them. */
    size_t parts_after;
    /* It goes on where rows of the earlier parts leave off, and holds the watermark meanwhile. */
    bool is_sequel;
    const char *position_unit; /* In place of the source's. */
};

typedef struct SourceContext {
    const TableAccess *access;
    const Settings *settings;
    Waker *waker;       /* To be woken, from any thread, when a split that was dry has records. */
    bool may_divide;    /* The plan has no watermark and ignores the order of this table's rows. */
    bool is_query;      /* The job must change nothing outside, such as a group's offsets. */
    bool may_idle;      /* A split that is silent for long stops holding the watermark. */
    size_t queue_bytes; /* For records that have been fetched and not yet read. */
    /* For input that nothing else keeps. NULL if the job stores nothing. It is not mirrored. */
    const char *state_folder;
} SourceContext;

typedef struct Discovery Discovery;

/* Whether the source is new to the job. If not, a new split is new input, and is read from its
 * start. */
bool discovery_is_first(const Discovery *discovery);
bool discovery_knows(const Discovery *discovery, const char *split_name);
/* Copies the split and its name. A known name is ignored. */
void discovery_add(Discovery *discovery, const Split *split);
/* For each piece of input that can change in place, known or not, and however it is cut into
 * splits. A finished job is run anew if the names or the versions differ. */
void discovery_note_input(Discovery *discovery, const char *name, uint64_t version);
/* For a source of several parts. From now on the names of splits have `prefix` put before them, and
 * new ones are ignored unless `takes_new`. */
void discovery_enter_part(Discovery *discovery, const char *prefix, bool takes_new);

typedef struct ReadRequest {
    Arena *arena; /* For the batch. Reset before the reader's next call. */
    size_t most_records;
} ReadRequest;

typedef struct ReadResult {
    /* The columns of the access, with the origin's `offsets` and `records`, to which the bad
     * records refer as well. The runtime sets the origin's split. It may borrow from the reader or
     * the cursor until the reader's next call. */
    Decoded decoded;
    size_t record_count;
    size_t byte_count; /* Of the input that they took up. */
} ReadResult;

typedef struct SplitPosition {
    const char *name;
    int64_t position;
} SplitPosition;

struct SourceType {
    bool (*is_bounded)(const Table *table);
    /* Time between calls of discover() after the first, or 0 for none. May be NULL. */
    int64_t (*discovery_interval_ms)(const Table *table);
    const char *position_unit; /* "offset", "byte", "row" */

    /* Once per job. The context outlives the source. Like every open(), it leaves what it has made
     * in *source even if it fails, and close() is called on that unless it is NULL. */
    MUST_CHECK bool (*open)(const SourceContext *context, void **source, Error *error);
    /* At each start, and then periodically on a thread of its own, beside the readers. */
    MUST_CHECK bool (*discover)(void *source, Discovery *discovery, Error *error);
    /* For each split that is found or resumed, while no worker reads. May be NULL. */
    void (*place)(void *source, Split *split);
    /* After each step, for a sequel that waits: may change where it is to begin. */
    void (*move_sequel)(void *source, Split *split);
    /* Once per worker. */
    void *(*open_reader)(void *source);
    /* Reads what is at hand, and does not wait for more. If it neither gives a record nor moves the
     * position, the split counts as dry. `result` starts zeroed. */
    MUST_CHECK bool (*read)(void *reader, Split *split, const ReadRequest *request,
                            ReadResult *result, Error *error);
    /* After each step once the job is asked to stop, while nothing reads: takes in no more input.
     * The last checkpoint waits until it returns true, which it must do soon. May be NULL. */
    bool (*wind_down)(void *source);
    /* Before a commit, on the checkpoint thread: fails if the input has been swapped under the job.
     * All sources begin before any is waited for. Both may be NULL. */
    void (*begin_verifying)(void *source);
    MUST_CHECK bool (*verify)(void *source, Error *error);
    /* After a commit, on the checkpoint thread, with the splits that moved. May be NULL. */
    void (*committed)(void *source, const SplitPosition *positions, size_t count);
    /* On a thread of its own, beside the readers: moves each position to where its split's input
     * ends now. It gives up after about a second, and leaves them as they are. May be NULL. */
    void (*measure)(void *source, SplitPosition *splits, size_t count);
    /* Writes where a record is, such as "line 7", for a message. May be NULL. */
    void (*locate)(void *source, const Split *split, int64_t offset, Buffer *text);
    /* For a split with a cursor, once it is finished or the job ends. May be NULL. */
    void (*close_split)(void *source, Split *split);
    void (*close_reader)(void *reader);
    void (*close)(void *source);
};
