#include "runtime/state/disk_reader.h"

#include <rocksdb/c.h>

struct DiskCursor {
    DiskReader *reader;
    rocksdb_readoptions_t *options;
    rocksdb_iterator_t *iterator;
    Buffer end; /* Empty in a cursor for owners. */
    bool has_begun;
};

bool disk_check(const Disk *disk, char **problem, Error *error) {
    if (*problem == NULL) {
        return true;
    }
    /* It reports a missing NUMBER.sst under the older name that it tried last. */
    char *extension = strstr(*problem, ".ldb: No such file");
    if (extension != NULL) {
        bytes_copy(extension, ".sst", strlen(".sst"));
    }
    error_set(error, error_text_blames_disk(*problem) ? ERROR_DISK : ERROR_STATE,
              "RocksDB in %s: %s", disk->path, *problem);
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

/* Only the first failure is kept. */
static void note_problem(DiskReader *reader, char *problem) {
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
            note_problem(reader, problems[i]);
        }
    }
}

static DiskCursor *new_cursor(DiskReader *reader) {
    DiskCursor *cursor = MEMORY_NEW(DiskCursor, 1);
    *cursor = (DiskCursor){.reader = reader, .options = rocksdb_readoptions_create()};
    return cursor;
}

static void free_cursor(DiskCursor *cursor) {
    rocksdb_iter_destroy(cursor->iterator);
    rocksdb_readoptions_destroy(cursor->options);
    buffer_free(&cursor->end);
    free(cursor);
}

void disk_reader_rest(DiskReader *reader) {
    for (size_t i = 0; i < reader->idle_cursors.count; i++) {
        free_cursor(reader->idle_cursors.items[i]);
    }
    free(reader->idle_cursors.items);
    memset(&reader->idle_cursors, 0, sizeof(reader->idle_cursors));
}

static void seek(DiskCursor *cursor, Slice key) {
    rocksdb_iter_seek(cursor->iterator, key.data, key.length);
    cursor->has_begun = false;
}

DiskCursor *disk_open_range(DiskReader *reader, Slice first, Slice end) {
    DiskCursor *cursor = new_cursor(reader);
    buffer_append_slice(&cursor->end, end);
    rocksdb_readoptions_set_iterate_upper_bound(cursor->options, cursor->end.data, end.length);
    rocksdb_readoptions_set_total_order_seek(cursor->options, 1);
    rocksdb_readoptions_set_fill_cache(cursor->options, 0);
    cursor->iterator = rocksdb_create_iterator(reader->disk->handle, cursor->options);
    seek(cursor, first);
    return cursor;
}

DiskCursor *disk_open_groups(DiskReader *reader, ScopeAddress address, size_t first_group,
                             size_t last_group) {
    const GroupPrefix first = group_prefix(address, first_group);
    const GroupPrefix end = group_prefix(address, last_group + 1);
    return disk_open_range(reader, group_prefix_slice(&first), group_prefix_slice(&end));
}

static DiskCursor *take_cursor_for_owners(DiskReader *reader) {
    if (reader->idle_cursors.count > 0) {
        return reader->idle_cursors.items[--reader->idle_cursors.count];
    }
    DiskCursor *cursor = new_cursor(reader);
    rocksdb_readoptions_set_prefix_same_as_start(cursor->options, 1);
    cursor->iterator = rocksdb_create_iterator(reader->disk->handle, cursor->options);
    return cursor;
}

DiskCursor *disk_open_owner(DiskReader *reader, ScopeAddress address, uint16_t group,
                            uint32_t owner_hash) {
    DiskCursor *cursor = take_cursor_for_owners(reader);
    char prefix[OWNER_PREFIX_BYTES];
    disk_key_write(prefix, address,
                   &(DeltaEntry){.key_group = group, .owner_hash = owner_hash, .key = SLICE("")});
    seek(cursor, (Slice){prefix, sizeof(prefix)});
    return cursor;
}

void disk_cursor_check(DiskCursor *cursor) {
    char *problem = NULL;
    rocksdb_iter_get_error(cursor->iterator, &problem);
    if (problem != NULL) {
        note_problem(cursor->reader, problem);
    }
}

bool disk_next(DiskCursor *cursor, Slice *key, Slice *value) {
    if (cursor->has_begun && rocksdb_iter_valid(cursor->iterator)) {
        rocksdb_iter_next(cursor->iterator);
    }
    cursor->has_begun = true;
    if (!rocksdb_iter_valid(cursor->iterator) || disk_reader_has_failed(cursor->reader)) {
        disk_cursor_check(cursor);
        return false;
    }
    key->data = rocksdb_iter_key(cursor->iterator, &key->length);
    value->data = rocksdb_iter_value(cursor->iterator, &value->length);
    return true;
}

bool disk_next_entry(DiskCursor *cursor, DeltaEntry *entry) {
    for (Slice key, value; disk_next(cursor, &key, &value);) {
        if (disk_key_is_entry(key)) {
            *entry = disk_entry(key, value);
            return true;
        }
    }
    return false;
}

void disk_close(DiskCursor *cursor) {
    disk_cursor_check(cursor);
    if (cursor->end.length == 0) {
        LIST_PUSH(&cursor->reader->idle_cursors, cursor);
    } else {
        free_cursor(cursor);
    }
}

ScopeIds disk_list_scopes(DiskReader *reader, uint64_t table, size_t first_group,
                          size_t last_group) {
    GroupPrefix next = group_prefix((ScopeAddress){table, FIRST_SCOPE}, first_group);
    const GroupPrefix end = group_prefix((ScopeAddress){table, LAST_SCOPE}, KEY_GROUP_COUNT);
    DiskCursor *cursor =
        disk_open_range(reader, group_prefix_slice(&next), group_prefix_slice(&end));
    ScopeIds ids = {0};
    for (Slice key, value; disk_next(cursor, &key, &value) && disk_key_is_entry(key);) {
        const ScopeAddress address = disk_key_address(key);
        const size_t group = disk_key_group(key);
        if (group >= first_group && group <= last_group) {
            LIST_PUSH(&ids, address.scope);
        }
        disk_cursor_check(cursor);
        next = group_prefix(address, group < first_group ? first_group : KEY_GROUP_COUNT);
        seek(cursor, group_prefix_slice(&next));
    }
    disk_close(cursor);
    return ids;
}
