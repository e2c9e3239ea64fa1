#include "runtime/checkpoint/database.h"

#include "runtime/base/clock.h"
#include "runtime/base/crash_point.h"
#include "runtime/base/files.h"
#include "runtime/checkpoint/entry_sort.h"

#include <endian.h>
#include <rocksdb/c.h>

#define FORMAT_VERSION 1
#define APPLIED_KEY SLICE("\0")
#define PREFIX_BYTES 26
#define SIGN_BIT (UINT64_C(1) << 63)

#define MOST_UNMERGED_FILES 24

/* The table format is pinned so that an older RocksDB can still read what a newer one wrote. Each
 * incoming file spans all keys, so levels would rewrite most of the database for every few of them.
 * Universal compaction merges files of like size, and rewrites an entry a few times in all. A
 * second thread merges new files during a long compaction. */
#define OPTIONS                                                                        \
    "create_if_missing=true;compression=kLZ4Compression;max_open_files=256;"           \
    "info_log_level=WARN_LEVEL;keep_log_file_num=2;stats_dump_period_sec=0;"           \
    "stats_persist_period_sec=0;write_buffer_size=8388608;max_file_opening_threads=1;" \
    "compaction_style=kCompactionStyleUniversal;level0_file_num_compaction_trigger=8;" \
    "max_background_compactions=2;max_background_flushes=1;"                           \
    "block_based_table_factory={format_version=5;block_size=16384}"

struct Database {
    char *path;
    char *incoming_path;
    rocksdb_options_t *options;
    rocksdb_readoptions_t *read_options;
    rocksdb_t *handle;
    uint64_t next_checkpoint;
};

/* Takes over RocksDB's error text, if there is one. */
static bool check(const Database *database, char **problem, Error *error) {
    if (*problem == NULL) {
        return true;
    }
    error_set(error, ERROR_STATE, "RocksDB in %s: %s", database->path, *problem);
    rocksdb_free(*problem);
    *problem = NULL;
    return false;
}

static bool read_applied(Database *database, Error *error) {
    char *problem = NULL;
    Slice value = {0};
    value.data = rocksdb_get(database->handle, database->read_options, APPLIED_KEY.data,
                             APPLIED_KEY.length, &value.length, &problem);
    if (value.data == NULL) {
        return check(database, &problem, error);
    }
    WireReader reader = {.rest = value};
    const uint64_t version = wire_get_varint(&reader);
    database->next_checkpoint = wire_get_varint(&reader) + 1;
    rocksdb_free((void *)value.data);
    return (version == FORMAT_VERSION && !reader.failed) ||
           error_set(error, ERROR_STATE, "%s has a format that needs a newer weir", database->path);
}

bool database_open(const char *path, Database **database, Error *error) {
    Database *opened = MEMORY_NEW(Database, 1);
    *database = opened;
    opened->path = memory_strdup(path);
    opened->incoming_path = memory_printf("%s/incoming", path);
    opened->options = rocksdb_options_create();
    opened->read_options = rocksdb_readoptions_create();
    rocksdb_readoptions_set_fill_cache(opened->read_options, 0);
    char *problem = NULL;
    rocksdb_get_options_from_string(opened->options, OPTIONS, opened->options, &problem);
    TRY(check(opened, &problem, error));
    opened->handle = rocksdb_open(opened->options, path, &problem);
    TRY(check(opened, &problem, error));
    return read_applied(opened, error);
}

void database_close(Database *database) {
    if (database == NULL) {
        return;
    }
    if (database->handle != NULL) {
        rocksdb_close(database->handle);
    }
    rocksdb_readoptions_destroy(database->read_options);
    rocksdb_options_destroy(database->options);
    free(database->incoming_path);
    free(database->path);
    free(database);
}

uint64_t database_next_checkpoint(const Database *database) {
    return database->next_checkpoint;
}

static void write_prefix(char prefix[PREFIX_BYTES], ScopeAddress address, size_t group) {
    const uint64_t words[] = {htobe64(address.table),
                              htobe64((uint64_t)address.scope.major ^ SIGN_BIT),
                              htobe64((uint64_t)address.scope.minor ^ SIGN_BIT)};
    memcpy(prefix, words, sizeof(words));
    prefix[sizeof(words)] = (char)(group >> 8);
    prefix[sizeof(words) + 1] = (char)group;
}

