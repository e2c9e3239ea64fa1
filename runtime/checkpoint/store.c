#include "runtime/checkpoint/store.h"

#include "runtime/base/arena.h"
#include "runtime/base/crash_point.h"
#include "runtime/base/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define REMOTE_NOTE "weir.remote"
#define DATABASE_NAME "rocksdb/"

struct Store {
    Arena arena;
    const char *folder;
    const char *state_path;
    const char *database_path;
    const char *discarded_path;
    const char *staging_path;
    const char *transfer_path;
    const char *remote_note_path;
    int lock;
    Mirror *mirror;
};

typedef LIST(uint64_t) IdList;

typedef struct Path {
    char text[PATH_MAX + 64];
} Path;

static const char *const suffixes[] = {[STORED_PENDING] = ".pending",
                                       [STORED_DELTA] = ".delta",
                                       [STORED_SENT] = ".sent",
                                       [STORED_PUBLISHED] = ".published"};

static Path path_of(const Store *store, uint64_t id, StoredKind kind) {
    Path path;
    snprintf(path.text, sizeof(path.text), "%s/%" PRIu64 "%s", store->state_path, id,
             suffixes[kind]);
    return path;
}

/* Within weir-state/, as the mirror knows it. */
static const char *name_in(const Path *path) {
    return strrchr(path->text, '/') + 1;
}

static bool lock_folder(Store *store, Error *error) {
    const char *path = arena_printf(&store->arena, "%s/weir.lock", store->folder);
    TRY(file_open(path, O_RDWR | O_CREAT, &store->lock, error));
    if (file_lock(store->lock)) {
        return true;
    }
    if (errno != EWOULDBLOCK) {
        return error_errno(error, "cannot lock %s", path);
    }
    error_set(error, ERROR_STATE, "the state folder %s is locked by a running job", store->folder);
    return error_hint(error, "Stop that job, or give this one another --state-dir.");
}

bool store_open(const char *folder, Store **store, Error *error) {
    Store *opened = MEMORY_NEW(Store, 1);
    *store = opened;
    opened->lock = -1;
    opened->folder = arena_strdup(&opened->arena, folder);
    opened->state_path = arena_printf(&opened->arena, "%s/weir-state", folder);
    opened->database_path = arena_printf(&opened->arena, "%s/weir-state/rocksdb", folder);
    opened->discarded_path = arena_printf(&opened->arena, "%s/weir-state.discarded", folder);
    opened->transfer_path = arena_printf(&opened->arena, "%s/weir-state.transfer", folder);
    opened->remote_note_path = arena_printf(&opened->arena, "%s/" REMOTE_NOTE, folder);
    opened->staging_path = arena_printf(&opened->arena, "%s/weir-state.staged", folder);
    TRY(folder_create(folder, error));
    TRY(lock_folder(opened, error));
    TRY(file_remove(opened->staging_path, error));
    TRY(file_remove(opened->discarded_path, error) && file_remove(opened->transfer_path, error));
    return folder_create(opened->state_path, error);
}

void store_close(Store *store) {
    if (store == NULL) {
        return;
    }
    if (store->lock >= 0) {
        close(store->lock);
    }
    arena_free(&store->arena);
    free(store);
}

const char *store_folder(const Store *store) {
    return store->folder;
}

const char *store_name(const Store *store) {
    return store->mirror == NULL ? store->folder : mirror_uri(store->mirror);
}

const char *store_state_path(const Store *store) {
    return store->state_path;
}

const char *store_database_path(const Store *store) {
    return store->database_path;
}

void store_set_mirror(Store *store, Mirror *mirror) {
    store->mirror = mirror;
}

Store *store_view(const char *state_path) {
    Store *view = MEMORY_NEW(Store, 1);
    *view = (Store){.state_path = state_path, .lock = -1};
    return view;
}

bool store_peek(const Store *store, Store **view, Error *error) {
    *view = NULL;
    if (store->mirror == NULL) {
        return true;
    }
    bool is_found = false;
    TRY(mirror_download(store->mirror, MIRROR_LAST_CHECKPOINTS, store->transfer_path, &is_found,
                        error));
    *view = is_found ? store_view(store->transfer_path) : NULL;
    return true;
}

/* Notes whether the folder is a working copy. */
static bool note_remote(const Store *store, Error *error) {
    if (store->mirror == NULL) {
        return file_remove(store->remote_note_path, error);
    }
    return file_replace(store->folder, REMOTE_NOTE, slice_of(mirror_uri(store->mirror)), error);
}

