/* What a sink connector implements. Output becomes visible in one of two ways:
 *
 * - In the transaction of the job's one Committer, whose commit decides whether a checkpoint
 * counts.
 * - After the commit. Each writer's cut() says what is to be published. That goes into the
 *   checkpoint's outbox, and publish() gets it once the checkpoint counts, and again after a crash.
 */
#pragma once
#include "runtime/base/patience.h"
#include "runtime/io/connector.h"
#include "runtime/io/format.h"
#include "runtime/io/refused_rows.h"
#include "runtime/metrics/meter.h"

#define MARKER_BYTES 128

/* The checkpoint thread calls these, but for cancel(). A marker is short ASCII text. */
typedef struct CommitterType {
    /* The name under which it commits, which an edit of the job may change. It lives as long as the
     * committer. Connects to nothing. */
    const char *(*identity)(void *committer);
    /* Another committer of this type, to read the marker and to fence under the identity that the
     * job had before. The caller closes it. */
    void *(*open_former)(void *committer, const char *identity);
    /* The marker of the last committed transaction, or "" if there is none. Before fence() it must
     * not wait for an open transaction; afterwards it must be certain. */
    MUST_CHECK bool (*read_marker)(void *committer, char marker[MARKER_BYTES], Error *error);
    /* Shuts out every earlier copy of the job, and settles its open transaction. */
    MUST_CHECK bool (*fence)(void *committer, Error *error);
    /* Commits the marker and all output tagged with `checkpoint`; every writer has been cut. Output
     * for the next checkpoint may arrive meanwhile, and is held. Fails with ERROR_FENCED, with
     * ERROR_COMMIT if recovery may help, or with another code if it cannot. */
    MUST_CHECK bool (*commit)(void *committer, uint64_t checkpoint, const char *marker,
                              Error *error);
    /* From any thread, when the job fails: whoever waits returns with ERROR_CANCELLED. */
    void (*cancel)(void *committer);
    /* After all sinks are closed. Aborts an open transaction. */
    void (*close)(void *committer);
} CommitterType;

typedef struct Committer {
    const CommitterType *type; /* NULL until a sink sets one up. Later sinks may join it. */
    void *self;
} Committer;

typedef struct SinkContext {
    const TableAccess *access;
    const Settings *settings;
    bool is_updating; /* Whether batches may carry changes. */
    /* It takes dead letters or late rows. Such a sink opens last, and may be added to a job that
     * then resumes, so it must not change the identity that the other sinks give the job. */
    bool takes_rejects;
    bool is_side; /* It takes metrics or events, which are written at least once by design. */
    uint64_t main_sinks_hash; /* Of the locations of the job's sinks that take no rejects. */
    const char
        *feed_name; /* What it is given, in words that change only with the query. May be NULL. */
    const char *job_name;
    size_t
        job_number; /* Among the jobs of its script, from 1. Each needs an identity of its own. */
    /* NULL for a job that cannot resume, which must not fence one that can. */
    Committer *committer;
    size_t queue_bytes; /* For records on their way out. */
    Meter *meters;      /* By worker index. A writer notes its waits and its bytes in its own. */
    const Patience
        *patience;        /* It ends soon after the job has been asked to stop, or has failed. */
    RefusedRows *refused; /* For the rows that the store refuses after their commit. */
} SinkContext;

/* What a sink needs to clean up after a crash. */
typedef struct SinkRecovery {
    /* Names this sink of this job from checkpoint 0 on, and differs after --fresh. */
    uint64_t instance_id;
    uint64_t checkpoint; /* The last that counts. */
    const Slice *outbox; /* What the writers' cut() gave for it, empty ones left out. */
    size_t outbox_count;
    bool is_sent;  /* publish() is known to have returned for all of it. */
    bool is_blank; /* The job had read nothing yet. */
    /* A savepoint is taking over. The checkpoint may be of any age, and its job may have gone on
     * since, so the traces of what became of its output may be gone. That must not stop the job.
     * Another call follows, for the instance that is to run. */
    bool is_left_behind;
} SinkRecovery;

