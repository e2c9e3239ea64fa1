#include "runtime/state/state_set.h"

#include "runtime/base/clock.h"
#include "runtime/state/table_parts.h"

/* A table is warmed up in pieces of about so many chunks, between which the clock is read. */
#define WARMED_CHUNKS 4

StateSet state_set_new(size_t worker_index, size_t worker_count) {
    StateSet set = {.first_group = KEY_GROUP_COUNT};
    for (size_t group = 0; group < KEY_GROUP_COUNT; group++) {
        if (key_group_owner(group, worker_count) == worker_index) {
            set.first_group = MIN(set.first_group, group);
            set.last_group = group;
        }
    }
    return set;
}

/* Leaves what names the table, and its survey. */
static void empty_table(StateTable *table) {
    for (size_t i = 0; i < table->scopes.count; i++) {
        if (!table->codec->is_pooled) {
            scope_release_records(table->scopes.items[i]);
        }
        scope_free(table->scopes.items[i]);
    }
    free(table->scopes.items);
    free(table->dropped.items);
    for (WakeClock clock = 0; clock < WAKE_CLOCK_COUNT; clock++) {
        wake_cursor_close(&table->wake_ups[clock]);
    }
    *table = (StateTable){table->set,
                          table->id,
                          table->owner,
                          table->name,
                          .surveyed_until = table->surveyed_until,
                          .surveyed_place = table->surveyed_place};
}

void state_set_free(StateSet *set) {
    for (size_t i = 0; i < set->tables.count; i++) {
        empty_table(set->tables.items[i]);
        buffer_free(&set->tables.items[i]->surveyed_place);
        free(set->tables.items[i]->name);
        free(set->tables.items[i]);
    }
    free(set->tables.items);
    free(set->filter.words);
    spill_file_close(&set->shed);
    disk_reader_rest(&set->reader);
    *set = (StateSet){0};
}

uint64_t state_table_id(const char *state_name, const char *table_name) {
    return hash_more(hash_bytes(slice_of(state_name)), slice_of(table_name));
}

StateTable *state_set_open(StateSet *set, const char *state_name, const char *table_name,
                           size_t owner, const StateCodec *codec, void *codec_context) {
    const uint64_t id = state_table_id(state_name, table_name);
    StateTable *table = state_set_find(set, id);
    if (table == NULL || table->codec != NULL) {
        table = MEMORY_NEW(StateTable, 1);
        *table =
            (StateTable){set, id, owner, memory_strdup(table_name), .surveyed_until = TABLE_START};
        LIST_PUSH(&set->tables, table);
    }
    table->codec = codec;
    table->codec_context = codec_context;
    for (WakeClock clock = 0; clock < WAKE_CLOCK_COUNT; clock++) {
        table->woken_until[clock] = INT64_MIN;
    }
    return table;
}

StateTable *state_set_find(const StateSet *set, uint64_t table_id) {
    for (size_t i = 0; i < set->tables.count; i++) {
        if (set->tables.items[i]->id == table_id) {
            return set->tables.items[i];
        }
    }
    return NULL;
}

const char *state_table_name(const StateTable *table) {
    return table->name;
}

size_t state_table_owner(const StateTable *table) {
    return table->owner;
}

size_t state_table_entry_count(const StateTable *table) {
    size_t count = 0;
    for (size_t i = 0; i < table->scopes.count; i++) {
        count += table->scopes.items[i]->entries.records.count;
    }
    return count;
}

int64_t state_table_gain(const StateTable *table) {
    return (int64_t)(state_table_entry_count(table) + table->listed_count - table->fetched_count);
}

size_t state_table_bytes(const StateTable *table) {
    size_t bytes = 0;
    for (size_t i = 0; i < table->scopes.count; i++) {
        const StateScope *scope = table->scopes.items[i];
        bytes += hash_table_bytes(&scope->entries) + scope->arena.held_bytes;
        bytes += scope->removals.capacity;
        if (scope->cold != NULL) {
            bytes +=
                hash_table_bytes(&scope->cold->absent) + hash_table_bytes(&scope->cold->owners);
        }
    }
    return bytes;
}

void state_table_allow_cold(StateTable *table, ColdRules rules) {
    table->may_be_cold = true;
    table->rules = rules;
}

