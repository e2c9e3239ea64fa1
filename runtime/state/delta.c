#include "runtime/state/delta.h"

#include "runtime/base/mapped_file.h"

/* Small enough to fill an arena's blocks well, here and when the delta is read back. */
#define SECTION_BYTES (60 * KIB)
#define MOST_HEAD_BYTES (1 + sizeof(uint64_t) + (size_t)4 * VARINT_MAX_BYTES)

enum {
    SECTION_ENTRIES = 1,
    SECTION_DROP = 2,
    SECTION_WOKEN = 3,
    SECTION_PURGE = 4
};

enum {
    HEAD_OWNER_HASH = KEY_GROUP_COUNT,
    HEAD_DUE_TIME = 2 * KEY_GROUP_COUNT,
    HEAD_WRITE_TIME = 4 * KEY_GROUP_COUNT,
    HEAD_END = 8 * KEY_GROUP_COUNT
};

int scope_id_compare(ScopeId a, ScopeId b) {
    return a.major != b.major ? ORDER_OF(a.major, b.major) : ORDER_OF(a.minor, b.minor);
}

int scope_address_compare(ScopeAddress a, ScopeAddress b) {
    return a.table != b.table ? ORDER_OF(a.table, b.table) : scope_id_compare(a.scope, b.scope);
}

/* Lists a section, and returns the end of its head. end_section() gives it its length. */
static char *begin_section(Delta *delta, char kind, ScopeAddress address, size_t body_bytes) {
    char *to = arena_bytes(&delta->arena, MOST_HEAD_BYTES + body_bytes);
    LIST_PUSH(&delta->sections, (Slice){to, MOST_HEAD_BYTES + body_bytes});
    *to++ = kind;
    to = mempcpy(to, &address.table, sizeof(address.table));
    to = varint_write(to, zigzag_of(address.scope.major));
    return varint_write(to, zigzag_of(address.scope.minor));
}

static void end_section(Delta *delta, const char *end) {
    Slice *section = &delta->sections.items[delta->sections.count - 1];
    const size_t length = (size_t)(end - section->data);
    arena_unwind(&delta->arena, section->length - length);
    section->length = length;
}

void delta_begin_entries(Delta *delta, ScopeAddress address) {
    delta->address = address;
}

void delta_end_entries(Delta *delta) {
    if (delta->first_entry == NULL) {
        return;
    }
    const uint64_t length = (uint64_t)(delta->next - delta->first_entry);
    memcpy(delta->first_entry - sizeof(length), &length, sizeof(length));
    end_section(delta, delta->next);
    delta->first_entry = NULL;
    delta->free_bytes = 0;
}

static char *reserve(Delta *delta, size_t size) {
    if (UNLIKELY(size > delta->free_bytes)) {
        delta_end_entries(delta);
        delta->free_bytes = MAX(size, SECTION_BYTES);
        delta->first_entry =
            begin_section(delta, SECTION_ENTRIES, delta->address, delta->free_bytes) +
            sizeof(uint64_t);
        delta->next = delta->first_entry;
    }
    return delta->next;
}

static void commit(Delta *delta, char *end) {
    delta->free_bytes -= (size_t)(end - delta->next);
    delta->next = end;
}

static size_t most_entry_bytes(const DeltaEntry *entry) {
    return entry->key.length + entry->value.length + (size_t)4 * VARINT_MAX_BYTES;
}

static char *write_entry(char *to, const DeltaEntry *entry) {
    const unsigned head = entry->key_group | entry->has_owner_hash * HEAD_OWNER_HASH |
                          entry->has_due_time * HEAD_DUE_TIME |
                          entry->has_write_time * HEAD_WRITE_TIME;
    to = varint_write(varint_write(to, head), entry->key.length);
    to = bytes_copy(to, entry->key.data, entry->key.length);
    to = varint_write(to, entry->is_removed ? 0 : entry->value.length + 1);
    to = bytes_copy(to, entry->value.data, entry->value.length);
    if (entry->has_owner_hash) {
        to = mempcpy(to, &entry->owner_hash, sizeof(entry->owner_hash));
    }
    return entry->has_due_time ? varint_write(to, zigzag_of(entry->due_time)) : to;
}

void delta_add_entry(Delta *delta, const DeltaEntry *entry) {
    commit(delta, write_entry(reserve(delta, most_entry_bytes(entry)), entry));
}

void delta_add_encoded(Delta *delta, Slice entries) {
    if (entries.length > 0) {
        commit(delta, bytes_copy(reserve(delta, entries.length), entries.data, entries.length));
    }
}

void delta_put_entry(Buffer *entries, const DeltaEntry *entry) {
    buffer_commit(entries, write_entry(buffer_reserve(entries, most_entry_bytes(entry)), entry));
}

