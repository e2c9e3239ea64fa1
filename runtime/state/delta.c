#include "runtime/state/delta.h"

/* Small enough to fill an arena's blocks well, here and when the delta is read back. */
#define SECTION_BYTES (60 * KIB)
#define MOST_HEAD_BYTES (1 + sizeof(uint64_t) + (size_t)4 * VARINT_MAX_BYTES)

enum {
    SECTION_ENTRIES = 1,
    SECTION_DROP = 2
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
    return entry->key.length + entry->value.length + (size_t)3 * VARINT_MAX_BYTES;
}

static char *write_entry(char *to, const DeltaEntry *entry) {
    to = varint_write(varint_write(to, entry->key_group), entry->key.length);
    to = bytes_copy(to, entry->key.data, entry->key.length);
    to = varint_write(to, entry->is_removed ? 0 : entry->value.length + 1);
    return bytes_copy(to, entry->value.data, entry->value.length);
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

void delta_free(Delta *delta) {
    free(delta->sections.items);
    arena_free(&delta->arena);
    *delta = (Delta){0};
}

static uint16_t get_group(WireReader *reader) {
    const uint64_t group = wire_get_varint(reader);
    reader->failed |= group >= KEY_GROUP_COUNT;
    return group % KEY_GROUP_COUNT;
}

ALWAYS_INLINE void get_entry(WireReader *entries, DeltaEntry *entry) {
    entry->key_group = get_group(entries);
    entry->key = wire_get_slice(entries);
    const uint64_t head = wire_get_varint(entries);
    entry->is_removed = head == 0;
    entry->value = wire_get_bytes(entries, entry->is_removed ? 0 : head - 1);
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

/* A drop is read as a section without entries, whose `dropped` is its own. */
static LiveSection get_section(WireReader *reader) {
    LiveSection section = {0};
    const uint8_t kind = wire_get_byte(reader);
    section.address.table = wire_get_u64(reader);
    section.address.scope.major = wire_get_signed(reader);
    section.address.scope.minor = wire_get_signed(reader);
    if (kind == SECTION_ENTRIES) {
        section.entries = wire_get_bytes(reader, wire_get_u64(reader));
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

bool delta_sum_create(const Slice *deltas, size_t delta_count, DeltaSum *sum, Error *error) {
    *sum = (DeltaSum){0};
    for (size_t i = 0; i < delta_count; i++) {
        for (WireReader reader = {.rest = deltas[i]}; reader.rest.length > 0;) {
            LiveSection section = get_section(&reader);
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
    return true;
}

void delta_sum_free(DeltaSum *sum) {
    free(sum->drops.items);
    free(sum->sections.items);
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