bool state_table_may_be_cold(const StateTable *table) {
    return table->may_be_cold;
}

void state_set_prepare_filter(StateSet *set) {
    if (set->filter.words == NULL) {
        set->filter.word_count = set->sizes.filter_bytes / sizeof(uint64_t) + 1;
        set->filter.words = MEMORY_NEW(uint64_t, set->filter.word_count);
    }
}

static void add_to_filter(const StateScope *scope) {
    OwnerFilter *filter = &scope->table->set->filter;
    const uint64_t seed = owner_filter_seed(scope_address(scope));
    void *const *records = scope->entries.records.items;
    const size_t count = scope->entries.records.count;
    uint64_t probes[4 * PREFETCH_DISTANCE];
    for (size_t done = 0; done < count; done += COUNT_OF(probes)) {
        const size_t probe_count = MIN(COUNT_OF(probes), count - done);
        for (size_t i = 0; i < probe_count; i++) {
            const void *record = records[done + i];
            __builtin_prefetch(record_head(records[MIN(done + i + COUNT_OF(probes), count - 1)]));
            probes[i] = owner_filter_probe(seed, record_head(record)->key_group,
                                           record_owner_hash(scope, record));
            __builtin_prefetch(owner_filter_word(filter, probes[i]));
        }
        for (size_t i = 0; i < probe_count; i++) {
            owner_filter_add(filter, probes[i]);
        }
    }
}

/* Owners that are gone stay in the filter. So a full one is filled anew from the disk, unless that
 * did not help the last time. */
static void renew_full_filter(StateSet *set) {
    OwnerFilter *filter = &set->filter;
    if (set->is_surveying || filter->owner_count <= filter->word_count * OWNERS_PER_FILTER_WORD ||
        filter->owner_count <= set->surveyed_owner_count * 3 / 2) {
        return;
    }
    memset(filter->words, 0, filter->word_count * sizeof(uint64_t));
    filter->owner_count = 0;
    for (size_t i = 0; i < set->tables.count; i++) {
        set->tables.items[i]->surveyed_until = TABLE_START;
        set->tables.items[i]->surveyed_place.length = 0;
    }
}

static bool has_cold_scope(const StateTable *table) {
    for (size_t i = 0; i < table->scopes.count; i++) {
        if (table->scopes.items[i]->cold != NULL) {
            return true;
        }
    }
    return false;
}

static void evict_table(StateTable *table) {
    for (size_t i = 0; table->may_be_cold && i < table->scopes.count; i++) {
        add_to_filter(table->scopes.items[i]);
    }
    /* The filter may have just been emptied, so it is whole only if memory had every record. */
    if (!has_cold_scope(table) && !table->has_shed) {
        table->surveyed_until = TABLE_END;
    }
    empty_table(table);
}

void state_set_evict(StateSet *set, const TableList *tables) {
    state_set_prepare_filter(set);
    renew_full_filter(set);
    for (size_t i = 0; i < tables->count; i++) {
        evict_table(tables->items[i]);
    }
    /* They would not see what the disk is about to get. */
    disk_reader_rest(&set->reader);
}

static void load_scope(StateTable *table, ScopeId id) {
    StateSet *set = table->set;
    DiskCursor *cursor = disk_open_groups(&set->reader, (ScopeAddress){table->id, id},
                                          set->first_group, set->last_group);
    Error misfit;
    for (DeltaEntry entry; disk_next_entry(cursor, &entry);) {
        if (!state_table_restore(table, id, &entry, &misfit)) {
            disk_reader_report_misfit(&set->reader);
        }
    }
    disk_close(cursor);
}

void state_table_attach(StateTable *table, const Disk *disk, uint64_t next_checkpoint) {
    StateSet *set = table->set;
    set->reader.disk = disk;
    table->first_warm_checkpoint = next_checkpoint;
    table->cold_bytes =
        disk_range_bytes(disk, group_prefix((ScopeAddress){table->id, FIRST_SCOPE}, 0),
                         group_prefix((ScopeAddress){table->id, LAST_SCOPE}, KEY_GROUP_COUNT));
    const ScopeIds ids =
        disk_list_scopes(&set->reader, table->id, set->first_group, set->last_group);
    for (size_t i = 0; i < ids.count; i++) {
        if (table->may_be_cold) {
            scope_make_cold(state_table_scope(table, ids.items[i]));
        } else {
            load_scope(table, ids.items[i]);
        }
    }
    free(ids.items);
    for (WakeClock clock = 0; clock < WAKE_CLOCK_COUNT; clock++) {
        if (table_has_index(table, clock)) {
            table->wake_ups[clock] =
                wake_cursor_open(&set->reader, table->id, clock, next_checkpoint);
        }
    }
}

