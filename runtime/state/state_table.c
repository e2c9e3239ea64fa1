/* A scope keeps its unchanged records before its changed ones in the hash table's list. So the
 * changed ones need no list of their own, and one that is removed again leaves no trace. */
#include "runtime/state/state_table.h"

#include "runtime/base/clock.h"
#include "runtime/base/hash.h"
#include "runtime/state/state_set.h"
#include "runtime/state/write_order.h"

#include <endian.h>

/* Some checkpoint holds the entry, so its removal has to be written too. */
#define ENTRY_IS_STORED 1
#define WRITE_TIME_TAG 'T'

struct StateScope {
    StateTable *table;
    ScopeId id;
    HashTable entries;
    Arena arena;
    size_t unchanged_count;
    Buffer removals; /* As delta entries. */
    bool is_stored;
    WriteOrder writes;  /* With a TTL. */
    bool has_unordered; /* Restored records, which are not in `writes` yet. */
};

struct StateTable {
    uint64_t id;
    size_t owner;
    const StateCodec *codec;
    void *codec_context;
    LIST(StateScope *) scopes;
    LIST(ScopeId) dropped; /* Stored scopes that were dropped since the last checkpoint. */
    int64_t ttl_ms;        /* 0 for none. */
    const int64_t *now_ms;
    uint64_t next_part; /* Above the number of any part in the owner's key groups. */
};

/* With a TTL, a WriteMark follows the codec's part of each record. */
static size_t mark_offset(const StateTable *table) {
    return (table->codec->record_size + 7) & ~(size_t)7;
}

static size_t record_size(const StateTable *table) {
    return table->ttl_ms == 0 ? table->codec->record_size : mark_offset(table) + sizeof(WriteMark);
}

static WriteMark *mark_of(const StateTable *table, void *record) {
    return (WriteMark *)((char *)record + mark_offset(table));
}

