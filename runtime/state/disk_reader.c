#include "runtime/state/disk_reader.h"

#include "runtime/state/disk_damage.h"

#include <rocksdb/c.h>

static void describe_problem(const Disk *disk, const char *problem, Error *error) {
    const bool blames_disk = error_text_blames_disk(problem);
    char *table = blames_disk || strstr(problem, ".sst") ? NULL : disk_damage_find(disk->path);
    if (table == NULL) {
        error_set(error, blames_disk ? ERROR_DISK : ERROR_STATE, "RocksDB in %s: %s", disk->path,
                  problem);
        return;
    }
    const char *wrong_name = strstr(problem, " in file ");
    const size_t length = wrong_name == NULL ? strlen(problem) : (size_t)(wrong_name - problem);
    error_set(error, ERROR_STATE, "RocksDB cannot open %s: %.*s", table, (int)length, problem);
    free(table);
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
    describe_problem(disk, *problem, error);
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

static size_t number_after(const char *text, const char *label) {
    const char *found = text == NULL ? NULL : strstr(text, label);
    return found == NULL ? 0 : strtoull(found + strlen(label), NULL, 10);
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