/* Fetching them counts them as changed, and so gives them a time. */
static void fetch_untimed(StateScope *scope, const HashTable *chunk) {
    for (size_t i = 0; scope->table->ttl_ms != 0 && i < chunk->records.count; i++) {
        void *record = chunk->records.items[i];
        if (mark_of(scope->table, record)->written_ms == 0) {
            const Slice key = hash_table_key(chunk, record);
            const uint64_t hash = record_hash(record);
            state_fetch(scope, &(KeyBatch){1, &key, &hash});
        }
    }
}

/* Reads one chunk at least. Returns the first key group that it has not read whole. */
static size_t survey_groups(StateScope *scope, size_t first_group, int64_t deadline_ms) {
    Buffer *place = &scope->table->surveyed_place;
    StateScan scan = state_scan_resume(scope, first_group, buffer_slice(place));
    size_t group = KEY_GROUP_COUNT;
    for (const HashTable *chunk; (chunk = state_scan_next(&scan)) != NULL;) {
        add_to_filter(state_scan_chunk_scope(&scan));
        fetch_untimed(scope, chunk);
        if (clock_steady_ms() >= deadline_ms) {
            group = record_head(chunk->records.items[chunk->records.count - 1])->key_group;
            state_scan_note_place(&scan, place);
            break;
        }
    }
    state_scan_close(&scan);
    return group;
}

/* These two return whether they got to the end. */
static bool survey_table(StateTable *table, int64_t deadline_ms) {
    TablePlace *place = &table->surveyed_until;
    for (size_t i = 0; i < table->scopes.count; i++) {
        StateScope *scope = table->scopes.items[i];
        const int order = scope_id_compare(scope->id, place->scope);
        const size_t first_group = order < 0 ? KEY_GROUP_COUNT : order == 0 ? place->group : 0;
        if (scope->cold == NULL || first_group == KEY_GROUP_COUNT) {
            continue;
        }
        state_set_prepare_filter(table->set);
        table->set->is_surveying = true;
        *place = (TablePlace){scope->id, survey_groups(scope, first_group, deadline_ms)};
        TRY(place->group == KEY_GROUP_COUNT && clock_steady_ms() < deadline_ms);
    }
    *place = TABLE_END;
    return true;
}

static bool warm_up_table(StateTable *table, int64_t deadline_ms) {
    for (size_t i = 0; i < table->scopes.count; i++) {
        while (table->scopes.items[i]->cold != NULL) {
            scope_fetch_groups(table->scopes.items[i],
                               WARMED_CHUNKS * table->set->sizes.chunk_records);
            TRY(clock_steady_ms() < deadline_ms);
        }
    }
    return true;
}

/* Records in memory have timers of their own, and the index would hold the clocks back for nothing.
 * The other index stays open, since it is what orders a fetched record for expiry. */
static void close_needless_indexes(StateSet *set) {
    for (size_t i = 0; i < set->tables.count; i++) {
        StateTable *table = set->tables.items[i];
        if (table->wake_ups[WAKE_WHEN_DUE].reader != NULL && !has_cold_scope(table)) {
            wake_cursor_close(&table->wake_ups[WAKE_WHEN_DUE]);
        }
    }
}

bool state_set_survey(StateSet *set, size_t warm_below_bytes, int64_t deadline_ms) {
    if (set->reader.disk == NULL) {
        return false;
    }
    close_needless_indexes(set);
    for (size_t i = 0; i < set->tables.count; i++) {
        StateTable *table = set->tables.items[i];
        if (!(table->cold_bytes < warm_below_bytes ? warm_up_table(table, deadline_ms)
                                                   : survey_table(table, deadline_ms))) {
            return true;
        }
    }
    if (set->is_surveying) {
        set->is_surveying = false;
        set->surveyed_owner_count = set->filter.owner_count;
    }
    return false;
}
