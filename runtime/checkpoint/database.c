#include "runtime/checkpoint/database.h"

#include "runtime/base/clock.h"
#include "runtime/base/crash_point.h"
#include "runtime/base/files.h"
#include "runtime/checkpoint/block_size.h"
#include "runtime/checkpoint/database_files.h"
#include "runtime/checkpoint/reclaimer.h"
#include "runtime/checkpoint/sorted_file.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <rocksdb/c.h>
#include <unistd.h>

#define FORMAT_VERSION 2
#define APPLIED_KEY SLICE("\0")

#define MOST_UNMERGED_FILES 24

/* Each incoming file spans all keys, so levels would rewrite most of the database for every few of
 * them. Universal compaction merges files of like size, and rewrites an entry a few times in all. A
 * second thread merges new files during a long compaction. Nothing is logged, since RocksDB 7.8
 * aborts on the line after one that a full disk has refused. */
#define OPTIONS                                                                        \
    "create_if_missing=true;compression=kLZ4Compression;max_open_files=256;"           \
    "info_log_level=HEADER_LEVEL;keep_log_file_num=2;stats_dump_period_sec=0;"         \
    "stats_persist_period_sec=0;write_buffer_size=8388608;max_file_opening_threads=1;" \
    "compaction_style=kCompactionStyleUniversal;level0_file_num_compaction_trigger=8;" \
    "max_background_compactions=2;max_background_flushes=1;"                           \
    "max_manifest_file_size=1048576;target_file_size_base=134217728;"

/* The format is pinned so that an older RocksDB can still read what a newer one wrote. The filters
 * hold owners, and not keys. They and the indexes are in partitions that pass through the cache, so
 * their memory does not grow with the state, and opening a file reads little. */
#define TABLE_OPTIONS                                                                   \
    "format_version=5;filter_policy=bloomfilter:10:false;"                              \
    "whole_key_filtering=false;index_type=kTwoLevelIndexSearch;partition_filters=true;" \
    "index_block_restart_interval=8;cache_index_and_filter_blocks=true;"                \
    "cache_index_and_filter_blocks_with_high_priority=true;pin_top_level_index_and_filter=true;"

struct Database {
    Disk disk;
    char *incoming_path;
    char *ingesting_path;
    ManifestName manifest;
    rocksdb_options_t *options;
    uint64_t next_checkpoint;
    size_t block_bytes; /* It only grows. */
    Reclaimer *reclaimer;
    atomic_bool is_read_by_workers;
};

static bool read_applied(Database *database, DeadWeight *dead, Error *error) {
    char *problem = NULL;
    Slice value = {0};
    rocksdb_readoptions_t *options = rocksdb_readoptions_create();
    value.data = rocksdb_get(database->disk.handle, options, APPLIED_KEY.data, APPLIED_KEY.length,
                             &value.length, &problem);
    rocksdb_readoptions_destroy(options);
    if (value.data == NULL) {
        return disk_check(&database->disk, &problem, error);
    }
    WireReader reader = {.rest = value};
    const uint64_t version = wire_get_varint(&reader);
    database->next_checkpoint = wire_get_varint(&reader) + 1;
    dead->dropped_bytes = wire_get_varint(&reader);
    dead->removal_count = wire_get_varint(&reader);
    if (reader.rest.length > 0) {
        database->block_bytes = wire_get_varint(&reader);
    }
    rocksdb_free((void *)value.data);
    return (version == FORMAT_VERSION && !reader.failed) ||
           error_set(error, ERROR_STATE, "%s has format %" PRIu64 ", which this weir cannot read",
                     database->disk.path, version);
}

static bool set_options(Database *database, const Settings *settings, Error *error) {
    char *text = memory_printf(
        OPTIONS "prefix_extractor=rocksdb.CappedPrefix.%d;block_based_table_factory={" TABLE_OPTIONS
                "block_size=%zu;block_cache={capacity=%" PRId64
                ";num_shard_bits=4;high_pri_pool_ratio=0.9}}",
        OWNER_PREFIX_BYTES, database->block_bytes,
        settings->memory_limit_bytes / DATABASE_CACHE_SHARE);
    char *problem = NULL;
    rocksdb_get_options_from_string(database->options, text, database->options, &problem);
    free(text);
    return disk_check(&database->disk, &problem, error);
}

