#include "runtime/checkpoint/recovery.h"

#include "runtime/base/clock.h"
#include "runtime/base/log.h"
#include "runtime/checkpoint/manifest.h"
#include "runtime/checkpoint/marker.h"

#include <inttypes.h>

/* A broker answers a commit before it shows the marker, so a misfit is read again a few times. */
#define MARKER_READS 4
#define MARKER_PAUSE_MS 250

#define MISFIT_HINT                                                                                \
    "If another copy of the job has run, use its --state-dir. Otherwise take a savepoint of this " \
    "state and start from it with --from-savepoint, or start over with --fresh. Output may then "  \
    "repeat."

typedef struct LocalState {
    bool has_latest;
    Checkpoint latest;
    bool is_published; /* The job ended cleanly after `latest`. */
    bool has_pending;
    bool is_pending_whole; /* One that a crash cut short cannot have been committed. */
    uint64_t pending_id;
    Checkpoint pending;
} LocalState;

typedef enum Verdict {
    VERDICT_NEW,
    VERDICT_LATEST,
    VERDICT_PENDING,
    VERDICT_FINISHED_ELSEWHERE,
    VERDICT_MISFIT,
} Verdict;

/* The id after the last checkpoint that counts. Any file may vouch for that one, so that a lost
 * delta is an error and not a step back. */
static bool find_next_id(const Store *store, uint64_t *next_id, Error *error) {
    uint64_t after_published = 0;
    uint64_t after_pending = 0;
    TRY(store_next_id(store, STORED_DELTA, next_id, error));
    TRY(store_next_id(store, STORED_PUBLISHED, &after_published, error));
    TRY(store_next_id(store, STORED_PENDING, &after_pending, error));
    /* A power cut may have kept the next pending file, and undone the rename before it. */
    if (after_pending >= 2 && store_has(store, after_pending - 2, STORED_PENDING)) {
        after_pending--;
    }
    *next_id = MAX(MAX(*next_id, after_published), MAX(after_pending, 1) - 1);
    return true;
}

static bool read_local_state(const Store *store, LocalState *local, Error *error) {
    TRY(find_next_id(store, &local->pending_id, error));
    local->has_latest = local->pending_id > 0;
    if (local->has_latest) {
        TRY(store_read(store, local->pending_id - 1, STORED_DELTA, &local->latest, error));
        local->is_published = store_has(store, local->latest.id, STORED_PUBLISHED);
    }
    local->has_pending = store_has(store, local->pending_id, STORED_PENDING);
    if (local->has_pending) {
        local->is_pending_whole =
            store_read(store, local->pending_id, STORED_PENDING, &local->pending, error);
        TRY(local->is_pending_whole || error->code == ERROR_STATE);
    }
    return true;
}

/* Whether no marker can have told of any output that `latest` does not account for. */
static bool needs_no_marker(const LocalState *local) {
    if (local->is_pending_whole && local->pending.has_marker && !local->pending.is_blank) {
        return false;
    }
    return !local->has_latest || !local->latest.has_marker || local->latest.is_blank ||
           local->latest.is_finished || local->is_published;
}

static Verdict judge(const LocalState *local, const char *marker) {
    uint64_t fingerprint = 0;
    if (local->is_pending_whole && marker_names(marker, &local->pending)) {
        return VERDICT_PENDING;
    }
    if (local->has_latest && marker_names(marker, &local->latest)) {
        return VERDICT_LATEST;
    }
    if (marker[0] == '\0' && needs_no_marker(local)) {
        return local->has_latest ? VERDICT_LATEST : VERDICT_NEW;
    }
    const bool has_nothing_to_lose =
        !local->has_latest || local->latest.is_blank || local->latest.is_finished;
    return has_nothing_to_lose && marker_is_finished(marker, &fingerprint)
               ? VERDICT_FINISHED_ELSEWHERE
               : VERDICT_MISFIT;
}