/* A row that the sink's store would never take. */
typedef struct Refusal {
    size_t row;
    const char *reason;
    bool is_too_large;
} Refusal;

typedef LIST(Refusal) Refusals;

/* All callbacks but open(), open_writer() and write() may be NULL. */
struct SinkType {
    const struct StoreType *store; /* Of a sink that is the common outbox. */
    bool accepts_updates;
    /* Whether rows are seen at once, and not only after a commit. */
    bool is_immediate;
    /* "exactly-once" or what else holds for this table, for `weir explain`. */
    const char *(*guarantee)(const Table *table);
    /* The same, in a job that opens `earlier`, a sink of this connector, before it. NULL if that
     * one has no say. The first that has a say decides. */
    const char *(*guarantee_after)(const Table *table, const Table *earlier);
    /* Whether advance() must get the watermark. The planner drops one that nothing needs. */
    bool (*needs_watermark)(const Table *table);
    /* What an access with an Overwrite may replace: the table's location, or a path within that.
     * NULL if the connector cannot overwrite. */
    const char *(*overwritten_location)(Arena *arena, const TableAccess *access);

    /* Once per INSERT, before recovery, so it must change nothing outside. The context outlives the
     * sink. It leaves what it has made in *sink even if it fails, for close(). */
    MUST_CHECK bool (*open)(const SinkContext *context, void **sink, Error *error);
    /* When a job resumes, before recover(), to take up what seal() gave. Unlike recover(), it gets
     * the outbox after a clean stop and from a savepoint too. It must change nothing outside. */
    MUST_CHECK bool (*take_up)(void *sink, const SinkRecovery *last, Error *error);
    /* Before any writer opens, also for a new job: publishes the outbox again, and removes
     * what was written after the checkpoint. Without it, publish() gets the outbox. */
    MUST_CHECK bool (*recover)(void *sink, const SinkRecovery *recovery, Error *error);

    /* A writer belongs to one worker. */
    void *(*open_writer)(void *sink, size_t worker_index);
    /* `checkpoint` is the one that will commit these rows. */
    MUST_CHECK bool (*write)(void *writer, const Batch *batch, uint64_t checkpoint, Error *error);
    /* The rows that the last write() left out, borrowed until the next. They are dead letters. */
    const Refusals *(*refusals)(void *writer);
    /* Before end_step(), with the watermark and the processing time. All writers get the same. */
    void (*advance)(void *writer, int64_t watermark, int64_t now_ms);
    /* The end of a step. Hand rows on here, since a split may move to another worker afterwards. */
    MUST_CHECK bool (*end_step)(void *writer, Error *error);
    /* When an otherwise idle job should take a checkpoint for this writer's sake, by
     * clock_steady_ms(), or TIME_NEVER. */
    int64_t (*next_cut_ms)(void *writer);
    /* From any thread: whether so much waits for a checkpoint that one must be cut at once. */
    bool (*is_full)(void *sink);
    /* After end_step(), when a checkpoint is cut. `is_last` if the job then stops or is finished.
     */
    MUST_CHECK bool (*cut)(void *writer, bool is_last, Buffer *outbox, Error *error);
    /* For every checkpoint, also a run's first, for which no writer is cut. The writers stand
     * still. It gives an outbox of the sink as a whole, which follows theirs. */
    void (*seal)(void *sink, bool is_finished, Buffer *outbox);

    /* On the checkpoint thread, for each outbox that is not empty. prepare() comes before the
     * checkpoint is written, and makes durable what the outbox refers to. */
    MUST_CHECK bool (*prepare)(void *sink, Slice outbox, Error *error);
    MUST_CHECK bool (*publish)(void *sink, Slice outbox, Error *error);
    /* Once the job has ended without an error, after the last publish(). */
    MUST_CHECK bool (*finish)(void *sink, Error *error);

    void (*close_writer)(void *writer);
    void (*close)(void *sink);
};
