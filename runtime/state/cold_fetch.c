/* Brings a cold scope's records into memory: by key, by owner, or by key group. */
#include "runtime/state/table_parts.h"

/* Each value that is being read pins a block of its file. */
#define MOST_KEYS_AT_ONCE ((size_t)256)

void scope_make_cold(StateScope *scope) {
    scope->is_stored = true;
    scope->cold = MEMORY_NEW(ColdScope, 1);
    *scope->cold = (ColdScope){.first_group = scope->table->set->first_group,
                               .absent = hash_table_new(0),
                               .owners = hash_table_new(0)};
}

void scope_make_warm(StateScope *scope) {
    if (scope->cold != NULL) {
        hash_table_free(&scope->cold->absent);
        hash_table_free(&scope->cold->owners);
        buffer_free(&scope->cold->warmed_place);
        free(scope->cold);
        scope->cold = NULL;
    }
}

bool state_scope_is_cold(const StateScope *scope) {
    return scope->cold != NULL;
}

size_t state_scope_cold_bytes(const StateScope *scope) {
    const ScopeAddress address = scope_address(scope);
    return scope->cold == NULL
               ? 0
               : disk_range_bytes(scope->table->set->reader.disk, group_prefix(address, 0),
                                  group_prefix(address, KEY_GROUP_COUNT));
}

static void *find_key(const HashTable *table, Slice key, uint64_t hash) {
    void *record = NULL;
    if (table->records.count > 0) {
        hash_table_find(table, &(KeyBatch){1, &key, &hash}, &record);
    }
    return record;
}

static void *add_key(HashTable *table, Slice key, uint64_t hash) {
    void *record = NULL;
    hash_table_upsert(table, &(KeyBatch){1, &key, &hash}, &record);
    return record;
}

void scope_note_removal(StateScope *scope, const void *record) {
    add_key(&scope->cold->absent, hash_table_key(&scope->entries, record), record_hash(record));
}

static bool has_whole_owner(const StateScope *scope, Slice owner, uint32_t hash) {
    const void *noted = find_key(&scope->cold->owners, owner, hash);
    return noted != NULL && !(record_head(noted)->flags & OWNER_IS_LARGE);
}

bool scope_hides(const StateScope *scope, const DeltaEntry *entry) {
    const StateTable *table = scope->table;
    const Slice key = record_key_of(table, entry->key);
    if (!scope_is_cold_in(scope, entry->key_group)) {
        return true;
    }
    if (table_has_parts(table)) {
        const Slice number = slice_skip(entry->key, key.length);
        return be64toh(wire_get_u64(&(WireReader){.rest = number})) >> PART_COUNT_BITS >=
                   table->first_warm_checkpoint ||
               has_whole_owner(scope, key, entry->owner_hash);
    }
    const uint64_t hash = table_has_owners(table) ? hash_bytes(key) : entry->owner_hash;
    return find_key(&scope->entries, key, hash) != NULL ||
           find_key(&scope->cold->absent, key, hash) != NULL;
}

/* Records on their way into a scope. All zeroes but for the scope is none. */
typedef struct Fetch {
    StateScope *scope;
    Arena arena;
    LIST(void *) records;
} Fetch;

static DiskReader *reader_of(const StateScope *scope) {
    return &scope->table->set->reader;
}

static void take_entry(Fetch *fetch, const DeltaEntry *entry) {
    StateScope *scope = fetch->scope;
    const size_t old_count = scope->entries.records.count;
    void *record = scope_record_for(scope, entry);
    if (scope->entries.records.count > old_count) {
        hash_table_swap(&scope->entries, old_count, scope->unchanged_count++);
        scope->table->fetched_count++;
    }
    if (!scope_decode(scope, entry->value, record)) {
        disk_reader_report_misfit(reader_of(scope));
    }
    if (!table_has_parts(scope->table)) {
        LIST_PUSH(&fetch->records, record);
    }
}

static void finish_fetch(Fetch *fetch) {
    const StateTable *table = fetch->scope->table;
    for (size_t i = 0; table->ttl_ms != 0 && i < fetch->records.count; i++) {
        if (lacks_write_time(table, fetch->records.items[i])) {
            state_touch(fetch->scope, fetch->records.items[i]);
        }
    }
    if (table->rules.adopt != NULL && fetch->records.count > 0) {
        table->rules.adopt(table->rules.context, fetch->scope, fetch->records.items,
                           fetch->records.count);
    }
    free(fetch->records.items);
    arena_free(&fetch->arena);
}

/* The rows whose owners the disk may have, by all that is known without asking it. */
typedef struct Candidates {
    uint32_t *rows;
    size_t count;
} Candidates;

/* The scope's key groups before this are in the filter. */
static size_t first_unsurveyed_group(const StateScope *scope) {
    const TablePlace place = scope->table->surveyed_until;
    const int order = scope_id_compare(scope->id, place.scope);
    const bool has_filter = scope->table->set->filter.words != NULL;
    return !has_filter || order > 0 ? 0 : order == 0 ? place.group : KEY_GROUP_COUNT;
}