static bool open_handle(Database *database, Error *error) {
    Disk *disk = &database->disk;
    char *problem = NULL;
    disk->handle = rocksdb_open_column_families(
        database->options, disk->path, 1, (const char *[]){"default"},
        (const rocksdb_options_t *[]){database->options}, &disk->family, &problem);
    return disk_check(disk, &problem, error);
}

static void close_handle(Disk *disk) {
    if (disk->handle != NULL) {
        rocksdb_column_family_handle_destroy(disk->family);
        rocksdb_close(disk->handle);
        disk->handle = NULL;
    }
}

/* Opening may have started a compaction, which would go on with the blocks that it began with. */
static bool reopen_for_blocks(Database *database, const Settings *settings, Error *error) {
    if (database->block_bytes == LEAST_BLOCK_BYTES) {
        return true;
    }
    close_handle(&database->disk);
    return set_options(database, settings, error) && open_handle(database, error);
}

/* RocksDB checks the file's size and sequence number against the MANIFEST. */
static bool open_after_failed_ingestion(Database *database, Error *error) {
    char *table_path = database_files_relink(database->disk.path, error->message);
    TRY(table_path != NULL);
    const bool is_open = file_sync(database->disk.path, error) && open_handle(database, error);
    if (!is_open) {
        unlink(table_path);
    }
    free(table_path);
    return is_open;
}

static bool is_live(const rocksdb_livefiles_t *live, const char *path) {
    for (int i = 0; i < rocksdb_livefiles_count(live); i++) {
        if (strcmp(basename(rocksdb_livefiles_name(live, i)), basename(path)) == 0) {
            return true;
        }
    }
    return false;
}

static bool remove_unless_live(const Database *database, struct dirent *const *files, int count,
                               Error *error) {
    char *problem = NULL;
    rocksdb_t *reader =
        rocksdb_open_for_read_only(database->options, database->disk.path, false, &problem);
    TRY(disk_check(&database->disk, &problem, error));
    const rocksdb_livefiles_t *live = rocksdb_livefiles(reader);
    bool succeeded = true;
    for (int i = 0; succeeded && i < count; i++) {
        char *path = memory_printf("%s/%s", database->disk.path, files[i]->d_name);
        succeeded = is_live(live, path) || file_remove(path, error);
        free(path);
    }
    rocksdb_livefiles_destroy(live);
    rocksdb_close(reader);
    return succeeded;
}

static int is_sst_file(const struct dirent *entry) {
    return strstr(entry->d_name, ".sst") != NULL;
}

/* A file that was being written has a number that RocksDB could give out again, and it would then
 * write through the link. */
static bool remove_unused_files(const Database *database, Error *error) {
    struct dirent **files = NULL;
    const int count = scandir(database->disk.path, &files, is_sst_file, NULL);
    const bool succeeded =
        count == 0 ||
        (count < 0 ? errno == ENOENT || error_errno(error, "cannot list %s", database->disk.path)
                   : remove_unless_live(database, files, count, error));
    for (int i = 0; i < count; i++) {
        free(files[i]);
    }
    free(files);
    return succeeded;
}

static bool open_as(const char *path, const Settings *settings, bool is_image, Database **database,
                    Error *error) {
    Database *opened = MEMORY_NEW(Database, 1);
    *database = opened;
    Disk *disk = &opened->disk;
    disk->path = memory_strdup(path);
    opened->incoming_path = memory_printf("%s/incoming", path);
    opened->ingesting_path = memory_printf("%s/" DATABASE_INGESTING_NAME, path);
    opened->options = rocksdb_options_create();
    opened->block_bytes = LEAST_BLOCK_BYTES;
    TRY(database_files_check(path, &opened->manifest, error));
    TRY(set_options(opened, settings, error));
    rocksdb_options_set_disable_auto_compactions(opened->options, is_image);
    TRY(!is_image || remove_unused_files(opened, error));
    TRY(open_handle(opened, error) || open_after_failed_ingestion(opened, error));
    disk_look_for_drops(disk);
    DeadWeight dead = {0};
    TRY(file_remove(opened->ingesting_path, error) && read_applied(opened, &dead, error));
    TRY(reopen_for_blocks(opened, settings, error));
    opened->reclaimer = reclaimer_start(disk, settings->apply_interval_ms, dead);
    return true;
}

bool database_open(const char *path, const Settings *settings, Database **database, Error *error) {
    return open_as(path, settings, false, database, error);
}

