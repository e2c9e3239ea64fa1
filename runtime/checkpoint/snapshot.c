#include "runtime/checkpoint/snapshot.h"

#include "runtime/base/clock.h"
#include "runtime/base/descriptors.h"
#include "runtime/base/files.h"
#include "runtime/base/hash.h"
#include "runtime/checkpoint/store_tip.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* See store.h. */
#define STATE "weir-state"
#define DATABASE STATE "/rocksdb"

/* For a running job to finish a commit, or to leave its database alone for a moment. */
#define PATIENCE_MS 10000
#define PAUSE_MS 5
#define APPLIED_AT_ONCE_BYTES (16 * MIB)

static const char *path_in(Snapshot *snapshot, const char *folder, const char *name) {
    return arena_printf(&snapshot->arena, "%s/%s", folder, name);
}

static const char *checkpoint_name(Snapshot *snapshot, uint64_t id, const char *suffix) {
    return arena_printf(&snapshot->arena, STATE "/%" PRIu64 ".%s", id, suffix);
}

/* The names in `root`/`part` that match the pattern, led by `part`. An absent folder has none. */
static bool list_names(Snapshot *snapshot, const char *root, const char *part, const char *pattern,
                       PathList *names, Error *error) {
    const char *path = path_in(snapshot, root, part);
    DIR *listing = opendir(path);
    if (listing == NULL) {
        return errno == ENOENT || error_errno(error, "cannot list %s", path);
    }
    for (const struct dirent *entry; (entry = readdir(listing)) != NULL;) {
        if (fnmatch(pattern, entry->d_name, FNM_EXTMATCH) == 0) {
            ARENA_PUSH(&snapshot->arena, names, path_in(snapshot, part, entry->d_name));
        }
    }
    closedir(listing);
    return true;
}

static bool find_next_id(Snapshot *snapshot, uint64_t *next_id, Error *error) {
    *next_id = 0;
    return !file_exists(path_in(snapshot, snapshot->folder, STATE)) ||
           store_tip_next_id(snapshot->view, next_id, error);
}

static void look_at(Snapshot *snapshot, const char *folder) {
    snapshot->folder = arena_strdup(&snapshot->arena, folder);
    snapshot->view = store_view(path_in(snapshot, folder, STATE));
}

static bool has_pending(Snapshot *snapshot, uint64_t id) {
    struct stat status;
    const char *path =
        path_in(snapshot, snapshot->folder, checkpoint_name(snapshot, id, "pending"));
    return stat(path, &status) == 0 && status.st_size > 0;
}

static bool is_locked(Snapshot *snapshot) {
    const int lock = open(path_in(snapshot, snapshot->folder, "weir.lock"), O_RDONLY | O_CLOEXEC);
    if (lock < 0) {
        return false;
    }
    const bool is_held = flock(lock, LOCK_SH | LOCK_NB) != 0;
    close(lock);
    return is_held;
}

/* Readers may have seen the output of a checkpoint that is still pending. */
static bool await_commit(Snapshot *snapshot, Error *error) {
    uint64_t next_id = 0;
    TRY(find_next_id(snapshot, &next_id, error));
    const int64_t deadline_ms = clock_steady_ms() + PATIENCE_MS;
    while (snapshot->is_running && has_pending(snapshot, next_id) &&
           clock_steady_ms() < deadline_ms) {
        clock_sleep_ms(PAUSE_MS);
    }
    return true;
}

/* RocksDB notes each change of its files in its MANIFEST first, so this changes with them. */
static bool stamp_database(Snapshot *snapshot, uint64_t *stamp, Error *error) {
    PathList names = {0};
    TRY(list_names(snapshot, snapshot->folder, DATABASE, "@(CURRENT|MANIFEST-*)", &names, error));
    *stamp = 0;
    for (size_t i = 0; i < names.count; i++) {
        struct stat status = {0};
        stat(path_in(snapshot, snapshot->folder, names.items[i]), &status);
        *stamp +=
            hash_more(status.st_ino ^ (uint64_t)status.st_size << 32, slice_of(names.items[i]));
    }
    return true;
}

