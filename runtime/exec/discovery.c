#include "runtime/exec/discovery.h"

#include "runtime/base/hash.h"
#include "runtime/data/hash_table.h"

struct Discovery {
    bool is_first;
    const char *prefix;
    bool takes_new;
    uint64_t fingerprint;
    HashTable known_names;
    FoundSplits finding;
    pthread_mutex_t mutex; /* Guards `found`. */
    FoundSplits found;
};

Discovery *discovery_create(void) {
    Discovery *discovery = MEMORY_NEW(Discovery, 1);
    *discovery = (Discovery){.known_names = hash_table_new(0), .mutex = PTHREAD_MUTEX_INITIALIZER};
    return discovery;
}

static void free_splits(FoundSplits *splits) {
    for (size_t i = 0; i < splits->count; i++) {
        free((void *)splits->items[i].name);
    }
    free(splits->items);
}

void discovery_destroy(Discovery *discovery) {
    hash_table_free(&discovery->known_names);
    free_splits(&discovery->finding);
    free_splits(&discovery->found);
    free(discovery);
}

bool discovery_is_first(const Discovery *discovery) {
    return discovery->is_first;
}

void discovery_enter_part(Discovery *discovery, const char *prefix, bool takes_new) {
    discovery->prefix = prefix;
    discovery->takes_new = takes_new;
}

bool discovery_knows(const Discovery *discovery, const char *split_name) {
    char *full_name = memory_printf("%s%s", discovery->prefix, split_name);
    const Slice name = slice_of(full_name);
    void *record = NULL;
    hash_table_find(&discovery->known_names, &(KeyBatch){1, &name, (uint64_t[]){hash_bytes(name)}},
                    &record);
    free(full_name);
    return record != NULL;
}

void discovery_remember(Discovery *discovery, const char *split_name) {
    const Slice name = slice_of(split_name);
    void *record = NULL;
    hash_table_upsert(&discovery->known_names,
                      &(KeyBatch){1, &name, (uint64_t[]){hash_bytes(name)}}, &record);
}

void discovery_add(Discovery *discovery, const Split *split) {
    if (discovery->takes_new && !discovery_knows(discovery, split->name)) {
        Split copy = *split;
        copy.name = memory_printf("%s%s", discovery->prefix, split->name);
        discovery_remember(discovery, copy.name);
        LIST_PUSH(&discovery->finding, copy);
    }
}

void discovery_note_input(Discovery *discovery, const char *name, uint64_t version) {
    discovery->fingerprint += hash_more(version, slice_of(name));
}

uint64_t discovery_fingerprint(const Discovery *discovery) {
    return discovery->fingerprint;
}

bool discovery_run(Discovery *discovery, const SourceType *type, void *source, bool is_first,
                   bool *has_found, Error *error) {
    discovery->is_first = is_first;
    discovery->fingerprint = 0;
    discovery_enter_part(discovery, "", true);
    TRY(type->discover(source, discovery, error));
    *has_found = discovery->finding.count > 0;
    pthread_mutex_lock(&discovery->mutex);
    for (size_t i = 0; i < discovery->finding.count; i++) {
        LIST_PUSH(&discovery->found, discovery->finding.items[i]);
    }
    pthread_mutex_unlock(&discovery->mutex);
    discovery->finding.count = 0;
    return true;
}

FoundSplits discovery_take(Discovery *discovery) {
    pthread_mutex_lock(&discovery->mutex);
    const FoundSplits found = discovery->found;
    discovery->found = (FoundSplits){0};
    pthread_mutex_unlock(&discovery->mutex);
    return found;
}