static ScopeAddress read_prefix(const char prefix[PREFIX_BYTES], uint16_t *group) {
    *group = (uint16_t)((uint8_t)prefix[24] << 8 | (uint8_t)prefix[25]) % KEY_GROUP_COUNT;
    return (ScopeAddress){be64toh(load_u64(prefix)),
                          {(int64_t)(be64toh(load_u64(prefix + 8)) ^ SIGN_BIT),
                           (int64_t)(be64toh(load_u64(prefix + 16)) ^ SIGN_BIT)}};
}

static Slice iterator_key(const rocksdb_iterator_t *iterator) {
    Slice key;
    key.data = rocksdb_iter_key(iterator, &key.length);
    return key;
}

bool database_scan(Database *database, EntryVisitor visit, void *context, Error *error) {
    rocksdb_iterator_t *iterator =
        rocksdb_create_iterator(database->handle, database->read_options);
    bool succeeded = true;
    for (rocksdb_iter_seek_to_first(iterator); succeeded && rocksdb_iter_valid(iterator);
         rocksdb_iter_next(iterator)) {
        const Slice key = iterator_key(iterator);
        if (key.length >= PREFIX_BYTES) {
            DeltaEntry entry = {.key = slice_skip(key, PREFIX_BYTES)};
            entry.value.data = rocksdb_iter_value(iterator, &entry.value.length);
            const ScopeAddress address = read_prefix(key.data, &entry.key_group);
            succeeded = visit(context, address, &entry, error);
        }
    }
    char *problem = NULL;
    rocksdb_iter_get_error(iterator, &problem);
    rocksdb_iter_destroy(iterator);
    return check(database, &problem, error) && succeeded;
}

/* Most dropped scopes never got this far, and a range tombstone for each would slow every read. */
static void delete_if_present(rocksdb_iterator_t *iterator, rocksdb_writebatch_t *batch,
                              ScopeAddress address, size_t first_group, size_t end_group,
                              char **problem) {
    char first[PREFIX_BYTES];
    char end[PREFIX_BYTES];
    write_prefix(first, address, first_group);
    write_prefix(end, address, end_group);
    rocksdb_iter_seek(iterator, first, PREFIX_BYTES);
    rocksdb_iter_get_error(iterator, problem);
    if (rocksdb_iter_valid(iterator) &&
        slice_compare(iterator_key(iterator), (Slice){end, PREFIX_BYTES}) < 0) {
        rocksdb_writebatch_delete_range(batch, first, PREFIX_BYTES, end, PREFIX_BYTES);
    }
}

static void write_and_flush(Database *database, rocksdb_writebatch_t *batch, char **problem) {
    rocksdb_writeoptions_t *write_options = rocksdb_writeoptions_create();
    rocksdb_flushoptions_t *flush_options = rocksdb_flushoptions_create();
    rocksdb_writeoptions_disable_WAL(write_options, 1);
    rocksdb_flushoptions_set_wait(flush_options, 1);
    rocksdb_write(database->handle, write_options, batch, problem);
    if (*problem == NULL) {
        rocksdb_flush(database->handle, flush_options, problem);
    }
    rocksdb_flushoptions_destroy(flush_options);
    rocksdb_writeoptions_destroy(write_options);
}

static bool apply_drops(Database *database, const DeltaSum *sum, Error *error) {
    rocksdb_iterator_t *iterator =
        rocksdb_create_iterator(database->handle, database->read_options);
    rocksdb_writebatch_t *batch = rocksdb_writebatch_create();
    char *problem = NULL;
    for (size_t i = 0; i < sum->drops.count; i++) {
        const ScopeDrop *drop = &sum->drops.items[i];
        for (size_t first = 0, end = 0; first < KEY_GROUP_COUNT; first = ++end) {
            while (end < KEY_GROUP_COUNT && group_set_has(&drop->groups, end)) {
                end++;
            }
            if (end > first) {
                delete_if_present(iterator, batch, drop->address, first, end, &problem);
            }
        }
    }
    rocksdb_iter_destroy(iterator);
    if (problem == NULL && rocksdb_writebatch_count(batch) > 0) {
        write_and_flush(database, batch, &problem);
    }
    rocksdb_writebatch_destroy(batch);
    return check(database, &problem, error);
}