static bool refuse_misfit(const Store *store, const LocalState *local, const char *marker,
                          Error *error) {
    const char *folder = store_name(store);
    if (marker[0] == '\0') {
        error_set(error, ERROR_STATE,
                  "the job did not stop cleanly, and Kafka no longer has its commit marker, so it "
                  "is unknown which checkpoint in %s counts",
                  folder);
    } else if (local->has_latest && !local->is_pending_whole && !local->is_published &&
               marker_id(marker) == local->pending_id) {
        char *path = store_describe(store, local->pending_id, STORED_PENDING);
        error_set(error, ERROR_STATE,
                  "the job's commit marker in Kafka (\"%s\") names the checkpoint %s, which is "
                  "missing or damaged",
                  marker, path);
        free(path);
    } else if (!local->has_latest) {
        error_set(error, ERROR_STATE,
                  "this job has committed output to Kafka before (marker \"%s\"), but %s holds no "
                  "state",
                  marker, folder);
    } else {
        error_set(error, ERROR_STATE,
                  "the job's commit marker in Kafka (\"%s\") names none of the checkpoints in %s, "
                  "whose last is %" PRIu64,
                  marker, folder, local->latest.id);
    }
    return error_hint(error, MISFIT_HINT);
}

static bool ask_committer(const Store *store, const Committer *committer, const LocalState *local,
                          char marker[MARKER_BYTES], Verdict *verdict, Error *error) {
    *verdict = VERDICT_MISFIT;
    for (int read = 0; read < MARKER_READS && *verdict == VERDICT_MISFIT; read++) {
        clock_sleep_ms(read == 0 ? 0 : MARKER_PAUSE_MS);
        TRY(committer->type->read_marker(committer->self, marker, error));
        *verdict = judge(local, marker);
    }
    if (*verdict != VERDICT_MISFIT) {
        TRY(committer->type->fence(committer->self, error));
        TRY(committer->type->read_marker(committer->self, marker, error));
        *verdict = judge(local, marker);
    }
    return *verdict != VERDICT_MISFIT || refuse_misfit(store, local, marker, error);
}

/* The job's new identity may have a marker from an earlier time, or from an attempt at the next
 * checkpoint. A later one is that of a copy which has got further. */
static bool take_new_identity(const RecoveryRequest *request, uint64_t next_id, Error *error) {
    const Committer *committer = request->committer;
    char marker[MARKER_BYTES];
    TRY(committer->type->read_marker(committer->self, marker, error));
    if (marker_id(marker) > next_id) {
        error_set(
            error, ERROR_STATE,
            "a job with this name and these sinks has a later commit marker in Kafka (\"%s\") "
            "than any checkpoint in %s",
            marker, store_name(request->store));
        return error_hint(error, MISFIT_HINT);
    }
    return committer->type->fence(committer->self, error);
}

/* An edit has changed the committer's identity. What counts so far is known under the former one,
 * which is empty if the job had no committer. */
static bool hand_over(const RecoveryRequest *request, const char *identity, const LocalState *local,
                      char marker[MARKER_BYTES], Verdict *verdict, Error *error) {
    const CommitterType *type = request->committer->type;
    if (identity[0] != '\0') {
        const Committer former = {type, type->open_former(request->committer->self, identity)};
        const bool succeeded =
            ask_committer(request->store, &former, local, marker, verdict, error);
        type->close(former.self);
        TRY(succeeded);
    }
    return take_new_identity(request, local->pending_id + (*verdict == VERDICT_PENDING), error);
}

/* A pending checkpoint of another identity than the latest is the first of its run. It holds no
 * rows, so it need not count even if it was committed. */
static bool find_former_identity(Arena *arena, LocalState *local, const char **identity,
                                 Error *error) {
    Manifest latest;
    Manifest pending;
    if (!local->has_latest || local->latest.is_finished) {
        return true;
    }
    TRY(manifest_read(arena, local->latest.manifest, &latest, error));
    if (local->is_pending_whole) {
        TRY(manifest_read(arena, local->pending.manifest, &pending, error));
        local->is_pending_whole = strcmp(pending.committer, latest.committer) == 0;
    }
    const bool has_read =
        !local->latest.is_blank || (local->is_pending_whole && !local->pending.is_blank);
    *identity = has_read ? latest.committer : *identity;
    return true;
}

