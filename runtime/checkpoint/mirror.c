/* Who owns the state in S3: claiming it, losing it and giving it back. */
#include "runtime/checkpoint/mirror.h"

#include "runtime/base/log.h"
#include "runtime/base/random.h"
#include "runtime/checkpoint/mirror_objects.h"
#include "runtime/checkpoint/mirror_parts.h"

#include <inttypes.h>
#include <stdio.h>

/* A running owner may change the head between our reading it and our swapping it. */
#define MOST_CLAIMING_RACES 50

Mirror *mirror_create(const S3Address *address) {
    Mirror *mirror = MEMORY_NEW(Mirror, 1);
    *mirror =
        (Mirror){.address = *address, .owner = random_u64(), .mutex = PTHREAD_MUTEX_INITIALIZER};
    mirror->client = s3_client_create(&mirror->address);
    return mirror;
}

void mirror_destroy(Mirror *mirror) {
    if (mirror != NULL) {
        s3_client_destroy(mirror->client);
        free(mirror->files.items);
        free(mirror);
    }
}

const char *mirror_uri(const Mirror *mirror) {
    return mirror->address.uri;
}

S3Client *mirror_client(const Mirror *mirror) {
    return mirror->client;
}

bool mirror_fetch_head(Mirror *mirror, MirrorHead *head, S3Version *version, Error *error) {
    *head = (MirrorHead){0};
    Buffer bytes = {0};
    const bool succeeded =
        s3_get(mirror->client, MIRROR_HEAD_NAME, &bytes, version, error) &&
        (!s3_exists(version) ||
         mirror_head_read(buffer_slice(&bytes), mirror_uri(mirror), head, error));
    head->files.count = succeeded ? head->files.count : 0;
    buffer_free(&bytes);
    return succeeded;
}

static bool swap_head(Mirror *mirror, uint64_t owner, const MirrorFiles *files, bool *is_swapped,
                      Error *error) {
    Buffer bytes = {0};
    mirror_head_write(&(MirrorHead){owner, mirror->predecessor, ++mirror->serial, *files}, &bytes);
    const bool succeeded = s3_swap(mirror->client, MIRROR_HEAD_NAME, buffer_slice(&bytes),
                                   &mirror->version, is_swapped, error);
    buffer_free(&bytes);
    return succeeded;
}

bool mirror_report_missing_head(const Mirror *mirror, Error *error) {
    error_set(error, ERROR_STATE, "%s/" MIRROR_HEAD_NAME " is missing, but the job has run before",
              mirror_uri(mirror));
    return error_hint(error,
                      "Check 'execution.checkpointing.dir', or restore the object. Otherwise "
                      "--fresh starts over, after which output may repeat.");
}

static bool report_fenced(const Mirror *mirror, Error *error) {
    error_set(error, ERROR_FENCED, "another copy of the job has taken over the state in %s",
              mirror_uri(mirror));
    return error_hint(error, "If that is a different job, give each a 'pipeline.name' of its own.");
}

bool mirror_check_still_owner(Mirror *mirror, Error *error) {
    MirrorHead head;
    S3Version version;
    const bool is_read = mirror_fetch_head(mirror, &head, &version, error);
    free(head.files.items);
    TRY(is_read && (s3_exists(&version) || mirror_report_missing_head(mirror, error)));
    return head.owner == mirror->owner || report_fenced(mirror, error);
}

/* A server that knows no conditions would take every write, and fence nobody. */
static bool check_conditions_hold(Mirror *mirror, Error *error) {
    char text[32];
    snprintf(text, sizeof(text), "%016" PRIx64, random_u64());
    S3Version wrong = {"\"00000000000000000000000000000000\""};
    bool is_swapped = false;
    TRY(s3_swap(mirror->client, "weir.probe", slice_of(text), &wrong, &is_swapped, error));
    if (!is_swapped) {
        return true;
    }
    TRY(s3_delete(mirror->client, "weir.probe", error));
    error_set(error, ERROR_REFUSED, "the server at %s ignores If-Match on a write",
              mirror->address.bucket_url);
    return error_hint(error, "Without it two copies of a job could spoil each other's state. Use a "
                             "version of the server that has conditional writes.");
}

static MirrorOutlook outlook_of(const Mirror *mirror, const MirrorHead *head) {
    if (head->predecessor != mirror->owner) {
        return OUTLOOK_NONE;
    }
    return head->owner == 0 ? OUTLOOK_GIVEN_BACK : OUTLOOK_UNDECIDED;
}

