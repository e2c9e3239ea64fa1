/* Before version 8.5.2, a RocksDB iterator that heeds range deletions can forget that it failed to
 * read a file, and go on without that file's keys. It does so when it passes a deleted key, and
 * when it moves on to a level's next file. One that ignores them reports every failure. So a cursor
 * is led by that kind, and asks the other kind only whether a key has been dropped. */
#include "runtime/state/disk_reader.h"

#include <rocksdb/c.h>

/* All zeroes is not open. */
typedef struct View {
    rocksdb_readoptions_t *options;
    rocksdb_iterator_t *iterator;
} View;

struct DiskCursor {
    DiskReader *reader;
    Buffer end;  /* Empty in a cursor for owners. */
    View stored; /* With the keys that have been dropped. */
    View live;
    bool has_begun;
    bool live_has_begun;
    Buffer dropped_group; /* The prefix of a key group that has no more live keys, or empty. */
};

/* Borrows `end`. Without one, it stays within the owner that it seeks. */
static View open_view(const DiskReader *reader, Slice end, bool ignores_drops) {
    rocksdb_readoptions_t *options = rocksdb_readoptions_create();
    rocksdb_readoptions_set_ignore_range_deletions(options, ignores_drops);
    if (end.length == 0) {
        rocksdb_readoptions_set_prefix_same_as_start(options, 1);
    } else {
        rocksdb_readoptions_set_iterate_upper_bound(options, end.data, end.length);
        rocksdb_readoptions_set_total_order_seek(options, 1);
        rocksdb_readoptions_set_fill_cache(options, 0);
    }
    return (View){options, rocksdb_create_iterator(reader->disk->handle, options)};
}

static void close_view(View view) {
    if (view.iterator != NULL) {
        rocksdb_iter_destroy(view.iterator);
        rocksdb_readoptions_destroy(view.options);
    }
}

/* False at the end, and after a failure. */
static bool read_key(DiskReader *reader, View view, Slice *key) {
    if (rocksdb_iter_valid(view.iterator)) {
        key->data = rocksdb_iter_key(view.iterator, &key->length);
        return !disk_reader_has_failed(reader);
    }
    char *problem = NULL;
    rocksdb_iter_get_error(view.iterator, &problem);
    disk_reader_note_problem(reader, problem);
    return false;
}

static DiskCursor *new_cursor(DiskReader *reader, Slice end) {
    DiskCursor *cursor = MEMORY_NEW(DiskCursor, 1);
    cursor->reader = reader;
    buffer_append_slice(&cursor->end, end);
    cursor->stored = open_view(reader, buffer_slice(&cursor->end), true);
    return cursor;
}

static void free_cursor(DiskCursor *cursor) {
    close_view(cursor->stored);
    close_view(cursor->live);
    buffer_free(&cursor->end);
    buffer_free(&cursor->dropped_group);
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
    rocksdb_iter_seek(cursor->stored.iterator, key.data, key.length);
    cursor->has_begun = false;
    cursor->live_has_begun = false;
    cursor->dropped_group.length = 0;
}

DiskCursor *disk_open_range(DiskReader *reader, Slice first, Slice end) {
    DiskCursor *cursor = new_cursor(reader, end);
    seek(cursor, first);
    return cursor;
}

DiskCursor *disk_open_groups(DiskReader *reader, ScopeAddress address, size_t first_group,
                             size_t last_group) {
    return disk_resume_groups(reader, address, first_group, last_group, SLICE(""));
}

DiskCursor *disk_resume_groups(DiskReader *reader, ScopeAddress address, size_t first_group,
                               size_t last_group, Slice place) {
    const GroupPrefix first = group_prefix(address, first_group);
    const GroupPrefix end = group_prefix(address, last_group + 1);
    const bool is_within = slice_compare(place, group_prefix_slice(&first)) > 0;
    return disk_open_range(reader, is_within ? place : group_prefix_slice(&first),
                           group_prefix_slice(&end));
}

DiskCursor *disk_open_owner(DiskReader *reader, ScopeAddress address, uint16_t group,
                            uint32_t owner_hash) {
    DiskCursor *cursor = reader->idle_cursors.count > 0
                             ? reader->idle_cursors.items[--reader->idle_cursors.count]
                             : new_cursor(reader, SLICE(""));
    char prefix[OWNER_PREFIX_BYTES];
    disk_key_write(prefix, address,
                   &(DeltaEntry){.key_group = group, .owner_hash = owner_hash, .key = SLICE("")});
    seek(cursor, (Slice){prefix, sizeof(prefix)});
    return cursor;
}