static bool consult_marker(const RecoveryRequest *request, LocalState *local,
                           char marker[MARKER_BYTES], Verdict *verdict, Error *error) {
    const Committer *committer = request->committer;
    const char *identity = committer->type->identity(committer->self);
    const char *former = identity;
    Arena arena = {0};
    const bool succeeded =
        find_former_identity(&arena, local, &former, error) &&
        (strcmp(former, identity) == 0
             ? ask_committer(request->store, committer, local, marker, verdict, error)
             : hand_over(request, former, local, marker, verdict, error));
    arena_free(&arena);
    return succeeded;
}

static bool check_same_job(const RecoveryRequest *request, const Checkpoint *checkpoint,
                           bool is_published, Error *error) {
    return checkpoint->is_finished ||
           request->check_fit(request->context, checkpoint, is_published, error);
}

static bool adopt(const RecoveryRequest *request, Checkpoint *checkpoint, Recovery *recovery,
                  Error *error) {
    if (!check_same_job(request, checkpoint, recovery->is_published, error)) {
        /* A job that never read a record has nothing that another could lose. */
        return checkpoint->is_blank;
    }
    recovery->kind = checkpoint->is_finished ? RECOVERY_FINISHED : RECOVERY_RESUME;
    recovery->fingerprint = checkpoint->fingerprint;
    recovery->has_checkpoint = true;
    recovery->checkpoint = *checkpoint;
    *checkpoint = (Checkpoint){0};
    return true;
}

static bool settle(const RecoveryRequest *request, LocalState *local, Recovery *recovery,
                   Error *error) {
    /* Before any fencing, so that a refused job does no harm. */
    if (local->has_latest && !local->latest.is_blank) {
        TRY(check_same_job(request, &local->latest, local->is_published, error));
    }
    char marker[MARKER_BYTES] = "";
    Verdict verdict = local->has_latest ? VERDICT_LATEST : VERDICT_NEW;
    if (request->committer->type != NULL) {
        TRY(consult_marker(request, local, marker, &verdict, error));
    }
    if (verdict == VERDICT_PENDING) {
        TRY(store_promote(request->store, &local->pending, error));
        return adopt(request, &local->pending, recovery, error);
    }
    /* This also makes the last rename durable, before any output is published for it. */
    if (local->has_pending || (local->has_latest && !local->is_published)) {
        TRY(store_clear_pending(request->store, local->pending_id, error));
    }
    if (verdict == VERDICT_LATEST) {
        recovery->is_published = local->is_published;
        return adopt(request, &local->latest, recovery, error);
    }
    if (marker_is_finished(marker, &recovery->fingerprint)) {
        recovery->kind = RECOVERY_FINISHED;
    }
    return true;
}

static bool start_over(const RecoveryRequest *request, Error *error) {
    const Committer *committer = request->committer;
    log_warning("--fresh: any earlier state in %s is discarded, so output may repeat",
                store_name(request->store));
    return committer->type == NULL || committer->type->fence(committer->self, error);
}

/* Claiming the state in S3 fences its owner, which a job that is to be refused must not do. */
static bool check_before_claim(const RecoveryRequest *request, Error *error) {
    Checkpoint newest;
    bool is_found = false;
    const bool succeeded =
        store_peek(request->store, true, &newest, &is_found, error) &&
        (!is_found || newest.is_blank || check_same_job(request, &newest, true, error));
    checkpoint_free(&newest);
    return succeeded;
}

bool recovery_decide(const RecoveryRequest *request, Recovery *recovery, Error *error) {
    *recovery = (Recovery){.kind = RECOVERY_NEW};
    TRY(request->is_fresh || check_before_claim(request, error));
    TRY(store_claim(request->store, request->is_fresh, error));
    if (request->is_fresh) {
        return start_over(request, error);
    }
    LocalState local = {0};
    const bool succeeded =
        read_local_state(request->store, &local, error) && settle(request, &local, recovery, error);
    checkpoint_free(&local.latest);
    checkpoint_free(&local.pending);
    return succeeded;
}
