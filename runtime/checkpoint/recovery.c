#include "runtime/checkpoint/recovery.h"

#include "runtime/base/clock.h"
#include "runtime/base/log.h"
#include "runtime/checkpoint/manifest.h"
#include "runtime/checkpoint/marker.h"
#include "runtime/checkpoint/store_tip.h"

#include <inttypes.h>

/* A broker answers a commit before it shows the marker, so a misfit is read again a few times. */
#define MARKER_READS 4
#define MARKER_PAUSE_MS 250

#define MISFIT_HINT                                                                                \
    "If another copy of the job has run, use its --state-dir. Otherwise take a savepoint of this " \
    "state and start from it with --from-savepoint, or start over with --fresh. Output may then "  \
    "repeat."

typedef enum Verdict {
    VERDICT_NEW,
    VERDICT_LATEST,
    VERDICT_PENDING,
    VERDICT_FINISHED_ELSEWHERE,
    VERDICT_OVERTAKEN, /* In a rehearsal: by a later checkpoint than those that were read. */
    VERDICT_MISFIT,
} Verdict;

/* Which checkpoint counts, by the store and the marker. */
typedef struct Inquiry {
    const RecoveryRequest *request;
    bool is_rehearsal; /* It fences nobody, and a copy of the job may be committing meanwhile. */
    StoreTip tip;
    char marker[MARKER_BYTES];
    Verdict verdict;
} Inquiry;

/* Whether no marker can have told of any output that `latest` does not account for. */
static bool needs_no_marker(const StoreTip *tip) {
    if (tip->is_pending_whole && tip->pending.has_marker && !tip->pending.is_blank) {
        return false;
    }
    return !tip->has_latest || !tip->latest.has_marker || tip->latest.is_blank ||
           tip->latest.is_finished || tip->is_published;
}

static Verdict judge(const StoreTip *tip, const char *marker) {
    uint64_t fingerprint = 0;
    if (tip->is_pending_whole && marker_names(marker, &tip->pending)) {
        return VERDICT_PENDING;
    }
    if (tip->has_latest && marker_names(marker, &tip->latest)) {
        return VERDICT_LATEST;
    }
    if (marker[0] == '\0' && needs_no_marker(tip)) {
        return tip->has_latest ? VERDICT_LATEST : VERDICT_NEW;
    }
    const bool has_nothing_to_lose =
        !tip->has_latest || tip->latest.is_blank || tip->latest.is_finished;
    return has_nothing_to_lose && marker_is_finished(marker, &fingerprint)
               ? VERDICT_FINISHED_ELSEWHERE
               : VERDICT_MISFIT;
}

static bool refuse_misfit(const Store *store, const StoreTip *tip, const char *marker,
                          Error *error) {
    const char *folder = store_name(store);
    if (marker[0] == '\0') {
        error_set(error, ERROR_STATE,
                  "the job did not stop cleanly, and Kafka no longer has its commit marker, so it "
                  "is unknown which checkpoint in %s counts",
                  folder);
    } else if (tip->has_latest && !tip->is_pending_whole && !tip->is_published &&
               marker_id(marker) == tip->pending_id) {
        char *path = store_describe(store, tip->pending_id, STORED_PENDING);
        error_set(error, ERROR_STATE,
                  "the job's commit marker in Kafka (\"%s\") names the checkpoint %s, which is "
                  "missing or damaged",
                  marker, path);
        free(path);
    } else if (!tip->has_latest) {
        error_set(error, ERROR_STATE,
                  "this job has committed output to Kafka before (marker \"%s\"), but %s holds no "
                  "state",
                  marker, folder);
    } else {
        error_set(error, ERROR_STATE,
                  "the job's commit marker in Kafka (\"%s\") names none of the checkpoints in %s, "
                  "whose last is %" PRIu64,
                  marker, folder, tip->latest.id);
    }
    return error_hint(error, MISFIT_HINT);
}

static bool read_verdict(Inquiry *inquiry, const Committer *committer, Error *error) {
    TRY(committer->type->read_marker(committer->self, inquiry->marker, error));
    inquiry->verdict = judge(&inquiry->tip, inquiry->marker);
    if (inquiry->is_rehearsal && inquiry->verdict == VERDICT_MISFIT &&
        marker_id(inquiry->marker) >= MAX(inquiry->tip.pending_id, 1)) {
        inquiry->verdict = VERDICT_OVERTAKEN;
    }
    return true;
}

static bool fence(const Inquiry *inquiry, const Committer *committer, Error *error) {
    return inquiry->is_rehearsal || committer->type->fence(committer->self, error);
}

static bool ask_committer(Inquiry *inquiry, const Committer *committer, Error *error) {
    inquiry->verdict = VERDICT_MISFIT;
    for (int read = 0; read < MARKER_READS && inquiry->verdict == VERDICT_MISFIT; read++) {
        clock_sleep_ms(read == 0 ? 0 : MARKER_PAUSE_MS);
        TRY(read_verdict(inquiry, committer, error));
    }
    if (inquiry->verdict != VERDICT_MISFIT) {
        TRY(fence(inquiry, committer, error) && read_verdict(inquiry, committer, error));
    }
    return inquiry->verdict != VERDICT_MISFIT ||
           refuse_misfit(inquiry->request->store, &inquiry->tip, inquiry->marker, error);
}

/* The job's new identity may have a marker from an earlier time, or from an attempt at the next
 * checkpoint. A later one is that of a copy which has got further. */