void delta_add_drop(Delta *delta, ScopeAddress address, size_t first_group, size_t last_group) {
    char *to = begin_section(delta, SECTION_DROP, address, 0);
    end_section(delta, varint_write(varint_write(to, first_group), last_group));
}

void delta_add_table_drop(Delta *delta, uint64_t table) {
    end_section(delta, begin_section(delta, SECTION_PURGE, (ScopeAddress){table}, 0));
}

void delta_add_progress(Delta *delta, WakeProgress progress) {
    char *to = begin_section(delta, SECTION_WOKEN, (ScopeAddress){progress.table}, 0);
    *to++ = (char)progress.clock;
    end_section(delta, varint_write(to, zigzag_of(progress.until)));
}

void delta_free(Delta *delta) {
    free(delta->sections.items);
    arena_free(&delta->arena);
    mapped_file_close(delta->shed);
    *delta = (Delta){0};
}

static uint16_t get_group(WireReader *reader) {
    const uint64_t group = wire_get_varint(reader);
    reader->failed |= group >= KEY_GROUP_COUNT;
    return group % KEY_GROUP_COUNT;
}

ALWAYS_INLINE void get_entry(WireReader *entries, DeltaEntry *entry) {
    const uint64_t head = wire_get_varint(entries);
    const Slice key = wire_get_slice(entries);
    const uint64_t length = wire_get_varint(entries);
    *entry = (DeltaEntry){.key_group = head % KEY_GROUP_COUNT,
                          .is_removed = length == 0,
                          .has_owner_hash = (head & HEAD_OWNER_HASH) != 0,
                          .has_due_time = (head & HEAD_DUE_TIME) != 0,
                          .has_write_time = (head & HEAD_WRITE_TIME) != 0,
                          .key = key,
                          .value = wire_get_bytes(entries, length == 0 ? 0 : length - 1)};
    if (entry->has_owner_hash) {
        const Slice hash = wire_get_bytes(entries, sizeof(uint32_t));
        entry->owner_hash = hash.length == 0 ? 0 : load_u32(hash.data);
    }
    if (entry->has_due_time) {
        entry->due_time = wire_get_signed(entries);
    }
    entries->failed |= head >= HEAD_END;
}

bool delta_get_entry(WireReader *entries, DeltaEntry *entry, Error *error) {
    get_entry(entries, entry);
    return !entries->failed || error_set(error, ERROR_STATE, "a checkpoint's entry is malformed");
}

DeltaEntry delta_entry_at(const char *start) {
    DeltaEntry entry;
    get_entry(&(WireReader){.rest = {start, PTRDIFF_MAX}}, &entry);
    return entry;
}

/* The tag lacks the high bit, which all bytes of a varint but its last have. */
int64_t delta_entry_write_time(const DeltaEntry *entry) {
    size_t start = MAX(entry->value.length, 1) - 1;
    while (start > 0 && (uint8_t)entry->value.data[start - 1] >= 0x80) {
        start--;
    }
    return (int64_t)wire_get_varint(&(WireReader){.rest = slice_skip(entry->value, start)});
}

static void get_progress(WireReader *reader, uint64_t table, DeltaSum *sum) {
    const uint8_t clock = wire_get_byte(reader);
    reader->failed |= clock >= WAKE_CLOCK_COUNT;
    LIST_PUSH(&sum->woken, (WakeProgress){table, clock % WAKE_CLOCK_COUNT, wire_get_signed(reader),
                                          sum->woken.count});
}

/* While the sum's lists are still in the order of reading. */
static void drop_table(DeltaSum *sum, uint64_t table) {
    LIST_PUSH(&sum->dropped_tables, table);
    for (size_t i = 0; i < sum->sections.count; i++) {
        if (sum->sections.items[i].address.table == table) {
            sum->sections.items[i].entries.length = 0;
        }
    }
    size_t kept_count = 0;
    for (size_t i = 0; i < sum->woken.count; i++) {
        if (sum->woken.items[i].table != table) {
            sum->woken.items[kept_count] = sum->woken.items[i];
            sum->woken.items[kept_count].sequence = kept_count;
            kept_count++;
        }
    }
    sum->woken.count = kept_count;
}

/* The other kinds are read as sections without entries. That of a drop has its groups `dropped`. */
static LiveSection get_section(WireReader *reader, DeltaSum *sum) {
    LiveSection section = {0};
    const uint8_t kind = wire_get_byte(reader);
    section.address.table = wire_get_u64(reader);
    section.address.scope.major = wire_get_signed(reader);
    section.address.scope.minor = wire_get_signed(reader);
    if (kind == SECTION_ENTRIES) {
        section.entries = wire_get_bytes(reader, wire_get_u64(reader));
        return section;
    }
    if (kind == SECTION_WOKEN) {
        get_progress(reader, section.address.table, sum);
        return section;
    }
    if (kind == SECTION_PURGE) {
        drop_table(sum, section.address.table);
        return section;
    }
    reader->failed |= kind != SECTION_DROP;
    const size_t first_group = get_group(reader);
    const size_t last_group = get_group(reader);
    for (size_t group = first_group; group <= last_group; group++) {
        section.dropped.bits[group / 64] |= UINT64_C(1) << (group % 64);
    }
    return section;
}