static Candidates find_candidates(const StateScope *scope, Arena *arena, const KeyBatch *owners) {
    const OwnerFilter *filter = &scope->table->set->filter;
    const size_t first_unsurveyed = first_unsurveyed_group(scope);
    const uint64_t seed = owner_filter_seed(scope_address(scope));
    uint64_t *probes = ARENA_ARRAY(arena, uint64_t, owners->count);
    for (size_t row = 0; first_unsurveyed > 0 && row < owners->count; row++) {
        probes[row] =
            owner_filter_probe(seed, keys_group(owners, row), (uint32_t)owners->hashes[row]);
        __builtin_prefetch(owner_filter_word(filter, probes[row]));
    }
    Candidates candidates = {ARENA_ARRAY(arena, uint32_t, owners->count)};
    for (size_t row = 0; row < owners->count; row++) {
        const uint16_t group = keys_group(owners, row);
        candidates.rows[candidates.count] = (uint32_t)row;
        candidates.count +=
            scope_is_cold_in(scope, group) &&
            (group >= first_unsurveyed || owner_filter_may_have(filter, probes[row]));
    }
    return candidates;
}

static KeyBatch owners_of_keys(const StateTable *table, Arena *arena, const KeyBatch *keys) {
    if (table->rules.owner_of == NULL) {
        return *keys;
    }
    Slice *slices = ARENA_ARRAY(arena, Slice, keys->count);
    uint16_t *groups = ARENA_ARRAY(arena, uint16_t, keys->count);
    for (size_t row = 0; row < keys->count; row++) {
        slices[row] = table_owner_of(table, keys->keys[row]);
        groups[row] = keys_group(keys, row);
    }
    KeyBatch owners = keys_of_slices(arena, slices, keys->count);
    owners.groups = groups;
    return owners;
}

typedef LIST(DeltaEntry) Entries;

/* Each once. */
static Entries find_missing(Fetch *fetch, const KeyBatch *keys, const KeyBatch *owners) {
    const StateScope *scope = fetch->scope;
    Arena *arena = &fetch->arena;
    const Candidates candidates = find_candidates(scope, arena, owners);
    const KeyBatch wanted = keys_gather(arena, keys, candidates.rows, candidates.count);
    void **records = ARENA_ARRAY(arena, void *, wanted.count);
    hash_table_find(&scope->entries, &wanted, records);
    HashTable seen = hash_table_new(0);
    Entries missing = {0};
    for (size_t i = 0; i < wanted.count; i++) {
        const size_t row = candidates.rows[i];
        const uint32_t owner_hash = (uint32_t)owners->hashes[row];
        if (records[i] != NULL || has_whole_owner(scope, owners->keys[row], owner_hash) ||
            find_key(&scope->cold->absent, wanted.keys[i], wanted.hashes[i]) != NULL) {
            continue;
        }
        add_key(&seen, wanted.keys[i], wanted.hashes[i]);
        if (seen.records.count > missing.count) {
            ARENA_PUSH(arena, &missing,
                       (DeltaEntry){.key_group = wanted.groups[i],
                                    .owner_hash = owner_hash,
                                    .key = wanted.keys[i]});
        }
    }
    hash_table_free(&seen);
    return missing;
}

static void fetch_keys(Fetch *fetch, const KeyBatch *keys, const KeyBatch *owners,
                       bool notes_absence) {
    StateScope *scope = fetch->scope;
    const Entries missing = find_missing(fetch, keys, owners);
    for (size_t i = 0; i < missing.count; i++) {
        DeltaEntry *entry = &missing.items[i];
        if (i % MOST_KEYS_AT_ONCE == 0) {
            disk_get(reader_of(scope), &fetch->arena, scope_address(scope), entry,
                     MIN(MOST_KEYS_AT_ONCE, missing.count - i));
        }
        if (!entry->is_removed) {
            take_entry(fetch, entry);
        } else if (notes_absence) {
            add_key(&scope->cold->absent, entry->key, hash_bytes(entry->key));
        }
    }
}

/* Takes nothing, and returns false, if the owner has more than `most_bytes` to be fetched. */
static bool fetch_owner(Fetch *fetch, const KeyBatch *owners, size_t row, size_t most_bytes) {
    StateScope *scope = fetch->scope;
    const StateTable *table = scope->table;
    DiskCursor *cursor = disk_open_owner(reader_of(scope), scope_address(scope),
                                         keys_group(owners, row), (uint32_t)owners->hashes[row]);
    Buffer held = {0};
    for (DeltaEntry entry; held.length <= most_bytes && disk_next_entry(cursor, &entry);) {
        const Slice owner = table_owner_of(table, record_key_of(table, entry.key));
        if (!slice_equal(owner, owners->keys[row]) || scope_hides(scope, &entry)) {
            continue;
        }
        if (most_bytes == SIZE_MAX) {
            take_entry(fetch, &entry);
        } else {
            delta_put_entry(&held, &entry);
        }
    }
    disk_close(cursor);
    const bool is_small = held.length <= most_bytes;
    WireReader entries = {.rest = buffer_slice(&held)};
    for (DeltaEntry entry; is_small && entries.rest.length > 0 &&
                           delta_get_entry(&entries, &entry, &reader_of(scope)->failure);) {
        take_entry(fetch, &entry);
    }
    buffer_free(&held);
    return is_small;
}