/* State of the folder's own would be overwritten, and a working copy may be behind. */
static bool refuse_other_home(const Store *store, Error *error) {
    if (store->mirror == NULL) {
        error_set(error, ERROR_STATE, "%s is only the working copy of state in S3 (see %s)",
                  store->folder, store->remote_note_path);
        return error_hint(error, "Set 'execution.checkpointing.dir' as it was. A savepoint moves "
                                 "the state, and --fresh starts over.");
    }
    error_set(error, ERROR_STATE, "%s holds state that is not in %s", store->folder,
              mirror_uri(store->mirror));
    return error_hint(error, "A savepoint moves the state there, and --fresh starts over. To go on "
                             "from what S3 has, give another --state-dir.");
}

bool store_claim(const Store *store, bool is_fresh, Error *error) {
    if (is_fresh) {
        return store->mirror == NULL || mirror_claim(store->mirror, CLAIM_FRESH, error);
    }
    uint64_t delta_end = 0;
    TRY(store_next_id(store, STORED_DELTA, &delta_end, error));
    if (delta_end > 0 && file_exists(store->remote_note_path) != (store->mirror != NULL)) {
        return refuse_other_home(store, error);
    }
    return store->mirror == NULL ||
           (mirror_claim(store->mirror, delta_end > 0 ? CLAIM_EXISTING : CLAIM_ANY, error) &&
            note_remote(store, error) && mirror_restore(store->mirror, store->state_path, error));
}

bool store_settle(const Store *store, Error *error) {
    return store->mirror == NULL || mirror_settle(store->mirror, error);
}