/* Where entries begin in their sections, oldest first. These are linked, and do not grow, because
 * there are many lists and the memory that a growing one leaves behind is of no use to the rest. */
typedef struct EntryPlaces {
    struct EntryPlaces *next;
    size_t count;
    const char *starts[126];
} EntryPlaces;

typedef struct GroupEntries {
    EntryPlaces *first;
    EntryPlaces *last;
    size_t count;
} GroupEntries;

/* Builds one sorted file, which costs a fraction of passing the entries through a memtable. A key
 * group's share is small enough to be sorted and written from the CPU's cache. */
typedef struct Loader {
    rocksdb_sstfilewriter_t *writer;
    char *problem;
    Buffer key;
    Arena scope_arena;
    Arena group_arena;
    GroupEntries groups[KEY_GROUP_COUNT]; /* Of the current scope. */
} Loader;

static void note_entry(Loader *loader, GroupEntries *group, const char *start) {
    if (group->last == NULL || group->last->count == COUNT_OF(group->last->starts)) {
        EntryPlaces *places = ARENA_ARRAY(&loader->scope_arena, EntryPlaces, 1);
        places->next = NULL;
        places->count = 0;
        *(group->last == NULL ? &group->first : &group->last->next) = places;
        group->last = places;
    }
    group->last->starts[group->last->count++] = start;
    group->count++;
}

static bool gather_section(Loader *loader, const LiveSection *section, Error *error) {
    for (WireReader reader = {.rest = section->entries}; reader.rest.length > 0;) {
        const char *start = reader.rest.data;
        __builtin_prefetch(start + MIN(reader.rest.length, KIB));
        DeltaEntry entry;
        TRY(delta_get_entry(&reader, &entry, error));
        if (!group_set_has(&section->dropped, entry.key_group)) {
            note_entry(loader, &loader->groups[entry.key_group], start);
        }
    }
    return true;
}

/* By key, and then oldest first. */
static const DeltaEntry **sort_group(Arena *arena, const GroupEntries *group) {
    DeltaEntry *entry = ARENA_ARRAY(arena, DeltaEntry, group->count);
    const DeltaEntry **sorted = ARENA_ARRAY(arena, const DeltaEntry *, 2 * group->count);
    size_t count = 0;
    for (const EntryPlaces *places = group->first; places != NULL; places = places->next) {
        for (size_t i = 0; i < places->count; i++) {
            __builtin_prefetch(places->starts[MIN(i + PREFETCH_DISTANCE, places->count - 1)]);
            *entry = delta_entry_at(places->starts[i]);
            sorted[count++] = entry++;
        }
    }
    entries_sort(sorted, sorted + count, count);
    return sorted;
}

static void write_entry(Loader *loader, ScopeAddress address, const DeltaEntry *entry) {
    Buffer *key = &loader->key;
    key->length = 0;
    write_prefix(buffer_reserve(key, PREFIX_BYTES), address, entry->key_group);
    key->length = PREFIX_BYTES;
    buffer_append_slice(key, entry->key);
    if (entry->is_removed) {
        rocksdb_sstfilewriter_delete(loader->writer, key->data, key->length, &loader->problem);
    } else {
        rocksdb_sstfilewriter_put(loader->writer, key->data, key->length, entry->value.data,
                                  entry->value.length, &loader->problem);
    }
}

static void write_group(Loader *loader, ScopeAddress address, const GroupEntries *group) {
    arena_reset(&loader->group_arena);
    const DeltaEntry **sorted = sort_group(&loader->group_arena, group);
    for (size_t i = 0; i < group->count && loader->problem == NULL; i++) {
        slice_prefetch(sorted[MIN(i + 2, group->count - 1)]->value);
        if (i + 1 == group->count || !slice_equal(sorted[i]->key, sorted[i + 1]->key)) {
            write_entry(loader, address, sorted[i]);
        }
    }
}