/* The last owner whose claim was final, unless that is this process. */
static uint64_t predecessor_of(const Mirror *mirror, const MirrorHead *head) {
    const uint64_t last = head->predecessor != 0 ? head->predecessor : head->owner;
    return mirror->is_settled || last == mirror->owner ? 0 : last;
}

static bool try_claim(Mirror *mirror, MirrorClaim claim, bool *is_claimed, Error *error) {
    MirrorHead head;
    const bool is_read = mirror_fetch_head(mirror, &head, &mirror->version, error);
    free(mirror->files.items);
    mirror->files = head.files;
    TRY(is_read || (claim == CLAIM_FRESH && error->code == ERROR_STATE));
    if (!s3_exists(&mirror->version)) {
        TRY(claim != CLAIM_EXISTING || mirror_report_missing_head(mirror, error));
    } else if (mirror->is_settled && head.owner != mirror->owner &&
               outlook_of(mirror, &head) != OUTLOOK_GIVEN_BACK) {
        return report_fenced(mirror, error);
    }
    mirror->predecessor = predecessor_of(mirror, &head);
    const bool is_answered = swap_head(mirror, mirror->owner, &mirror->files, is_claimed, error);
    if (!is_answered || !*is_claimed) {
        mirror->predecessor = 0;
    }
    return is_answered;
}

/* The objects are listed first. One that was there then, and that the claimed head does not name,
 * can be named by no later head, whoever writes it. */
static bool claim_and_sweep(Mirror *mirror, MirrorClaim claim, Arena *arena, Error *error) {
    S3Names objects = {0};
    TRY(s3_list(mirror->client, MIRROR_OBJECTS, arena, &objects, error));
    TRY(mirror->has_claimed || check_conditions_hold(mirror, error));
    if (claim == CLAIM_ANY && (objects.count > 0 || mirror->has_claimed)) {
        claim = CLAIM_EXISTING;
    }
    bool is_claimed = false;
    for (int race = 0; race < MOST_CLAIMING_RACES && !is_claimed; race++) {
        TRY(try_claim(mirror, claim, &is_claimed, error));
    }
    if (!is_claimed) {
        return error_set(error, ERROR_UNAVAILABLE,
                         "cannot take over %s/" MIRROR_HEAD_NAME ", which keeps changing",
                         mirror_uri(mirror));
    }
    mirror->has_claimed = true;
    for (size_t i = 0; i < objects.count; i++) {
        TRY(!mirror_objects_is_garbage(objects.items[i], &mirror->files) ||
            s3_delete(mirror->client, objects.items[i], error));
    }
    return true;
}

bool mirror_claim(Mirror *mirror, MirrorClaim claim, Error *error) {
    Arena arena = {0};
    const bool succeeded = claim_and_sweep(mirror, claim, &arena, error);
    arena_free(&arena);
    return succeeded;
}

bool mirror_commit_files(Mirror *mirror, const MirrorFiles *files, Error *error) {
    bool is_swapped = false;
    TRY(swap_head(mirror, mirror->owner, files, &is_swapped, error));
    return is_swapped ||
           (mirror_check_still_owner(mirror, error) &&
            error_set(error, ERROR_COMMIT, "%s/" MIRROR_HEAD_NAME " is not as the job last left it",
                      mirror_uri(mirror)));
}

bool mirror_settle(Mirror *mirror, Error *error) {
    pthread_mutex_lock(&mirror->mutex);
    const uint64_t predecessor = mirror->predecessor;
    mirror->predecessor = 0;
    mirror->is_settled = predecessor == 0 || mirror_commit_files(mirror, &mirror->files, error);
    mirror->predecessor = mirror->is_settled ? 0 : predecessor;
    pthread_mutex_unlock(&mirror->mutex);
    return mirror->is_settled;
}

void mirror_give_back(Mirror *mirror) {
    bool is_swapped = false;
    Error error;
    if (mirror->predecessor != 0 && !swap_head(mirror, 0, &mirror->files, &is_swapped, &error)) {
        log_warning("%s", error.message);
    }
    mirror->predecessor = 0;
}

MirrorOutlook mirror_outlook(Mirror *mirror) {
    MirrorHead head;
    S3Version version;
    Error ignored;
    const bool is_read = mirror_fetch_head(mirror, &head, &version, &ignored);
    free(head.files.items);
    return is_read ? outlook_of(mirror, &head) : OUTLOOK_NONE;
}