static int compare_sections(const void *a, const void *b) {
    const LiveSection *first = a;
    const LiveSection *second = b;
    const int order = scope_address_compare(first->address, second->address);
    return order != 0 ? order : ORDER_OF(first->sequence, second->sequence);
}

/* Carries each drop back over the earlier sections of its scope. */
static void spread_drops(DeltaSum *sum) {
    LiveSection *sections = sum->sections.items;
    for (size_t i = sum->sections.count; i-- > 1;) {
        if (scope_address_compare(sections[i - 1].address, sections[i].address) == 0) {
            for (size_t word = 0; word < COUNT_OF(sections[i].dropped.bits); word++) {
                sections[i - 1].dropped.bits[word] |= sections[i].dropped.bits[word];
            }
        }
    }
}

/* Lists the drops, and keeps only the sections of which something may be live. */
static void separate_drops(DeltaSum *sum) {
    const GroupSet none = {0};
    GroupSet all;
    memset(&all, 0xff, sizeof(all));
    size_t kept_count = 0;
    ScopeAddress previous = {0};
    for (size_t i = 0; i < sum->sections.count; i++) {
        const LiveSection section = sum->sections.items[i];
        const bool is_first = i == 0 || scope_address_compare(previous, section.address) != 0;
        previous = section.address;
        if (is_first && memcmp(&section.dropped, &none, sizeof(none)) != 0) {
            LIST_PUSH(&sum->drops, (ScopeDrop){section.address, section.dropped});
        }
        if (section.entries.length > 0 && memcmp(&section.dropped, &all, sizeof(all)) != 0) {
            sum->sections.items[kept_count++] = section;
        }
    }
    sum->sections.count = kept_count;
}

static int compare_indexes(const WakeProgress *a, const WakeProgress *b) {
    return a->table != b->table ? ORDER_OF(a->table, b->table) : ORDER_OF(a->clock, b->clock);
}

static int compare_progress(const void *a, const void *b) {
    const WakeProgress *first = a;
    const WakeProgress *second = b;
    const int order = compare_indexes(first, second);
    return order != 0 ? order : ORDER_OF(first->sequence, second->sequence);
}

static void keep_latest_progress(DeltaSum *sum) {
    LIST_SORT(&sum->woken, compare_progress);
    WakeProgress *woken = sum->woken.items;
    size_t kept_count = 0;
    for (size_t i = 0; i < sum->woken.count; i++) {
        if (i + 1 == sum->woken.count || compare_indexes(&woken[i], &woken[i + 1]) != 0) {
            woken[kept_count++] = woken[i];
        }
    }
    sum->woken.count = kept_count;
}

bool delta_sum_create(const Slice *deltas, size_t delta_count, DeltaSum *sum, Error *error) {
    *sum = (DeltaSum){0};
    for (size_t i = 0; i < delta_count; i++) {
        for (WireReader reader = {.rest = deltas[i]}; reader.rest.length > 0;) {
            LiveSection section = get_section(&reader, sum);
            mapped_files_note_read(section.entries.length);
            if (reader.failed) {
                return error_set(error, ERROR_STATE, "a checkpoint's changes are malformed");
            }
            section.sequence = sum->sections.count;
            LIST_PUSH(&sum->sections, section);
        }
    }
    LIST_SORT(&sum->sections, compare_sections);
    spread_drops(sum);
    separate_drops(sum);
    keep_latest_progress(sum);
    return true;
}

void delta_sum_free(DeltaSum *sum) {
    free(sum->dropped_tables.items);
    free(sum->woken.items);
    free(sum->drops.items);
    free(sum->sections.items);
}

bool delta_sum_drops_table(const DeltaSum *sum, uint64_t table) {
    for (size_t i = 0; i < sum->dropped_tables.count; i++) {
        if (sum->dropped_tables.items[i] == table) {
            return true;
        }
    }
    return false;
}

static int compare_to_drop(const void *address, const void *drop) {
    return scope_address_compare(*(const ScopeAddress *)address,
                                 ((const ScopeDrop *)drop)->address);
}

const GroupSet *delta_sum_dropped(const DeltaSum *sum, ScopeAddress address) {
    if (sum->drops.count == 0) {
        return NULL;
    }
    const ScopeDrop *drop =
        bsearch(&address, sum->drops.items, sum->drops.count, sizeof(ScopeDrop), compare_to_drop);
    return drop == NULL ? NULL : &drop->groups;
}
