#include "runtime/checkpoint/archive.h"

#include "runtime/base/clock.h"
#include "runtime/base/crash_point.h"
#include "runtime/base/files.h"
#include "runtime/base/thread.h"
#include "runtime/base/waker.h"
#include "runtime/checkpoint/database.h"

#include <inttypes.h>

/* A restart opens each of them. */
#define MOST_WAITING_DELTAS 4096
/* The job waits while so many times the threshold has gathered behind an application. */
#define MOST_WAITING_THRESHOLDS 2
/* A restart with large state has to apply the deltas before it reads a row, so fewer may gather. */
#define LARGE_STATE_BYTES (1536 * MIB)
#define LARGE_STATE_ENTRIES 12000000
#define LARGE_STATE_THRESHOLD_BYTES (32 * MIB)
#define LARGE_STATE_DELTA_BYTES (64 * MIB)
/* Deltas are read into memory until they take one part in so many of `memory.limit`. */
#define OPEN_DELTAS_SHARE 8
/* A larger database is not loaded before the job starts. This takes a few tenths of a second. */
#define MOST_LOADED_BYTES (64 * MIB)
/* Small records may take several times what their uncompressed entries do. */
#define LOADED_DATABASE_SHARE 16

/* The deltas that have gathered since the last application began. */
typedef struct Backlog {
    size_t count;
    size_t bytes;
    uint64_t last_checkpoint;
    int64_t since_ms;
} Backlog;

struct Archive {
    const Store *store;
    const Settings *settings;
    FailureHandler fail;
    void *fail_context;
    Database *database;
    Thread thread;
    Waker waker;
    atomic_bool is_closing;

    pthread_mutex_t mutex; /* Guards the rest. */
    Backlog backlog;
    uint64_t apply_count;
    uint64_t next_to_apply;
    size_t database_bytes;
    bool has_many_entries;
    uint64_t next_unhurried; /* The checkpoints before this are due at once. */
    bool is_applying;
    size_t applying_bytes;
};

typedef struct OpenDeltas {
    LIST(Checkpoint) files;
    LIST(Slice) changes;
    size_t bytes;
    uint64_t next_checkpoint;
    DeltaSum sum;
} OpenDeltas;

/* Those that the database lacks, up to `last`, or as many as memory allows. Close them even after a
 * failure. */
static bool open_deltas(const Archive *archive, uint64_t last, OpenDeltas *deltas, Error *error) {
    const uint64_t first =
        archive->database == NULL ? 0 : database_next_checkpoint(archive->database);
    if (first > last + 1) {
        return error_set(error, ERROR_STATE, "checkpoint %" PRIu64 " is missing from %s", first - 1,
                         store_folder(archive->store));
    }
    if (archive->database != NULL && first <= last &&
        !store_has(archive->store, first, STORED_DELTA)) {
        return error_set(error, ERROR_STATE,
                         "either %" PRIu64
                         ".delta is missing, or rocksdb/%s is damaged or cut short",
                         first, database_manifest_name(archive->database));
    }
    const size_t most_bytes = (size_t)archive->settings->memory_limit_bytes / OPEN_DELTAS_SHARE;
    uint64_t id = first;
    for (; id <= last && deltas->bytes <= most_bytes; id++) {
        LIST_PUSH(&deltas->files, (Checkpoint){0});
        Checkpoint *file = &deltas->files.items[deltas->files.count - 1];
        TRY(store_read(archive->store, id, STORED_DELTA, file, error));
        for (size_t i = 0; i < file->changes.count; i++) {
            LIST_PUSH(&deltas->changes, file->changes.items[i]);
        }
        deltas->bytes += file->size;
    }
    deltas->next_checkpoint = id;
    return delta_sum_create(deltas->changes.items, deltas->changes.count, &deltas->sum, error);
}

