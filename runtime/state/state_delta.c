/* Between a table's records and their stored entries: writing deltas, and restoring. */
#include "runtime/base/clock.h"
#include "runtime/base/mapped_file.h"
#include "runtime/state/table_parts.h"

typedef struct DeltaWriter {
    Delta *delta;
    uint64_t checkpoint;
    Buffer key;
    Buffer value;
} DeltaWriter;

/* Adds what tells the database where the entry lies, and when it is to be woken. */
static void add_cold_hints(const StateScope *scope, const void *record, DeltaEntry *entry) {
    const StateTable *table = scope->table;
    if (table_has_owners(table)) {
        entry->has_owner_hash = true;
        entry->owner_hash = record_owner_hash(scope, record);
    }
    if (table_has_index(table, WAKE_WHEN_DUE)) {
        entry->due_time = table->rules.due_time(table->rules.context, record);
        entry->has_due_time = entry->due_time != TIME_NEVER;
    }
}

static void write_entry(DeltaWriter *writer, const StateScope *scope, Slice key, void *record) {
    const StateTable *table = scope->table;
    Buffer *value = &writer->value;
    value->length = 0;
    table->codec->encode(table->codec_context, record, value);
    if (table->ttl_ms != 0) {
        buffer_append_char(value, WRITE_TIME_TAG);
        wire_put_varint(value, (uint64_t)mark_of(table, record)->written_ms);
    }
    DeltaEntry entry = {.key_group = record_head(record)->key_group,
                        .has_write_time = table->ttl_ms != 0,
                        .key = key,
                        .value = buffer_slice(value)};
    add_cold_hints(scope, record, &entry);
    delta_add_entry(writer->delta, &entry);
    record_head(record)->flags |= ENTRY_IS_STORED;
}

static void write_parts(DeltaWriter *writer, const StateScope *scope, Slice key, void *record) {
    for (uint64_t number = writer->checkpoint << PART_COUNT_BITS;
         scope->table->codec->has_unstored_part(record); number++) {
        writer->key.length = 0;
        buffer_append_slice(&writer->key, key);
        wire_put_u64(&writer->key, htobe64(number));
        write_entry(writer, scope, buffer_slice(&writer->key), record);
    }
}

static void write_scope(DeltaWriter *writer, StateScope *scope) {
    const StateTable *table = scope->table;
    const HashTable *entries = &scope->entries;
    const size_t count = entries->records.count;
    if (scope->unchanged_count == count && scope->removals.length == 0) {
        return;
    }
    delta_begin_entries(writer->delta, scope_address(scope));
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
        if (table_has_parts(table)) {
            write_parts(writer, scope, hash_table_key(entries, records[i]), records[i]);
        } else {
            write_entry(writer, scope, hash_table_key(entries, records[i]), records[i]);
        }
    }
    delta_end_entries(writer->delta);
    scope->unchanged_count = count;
    scope->is_stored = true;
}

void scope_write_delta(StateScope *scope, Delta *delta) {
    assert(!table_has_parts(scope->table));
    DeltaWriter writer = {delta};
    write_scope(&writer, scope);
    buffer_free(&writer.value);
}

/* It is the same in all sets, so the first speaks for them. */
static void write_wake_progress(const StateTable *table, Delta *delta) {
    for (WakeClock clock = 0; table->set->first_group == 0 && clock < WAKE_CLOCK_COUNT; clock++) {
        if (table_has_index(table, clock)) {
            delta_add_progress(delta, (WakeProgress){table->id, clock, table->woken_until[clock]});
        }
    }
}

void state_set_write_delta(StateSet *set, uint64_t checkpoint, Delta *delta) {
    if (set->shed.size > 0) {
        assert(delta->shed.length == 0);
        delta->shed = mapped_file_open(set->shed.descriptor, set->shed.size);
        LIST_PUSH(&delta->sections, delta->shed);
        spill_file_close(&set->shed);
    }
    DeltaWriter writer = {delta, checkpoint};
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
        write_wake_progress(table, delta);
    }
    buffer_free(&writer.key);
    buffer_free(&writer.value);
}

void *scope_record_for(StateScope *scope, const DeltaEntry *entry) {
    const Slice key = record_key_of(scope->table, entry->key);
    const uint64_t hash = hash_bytes(key);
    void *record = NULL;
    hash_table_upsert(&scope->entries, &(KeyBatch){1, &key, &hash, &entry->key_group}, &record);
    return record;
}

/* A job may gain or lose its TTL between runs. */
static void decode_write_time(const StateTable *table, WireReader *value, void *record) {
    int64_t written_ms = 0;
    if (value->rest.length > 0 && value->rest.data[0] == WRITE_TIME_TAG) {
        wire_get_byte(value);
        written_ms = (int64_t)wire_get_varint(value);
    }
    if (table->ttl_ms != 0) {
        mark_of(table, record)->written_ms = written_ms;
    }
}

bool scope_decode(StateScope *scope, Slice value, void *record) {
    const StateTable *table = scope->table;
    WireReader reader = {.rest = value};
    record_head(record)->flags |= ENTRY_IS_STORED;
    table->codec->decode(table_has_parts(table) ? scope : table->codec_context, &reader, record);
    decode_write_time(table, &reader, record);
    return !reader.failed && reader.rest.length == 0;
}

bool state_table_restore(StateTable *table, ScopeId scope_id, const DeltaEntry *entry,
                         Error *error) {
    StateScope *scope = state_table_scope(table, scope_id);
    void *record = scope_record_for(scope, entry);
    if (!table_has_parts(table) && record_head(record)->flags & ENTRY_IS_STORED) {
        if (table->codec->release != NULL) {
            table->codec->release(table->codec_context, record);
        }
        memset(record, 0, table->codec->record_size);
    }
    bool fits = true;
    if (entry->is_removed) {
        hash_table_remove(&scope->entries, record);
    } else {
        fits = scope_decode(scope, entry->value, record);
    }
    scope->unchanged_count = scope->entries.records.count;
    scope->is_stored = true;
    scope->has_unadopted = true;
    scope->has_unordered = table->ttl_ms != 0;
    return fits || error_set(error, ERROR_STATE, "a stored value does not fit its operator");
}

static void adopt_restored(StateScope *scope) {
    const ColdRules *rules = &scope->table->rules;
    /* A copy, since counting a record as changed reorders the scope's list. */
    LIST(void *) restored = {0};
    for (size_t i = 0; i < scope->entries.records.count; i++) {
        void *record = scope->entries.records.items[i];
        if (record_head(record)->flags & ENTRY_IS_STORED) {
            LIST_PUSH(&restored, record);
        }
    }
    if (restored.count > 0) {
        rules->adopt(rules->context, scope, restored.items, restored.count);
    }
    free(restored.items);
}

void state_table_adopt_restored(StateTable *table) {
    for (size_t i = 0; i < table->scopes.count; i++) {
        StateScope *scope = table->scopes.items[i];
        if (scope->has_unadopted && table->rules.adopt != NULL && !table_has_parts(table)) {
            adopt_restored(scope);
        }
        scope->has_unadopted = false;
    }
}