/* A file that is gone is no error here, since the job may have had no more use for it. */
static bool link_file(Snapshot *snapshot, const char *name, bool *is_found, Error *error) {
    const char *path = path_in(snapshot, snapshot->folder, name);
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    *is_found = descriptor >= 0;
    if (!*is_found) {
        return errno == ENOENT || error_errno(error, "cannot open %s", path);
    }
    LIST_PUSH(&snapshot->descriptors, descriptor);
    const char *link = path_in(snapshot, snapshot->scratch.path, name);
    return symlink(arena_printf(&snapshot->arena, "/proc/self/fd/%d", descriptor), link) == 0 ||
           error_errno(error, "cannot create %s", link);
}

static bool write_file(const char *path, Slice contents, Error *error) {
    int descriptor = -1;
    TRY(file_open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, &descriptor, error));
    const bool succeeded = file_write(descriptor, path, contents, error);
    close(descriptor);
    return succeeded;
}

/* For the small files that do change in place. */
static bool copy_file(Snapshot *snapshot, const char *name, Error *error) {
    const char *path = path_in(snapshot, snapshot->folder, name);
    Buffer contents = {0};
    const bool succeeded = file_read_all(path, &contents, error)
                               ? write_file(path_in(snapshot, snapshot->scratch.path, name),
                                            buffer_slice(&contents), error)
                               : !file_exists(path);
    buffer_free(&contents);
    return succeeded;
}

static bool link_database(Snapshot *snapshot, Error *error) {
    PathList copied = {0};
    PathList linked = {0};
    TRY(list_names(snapshot, snapshot->folder, DATABASE, "@(CURRENT|MANIFEST-*)", &copied, error));
    TRY(list_names(snapshot, snapshot->folder, DATABASE, "*.sst", &linked, error));
    for (size_t i = 0; i < copied.count; i++) {
        TRY(copy_file(snapshot, copied.items[i], error));
    }
    for (size_t i = 0; i < linked.count; i++) {
        bool is_found = false;
        TRY(link_file(snapshot, linked.items[i], &is_found, error));
    }
    return true;
}

static void close_files(Snapshot *snapshot) {
    for (size_t i = 0; i < snapshot->descriptors.count; i++) {
        close(snapshot->descriptors.items[i]);
    }
    snapshot->descriptors.count = 0;
}

static bool clear_scratch(Snapshot *snapshot, Error *error) {
    close_files(snapshot);
    const char *state = path_in(snapshot, snapshot->scratch.path, STATE);
    return file_remove(state, error) &&
           ((mkdir(state, 0700) == 0 &&
             mkdir(path_in(snapshot, snapshot->scratch.path, DATABASE), 0700) == 0) ||
            error_errno(error, "cannot create a folder in %s", snapshot->scratch.path));
}

/* While the database stays as it is, its files and the deltas that it lacks are all there. So what
 * is linked then is what a crash would have left. */
static bool try_linking(Snapshot *snapshot, uint64_t *next_id, bool *is_steady, Error *error) {
    uint64_t before = 0;
    uint64_t after = 0;
    TRY(clear_scratch(snapshot, error) && stamp_database(snapshot, &before, error));
    TRY(link_database(snapshot, error) && find_next_id(snapshot, next_id, error));
    bool is_found = true;
    for (uint64_t id = *next_id; is_found && id-- > 0;) {
        TRY(link_file(snapshot, checkpoint_name(snapshot, id, "delta"), &is_found, error));
    }
    TRY(stamp_database(snapshot, &after, error));
    *is_steady = before == after;
    return true;
}

static bool link_files(Snapshot *snapshot, uint64_t *next_id, Error *error) {
    const int64_t deadline_ms = clock_steady_ms() + PATIENCE_MS;
    for (bool is_steady = false; !is_steady;) {
        TRY(clock_steady_ms() < deadline_ms ||
            error_set(error, ERROR_STATE, "the files in %s change too fast to be read",
                      snapshot->folder));
        TRY(try_linking(snapshot, next_id, &is_steady, error));
    }
    return true;
}

