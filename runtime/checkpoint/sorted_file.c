#include "runtime/checkpoint/sorted_file.h"

#include "runtime/base/files.h"
#include "runtime/base/hash.h"
#include "runtime/base/mapped_file.h"
#include "runtime/checkpoint/block_size.h"
#include "runtime/checkpoint/entry_sort.h"
#include "runtime/state/wake_index.h"

#include <fcntl.h>
#include <rocksdb/c.h>
#include <unistd.h>

/* Linux reads no more than a device's window for one request, and this is the usual one. */
#define READ_AHEAD_BYTES ((off_t)128 * 1024)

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
    SortedFile *file;
    rocksdb_sstfilewriter_t *writer;
    char *problem;
    DiskReader reader;
    Buffer key;
    BlockSizing sizing;
    Arena scope_arena;
    Arena group_arena;
    GroupEntries groups[KEY_GROUP_COUNT]; /* Of the current scope. */
    WakePages indexes[WAKE_CLOCK_COUNT];  /* Of the current table. */
    bool has_index[WAKE_CLOCK_COUNT];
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
    mapped_files_note_read(section->entries.length);
    return true;
}

/* An entry of a delta, and where it starts there. */
typedef struct PlacedEntry {
    DeltaEntry entry;
    const char *start;
} PlacedEntry;

static TimedItem *read_group(Arena *arena, const GroupEntries *group) {
    PlacedEntry *placed = ARENA_ARRAY(arena, PlacedEntry, group->count);
    TimedItem *by_hash = ARENA_ARRAY(arena, TimedItem, 2 * group->count);
    size_t count = 0;
    for (const EntryPlaces *places = group->first; places != NULL; places = places->next) {
        for (size_t i = 0; i < places->count; i++, count++) {
            __builtin_prefetch(places->starts[MIN(i + PREFETCH_DISTANCE, places->count - 1)]);
            placed[count] = (PlacedEntry){delta_entry_at(places->starts[i]), places->starts[i]};
            DeltaEntry *entry = &placed[count].entry;
            if (!entry->has_owner_hash) {
                entry->owner_hash = (uint32_t)hash_bytes(entry->key);
            }
            by_hash[count] = (TimedItem){entry->owner_hash, entry};
        }
    }
    return by_hash;
}

/* By the owner's hash, then by key, and then oldest first. Each is that of a PlacedEntry. */
static const DeltaEntry **sort_group(Arena *arena, const GroupEntries *group) {
    const size_t count = group->count;
    TimedItem *by_hash = read_group(arena, group);
    timed_items_sort(by_hash, by_hash + count, count);
    const DeltaEntry **sorted = ARENA_ARRAY(arena, const DeltaEntry *, 2 * count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        for (; end < count && by_hash[end].time == by_hash[first].time; end++) {
            sorted[end] = by_hash[end].item;
        }
        if (end - first > 1) {
            entries_sort(sorted + first, sorted + count, end - first);
        }
    }
    return sorted;
}

static void write_change(void *context, Slice key, const Slice *value) {
    Loader *loader = context;
    if (loader->problem != NULL) {
        return;
    }
    if (value == NULL) {
        loader->file->removal_count++;
        rocksdb_sstfilewriter_delete(loader->writer, key.data, key.length, &loader->problem);
    } else {
        rocksdb_sstfilewriter_put(loader->writer, key.data, key.length, value->data, value->length,
                                  &loader->problem);
    }
}

static void write_entry(Loader *loader, ScopeAddress address, const PlacedEntry *placed) {
    const DeltaEntry *entry = &placed->entry;
    block_sizing_add(&loader->sizing, entry);
    Buffer *key = &loader->key;
    key->length = 0;
    char *to = buffer_reserve(key, OWNER_PREFIX_BYTES + entry->key.length);
    buffer_commit(key, disk_key_write(to, address, entry));
    write_change(loader, buffer_slice(key), entry->is_removed ? NULL : &entry->value);
    if (entry->has_due_time && loader->has_index[WAKE_WHEN_DUE]) {
        wake_pages_note(&loader->indexes[WAKE_WHEN_DUE], entry->due_time, placed->start);
    }
    if (entry->has_write_time && loader->has_index[WAKE_BY_WRITE_TIME]) {
        wake_pages_note(&loader->indexes[WAKE_BY_WRITE_TIME], delta_entry_write_time(entry),
                        placed->start);
    }
}

static void write_group(Loader *loader, ScopeAddress address, const GroupEntries *group) {
    arena_reset(&loader->group_arena);
    const DeltaEntry **sorted = sort_group(&loader->group_arena, group);
    size_t bytes = 0;
    for (size_t i = 0; i < group->count; i++) {
        bytes += sorted[i]->key.length + sorted[i]->value.length;
        slice_prefetch(sorted[MIN(i + 2, group->count - 1)]->value);
        if (i + 1 == group->count || sorted[i]->owner_hash != sorted[i + 1]->owner_hash ||
            !slice_equal(sorted[i]->key, sorted[i + 1]->key)) {
            write_entry(loader, address, (const PlacedEntry *)sorted[i]);
        }
    }
    mapped_files_note_read(bytes);
}