static void write_scope(Loader *loader, ScopeAddress address) {
    for (size_t group = 0; group < KEY_GROUP_COUNT; group++) {
        if (loader->groups[group].count > 0) {
            write_group(loader, address, &loader->groups[group]);
            loader->groups[group] = (GroupEntries){0};
        }
    }
    arena_reset(&loader->scope_arena);
}

static bool write_incoming(Database *database, Loader *loader, const DeltaSum *sum,
                           uint64_t checkpoint, Error *error) {
    rocksdb_sstfilewriter_open(loader->writer, database->incoming_path, &loader->problem);
    TRY(check(database, &loader->problem, error));
    char applied[2 * VARINT_MAX_BYTES];
    const char *end = varint_write(varint_write(applied, FORMAT_VERSION), checkpoint);
    rocksdb_sstfilewriter_put(loader->writer, APPLIED_KEY.data, APPLIED_KEY.length, applied,
                              (size_t)(end - applied), &loader->problem);
    TRY(check(database, &loader->problem, error));
    const LiveSection *sections = sum->sections.items;
    for (size_t i = 0; i < sum->sections.count; i++) {
        TRY(gather_section(loader, &sections[i], error));
        if (i + 1 == sum->sections.count ||
            scope_address_compare(sections[i].address, sections[i + 1].address) != 0) {
            write_scope(loader, sections[i].address);
            TRY(check(database, &loader->problem, error));
        }
    }
    rocksdb_sstfilewriter_finish(loader->writer, &loader->problem);
    return check(database, &loader->problem, error);
}

static bool build_incoming(Database *database, const DeltaSum *sum, uint64_t checkpoint,
                           Error *error) {
    /* After a crash the old name may still be a second link to a file that was ingested. */
    TRY(file_remove(database->incoming_path, error));
    rocksdb_envoptions_t *environment = rocksdb_envoptions_create();
    Loader *loader = MEMORY_NEW(Loader, 1);
    /* Compressing would double the cost of a file that the next compaction replaces. */
    rocksdb_options_t *options = rocksdb_options_create_copy(database->options);
    rocksdb_options_set_compression(options, rocksdb_no_compression);
    loader->writer = rocksdb_sstfilewriter_create(environment, options);
    const bool succeeded = write_incoming(database, loader, sum, checkpoint, error);
    rocksdb_sstfilewriter_destroy(loader->writer);
    rocksdb_envoptions_destroy(environment);
    rocksdb_options_destroy(options);
    arena_free(&loader->scope_arena);
    arena_free(&loader->group_arena);
    buffer_free(&loader->key);
    free(loader);
    return succeeded;
}

static uint64_t read_number(const Database *database, const char *property) {
    char *text = rocksdb_property_value(database->handle, property);
    const uint64_t number = text == NULL ? 0 : strtoull(text, NULL, 10);
    rocksdb_free(text);
    return number;
}

/* RocksDB holds up writes when its compactions fall behind, but not files that it ingests. */
static void await_compactions(const Database *database, const atomic_bool *is_urgent) {
    while (!*is_urgent &&
           read_number(database, "rocksdb.num-files-at-level0") >= MOST_UNMERGED_FILES &&
           read_number(database, "rocksdb.num-running-compactions") > 0) {
        clock_sleep_ms(10);
    }
}

static bool ingest_incoming(Database *database, Error *error) {
    rocksdb_ingestexternalfileoptions_t *options = rocksdb_ingestexternalfileoptions_create();
    rocksdb_ingestexternalfileoptions_set_move_files(options, 1);
    const char *const paths[] = {database->incoming_path};
    char *problem = NULL;
    rocksdb_ingest_external_file(database->handle, paths, 1, options, &problem);
    rocksdb_ingestexternalfileoptions_destroy(options);
    return check(database, &problem, error);
}

bool database_apply(Database *database, const DeltaSum *sum, uint64_t checkpoint,
                    const atomic_bool *is_urgent, Error *error) {
    TRY(apply_drops(database, sum, error));
    crash_point("apply-dropped");
    TRY(build_incoming(database, sum, checkpoint, error));
    await_compactions(database, is_urgent);
    TRY(ingest_incoming(database, error));
    crash_point("apply-ingested");
    database->next_checkpoint = checkpoint + 1;
    return true;
}
