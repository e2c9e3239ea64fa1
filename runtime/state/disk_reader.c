#include "runtime/state/disk_reader.h"

#include <inttypes.h>
#include <rocksdb/c.h>

static size_t number_after(const char *text, const char *label) {
    const char *found = text == NULL ? NULL : strstr(text, label);
    return found == NULL ? 0 : strtoull(found + strlen(label), NULL, 10);
}

/* A line for each file, as in " NUMBER:SIZE[LEAST .. LARGEST]", where the last two are sequence
 * numbers. It can be had even if some file does not open. */
static char *list_tables(const char *path) {
    rocksdb_options_t *options = rocksdb_options_create();
    rocksdb_options_set_paranoid_checks(options, false);
    char *problem = NULL;
    rocksdb_t *reader = rocksdb_open_for_read_only(options, path, false, &problem);
    char *tables = NULL;
    if (reader != NULL) {
        tables = rocksdb_property_value(reader, "rocksdb.sstables");
        rocksdb_close(reader);
    }
    rocksdb_free(problem);
    rocksdb_options_destroy(options);
    return tables;
}

/* No checksum covers the sequence number of an ingested file. If that is damaged, RocksDB says
 * what it should be, and names the MANIFEST or no file. Returns the file's number, or 0. */
static uint64_t table_with_bad_sequence(const Disk *disk, const char *problem) {
    const char *const label = "while largest seqno in the file is ";
    if (strstr(problem, label) == NULL) {
        return 0;
    }
    const size_t sequence = number_after(problem, label);
    char *range = memory_printf("[%zu .. %zu]", sequence, sequence);
    char *tables = list_tables(disk->path);
    const char *found = tables == NULL ? NULL : strstr(tables, range);
    const char *line = found == NULL ? NULL : memrchr(tables, '\n', (size_t)(found - tables));
    const uint64_t number = line == NULL ? 0 : strtoull(line, NULL, 10);
    rocksdb_free(tables);
    free(range);
    return number;
}

bool disk_check(const Disk *disk, char **problem, Error *error) {
    if (*problem == NULL) {
        return true;
    }
    /* It reports a missing NUMBER.sst under the older name that it tried last. */
    char *extension = strstr(*problem, ".ldb: No such file");
    if (extension != NULL) {
        bytes_copy(extension, ".sst", strlen(".sst"));
    }
    const uint64_t table = table_with_bad_sequence(disk, *problem);
    if (table != 0) {
        error_set(error, ERROR_STATE, "%s/%06" PRIu64 ".sst is damaged in its sequence number",
                  disk->path, table);
    } else {
        error_set(error, error_text_blames_disk(*problem) ? ERROR_DISK : ERROR_STATE,
                  "RocksDB in %s: %s", disk->path, *problem);
    }
    rocksdb_free(*problem);
    *problem = NULL;
    return false;
}

uint64_t disk_property(const Disk *disk, const char *name) {
    char *text = rocksdb_property_value(disk->handle, name);
    const uint64_t number = text == NULL ? 0 : strtoull(text, NULL, 10);
    rocksdb_free(text);
    return number;
}

size_t disk_stored_bytes(const Disk *disk) {
    return disk_property(disk, "rocksdb.live-sst-files-size");
}

size_t disk_raw_bytes(const Disk *disk) {
    char *text = rocksdb_property_value(disk->handle, "rocksdb.aggregated-table-properties");
    const size_t bytes =
        number_after(text, "raw key size=") + number_after(text, "raw value size=");
    rocksdb_free(text);
    return bytes;
}

void disk_look_for_drops(Disk *disk) {
    char *text = rocksdb_property_value(disk->handle, "rocksdb.aggregated-table-properties");
    disk->may_have_drops = text == NULL || strstr(text, "# range deletions=0;") == NULL;
    rocksdb_free(text);
}

size_t disk_entry_count(const Disk *disk) {
    return disk_property(disk, "rocksdb.estimate-num-keys");
}

size_t disk_range_bytes(const Disk *disk, GroupPrefix first, GroupPrefix end) {
    const size_t length = GROUP_PREFIX_BYTES;
    uint64_t bytes = 0;
    char *problem = NULL;
    rocksdb_approximate_sizes(disk->handle, 1, (const char *[]){first.bytes}, &length,
                              (const char *[]){end.bytes}, &length, &bytes, &problem);
    /* It is an estimate, and whoever reads the range will meet the fault. */
    rocksdb_free(problem);
    return bytes;
}

void disk_reader_note_problem(DiskReader *reader, char *problem) {
    if (disk_reader_has_failed(reader) || disk_check(reader->disk, &problem, &reader->failure)) {
        rocksdb_free(problem);
    }
}

void disk_reader_report_misfit(DiskReader *reader) {
    if (!disk_reader_has_failed(reader)) {
        error_set(&reader->failure, ERROR_STATE, "a value in %s does not fit its operator",
                  reader->disk->path);
    }
}

void disk_get(DiskReader *reader, Arena *arena, ScopeAddress address, DeltaEntry *entries,
              size_t count) {
    const char **keys = ARENA_ARRAY(arena, const char *, count);
    size_t *lengths = ARENA_ARRAY(arena, size_t, count);
    for (size_t i = 0; i < count; i++) {
        lengths[i] = OWNER_PREFIX_BYTES + entries[i].key.length;
        char *key = arena_bytes(arena, lengths[i]);
        disk_key_write(key, address, &entries[i]);
        keys[i] = key;
    }
    rocksdb_pinnableslice_t **values = ARENA_NEW(arena, rocksdb_pinnableslice_t *, count);
    char **problems = ARENA_NEW(arena, char *, count);
    rocksdb_readoptions_t *options = rocksdb_readoptions_create();
    rocksdb_batched_multi_get_cf(reader->disk->handle, options, reader->disk->family, count, keys,
                                 lengths, values, problems, false);
    rocksdb_readoptions_destroy(options);
    for (size_t i = 0; i < count; i++) {
        entries[i].is_removed = values[i] == NULL;
        if (values[i] != NULL) {
            Slice value = {0};
            value.data = rocksdb_pinnableslice_value(values[i], &value.length);
            entries[i].value = arena_slice(arena, value);
            rocksdb_pinnableslice_destroy(values[i]);
        } else if (problems[i] != NULL) {
            disk_reader_note_problem(reader, problems[i]);
        }
    }
}
