#include "runtime/checkpoint/mirror.h"

#include "runtime/base/crash_point.h"
#include "runtime/base/files.h"
#include "runtime/base/log.h"
#include "runtime/base/random.h"
#include "runtime/checkpoint/mirror_objects.h"

#include <errno.h>
#include <fts.h>
#include <inttypes.h>
#include <libgen.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>

/* A running owner may change the head between our reading it and our next request. */
#define MOST_CLAIMING_RACES 50
#define MOST_READING_RACES 5

struct Mirror {
    S3Address address;
    S3Client *client;
    uint64_t owner;
    bool has_claimed;
    bool is_settled;

    pthread_mutex_t mutex; /* Guards the rest, and is held while the head is written. */
    MirrorFiles files;
    S3Version version;
    uint64_t serial;
    uint64_t predecessor;
};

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

/* A head that is absent or damaged is left empty. The caller frees the files' items. */
static bool fetch_head(Mirror *mirror, MirrorHead *head, S3Version *version, Error *error) {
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

static bool report_missing_head(const Mirror *mirror, Error *error) {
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

static bool check_still_owner(Mirror *mirror, Error *error) {
    MirrorHead head;
    S3Version version;
    const bool is_read = fetch_head(mirror, &head, &version, error);
    free(head.files.items);
    TRY(is_read && (s3_exists(&version) || report_missing_head(mirror, error)));
    return head.owner == mirror->owner || report_fenced(mirror, error);
}

static bool has_suffix(const char *name, const char *suffix) {
    const char *dot = strrchr(name, '.');
    return dot != NULL && strcmp(dot, suffix) == 0;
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
    const bool is_read = fetch_head(mirror, &head, &mirror->version, error);
    free(mirror->files.items);
    mirror->files = head.files;
    TRY(is_read || (claim == CLAIM_FRESH && error->code == ERROR_STATE));
    if (!s3_exists(&mirror->version)) {
        TRY(claim != CLAIM_EXISTING || report_missing_head(mirror, error));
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

static bool commit_files(Mirror *mirror, const MirrorFiles *files, Error *error) {
    bool is_swapped = false;
    TRY(swap_head(mirror, mirror->owner, files, &is_swapped, error));
    return is_swapped ||
           (check_still_owner(mirror, error) &&
            error_set(error, ERROR_COMMIT, "%s/" MIRROR_HEAD_NAME " is not as the job last left it",
                      mirror_uri(mirror)));
}

bool mirror_settle(Mirror *mirror, Error *error) {
    pthread_mutex_lock(&mirror->mutex);
    const uint64_t predecessor = mirror->predecessor;
    mirror->predecessor = 0;
    mirror->is_settled = predecessor == 0 || commit_files(mirror, &mirror->files, error);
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
    const bool is_read = fetch_head(mirror, &head, &version, &ignored);
    free(head.files.items);
    return is_read ? outlook_of(mirror, &head) : OUTLOOK_NONE;
}

typedef struct LocalFile {
    const char *path;
    const char *name; /* Below the folder that was listed. */
    uint64_t size;
} LocalFile;

typedef LIST(LocalFile) LocalFiles;

static bool list_local_files(Arena *arena, const char *folder, LocalFiles *files, Error *error) {
    char *roots[] = {arena_strdup(arena, folder), NULL};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    TRY(walk != NULL || error_errno(error, "cannot list %s", folder));
    const FTSENT *entry = NULL;
    while ((entry = fts_read(walk)) != NULL && entry->fts_errno == 0) {
        if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP && entry->fts_level > 0) {
            const char *path = arena_strdup(arena, entry->fts_path);
            const LocalFile file = {path, path + strlen(folder) + 1, entry->fts_statp->st_size};
            ARENA_PUSH(arena, files, file);
        }
    }
    /* At the end fts_read() clears errno. */
    errno = entry == NULL ? errno : entry->fts_errno;
    const bool succeeded = errno == 0 || error_errno(error, "cannot list %s", folder);
    fts_close(walk);
    return succeeded;
}

static bool restore_files(Mirror *mirror, const MirrorFiles *files, const char *folder,
                          Arena *arena, Error *error) {
    LocalFiles local = {0};
    TRY(list_local_files(arena, folder, &local, error));
    for (size_t i = 0; i < local.count; i++) {
        TRY(mirror_files_find(files, local.items[i].name) != NULL ||
            file_remove(local.items[i].path, error));
    }
    for (size_t i = 0; i < files->count; i++) {
        const MirrorFile *file = &files->items[i];
        const char *path = arena_printf(arena, "%s/%s", folder, file->name);
        TRY(folder_create(dirname(arena_strdup(arena, path)), error));
        TRY(mirror_objects_download(mirror->client, mirror_uri(mirror), file, path, error));
    }
    return true;
}

bool mirror_restore(Mirror *mirror, const char *folder, Error *error) {
    Arena arena = {0};
    const bool is_restored = restore_files(mirror, &mirror->files, folder, &arena, error);
    arena_free(&arena);
    TRY(is_restored || error->code == ERROR_STATE);
    /* That may have taken long. A later owner explains a missing object, and its sinks must not be
     * cleaned up by us. */
    Error later;
    if (!check_still_owner(mirror, &later)) {
        *error = later;
        return false;
    }
    return is_restored;
}

static void keep_last_checkpoints(MirrorFiles *files) {
    uint64_t newest = 0;
    for (size_t i = 0; i < files->count; i++) {
        const char *name = files->items[i].name;
        newest = has_suffix(name, ".delta") ? MAX(newest, strtoull(name, NULL, 10)) : newest;
    }
    size_t kept_count = 0;
    for (size_t i = 0; i < files->count; i++) {
        const char *name = files->items[i].name;
        if (strchr(name, '/') == NULL && strtoull(name, NULL, 10) >= newest) {
            files->items[kept_count++] = files->items[i];
        }
    }
    files->count = kept_count;
}

/* The first owner writes a head before any object, and nobody deletes it. */
static bool check_never_run(Mirror *mirror, Arena *arena, Error *error) {
    S3Names objects = {0};
    TRY(s3_list(mirror->client, MIRROR_OBJECTS, arena, &objects, error));
    return objects.count == 0 || report_missing_head(mirror, error);
}

bool mirror_download(Mirror *mirror, MirrorExtent extent, const char *folder, bool *is_found,
                     Error *error) {
    TRY(folder_create(folder, error));
    for (int race = 1;; race++) {
        MirrorHead head;
        S3Version version;
        Arena arena = {0};
        const bool is_read = fetch_head(mirror, &head, &version, error) &&
                             (s3_exists(&version) || check_never_run(mirror, &arena, error));
        if (extent == MIRROR_LAST_CHECKPOINTS) {
            keep_last_checkpoints(&head.files);
        }
        const bool succeeded = is_read && restore_files(mirror, &head.files, folder, &arena, error);
        *is_found = head.files.count > 0;
        arena_free(&arena);
        free(head.files.items);
        if (succeeded || error->code != ERROR_STATE || race == MOST_READING_RACES) {
            return succeeded;
        }
    }
}

typedef struct Change {
    const char *const *removed; /* Names of files and folders. */
    size_t removed_count;
    MirrorFiles added;
} Change;

static bool is_removed(const Change *change, const char *name) {
    for (size_t i = 0; i < change->removed_count; i++) {
        const Slice removed = slice_of(change->removed[i]);
        const bool is_folder = removed.length == 0 || removed.data[removed.length - 1] == '/';
        if (is_folder ? slice_starts_with(slice_of(name), removed)
                      : slice_equal(slice_of(name), removed)) {
            return true;
        }
    }
    return false;
}

static bool commit_change(Mirror *mirror, const Change *change, MirrorFiles *garbage,
                          Error *error) {
    MirrorFiles next = {0};
    for (size_t i = 0; i < mirror->files.count; i++) {
        const MirrorFile *file = &mirror->files.items[i];
        const MirrorFile *successor = mirror_files_find(&change->added, file->name);
        if (!is_removed(change, file->name)) {
            LIST_PUSH(&next, *file);
        } else if (successor == NULL || successor->id != file->id) {
            LIST_PUSH(garbage, *file);
        }
    }
    for (size_t i = 0; i < change->added.count; i++) {
        LIST_PUSH(&next, change->added.items[i]);
    }
    const bool is_committed =
        (change->added.count == 0 && garbage->count == 0) || commit_files(mirror, &next, error);
    free(is_committed ? mirror->files.items : next.items);
    if (is_committed) {
        mirror->files = next;
    }
    return is_committed;
}

static bool make_change(Mirror *mirror, const Change *change, Error *error) {
    MirrorFiles garbage = {0};
    crash_point("objects-uploaded");
    pthread_mutex_lock(&mirror->mutex);
    bool succeeded = commit_change(mirror, change, &garbage, error);
    pthread_mutex_unlock(&mirror->mutex);
    crash_point("head-written");
    for (size_t i = 0; succeeded && i < garbage.count; i++) {
        succeeded = mirror_objects_delete(mirror->client, &garbage.items[i], error);
    }
    free(garbage.items);
    return succeeded;
}

bool mirror_put_file(Mirror *mirror, const char *name, const char *path, Error *error) {
    MirrorFile file;
    return mirror_objects_upload(mirror->client, path, name, NULL, &file, error) &&
           make_change(mirror, &(Change){&name, 1, {&file, 1}}, error);
}

/* RocksDB gives no number twice from the state that was restored, which is the head's. */
static bool find_uploaded(Mirror *mirror, const char *name, uint64_t size, MirrorFile *file) {
    pthread_mutex_lock(&mirror->mutex);
    const MirrorFile *found = mirror_files_find(&mirror->files, name);
    const bool is_uploaded = has_suffix(name, ".sst") && found != NULL && found->size == size;
    if (is_uploaded) {
        *file = *found;
    }
    pthread_mutex_unlock(&mirror->mutex);
    return is_uploaded;
}

bool mirror_put_folder(Mirror *mirror, const char *name, const char *path,
                       const atomic_bool *is_cancelled, Error *error) {
    bool succeeded = false;
    Arena arena = {0};
    Change change = {&name, 1};
    LocalFiles local = {0};
    TRY_CLEANUP(list_local_files(&arena, path, &local, error));
    for (size_t i = 0; i < local.count; i++) {
        const char *file_name = arena_printf(&arena, "%s%s", name, local.items[i].name);
        MirrorFile file;
        TRY_CLEANUP(find_uploaded(mirror, file_name, local.items[i].size, &file) ||
                    mirror_objects_upload(mirror->client, local.items[i].path, file_name,
                                          is_cancelled, &file, error));
        ARENA_PUSH(&arena, &change.added, file);
    }
    succeeded = make_change(mirror, &change, error);
cleanup:
    arena_free(&arena);
    return succeeded;
}

bool mirror_remove(Mirror *mirror, const char *const *names, size_t count, Error *error) {
    return make_change(mirror, &(Change){names, count}, error);
}

void mirror_rename(Mirror *mirror, const char *name, const char *new_name) {
    pthread_mutex_lock(&mirror->mutex);
    MirrorFile *file = mirror_files_find(&mirror->files, name);
    if (file != NULL) {
        snprintf(file->name, sizeof(file->name), "%s", new_name);
    }
    pthread_mutex_unlock(&mirror->mutex);
}
