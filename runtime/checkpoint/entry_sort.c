/* A radix sort from the first byte on. Keys are mostly little-endian numbers or text, so one or two
 * passes leave only a few entries together. */
#include "runtime/checkpoint/entry_sort.h"

#define FEW_ENTRIES 12
/* One for each byte, after one for the keys that have ended. */
#define BIN_COUNT 257

/* Entries whose keys agree in their first `depth` bytes. */
typedef struct Part {
    const DeltaEntry **entries;
    size_t count;
    size_t depth;
} Part;

typedef LIST(Part) Parts;

static size_t bin_of(const DeltaEntry *entry, size_t depth) {
    return depth < entry->key.length ? (size_t)(uint8_t)entry->key.data[depth] + 1 : 0;
}

static bool precedes(const DeltaEntry *a, const DeltaEntry *b, size_t depth) {
    depth = slice_shared_length(a->key, b->key, depth);
    return bin_of(a, depth) < bin_of(b, depth);
}

static void sort_few(Part part) {
    for (size_t i = 1; i < part.count; i++) {
        const DeltaEntry *entry = part.entries[i];
        size_t place = i;
        for (; place > 0 && precedes(entry, part.entries[place - 1], part.depth); place--) {
            part.entries[place] = part.entries[place - 1];
        }
        part.entries[place] = entry;
    }
}

static size_t first_difference(Part part) {
    Slice shared = part.entries[0]->key;
    for (size_t i = 1; i < part.count && shared.length > part.depth; i++) {
        shared.length = slice_shared_length(shared, part.entries[i]->key, part.depth);
    }
    return shared.length;
}

static void sort_or_list(Part part, Parts *unsorted) {
    if (part.count <= FEW_ENTRIES) {
        sort_few(part);
    } else {
        LIST_PUSH(unsorted, part);
    }
}

static void split(Part part, const DeltaEntry **spare, Parts *unsorted) {
    const size_t depth = first_difference(part);
    size_t places[BIN_COUNT + 1] = {0};
    for (size_t i = 0; i < part.count; i++) {
        places[bin_of(part.entries[i], depth) + 1]++;
        spare[i] = part.entries[i];
    }
    for (size_t bin = 1; bin < BIN_COUNT; bin++) {
        places[bin] += places[bin - 1];
    }
    for (size_t i = 0; i < part.count; i++) {
        part.entries[places[bin_of(spare[i], depth)]++] = spare[i];
    }
    /* Each place is now the end of its bin. The keys in the first bin are all equal. */
    for (size_t bin = 1; bin < BIN_COUNT; bin++) {
        const size_t count = places[bin] - places[bin - 1];
        sort_or_list((Part){part.entries + places[bin - 1], count, depth + 1}, unsorted);
    }
}

void entries_sort(const DeltaEntry **entries, const DeltaEntry **spare, size_t count) {
    Parts unsorted = {0};
    sort_or_list((Part){entries, count, 0}, &unsorted);
    while (unsorted.count > 0) {
        const Part part = unsorted.items[--unsorted.count];
        split(part, spare, &unsorted);
    }
    free(unsorted.items);
}