static void write_scope(Loader *loader, ScopeAddress address) {
    for (size_t group = 0; group < KEY_GROUP_COUNT; group++) {
        if (loader->groups[group].count > 0) {
            write_group(loader, address, &loader->groups[group]);
            loader->groups[group] = (GroupEntries){0};
        }
    }
    arena_reset(&loader->scope_arena);
    for (WakeClock clock = 0; clock < WAKE_CLOCK_COUNT; clock++) {
        wake_pages_end_scope(&loader->indexes[clock], address.scope);
    }
}

/* What is left of a sum. */
typedef struct SumReader {
    const DeltaSum *sum;
    size_t section;
    size_t progress;
} SumReader;

static uint64_t next_table(const SumReader *reader) {
    const DeltaSum *sum = reader->sum;
    const uint64_t with_entries = reader->section < sum->sections.count
                                      ? sum->sections.items[reader->section].address.table
                                      : UINT64_MAX;
    return reader->progress < sum->woken.count
               ? MIN(with_entries, sum->woken.items[reader->progress].table)
               : with_entries;
}

static void open_indexes(Loader *loader, SumReader *reader, uint64_t table) {
    const DeltaSum *sum = reader->sum;
    for (; reader->progress < sum->woken.count && sum->woken.items[reader->progress].table == table;
         reader->progress++) {
        const WakeProgress progress = sum->woken.items[reader->progress];
        loader->indexes[progress.clock] = (WakePages){progress, loader->file->checkpoint};
        loader->has_index[progress.clock] = true;
    }
}

static bool write_table(Loader *loader, SumReader *reader, Error *error) {
    const uint64_t table = next_table(reader);
    const LiveSection *sections = reader->sum->sections.items;
    const size_t count = reader->sum->sections.count;
    open_indexes(loader, reader, table);
    for (; reader->section < count && sections[reader->section].address.table == table;
         reader->section++) {
        const LiveSection *section = &sections[reader->section];
        TRY(gather_section(loader, section, error));
        if (reader->section + 1 == count ||
            scope_address_compare(section[0].address, section[1].address) != 0) {
            write_scope(loader, section->address);
        }
    }
    for (WakeClock clock = 0; clock < WAKE_CLOCK_COUNT; clock++) {
        if (loader->has_index[clock]) {
            wake_pages_write(&loader->indexes[clock], &loader->reader, write_change, loader);
        }
        wake_pages_free(&loader->indexes[clock]);
        loader->has_index[clock] = false;
    }
    return disk_reader_check(&loader->reader, error);
}

static bool write_file(Loader *loader, const DeltaSum *sum, Error *error) {
    const SortedFile *file = loader->file;
    rocksdb_sstfilewriter_open(loader->writer, file->path, &loader->problem);
    write_change(loader, file->first_key, &file->first_value);
    for (SumReader reader = {sum};
         loader->problem == NULL &&
         (reader.section < sum->sections.count || reader.progress < sum->woken.count);) {
        TRY(write_table(loader, &reader, error));
    }
    if (loader->problem == NULL) {
        rocksdb_sstfilewriter_finish(loader->writer, &loader->problem);
    }
    return disk_check(file->disk, &loader->problem, error);
}

bool sorted_file_write(SortedFile *file, const DeltaSum *sum, Error *error) {
    /* After a crash the old name may still be a second link to a file that was ingested. */
    TRY(file_remove(file->path, error));
    rocksdb_envoptions_t *environment = rocksdb_envoptions_create();
    /* Compressing would double the cost of a file that the next compaction replaces. */
    rocksdb_options_t *options = rocksdb_options_create_copy(file->options);
    rocksdb_options_set_compression(options, rocksdb_no_compression);
    Loader *loader = MEMORY_NEW(Loader, 1);
    loader->file = file;
    loader->reader.disk = file->disk;
    loader->writer = rocksdb_sstfilewriter_create(environment, options);
    const bool succeeded = write_file(loader, sum, error);
    rocksdb_sstfilewriter_destroy(loader->writer);
    rocksdb_envoptions_destroy(environment);
    rocksdb_options_destroy(options);
    rocksdb_free(loader->problem);
    for (WakeClock clock = 0; clock < WAKE_CLOCK_COUNT; clock++) {
        wake_pages_free(&loader->indexes[clock]);
    }
    arena_free(&loader->scope_arena);
    arena_free(&loader->group_arena);
    buffer_free(&loader->key);
    file->fitting_block_bytes = block_sizing_result(&loader->sizing);
    free(loader);
    return succeeded;
}

void sorted_file_read_ahead(const SortedFile *file) {
    const int descriptor = open(file->path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return;
    }
    const off_t size = lseek(descriptor, 0, SEEK_END);
    for (off_t offset = 0; offset < size; offset += READ_AHEAD_BYTES) {
        posix_fadvise(descriptor, offset, READ_AHEAD_BYTES, POSIX_FADV_WILLNEED);
    }
    close(descriptor);
}