static void close_deltas(OpenDeltas *deltas) {
    delta_sum_free(&deltas->sum);
    for (size_t i = 0; i < deltas->files.count; i++) {
        checkpoint_free(&deltas->files.items[i]);
    }
    free(deltas->files.items);
    free(deltas->changes.items);
    *deltas = (OpenDeltas){0};
}

static bool open_database(Archive *archive, Error *error) {
    return archive->database != NULL || database_open(store_database_path(archive->store),
                                                      archive->settings, &archive->database, error);
}

/* Closes them too. */
static bool apply_deltas(Archive *archive, OpenDeltas *deltas, Error *error) {
    const bool is_applied =
        deltas->files.count == 0 ||
        database_apply(archive->database, &deltas->sum, deltas->next_checkpoint - 1,
                       &archive->is_closing, error);
    close_deltas(deltas);
    return is_applied;
}

static bool upload_database(Archive *archive, Error *error) {
    const char *copy = store_transfer_path(archive->store);
    return copy == NULL || (database_copy(archive->database, copy, error) &&
                            store_upload_database(archive->store, &archive->is_closing, error));
}

static bool apply_through(Archive *archive, uint64_t last, Error *error) {
    TRY(open_database(archive, error));
    crash_point("apply-started");
    while (database_next_checkpoint(archive->database) != last + 1) {
        OpenDeltas deltas = {0};
        const bool is_open = open_deltas(archive, last, &deltas, error);
        if (!is_open) {
            close_deltas(&deltas);
        }
        TRY(is_open && apply_deltas(archive, &deltas, error));
    }
    const Disk *disk = database_disk(archive->database);
    const size_t database_bytes = disk_stored_bytes(disk);
    const bool has_many_entries = disk_entry_count(disk) >= LARGE_STATE_ENTRIES;
    pthread_mutex_lock(&archive->mutex);
    archive->database_bytes = database_bytes;
    archive->has_many_entries = has_many_entries;
    archive->applying_bytes = 0;
    archive->next_to_apply = last + 1;
    pthread_mutex_unlock(&archive->mutex);
    TRY(upload_database(archive, error) && store_remove_before(archive->store, last, error));
    crash_point("deltas-deleted");
    return true;
}

static bool is_large(const Archive *archive, size_t coming_bytes) {
    const size_t delta_bytes = archive->applying_bytes + archive->backlog.bytes + coming_bytes;
    return archive->has_many_entries || archive->database_bytes + delta_bytes >= LARGE_STATE_BYTES;
}

static size_t threshold_bytes(const Archive *archive) {
    const size_t given = (size_t)archive->settings->apply_threshold_bytes;
    return is_large(archive, 0) ? MIN(given, LARGE_STATE_THRESHOLD_BYTES) : given;
}

static int64_t backlog_due_ms(const Archive *archive) {
    const Backlog *backlog = &archive->backlog;
    if (backlog->count == 0) {
        return TIME_NEVER;
    }
    const bool is_full =
        backlog->count >= MOST_WAITING_DELTAS || backlog->bytes >= threshold_bytes(archive);
    const bool is_awaited = archive->next_to_apply < archive->next_unhurried &&
                            backlog->last_checkpoint + 1 >= archive->next_unhurried;
    return is_full || is_awaited
               ? 0
               : clock_after(backlog->since_ms, archive->settings->apply_interval_ms);
}

/* Returns false once the archive closes. */
static bool await_backlog(Archive *archive, uint64_t *last) {
    for (;;) {
        pthread_mutex_lock(&archive->mutex);
        const bool is_closing = archive->is_closing;
        const int64_t due_ms = backlog_due_ms(archive);
        const bool is_due = due_ms <= clock_steady_ms();
        if (is_due && !is_closing) {
            archive->is_applying = true;
            archive->applying_bytes = archive->backlog.bytes;
            *last = archive->backlog.last_checkpoint;
            archive->backlog = (Backlog){0};
        }
        pthread_mutex_unlock(&archive->mutex);
        if (is_closing || is_due) {
            return !is_closing;
        }
        waker_wait(&archive->waker, due_ms);
    }
}

