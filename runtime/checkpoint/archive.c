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
    bool is_applying;
};

typedef struct OpenDeltas {
    LIST(Checkpoint) files;
    LIST(Slice) changes;
    size_t bytes;
    DeltaSum sum;
} OpenDeltas;

/* Those that the database lacks, up to `last`. Close them even after a failure. */
static bool open_deltas(const Archive *archive, uint64_t last, OpenDeltas *deltas, Error *error) {
    const uint64_t first =
        archive->database == NULL ? 0 : database_next_checkpoint(archive->database);
    if (first > last + 1) {
        return error_set(error, ERROR_STATE, "checkpoint %" PRIu64 " is missing from %s", first - 1,
                         store_folder(archive->store));
    }
    for (uint64_t id = first; id <= last; id++) {
        LIST_PUSH(&deltas->files, (Checkpoint){0});
        Checkpoint *file = &deltas->files.items[deltas->files.count - 1];
        TRY(store_read(archive->store, id, STORED_DELTA, file, error));
        for (size_t i = 0; i < file->changes.count; i++) {
            LIST_PUSH(&deltas->changes, file->changes.items[i]);
        }
        deltas->bytes += file->size;
    }
    return delta_sum_create(deltas->changes.items, deltas->changes.count, &deltas->sum, error);
}

static void close_deltas(OpenDeltas *deltas) {
    delta_sum_free(&deltas->sum);
    for (size_t i = 0; i < deltas->files.count; i++) {
        checkpoint_free(&deltas->files.items[i]);
    }
    free(deltas->files.items);
    free(deltas->changes.items);
}

static bool open_database(Archive *archive, Error *error) {
    return archive->database != NULL ||
           database_open(store_database_path(archive->store), &archive->database, error);
}

static bool apply_through(Archive *archive, uint64_t last, Error *error) {
    TRY(open_database(archive, error));
    crash_point("apply-started");
    OpenDeltas deltas = {0};
    const bool is_applied =
        open_deltas(archive, last, &deltas, error) &&
        database_apply(archive->database, &deltas.sum, last, &archive->is_closing, error);
    close_deltas(&deltas);
    TRY(is_applied && store_remove_before(archive->store, last, error));
    crash_point("deltas-deleted");
    return true;
}

static int64_t backlog_due_ms(const Archive *archive) {
    const Backlog *backlog = &archive->backlog;
    if (backlog->count == 0) {
        return TIME_NEVER;
    }
    const bool is_full = backlog->count >= MOST_WAITING_DELTAS ||
                         backlog->bytes >= (size_t)archive->settings->apply_threshold_bytes;
    return is_full ? 0 : clock_after(backlog->since_ms, archive->settings->apply_interval_ms);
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
            archive->fail(archive->fail_context, &error);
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
    const size_t threshold = (size_t)archive->settings->apply_threshold_bytes;
    pthread_mutex_lock(&archive->mutex);
    const bool has_room =
        !archive->is_applying || archive->backlog.bytes / MOST_WAITING_THRESHOLDS <= threshold;
    pthread_mutex_unlock(&archive->mutex);
    return has_room;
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
    return error_set(error, ERROR_STATE, "it holds a table that no operator of this job has");
}

static bool load_unless_dropped(void *context, ScopeAddress address, const DeltaEntry *entry,
                                Error *error) {
    const Loading *loading = context;
    const GroupSet *dropped = delta_sum_dropped(loading->sum, address);
    return (dropped != NULL && group_set_has(dropped, entry->key_group)) ||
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

bool archive_load(Archive *archive, uint64_t checkpoint, StateSet *const *sets, size_t set_count,
                  Error *error) {
    OpenDeltas deltas = {0};
    const Loading loading = {sets, set_count, &deltas.sum};
    const bool has_database = file_exists(store_database_path(archive->store));
    const bool succeeded = (!has_database || open_database(archive, error)) &&
                           open_deltas(archive, checkpoint, &deltas, error) &&
                           (!has_database || database_scan(archive->database, load_unless_dropped,
                                                           (void *)&loading, error)) &&
                           load_sections(&loading, error);
    add_to_backlog(&archive->backlog, checkpoint, deltas.files.count, deltas.bytes);
    close_deltas(&deltas);
    return succeeded ||
           error_context(error, "cannot load the state in %s", store_folder(archive->store));
}