/* False. A fault of a linked file is that of the file itself. */
static bool name_real_folder(const Snapshot *snapshot, Error *error) {
    Buffer text = {0};
    const char *rest = error->message;
    for (const char *at; (at = strstr(rest, snapshot->scratch.path)) != NULL;
         rest = at + strlen(snapshot->scratch.path)) {
        buffer_printf(&text, "%.*s%s", (int)(at - rest), rest, snapshot->name);
    }
    buffer_append_text(&text, rest);
    error_set(error, error->code, "%s", buffer_string(&text));
    buffer_free(&text);
    return false;
}

static bool read_delta(Snapshot *snapshot, uint64_t id, Checkpoint *checkpoint, Error *error) {
    const char *path =
        path_in(snapshot, snapshot->scratch.path, checkpoint_name(snapshot, id, "delta"));
    return (checkpoint_read(path, checkpoint, error) &&
            (checkpoint->id == id || error_set(error, ERROR_STATE, "%s holds checkpoint %" PRIu64,
                                               path, checkpoint->id))) ||
           name_real_folder(snapshot, error);
}

static bool find_whether_sent(Snapshot *snapshot, bool *is_sent, Error *error) {
    const uint64_t id = snapshot->last.id;
    uint64_t next_id = 0;
    TRY(find_next_id(snapshot, &next_id, error));
    /* No checkpoint is written before the output of the last has been sent. */
    *is_sent = next_id > id + 1 || has_pending(snapshot, id + 1) ||
               store_has(snapshot->view, id, STORED_SENT) ||
               store_has(snapshot->view, id, STORED_PUBLISHED);
    return true;
}

/* A job that starts from a savepoint may no longer be able to find that out. */
static bool await_sending(Snapshot *snapshot, Error *error) {
    const int64_t deadline_ms = clock_steady_ms() + PATIENCE_MS;
    while (snapshot->last.outbox.count > 0) {
        TRY(find_whether_sent(snapshot, &snapshot->last.is_sent, error));
        if (snapshot->last.is_sent || !snapshot->is_running || clock_steady_ms() > deadline_ms) {
            break;
        }
        clock_sleep_ms(PAUSE_MS);
    }
    return true;
}

static bool read_last(Snapshot *snapshot, uint64_t id, Error *error) {
    TRY(read_delta(snapshot, id, &snapshot->last, error));
    TRY(await_sending(snapshot, error));
    snapshot->is_published = store_has(snapshot->view, id, STORED_PUBLISHED);
    snapshot->is_in_doubt =
        !snapshot->is_running && snapshot->last.has_marker && has_pending(snapshot, id + 1);
    snapshot->has_checkpoint = true;
    return true;
}

static bool create_scratch(Snapshot *snapshot, Error *error) {
    return temp_folder_create(folder_for_spills(), "weir-snapshot", &snapshot->scratch, error);
}

bool snapshot_take(const char *folder, Snapshot *snapshot, Error *error) {
    *snapshot = (Snapshot){0};
    look_at(snapshot, folder);
    snapshot->name = snapshot->folder;
    snapshot->is_running = is_locked(snapshot);
    descriptors_allow_all(); /* Thousands of deltas may be waiting. */
    uint64_t next_id = 0;
    TRY(create_scratch(snapshot, error) && await_commit(snapshot, error) &&
        link_files(snapshot, &next_id, error));
    return next_id == 0 || read_last(snapshot, next_id - 1, error);
}

bool snapshot_download(Mirror *mirror, MirrorExtent extent, Snapshot *snapshot, Error *error) {
    *snapshot = (Snapshot){0};
    snapshot->name = arena_strdup(&snapshot->arena, mirror_uri(mirror));
    TRY(create_scratch(snapshot, error));
    look_at(snapshot, snapshot->scratch.path);
    bool is_found = false;
    uint64_t next_id = 0;
    TRY(mirror_download(mirror, extent, path_in(snapshot, snapshot->scratch.path, STATE), &is_found,
                        error) &&
        find_next_id(snapshot, &next_id, error));
    return next_id == 0 || read_last(snapshot, next_id - 1, error);
}