/* `is_large` may be NULL. Returns whether any owner is. */
static bool fetch_owners(Fetch *fetch, const KeyBatch *owners, size_t most_bytes, bool *is_large) {
    HashTable *noted_owners = &fetch->scope->cold->owners;
    const Candidates candidates = find_candidates(fetch->scope, &fetch->arena, owners);
    bool has_large = false;
    for (size_t i = 0; i < candidates.count; i++) {
        const size_t row = candidates.rows[i];
        void *noted = find_key(noted_owners, owners->keys[row], owners->hashes[row]);
        if (noted == NULL && is_large == NULL && fetch->scope->is_condemned) {
            fetch_owner(fetch, owners, row, most_bytes);
            continue;
        }
        if (noted == NULL || (record_head(noted)->flags & OWNER_IS_LARGE && is_large == NULL)) {
            const bool is_whole = fetch_owner(fetch, owners, row, most_bytes);
            noted = add_key(noted_owners, owners->keys[row], owners->hashes[row]);
            record_head(noted)->flags = is_whole ? 0 : OWNER_IS_LARGE;
        }
        if (is_large != NULL && record_head(noted)->flags & OWNER_IS_LARGE) {
            is_large[row] = true;
            has_large = true;
        }
    }
    return has_large;
}

void scope_fetch(StateScope *scope, const KeyBatch *keys, bool notes_absence) {
    if (table_has_parts(scope->table)) {
        return;
    }
    Fetch fetch = {scope};
    const KeyBatch owners = owners_of_keys(scope->table, &fetch.arena, keys);
    if (scope->table->rules.keeps_owners_whole) {
        fetch_owners(&fetch, &owners, SIZE_MAX, NULL);
    } else {
        fetch_keys(&fetch, keys, &owners, notes_absence);
    }
    finish_fetch(&fetch);
}

void state_fetch(StateScope *scope, const KeyBatch *keys) {
    if (scope->cold != NULL) {
        scope_fetch(scope, keys, true);
    }
}

void state_fetch_owners(StateScope *scope, const KeyBatch *owners) {
    if (scope->cold != NULL) {
        Fetch fetch = {scope};
        fetch_owners(&fetch, owners, SIZE_MAX, NULL);
        finish_fetch(&fetch);
    }
}

const bool *state_fetch_small_owners(StateScope *scope, Arena *arena, const KeyBatch *owners) {
    if (scope->cold == NULL) {
        return NULL;
    }
    Fetch fetch = {scope};
    bool *is_large = ARENA_NEW(arena, bool, owners->count);
    const bool has_large =
        fetch_owners(&fetch, owners, scope->table->set->sizes.small_owner_bytes, is_large);
    finish_fetch(&fetch);
    return has_large ? is_large : NULL;
}

/* Memory tells which parts it has by their key group or owner alone, and so takes them together. */
static bool may_pause_between(const StateTable *table, const DeltaEntry *last,
                              const DeltaEntry *next) {
    if (last->key_group != next->key_group) {
        return true;
    }
    return !table_has_parts(table) &&
           (!table->rules.keeps_owners_whole || last->owner_hash != next->owner_hash);
}

void scope_fetch_groups(StateScope *scope, size_t entry_count) {
    StateSet *set = scope->table->set;
    ColdScope *cold = scope->cold;
    Fetch fetch = {scope};
    DiskCursor *cursor = disk_resume_groups(&set->reader, scope_address(scope), cold->first_group,
                                            set->last_group, buffer_slice(&cold->warmed_place));
    DeltaEntry entry;
    DeltaEntry last = {0};
    bool has_entry = disk_next_entry(cursor, &entry);
    for (size_t count = 0;
         has_entry && (count < entry_count || !may_pause_between(scope->table, &last, &entry));
         count++) {
        if (!scope_hides(scope, &entry)) {
            take_entry(&fetch, &entry);
        }
        last = entry;
        has_entry = disk_next_entry(cursor, &entry);
    }
    if (has_entry) {
        cold->first_group = entry.key_group;
        disk_cursor_note_place(cursor, false, &cold->warmed_place);
    } else {
        scope_make_warm(scope);
    }
    disk_close(cursor);
    finish_fetch(&fetch);
}

void state_fetch_all(StateScope *scope) {
    if (scope->cold != NULL) {
        scope_fetch_groups(scope, SIZE_MAX);
    }
}