static void apply_forever(void *argument) {
    Archive *archive = argument;
    Error error = {0};
    for (uint64_t last = 0; await_backlog(archive, &last);) {
        const bool is_applied = apply_through(archive, last, &error);
        pthread_mutex_lock(&archive->mutex);
        archive->apply_count += is_applied;
        archive->is_applying = false;
        pthread_mutex_unlock(&archive->mutex);
        if (!is_applied) {
            /* An upload that the job's end cut short is left to the next run. */
            if (error.code != ERROR_CANCELLED) {
                archive->fail(archive->fail_context, &error);
            }
            return;
        }
    }
}

Archive *archive_create(const Store *store, const Settings *settings, FailureHandler fail,
                        void *fail_context) {
    Archive *archive = MEMORY_NEW(Archive, 1);
    *archive = (Archive){.store = store,
                         .settings = settings,
                         .fail = fail,
                         .fail_context = fail_context,
                         .waker = WAKER_INITIALIZER,
                         .mutex = PTHREAD_MUTEX_INITIALIZER};
    return archive;
}

void archive_destroy(Archive *archive) {
    if (archive == NULL) {
        return;
    }
    archive->is_closing = true;
    waker_wake(&archive->waker);
    thread_join(&archive->thread);
    database_close(archive->database);
    free(archive);
}

static void add_to_backlog(Backlog *backlog, uint64_t checkpoint, size_t count, size_t bytes) {
    if (backlog->count == 0) {
        backlog->since_ms = clock_steady_ms();
    }
    backlog->count += count;
    backlog->bytes += bytes;
    backlog->last_checkpoint = checkpoint;
}

void archive_add(Archive *archive, uint64_t checkpoint, size_t size) {
    pthread_mutex_lock(&archive->mutex);
    add_to_backlog(&archive->backlog, checkpoint, 1, size);
    pthread_mutex_unlock(&archive->mutex);
    if (!archive->thread.is_running) {
        thread_start(&archive->thread, "weir-archive", apply_forever, archive);
    }
    waker_wake(&archive->waker);
}

bool archive_has_room(Archive *archive) {
    pthread_mutex_lock(&archive->mutex);
    const size_t threshold = threshold_bytes(archive);
    const bool has_room =
        !archive->is_applying || archive->backlog.bytes / MOST_WAITING_THRESHOLDS <= threshold;
    pthread_mutex_unlock(&archive->mutex);
    return has_room;
}

bool archive_wants_delta(Archive *archive, size_t in_flight_bytes, size_t changed_bytes) {
    pthread_mutex_lock(&archive->mutex);
    const bool is_wanted = changed_bytes >= LARGE_STATE_DELTA_BYTES &&
                           is_large(archive, in_flight_bytes + changed_bytes);
    pthread_mutex_unlock(&archive->mutex);
    return is_wanted;
}

void archive_hurry(Archive *archive, uint64_t checkpoint) {
    pthread_mutex_lock(&archive->mutex);
    archive->next_unhurried = checkpoint + 1;
    pthread_mutex_unlock(&archive->mutex);
    waker_wake(&archive->waker);
}

const Disk *archive_disk_with(Archive *archive, uint64_t checkpoint) {
    pthread_mutex_lock(&archive->mutex);
    const bool is_applied = archive->next_to_apply > checkpoint;
    pthread_mutex_unlock(&archive->mutex);
    return is_applied ? database_disk_for_workers(archive->database) : NULL;
}

uint64_t archive_apply_count(Archive *archive) {
    pthread_mutex_lock(&archive->mutex);
    const uint64_t count = archive->apply_count;
    pthread_mutex_unlock(&archive->mutex);
    return count;
}

typedef struct Loading {
    StateSet *const *sets;
    size_t set_count;
    const DeltaSum *sum;
} Loading;