bool database_open_image(const char *path, Database **database, Error *error) {
    const Settings modest = {.memory_limit_bytes = 64 * MIB, .apply_interval_ms = TIME_NEVER};
    return open_as(path, &modest, true, database, error);
}

void database_close(Database *database) {
    if (database == NULL) {
        return;
    }
    reclaimer_stop(database->reclaimer);
    close_handle(&database->disk);
    rocksdb_options_destroy(database->options);
    free(database->incoming_path);
    free(database->ingesting_path);
    free(database->disk.path);
    free(database);
}

const char *database_manifest_name(const Database *database) {
    return database->manifest.text[0] == '\0' ? "CURRENT" : database->manifest.text;
}

uint64_t database_next_checkpoint(const Database *database) {
    return database->next_checkpoint;
}

const Disk *database_disk(const Database *database) {
    return &database->disk;
}

const Disk *database_disk_for_workers(Database *database) {
    database->is_read_by_workers = true;
    return &database->disk;
}

bool database_scan(Database *database, EntryVisitor visit, void *context, Error *error) {
    DiskReader reader = {&database->disk};
    const GroupPrefix end = group_prefix((ScopeAddress){UINT64_MAX, LAST_SCOPE}, KEY_GROUP_COUNT);
    DiskCursor *cursor = disk_open_range(&reader, APPLIED_KEY, group_prefix_slice(&end));
    bool succeeded = true;
    for (Slice key, value; succeeded && disk_next(cursor, &key, &value);) {
        if (disk_key_is_entry(key)) {
            const DeltaEntry entry = disk_entry(key, value);
            succeeded = visit(context, disk_key_address(key), &entry, error);
        }
    }
    disk_close(cursor);
    return disk_reader_check(&reader, error) && succeeded;
}

bool database_copy(Database *database, const char *folder, Error *error) {
    char *problem = NULL;
    rocksdb_checkpoint_t *maker = rocksdb_checkpoint_object_create(database->disk.handle, &problem);
    TRY(disk_check(&database->disk, &problem, error));
    rocksdb_checkpoint_create(maker, folder, 0, &problem);
    rocksdb_checkpoint_object_destroy(maker);
    return disk_check(&database->disk, &problem, error);
}

typedef struct Dropping {
    DiskReader reader;
    rocksdb_writebatch_t *batch;
    size_t bytes;
} Dropping;

static void delete_range(Dropping *dropping, GroupPrefix first, GroupPrefix end) {
    dropping->bytes += disk_range_bytes(dropping->reader.disk, first, end);
    rocksdb_writebatch_delete_range(dropping->batch, first.bytes, sizeof(first), end.bytes,
                                    sizeof(end));
}

/* Most dropped scopes never got this far, and a range tombstone for each would slow every read. */
static void delete_if_present(Dropping *dropping, ScopeAddress address, size_t first_group,
                              size_t end_group) {
    DiskCursor *cursor = disk_open_groups(&dropping->reader, address, first_group, end_group - 1);
    DeltaEntry entry;
    const bool is_present = disk_next_entry(cursor, &entry);
    disk_close(cursor);
    if (is_present) {
        delete_range(dropping, group_prefix(address, first_group),
                     group_prefix(address, end_group));
    }
}

static void write_and_flush(Database *database, rocksdb_writebatch_t *batch, char **problem) {
    rocksdb_writeoptions_t *write_options = rocksdb_writeoptions_create();
    rocksdb_flushoptions_t *flush_options = rocksdb_flushoptions_create();
    rocksdb_writeoptions_disable_WAL(write_options, 1);
    rocksdb_flushoptions_set_wait(flush_options, 1);
    rocksdb_write(database->disk.handle, write_options, batch, problem);
    if (*problem == NULL) {
        rocksdb_flush(database->disk.handle, flush_options, problem);
    }
    rocksdb_flushoptions_destroy(flush_options);
    rocksdb_writeoptions_destroy(write_options);
}

