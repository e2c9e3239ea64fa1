/* Any checkpoint file is read or refused. An input is a file less its checksum, which is added
 * here, so that the damage reaches what lies behind that check. */
#include "runtime/base/files.h"
#include "runtime/base/hash.h"
#include "runtime/checkpoint/checkpoint_file.h"
#include "runtime/checkpoint/entry_sort.h"
#include "runtime/checkpoint/manifest.h"
#include "runtime/state/delta.h"
#include "runtime/state/table_layout.h"
#include "tests/fuzz/fuzzing.h"

#include <sys/mman.h>
#include <unistd.h>

/* Returns the descriptor of a file in memory. */
static int write_with_checksum(Slice bytes) {
    const int descriptor = memfd_create("checkpoint", MFD_CLOEXEC);
    const uint64_t checksum = hash_bytes(bytes);
    Error error = {0};
    REQUIRE(file_write(descriptor, "", bytes, &error) &&
            file_write(descriptor, "", (Slice){(const char *)&checksum, sizeof(checksum)}, &error));
    return descriptor;
}

static void sort_entries(const DeltaEntry *entries, size_t count) {
    const DeltaEntry **sorted = MEMORY_NEW(const DeltaEntry *, 2 * count);
    for (size_t i = 0; i < count; i++) {
        sorted[i] = &entries[i];
    }
    entries_sort(sorted, sorted + count, count);
    for (size_t i = 1; i < count; i++) {
        REQUIRE(slice_compare(sorted[i - 1]->key, sorted[i]->key) <= 0);
    }
    free(sorted);
}

static void read_section(const LiveSection *section) {
    LIST(DeltaEntry) entries = {0};
    WireReader reader = {.rest = section->entries};
    DeltaEntry entry;
    Error error = {0};
    for (const char *start = reader.rest.data;
         reader.rest.length > 0 && delta_get_entry(&reader, &entry, &error);
         start = reader.rest.data) {
        REQUIRE(entry.key_group < KEY_GROUP_COUNT);
        REQUIRE(slice_equal(delta_entry_at(start).value, entry.value));
        LIST_PUSH(&entries, entry);
    }
    sort_entries(entries.items, entries.count);
    free(entries.items);
}

/* Each frame is copied to the heap, where ASan sees a read past its end. */
static void read_changes(const Checkpoint *checkpoint) {
    const size_t count = checkpoint->changes.count;
    Slice *frames = MEMORY_NEW(Slice, count);
    for (size_t i = 0; i < count; i++) {
        const Slice frame = checkpoint->changes.items[i];
        char *copy = memory_alloc(frame.length);
        bytes_copy(copy, frame.data, frame.length);
        frames[i] = (Slice){copy, frame.length};
    }
    DeltaSum sum = {0};
    Error error = {0};
    if (delta_sum_create(frames, count, &sum, &error)) {
        for (size_t i = 0; i < sum.drops.count; i++) {
            REQUIRE(delta_sum_dropped(&sum, sum.drops.items[i].address) != NULL);
        }
        for (size_t i = 0; i < sum.sections.count; i++) {
            read_section(&sum.sections.items[i]);
        }
    }
    delta_sum_free(&sum);
    for (size_t i = 0; i < count; i++) {
        free((char *)frames[i].data);
    }
    free(frames);
}

static void read_manifest(Checkpoint *checkpoint) {
    Manifest manifest;
    Error error = {0};
    const bool is_read = manifest_read(&checkpoint->arena, checkpoint->manifest, &manifest, &error);
    for (size_t i = 0; is_read && i < manifest.items.count; i++) {
        const ManifestItem *item = &manifest.items.items[i];
        for (size_t table = 0; table < item->tables.count; table++) {
            ParsedLayout layout;
            table_layout_parse(&checkpoint->arena, item->tables.items[table].layout, &layout);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const int descriptor = write_with_checksum((Slice){(const char *)data, size});
    char *path = memory_printf("/proc/self/fd/%d", descriptor);
    Checkpoint checkpoint = {0};
    Error error = {0};
    if (checkpoint_read(path, &checkpoint, &error)) {
        read_manifest(&checkpoint);
        read_changes(&checkpoint);
    } else {
        REQUIRE(strstr(error.message, path) != NULL);
    }
    checkpoint_free(&checkpoint);
    free(path);
    close(descriptor);
    return 0;
}