/* Where the scope is, or else where it belongs. */
static size_t scope_place(const StateTable *table, ScopeId id) {
    size_t low = 0;
    size_t high = table->scopes.count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (scope_id_compare(table->scopes.items[middle]->id, id) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

StateScope *state_table_find_scope(const StateTable *table, ScopeId id) {
    const size_t place = scope_place(table, id);
    const bool is_found =
        place < table->scopes.count && scope_id_compare(table->scopes.items[place]->id, id) == 0;
    return is_found ? table->scopes.items[place] : NULL;
}

StateScope *state_table_scope(StateTable *table, ScopeId id) {
    StateScope *scope = state_table_find_scope(table, id);
    if (scope == NULL) {
        scope = MEMORY_NEW(StateScope, 1);
        *scope =
            (StateScope){.table = table, .id = id, .entries = hash_table_new(record_size(table))};
        const size_t place = scope_place(table, id);
        LIST_INSERT(&table->scopes, place, scope);
    }
    return scope;
}

size_t state_table_scope_count(const StateTable *table) {
    return table->scopes.count;
}

StateScope *state_table_scope_at(const StateTable *table, size_t index) {
    return table->scopes.items[index];
}

ScopeId state_scope_id(const StateScope *scope) {
    return scope->id;
}

Arena *state_scope_arena(StateScope *scope) {
    return &scope->arena;
}

const HashTable *state_scope_entries(const StateScope *scope) {
    return &scope->entries;
}

static void release_record(const StateTable *table, void *record) {
    if (table->codec->release != NULL) {
        table->codec->release(table->codec_context, record);
    }
}

static void free_scope(StateScope *scope, bool releases_records) {
    const HashTable *entries = &scope->entries;
    for (size_t i = 0;
         releases_records && scope->table->codec->release != NULL && i < entries->records.count;
         i++) {
        release_record(scope->table, entries->records.items[i]);
    }
    hash_table_free(&scope->entries);
    arena_free(&scope->arena);
    buffer_free(&scope->removals);
    free(scope);
}

void state_scope_drop(StateScope *scope) {
    StateTable *table = scope->table;
    if (scope->is_stored) {
        LIST_PUSH(&table->dropped, scope->id);
    }
    const size_t place = scope_place(table, scope->id);
    LIST_REMOVE(&table->scopes, place);
    free_scope(scope, true);
}

void state_scope_reserve(StateScope *scope, size_t record_count) {
    hash_table_reserve(&scope->entries, record_count);
}

static void list_as_changed(StateScope *scope, void *record) {
    const size_t index = record_head(record)->index;
    if (index < scope->unchanged_count) {
        hash_table_swap(&scope->entries, index, --scope->unchanged_count);
        /* The records before the changed ones are the next to be swapped. */
        const size_t ahead = MIN(scope->unchanged_count, PREFETCH_DISTANCE);
        __builtin_prefetch(
            record_head(scope->entries.records.items[scope->unchanged_count - ahead]));
    }
}

static int compare_write_times(const void *a, const void *b) {
    const int64_t a_ms = (*(WriteMark *const *)a)->written_ms;
    const int64_t b_ms = (*(WriteMark *const *)b)->written_ms;
    return (a_ms > b_ms) - (a_ms < b_ms);
}

/* A record that was stored without a TTL has no time, and begins its term now. */
static void order_restored(StateScope *scope) {
    const StateTable *table = scope->table;
    const size_t count = scope->entries.records.count;
    WriteMark **marks = MEMORY_NEW(WriteMark *, count + 1);
    for (size_t i = 0; i < count; i++) {
        marks[i] = mark_of(table, scope->entries.records.items[i]);
    }
    for (size_t i = 0; i < count; i++) {
        if (marks[i]->written_ms == 0 || marks[i]->written_ms > *table->now_ms) {
            marks[i]->written_ms = *table->now_ms;
            list_as_changed(scope, (char *)marks[i] - mark_offset(table));
        }
    }
    qsort(marks, count, sizeof(WriteMark *), compare_write_times);
    for (size_t i = 0; i < count; i++) {
        write_order_put(&scope->writes, marks[i], marks[i]->written_ms);
    }
    free(marks);
    scope->has_unordered = false;
}

static void note_writes(StateScope *scope, void *const *records, size_t count) {
    const StateTable *table = scope->table;
    /* The clock is not running yet while operators start. The first step orders those records. */
    scope->has_unordered |= *table->now_ms == 0;
    for (size_t i = 0; i < count; i++) {
        WriteMark *mark = mark_of(table, records[i]);
        if (scope->has_unordered) {
            mark->written_ms = *table->now_ms;
        } else {
            write_order_put(&scope->writes, mark, *table->now_ms);
        }
    }
}

void state_table_set_ttl(StateTable *table, int64_t ttl_ms, const int64_t *now_ms) {
    assert(table->scopes.count == 0 && table->codec->has_unstored_part == NULL);
    table->ttl_ms = ttl_ms;
    table->now_ms = now_ms;
}

int64_t state_scope_next_expiry(StateScope *scope, void **record) {
    if (scope->has_unordered) {
        order_restored(scope);
    }
    WriteMark *oldest = scope->writes.oldest;
    if (oldest == NULL) {
        return TIME_NEVER;
    }
    *record = (char *)oldest - mark_offset(scope->table);
    return clock_after(oldest->written_ms, scope->table->ttl_ms);
}

void state_touch(StateScope *scope, void *record) {
    list_as_changed(scope, record);
    if (scope->table->ttl_ms != 0) {
        note_writes(scope, &record, 1);
    }
}

void state_find_or_insert(StateScope *scope, const KeyBatch *keys, void **records) {
    const size_t old_count = scope->entries.records.count;
    hash_table_upsert(&scope->entries, keys, records);
    if (scope->table->ttl_ms != 0 && scope->entries.records.count > old_count) {
        note_writes(scope, scope->entries.records.items + old_count,
                    scope->entries.records.count - old_count);
    }
}

void state_upsert(StateScope *scope, const KeyBatch *keys, void **records) {
    hash_table_upsert(&scope->entries, keys, records);
    for (size_t row = 0; row < keys->count && scope->unchanged_count > 0; row++) {
        list_as_changed(scope, records[row]);
    }
    if (scope->table->ttl_ms != 0) {
        note_writes(scope, records, keys->count);
    }
}

void state_find(const StateScope *scope, const KeyBatch *keys, void **records) {
    hash_table_find(&scope->entries, keys, records);
}

void state_remove(StateScope *scope, void *record) {
    const EntryHead *head = record_head(record);
    assert(scope->table->codec->has_unstored_part == NULL);
    if (head->flags & ENTRY_IS_STORED) {
        delta_put_entry(&scope->removals,
                        &(DeltaEntry){.key_group = head->key_group,
                                      .is_removed = true,
                                      .key = hash_table_key(&scope->entries, record)});
    }
    list_as_changed(scope, record);
    if (scope->table->ttl_ms != 0) {
        write_order_remove(&scope->writes, mark_of(scope->table, record));
    }
    release_record(scope->table, record);
    hash_table_remove(&scope->entries, record);
}

static void remove_from_scope(void *scope, void *record) {
    state_remove(scope, record);
}

void state_remove_all(StateScope *scope, void *const *records, size_t count) {
    hash_table_remove_each(&scope->entries, records, count, remove_from_scope, scope);
}

typedef struct DeltaWriter {
    Delta *delta;
    Buffer key;
    Buffer value;
} DeltaWriter;

static void write_entry(DeltaWriter *writer, const StateTable *table, Slice key, void *record) {
    Buffer *value = &writer->value;
    value->length = 0;
    table->codec->encode(table->codec_context, record, value);
    if (table->ttl_ms != 0) {
        buffer_append_char(value, WRITE_TIME_TAG);
        wire_put_varint(value, (uint64_t)mark_of(table, record)->written_ms);
    }
    delta_add_entry(writer->delta, &(DeltaEntry){.key_group = record_head(record)->key_group,
                                                 .key = key,
                                                 .value = buffer_slice(value)});
    record_head(record)->flags |= ENTRY_IS_STORED;
}

static void write_parts(DeltaWriter *writer, StateTable *table, Slice key, void *record) {
    while (table->codec->has_unstored_part(record)) {
        writer->key.length = 0;
        buffer_append_slice(&writer->key, key);
        wire_put_u64(&writer->key, htobe64(table->next_part++));
        write_entry(writer, table, buffer_slice(&writer->key), record);
    }
}

static void write_scope(DeltaWriter *writer, StateScope *scope) {
    StateTable *table = scope->table;
    const HashTable *entries = &scope->entries;
    const size_t count = entries->records.count;
    if (scope->unchanged_count == count && scope->removals.length == 0) {
        return;
    }
    delta_begin_entries(writer->delta, (ScopeAddress){table->id, scope->id});
    /* Removals come first, since a key may have come back after its removal. */
    delta_add_encoded(writer->delta, buffer_slice(&scope->removals));
    buffer_free(&scope->removals);
    void *const *records = entries->records.items;
    for (size_t i = scope->unchanged_count; i < count; i++) {
        const char *far = records[MIN(i + (size_t)2 * PREFETCH_DISTANCE, count - 1)];
        __builtin_prefetch(record_head(far));
        __builtin_prefetch(far + entries->record_size);
        if (table->codec->prefetch != NULL) {
            table->codec->prefetch(records[MIN(i + PREFETCH_DISTANCE, count - 1)]);
        }
        if (table->codec->has_unstored_part != NULL) {
            write_parts(writer, table, hash_table_key(entries, records[i]), records[i]);
        } else {
            write_entry(writer, table, hash_table_key(entries, records[i]), records[i]);
        }
    }
    delta_end_entries(writer->delta);
    scope->unchanged_count = count;
    scope->is_stored = true;
}

void state_set_write_delta(StateSet *set, Delta *delta) {
    DeltaWriter writer = {delta};
    for (size_t i = 0; i < set->tables.count; i++) {
        StateTable *table = set->tables.items[i];
        for (size_t drop = 0; drop < table->dropped.count; drop++) {
            delta_add_drop(delta, (ScopeAddress){table->id, table->dropped.items[drop]},
                           set->first_group, set->last_group);
        }
        table->dropped.count = 0;
        for (size_t scope = 0; scope < table->scopes.count; scope++) {
            write_scope(&writer, table->scopes.items[scope]);
        }
    }
    buffer_free(&writer.key);
    buffer_free(&writer.value);
}

/* A job may gain or lose its TTL between runs. */
static void restore_write_time(StateScope *scope, WireReader *value, void *record) {
    int64_t written_ms = 0;
    if (value->rest.length > 0 && value->rest.data[0] == WRITE_TIME_TAG) {
        wire_get_byte(value);
        written_ms = (int64_t)wire_get_varint(value);
    }
    if (scope->table->ttl_ms != 0) {
        mark_of(scope->table, record)->written_ms = written_ms;
        scope->has_unordered = true;
    }
}

/* Takes the number off the key of a part. */
static Slice restore_part_number(StateTable *table, Slice stored_key, WireReader *value) {
    WireReader reader = {.rest = stored_key};
    const Slice key = wire_get_bytes(&reader, stored_key.length - sizeof(uint64_t));
    const uint64_t number = be64toh(wire_get_u64(&reader));
    table->next_part = MAX(table->next_part, number + 1);
    value->failed |= reader.failed;
    return key;
}

bool state_table_restore(StateTable *table, ScopeId scope_id, const DeltaEntry *entry,
                         Error *error) {
    StateScope *scope = state_table_scope(table, scope_id);
    const bool is_part = table->codec->has_unstored_part != NULL;
    WireReader value = {.rest = entry->value};
    const Slice key = is_part ? restore_part_number(table, entry->key, &value) : entry->key;
    const uint64_t hash = hash_bytes(key);
    void *record = NULL;
    hash_table_upsert(&scope->entries, &(KeyBatch){1, &key, &hash, &entry->key_group}, &record);
    if (!is_part && record_head(record)->flags & ENTRY_IS_STORED) {
        release_record(table, record);
        memset(record, 0, table->codec->record_size);
    }
    record_head(record)->flags |= ENTRY_IS_STORED;
    if (entry->is_removed) {
        hash_table_remove(&scope->entries, record);
    } else {
        table->codec->decode(is_part ? scope : table->codec_context, &value, record);
        restore_write_time(scope, &value, record);
    }
    scope->unchanged_count = scope->entries.records.count;
    scope->is_stored = true;
    return (!value.failed && value.rest.length == 0) ||
           error_set(error, ERROR_STATE, "a stored value does not fit its operator");
}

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

void state_set_free(StateSet *set) {
    for (size_t i = 0; i < set->tables.count; i++) {
        StateTable *table = set->tables.items[i];
        for (size_t scope = 0; scope < table->scopes.count; scope++) {
            free_scope(table->scopes.items[scope], !table->codec->is_pooled);
        }
        free(table->scopes.items);
        free(table->dropped.items);
        free(table);
    }
    free(set->tables.items);
    *set = (StateSet){0};
}

StateTable *state_set_open(StateSet *set, const char *state_name, const char *table_name,
                           size_t owner, const StateCodec *codec, void *codec_context) {
    StateTable *table = MEMORY_NEW(StateTable, 1);
    *table = (StateTable){.id = hash_more(hash_bytes(slice_of(state_name)), slice_of(table_name)),
                          .owner = owner,
                          .codec = codec,
                          .codec_context = codec_context};
    LIST_PUSH(&set->tables, table);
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