static bool apply_drops(Database *database, const DeltaSum *sum, Error *error) {
    Dropping dropping = {{&database->disk}, rocksdb_writebatch_create()};
    for (size_t i = 0; i < sum->dropped_tables.count; i++) {
        const uint64_t table = sum->dropped_tables.items[i];
        delete_range(&dropping, group_prefix((ScopeAddress){table, FIRST_SCOPE}, 0),
                     group_prefix((ScopeAddress){table, LAST_SCOPE}, WAKE_INDEX_GROUP + 1));
    }
    for (size_t i = 0; i < sum->drops.count; i++) {
        const ScopeDrop *drop = &sum->drops.items[i];
        for (size_t first = 0, end = 0; first < KEY_GROUP_COUNT; first = ++end) {
            while (end < KEY_GROUP_COUNT && group_set_has(&drop->groups, end)) {
                end++;
            }
            if (end > first) {
                delete_if_present(&dropping, drop->address, first, end);
            }
        }
    }
    char *problem = NULL;
    if (!disk_reader_has_failed(&dropping.reader) && rocksdb_writebatch_count(dropping.batch) > 0) {
        database->disk.may_have_drops = true;
        write_and_flush(database, dropping.batch, &problem);
        reclaimer_add(database->reclaimer, (DeadWeight){.dropped_bytes = dropping.bytes});
    }
    rocksdb_writebatch_destroy(dropping.batch);
    return disk_check(&database->disk, &problem, error) &&
           disk_reader_check(&dropping.reader, error);
}

static bool build_incoming(Database *database, const DeltaSum *sum, SortedFile *file,
                           Error *error) {
    const DeadWeight dead = reclaimer_dead_weight(database->reclaimer);
    Buffer applied = {0};
    wire_put_varint(&applied, FORMAT_VERSION);
    wire_put_varint(&applied, file->checkpoint);
    wire_put_varint(&applied, dead.dropped_bytes);
    wire_put_varint(&applied, dead.removal_count);
    if (database->block_bytes != LEAST_BLOCK_BYTES) {
        wire_put_varint(&applied, database->block_bytes);
    }
    file->first_key = APPLIED_KEY;
    file->first_value = buffer_slice(&applied);
    const bool succeeded = sorted_file_write(file, sum, error);
    buffer_free(&applied);
    return succeeded;
}

/* The head in the next file records it. */
static bool grow_blocks(Database *database, size_t block_bytes, Error *error) {
    if (block_bytes <= database->block_bytes) {
        return true;
    }
    database->block_bytes = block_bytes;
    char *size = memory_printf("%zu", block_bytes);
    char *problem = NULL;
    rocksdb_set_options(database->disk.handle, 1, (const char *[]){"table_factory.block_size"},
                        (const char *[]){size}, &problem);
    free(size);
    return disk_check(&database->disk, &problem, error);
}

/* RocksDB holds up writes when its compactions fall behind, but not files that it ingests. */
static void await_compactions(const Disk *disk, const atomic_bool *is_urgent) {
    while (!*is_urgent &&
           disk_property(disk, "rocksdb.num-files-at-level0") >= MOST_UNMERGED_FILES &&
           disk_property(disk, "rocksdb.num-running-compactions") > 0) {
        clock_sleep_ms(10);
    }
}

static bool ingest_incoming(Database *database, Error *error) {
    TRY(file_rename(database->incoming_path, database->ingesting_path, error));
    rocksdb_ingestexternalfileoptions_t *options = rocksdb_ingestexternalfileoptions_create();
    rocksdb_ingestexternalfileoptions_set_move_files(options, 1);
    const char *const paths[] = {database->ingesting_path};
    char *problem = NULL;
    rocksdb_ingest_external_file(database->disk.handle, paths, 1, options, &problem);
    rocksdb_ingestexternalfileoptions_destroy(options);
    return disk_check(&database->disk, &problem, error);
}

bool database_apply(Database *database, const DeltaSum *sum, uint64_t checkpoint,
                    const atomic_bool *is_urgent, Error *error) {
    TRY(apply_drops(database, sum, error));
    crash_point("apply-dropped");
    SortedFile file = {&database->disk, database->options, database->incoming_path, checkpoint};
    TRY(build_incoming(database, sum, &file, error));
    TRY(grow_blocks(database, file.fitting_block_bytes, error));
    if (database->is_read_by_workers) {
        sorted_file_read_ahead(&file);
    }
    await_compactions(&database->disk, is_urgent);
    TRY(ingest_incoming(database, error));
    crash_point("apply-ingested");
    reclaimer_add(database->reclaimer, (DeadWeight){.removal_count = file.removal_count});
    database->next_checkpoint = checkpoint + 1;
    return true;
}