static bool load_entry(const Loading *loading, ScopeAddress address, const DeltaEntry *entry,
                       Error *error) {
    for (size_t i = 0; i < loading->set_count; i++) {
        const StateSet *set = loading->sets[i];
        const bool is_owner =
            entry->key_group >= set->first_group && entry->key_group <= set->last_group;
        StateTable *table = is_owner ? state_set_find(set, address.table) : NULL;
        if (table != NULL) {
            return state_table_restore(table, address.scope, entry, error);
        }
    }
    /* The job has been edited, and its first checkpoint drops the table. */
    return true;
}

static bool load_unless_dropped(void *context, ScopeAddress address, const DeltaEntry *entry,
                                Error *error) {
    const Loading *loading = context;
    const GroupSet *dropped = delta_sum_dropped(loading->sum, address);
    return (dropped != NULL && group_set_has(dropped, entry->key_group)) ||
           delta_sum_drops_table(loading->sum, address.table) ||
           load_entry(loading, address, entry, error);
}

static bool load_sections(const Loading *loading, Error *error) {
    for (size_t i = 0; i < loading->sum->sections.count; i++) {
        const LiveSection *section = &loading->sum->sections.items[i];
        for (WireReader entries = {.rest = section->entries}; entries.rest.length > 0;) {
            DeltaEntry entry;
            TRY(delta_get_entry(&entries, &entry, error));
            if (!group_set_has(&section->dropped, entry.key_group)) {
                TRY(load_entry(loading, section->address, &entry, error));
            }
        }
    }
    return true;
}

static bool is_worth_loading(const Archive *archive, const OpenDeltas *deltas, uint64_t last) {
    const Settings *settings = archive->settings;
    const size_t database_bytes =
        archive->database == NULL ? 0 : disk_raw_bytes(database_disk(archive->database));
    return !settings->evicts_always && deltas->next_checkpoint > last &&
           deltas->bytes <= (size_t)settings->memory_limit_bytes / OPEN_DELTAS_SHARE &&
           database_bytes <=
               MIN(MOST_LOADED_BYTES, (size_t)settings->memory_limit_bytes / LOADED_DATABASE_SHARE);
}

static bool load_whole(Archive *archive, const Loading *loading, Error *error) {
    TRY(archive->database == NULL ||
        database_scan(archive->database, load_unless_dropped, (void *)loading, error));
    return load_sections(loading, error);
}

static bool attach_sets(const Loading *loading, const Disk *disk, uint64_t next_checkpoint,
                        Error *error) {
    for (size_t i = 0; i < loading->set_count; i++) {
        StateSet *set = loading->sets[i];
        for (size_t table = 0; table < set->tables.count; table++) {
            state_table_attach(set->tables.items[table], disk, next_checkpoint);
        }
        TRY(disk_reader_check(&set->reader, error));
    }
    return true;
}

static bool load_or_attach(Archive *archive, uint64_t last, const Loading *loading,
                           OpenDeltas *deltas, Error *error) {
    TRY(!file_exists(store_database_path(archive->store)) || open_database(archive, error));
    TRY(open_deltas(archive, last, deltas, error));
    if (is_worth_loading(archive, deltas, last)) {
        add_to_backlog(&archive->backlog, last, deltas->files.count, deltas->bytes);
        return load_whole(archive, loading, error);
    }
    TRY(open_database(archive, error) && apply_deltas(archive, deltas, error));
    TRY(apply_through(archive, last, error));
    return attach_sets(loading, database_disk_for_workers(archive->database), last + 1, error);
}

bool archive_load(Archive *archive, uint64_t checkpoint, StateSet *const *sets, size_t set_count,
                  Error *error) {
    OpenDeltas deltas = {0};
    const Loading loading = {sets, set_count, &deltas.sum};
    const bool succeeded = load_or_attach(archive, checkpoint, &loading, &deltas, error);
    close_deltas(&deltas);
    return succeeded ||
           error_context(error, "cannot load the state in %s", store_folder(archive->store));
}