static int compare_ids(const void *a, const void *b) {
    return ORDER_OF(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* In ascending order. The caller frees the items. */
static bool list_ids(const Store *store, StoredKind kind, IdList *ids, Error *error) {
    *ids = (IdList){0};
    struct dirent **entries = NULL;
    const int count = scandir(store->state_path, &entries, NULL, NULL);
    if (count < 0) {
        return error_errno(error, "cannot list %s", store->state_path);
    }
    for (int i = 0; i < count; i++) {
        char *suffix = NULL;
        const uint64_t id = strtoull(entries[i]->d_name, &suffix, 10);
        if (suffix != entries[i]->d_name && strcmp(suffix, suffixes[kind]) == 0) {
            LIST_PUSH(ids, id);
        }
        free(entries[i]);
    }
    free(entries);
    LIST_SORT(ids, compare_ids);
    return true;
}

bool store_next_id(const Store *store, StoredKind kind, uint64_t *next_id, Error *error) {
    IdList ids;
    TRY(list_ids(store, kind, &ids, error));
    *next_id = ids.count == 0 ? 0 : ids.items[ids.count - 1] + 1;
    free(ids.items);
    return true;
}

bool store_has(const Store *store, uint64_t id, StoredKind kind) {
    return file_exists(path_of(store, id, kind).text);
}

bool store_read(const Store *store, uint64_t id, StoredKind kind, Checkpoint *checkpoint,
                Error *error) {
    const Path path = path_of(store, id, kind);
    TRY(checkpoint_read(path.text, checkpoint, error));
    return checkpoint->id == id ||
           error_set(error, ERROR_STATE, "%s holds checkpoint %" PRIu64, path.text, checkpoint->id);
}

char *store_describe(const Store *store, uint64_t id, StoredKind kind) {
    return memory_strdup(path_of(store, id, kind).text);
}

static bool create_empty(const char *path, Error *error) {
    int descriptor = -1;
    TRY(file_open(path, O_WRONLY | O_CREAT | O_TRUNC, &descriptor, error));
    close(descriptor);
    return true;
}

static bool remove_remote(const Store *store, const char *name, Error *error) {
    return store->mirror == NULL || mirror_remove(store->mirror, &name, 1, error);
}

/* One sync of the folder, and one change of the mirror, is enough for a checkpoint. It comes before
 * whatever makes the checkpoint count is acted on: before the marker's commit, or else with the
 * rename. */
bool store_write_pending(const Store *store, const Checkpoint *checkpoint, size_t *size,
                         Error *error) {
    const Path path = path_of(store, checkpoint->id, STORED_PENDING);
    TRY(checkpoint_write(checkpoint, path.text, size, error));
    crash_point("delta-written");
    TRY(file_sync(path.text, error));
    if (!checkpoint->has_marker) {
        return true;
    }
    TRY(file_sync(store->state_path, error));
    return store->mirror == NULL ||
           mirror_put_file(store->mirror, name_in(&path), path.text, error);
}

bool store_promote(const Store *store, const Checkpoint *checkpoint, Error *error) {
    const Path pending = path_of(store, checkpoint->id, STORED_PENDING);
    const Path delta = path_of(store, checkpoint->id, STORED_DELTA);
    if (store->mirror != NULL && checkpoint->has_marker) {
        mirror_rename(store->mirror, name_in(&pending), name_in(&delta));
    } else if (store->mirror != NULL) {
        TRY(mirror_put_file(store->mirror, name_in(&delta), pending.text, error));
    }
    TRY(file_rename(pending.text, delta.text, error));
    TRY(create_empty(path_of(store, checkpoint->id + 1, STORED_PENDING).text, error));
    return checkpoint->has_marker || file_sync(store->state_path, error);
}

bool store_mark_sent(const Store *store, uint64_t id, Error *error) {
    return create_empty(path_of(store, id, STORED_SENT).text, error);
}

bool store_mark_published(const Store *store, uint64_t id, Error *error) {
    const Path path = path_of(store, id, STORED_PUBLISHED);
    TRY(create_empty(path.text, error));
    TRY(store->mirror == NULL || mirror_put_file(store->mirror, name_in(&path), path.text, error));
    TRY(file_remove(path_of(store, id, STORED_SENT).text, error));
    TRY(file_remove(path_of(store, id + 1, STORED_PENDING).text, error));
    return file_sync(store->state_path, error);
}

bool store_clear_pending(const Store *store, uint64_t id, Error *error) {
    const Path path = path_of(store, id, STORED_PENDING);
    return remove_remote(store, name_in(&path), error) && create_empty(path.text, error) &&
           file_sync(store->state_path, error);
}

typedef LIST(const char *) NameList;

static bool list_names_before(const Store *store, StoredKind kind, uint64_t id, Arena *arena,
                              NameList *names, Error *error) {
    IdList ids;
    TRY(list_ids(store, kind, &ids, error));
    for (size_t i = 0; i < ids.count && ids.items[i] < id; i++) {
        const Path path = path_of(store, ids.items[i], kind);
        ARENA_PUSH(arena, names, arena_strdup(arena, name_in(&path)));
    }
    free(ids.items);
    return true;
}

bool store_remove_before(const Store *store, uint64_t id, Error *error) {
    Arena arena = {0};
    NameList names = {0};
    bool succeeded =
        list_names_before(store, STORED_SENT, id, &arena, &names, error) &&
        list_names_before(store, STORED_PUBLISHED, id, &arena, &names, error) &&
        list_names_before(store, STORED_DELTA, id, &arena, &names, error) &&
        (store->mirror == NULL || mirror_remove(store->mirror, names.items, names.count, error));
    for (size_t i = 0; succeeded && i < names.count; i++) {
        succeeded =
            file_remove(arena_printf(&arena, "%s/%s", store->state_path, names.items[i]), error);
    }
    arena_free(&arena);
    return succeeded;
}

bool store_remove_database(const Store *store, Error *error) {
    return remove_remote(store, DATABASE_NAME, error) && file_remove(store->database_path, error);
}

bool store_wipe(const Store *store, Error *error) {
    /* An earlier owner would have nothing left to go on from. */
    TRY(store_settle(store, error) && remove_remote(store, "", error));
    if (rmdir(store->state_path) != 0) {
        TRY(file_rename(store->state_path, store->discarded_path, error));
    }
    TRY(folder_create(store->state_path, error) && note_remote(store, error));
    return file_remove(store->discarded_path, error);
}

const char *store_staging_folder(const Store *store) {
    return store->staging_path;
}

bool store_take_staged(const Store *store, Error *error) {
    char *staged = memory_printf("%s/weir-state", store->staging_path);
    const bool is_moved = store_wipe(store, error) && file_rename(staged, store->state_path, error);
    free(staged);
    return is_moved && file_sync(store->folder, error) && file_remove(store->staging_path, error) &&
           store_upload_all(store, error);
}

const char *store_transfer_path(const Store *store) {
    return store->mirror == NULL ? NULL : store->transfer_path;
}

bool store_upload_database(const Store *store, const atomic_bool *is_cancelled, Error *error) {
    const bool is_uploaded =
        mirror_put_folder(store->mirror, DATABASE_NAME, store->transfer_path, is_cancelled, error);
    Error ignored;
    return file_remove(store->transfer_path, is_uploaded ? error : &ignored) && is_uploaded;
}

bool store_upload_all(const Store *store, Error *error) {
    return store->mirror == NULL ||
           mirror_put_folder(store->mirror, "", store->state_path, NULL, error);
}