static bool take_new_identity(const Inquiry *inquiry, Error *error) {
    const Committer *committer = inquiry->request->committer;
    char marker[MARKER_BYTES];
    TRY(committer->type->read_marker(committer->self, marker, error));
    if (marker_id(marker) > inquiry->tip.pending_id + (inquiry->verdict == VERDICT_PENDING)) {
        error_set(
            error, ERROR_STATE,
            "a job with this name and these sinks has a later commit marker in Kafka (\"%s\") "
            "than any checkpoint in %s",
            marker, store_name(inquiry->request->store));
        return error_hint(error, MISFIT_HINT);
    }
    return fence(inquiry, committer, error);
}

/* An edit has changed the committer's identity. What counts so far is known under the former one,
 * which is empty if the job had no committer. */
static bool hand_over(Inquiry *inquiry, const char *identity, Error *error) {
    const Committer *committer = inquiry->request->committer;
    if (identity[0] != '\0') {
        const Committer former = {committer->type,
                                  committer->type->open_former(committer->self, identity)};
        const bool succeeded = ask_committer(inquiry, &former, error);
        former.type->close(former.self);
        TRY(succeeded);
    }
    return take_new_identity(inquiry, error);
}

/* A pending checkpoint of another identity than the latest is the first of its run. It holds no
 * rows, so it need not count even if it was committed. */
static bool find_former_identity(Arena *arena, StoreTip *tip, const char **identity, Error *error) {
    Manifest latest;
    Manifest pending;
    if (!tip->has_latest || tip->latest.is_finished) {
        return true;
    }
    TRY(manifest_read(arena, tip->latest.manifest, &latest, error));
    if (tip->is_pending_whole) {
        TRY(manifest_read(arena, tip->pending.manifest, &pending, error));
        tip->is_pending_whole = strcmp(pending.committer, latest.committer) == 0;
    }
    const bool has_read =
        !tip->latest.is_blank || (tip->is_pending_whole && !tip->pending.is_blank);
    *identity = has_read ? latest.committer : *identity;
    return true;
}

static bool consult_marker(Inquiry *inquiry, Error *error) {
    const Committer *committer = inquiry->request->committer;
    const char *identity = committer->type->identity(committer->self);
    const char *former = identity;
    Arena arena = {0};
    const bool succeeded = find_former_identity(&arena, &inquiry->tip, &former, error) &&
                           (strcmp(former, identity) == 0 ? ask_committer(inquiry, committer, error)
                                                          : hand_over(inquiry, former, error));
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

static bool inquire(Inquiry *inquiry, Error *error) {
    const StoreTip *tip = &inquiry->tip;
    /* Before any fencing, so that a refused job does no harm. */
    if (tip->has_latest && !tip->latest.is_blank) {
        TRY(check_same_job(inquiry->request, &tip->latest, tip->is_published, error));
    }
    inquiry->verdict = tip->has_latest ? VERDICT_LATEST : VERDICT_NEW;
    return inquiry->request->committer->type == NULL || consult_marker(inquiry, error);
}

static bool follow_verdict(Inquiry *inquiry, Recovery *recovery, Error *error) {
    const RecoveryRequest *request = inquiry->request;
    StoreTip *tip = &inquiry->tip;
    const Verdict verdict = inquiry->verdict;
    if (verdict == VERDICT_PENDING) {
        TRY(store_promote(request->store, &tip->pending, error));
        return adopt(request, &tip->pending, recovery, error);
    }
    /* This also makes the last rename durable, before any output is published for it. */
    if (tip->has_pending || (tip->has_latest && !tip->is_published)) {
        TRY(store_clear_pending(request->store, tip->pending_id, error));
    }
    if (verdict == VERDICT_LATEST) {
        recovery->is_published = tip->is_published;
        return adopt(request, &tip->latest, recovery, error);
    }
    if (marker_is_finished(inquiry->marker, &recovery->fingerprint)) {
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

static bool rehearse_with(Inquiry *inquiry, Error *error) {
    bool is_found = false;
    if (!store_tip_peek(inquiry->request->store, &inquiry->tip, &is_found, error)) {
        /* The working copy may make up for a damaged object. */
        return error->code == ERROR_STATE;
    }
    TRY(!is_found || inquire(inquiry, error));
    const Checkpoint *pending = &inquiry->tip.pending;
    return inquiry->verdict != VERDICT_PENDING || pending->is_blank ||
           check_same_job(inquiry->request, pending, false, error);
}

/* Claiming the state in S3 fences its owner, which a job that is to be refused must not do. */
static bool rehearse(const RecoveryRequest *request, Error *error) {
    Inquiry inquiry = {request, .is_rehearsal = true};
    const bool succeeded = rehearse_with(&inquiry, error);
    store_tip_free(&inquiry.tip);
    return succeeded;
}

bool recovery_decide(const RecoveryRequest *request, Recovery *recovery, Error *error) {
    *recovery = (Recovery){.kind = RECOVERY_NEW};
    TRY(request->is_fresh || rehearse(request, error));
    TRY(store_claim(request->store, request->is_fresh, error));
    if (request->is_fresh) {
        return start_over(request, error);
    }
    Inquiry inquiry = {request};
    const bool succeeded = store_tip_read(request->store, &inquiry.tip, error) &&
                           inquire(&inquiry, error) && follow_verdict(&inquiry, recovery, error);
    store_tip_free(&inquiry.tip);
    return succeeded;
}
