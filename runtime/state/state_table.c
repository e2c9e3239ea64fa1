#include "runtime/state/state_table.h"

#include "runtime/base/clock.h"
#include "runtime/state/table_parts.h"

static size_t record_size(const StateTable *table) {
    return table->ttl_ms == 0 ? table->codec->record_size : mark_offset(table) + sizeof(WriteMark);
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

StateScope *scope_create(StateTable *table, ScopeId id) {
    StateScope *scope = MEMORY_NEW(StateScope, 1);
    *scope = (StateScope){.table = table, .id = id, .entries = hash_table_new(record_size(table))};
    return scope;
}

StateScope *state_table_scope(StateTable *table, ScopeId id) {
    StateScope *scope = state_table_find_scope(table, id);
    if (scope == NULL) {
        scope = scope_create(table, id);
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

void scope_release_records(StateScope *scope) {
    const HashTable *entries = &scope->entries;
    for (size_t i = 0; scope->table->codec->release != NULL && i < entries->records.count; i++) {
        release_record(scope->table, entries->records.items[i]);
    }
}

void scope_free(StateScope *scope) {
    scope_make_warm(scope);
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
    scope_release_records(scope);
    scope_free(scope);
}

void state_scope_condemn(StateScope *scope) {
    /* Parts are told from those in memory by their owner alone. */
    scope->is_condemned = !table_has_parts(scope->table);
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
        void *record = (char *)marks[i] - mark_offset(table);
        if (lacks_write_time(table, record)) {
            marks[i]->written_ms = *table->now_ms;
            list_as_changed(scope, record);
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
    assert(table->scopes.count == 0 && !table_has_parts(table));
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
    if (UNLIKELY(scope->cold != NULL)) {
        scope_fetch(scope, keys, false);
    }
    const size_t old_count = scope->entries.records.count;
    hash_table_upsert(&scope->entries, keys, records);
    if (scope->table->ttl_ms != 0 && scope->entries.records.count > old_count) {
        note_writes(scope, scope->entries.records.items + old_count,
                    scope->entries.records.count - old_count);
    }
}

void state_upsert_fresh(StateScope *scope, const KeyBatch *keys, void **records) {
    hash_table_upsert(&scope->entries, keys, records);
    for (size_t row = 0; row < keys->count && scope->unchanged_count > 0; row++) {
        list_as_changed(scope, records[row]);
    }
    if (scope->table->ttl_ms != 0) {
        note_writes(scope, records, keys->count);
    }
}

void state_upsert(StateScope *scope, const KeyBatch *keys, void **records) {
    if (UNLIKELY(scope->cold != NULL)) {
        scope_fetch(scope, keys, false);
    }
    state_upsert_fresh(scope, keys, records);
}

void state_find(StateScope *scope, const KeyBatch *keys, void **records) {
    if (UNLIKELY(scope->cold != NULL)) {
        scope_fetch(scope, keys, true);
    }
    hash_table_find(&scope->entries, keys, records);
}

static void log_removal(StateScope *scope, const void *record) {
    DeltaEntry removal = {.key_group = record_head(record)->key_group,
                          .is_removed = true,
                          .key = hash_table_key(&scope->entries, record)};
    if (table_has_owners(scope->table)) {
        removal.has_owner_hash = true;
        removal.owner_hash = record_owner_hash(scope, record);
    }
    delta_put_entry(&scope->removals, &removal);
    if (scope_is_cold_in(scope, removal.key_group)) {
        scope_note_removal(scope, record);
    }
}

void state_remove(StateScope *scope, void *record) {
    assert(!table_has_parts(scope->table));
    if (UNLIKELY(scope->is_shedding)) {
        scope_note_shed(scope, record);
    } else if (record_head(record)->flags & ENTRY_IS_STORED && !scope->is_condemned) {
        log_removal(scope, record);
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