void snapshot_free(Snapshot *snapshot) {
    database_close(snapshot->database);
    store_close(snapshot->view);
    temp_folder_remove(&snapshot->scratch);
    close_files(snapshot);
    free(snapshot->descriptors.items);
    checkpoint_free(&snapshot->last);
    arena_free(&snapshot->arena);
    *snapshot = (Snapshot){0};
}

typedef struct DeltaGroup {
    LIST(Checkpoint) files;
    LIST(Slice) changes;
    size_t bytes;
    DeltaSum sum;
} DeltaGroup;

static bool apply_group(Snapshot *snapshot, DeltaGroup *group, Error *error) {
    uint64_t id = database_next_checkpoint(snapshot->database);
    for (; id <= snapshot->last.id && group->bytes < APPLIED_AT_ONCE_BYTES; id++) {
        LIST_PUSH(&group->files, (Checkpoint){0});
        Checkpoint *file = &group->files.items[group->files.count - 1];
        TRY(read_delta(snapshot, id, file, error));
        for (size_t i = 0; i < file->changes.count; i++) {
            LIST_PUSH(&group->changes, file->changes.items[i]);
        }
        group->bytes += file->size;
    }
    const atomic_bool is_urgent = true;
    return delta_sum_create(group->changes.items, group->changes.count, &group->sum, error) &&
           database_apply(snapshot->database, &group->sum, id - 1, &is_urgent, error);
}

static bool apply_some_deltas(Snapshot *snapshot, Error *error) {
    DeltaGroup group = {0};
    const bool succeeded = apply_group(snapshot, &group, error);
    delta_sum_free(&group.sum);
    for (size_t i = 0; i < group.files.count; i++) {
        checkpoint_free(&group.files.items[i]);
    }
    free(group.files.items);
    free(group.changes.items);
    return succeeded;
}

static bool settle(Snapshot *snapshot, Error *error) {
    if (snapshot->database != NULL) {
        return true;
    }
    const char *path = path_in(snapshot, snapshot->scratch.path, DATABASE);
    TRY(database_open_image(path, &snapshot->database, error) || name_real_folder(snapshot, error));
    const uint64_t next_id = database_next_checkpoint(snapshot->database);
    TRY(next_id <= snapshot->last.id + 1 ||
        error_set(error, ERROR_STATE, "checkpoint %" PRIu64 " is missing from %s", next_id - 1,
                  snapshot->name));
    while (database_next_checkpoint(snapshot->database) <= snapshot->last.id) {
        TRY(apply_some_deltas(snapshot, error));
    }
    return true;
}

bool snapshot_scan(Snapshot *snapshot, EntryVisitor visit, void *context, Error *error) {
    /* A finished job has deleted its state. */
    return snapshot->last.is_finished ||
           (settle(snapshot, error) && (database_scan(snapshot->database, visit, context, error) ||
                                        name_real_folder(snapshot, error)));
}

static bool pass_over(void *context, ScopeAddress address, const DeltaEntry *entry, Error *error) {
    return true;
}

bool snapshot_list_files(Snapshot *snapshot, PathList *paths, Error *error) {
    TRY(snapshot_scan(snapshot, pass_over, NULL, error));
    database_close(snapshot->database);
    snapshot->database = NULL;
    const uint64_t id = snapshot->last.id;
    ARENA_PUSH(&snapshot->arena, paths, checkpoint_name(snapshot, id, "delta"));
    if (snapshot->is_published || snapshot->last.is_sent) {
        const char *name =
            checkpoint_name(snapshot, id, snapshot->is_published ? "published" : "sent");
        TRY(write_file(path_in(snapshot, snapshot->scratch.path, name), SLICE(""), error));
        ARENA_PUSH(&snapshot->arena, paths, name);
    }
    return list_names(snapshot, snapshot->scratch.path, DATABASE, "@(CURRENT|MANIFEST-*|*.sst)",
                      paths, error);
}