static bool next_stored(DiskCursor *cursor, Slice *key) {
    if (cursor->has_begun && rocksdb_iter_valid(cursor->stored.iterator)) {
        rocksdb_iter_next(cursor->stored.iterator);
    }
    cursor->has_begun = true;
    return read_key(cursor->reader, cursor->stored, key);
}

static Slice group_of(Slice key) {
    return (Slice){key.data, MIN(key.length, GROUP_PREFIX_BYTES)};
}

static bool live_view_reaches(DiskCursor *cursor, Slice key) {
    for (Slice live; read_key(cursor->reader, cursor->live, &live);
         rocksdb_iter_next(cursor->live.iterator)) {
        const int order = slice_compare(live, key);
        if (order >= 0) {
            return order == 0;
        }
    }
    return false;
}

/* A key that the live view has passed over may be in a file that it has lost. Only a seek of the
 * key itself, which begins anew with every file, shows that it has been dropped. */
static bool is_live(DiskCursor *cursor, Slice key) {
    if (slice_equal(group_of(key), buffer_slice(&cursor->dropped_group))) {
        return false;
    }
    if (cursor->live_has_begun && live_view_reaches(cursor, key)) {
        return true;
    }
    if (cursor->live.iterator == NULL) {
        cursor->live = open_view(cursor->reader, buffer_slice(&cursor->end), false);
    }
    cursor->live_has_begun = true;
    rocksdb_iter_seek(cursor->live.iterator, key.data, key.length);
    Slice live;
    if (read_key(cursor->reader, cursor->live, &live) &&
        slice_equal(group_of(live), group_of(key))) {
        return slice_equal(live, key);
    }
    cursor->dropped_group.length = 0;
    buffer_append_slice(&cursor->dropped_group, group_of(key));
    return false;
}

bool disk_next(DiskCursor *cursor, Slice *key, Slice *value) {
    do {
        TRY(next_stored(cursor, key));
    } while (cursor->reader->disk->may_have_drops && !is_live(cursor, *key));
    value->data = rocksdb_iter_value(cursor->stored.iterator, &value->length);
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

void disk_cursor_note_place(DiskCursor *cursor, bool is_done_with_key, Buffer *place) {
    Slice key;
    if (!read_key(cursor->reader, cursor->stored, &key)) {
        key = buffer_slice(&cursor->end);
    }
    place->length = 0;
    buffer_append_slice(place, key);
    if (is_done_with_key) {
        buffer_append_char(place, '\0');
    }
}

void disk_close(DiskCursor *cursor) {
    if (cursor->end.length == 0) {
        LIST_PUSH(&cursor->reader->idle_cursors, cursor);
    } else {
        free_cursor(cursor);
    }
}

/* It does not go through the dropped keys, of which there may be millions. The bound keeps it from
 * those of other scopes, at which it would forget a failure. */
static bool has_live_key(DiskReader *reader, Slice first, GroupPrefix end) {
    const View view = open_view(reader, group_prefix_slice(&end), false);
    rocksdb_iter_seek(view.iterator, first.data, first.length);
    Slice key;
    const bool has_key = read_key(reader, view, &key);
    close_view(view);
    return has_key;
}

ScopeIds disk_list_scopes(DiskReader *reader, uint64_t table, size_t first_group,
                          size_t last_group) {
    GroupPrefix next = group_prefix((ScopeAddress){table, FIRST_SCOPE}, first_group);
    const GroupPrefix end = group_prefix((ScopeAddress){table, LAST_SCOPE}, KEY_GROUP_COUNT);
    DiskCursor *cursor =
        disk_open_range(reader, group_prefix_slice(&next), group_prefix_slice(&end));
    ScopeIds ids = {0};
    for (Slice key; next_stored(cursor, &key) && disk_key_is_entry(key);) {
        const ScopeAddress address = disk_key_address(key);
        const size_t group = disk_key_group(key);
        if (group >= first_group && group <= last_group &&
            (!reader->disk->may_have_drops ||
             has_live_key(reader, key, group_prefix(address, last_group + 1)))) {
            LIST_PUSH(&ids, address.scope);
        }
        next = group_prefix(address, group < first_group ? first_group : KEY_GROUP_COUNT);
        seek(cursor, group_prefix_slice(&next));
    }
    disk_close(cursor);
    return ids;
}
