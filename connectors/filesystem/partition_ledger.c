#include "connectors/filesystem/partition_ledger.h"

#include "runtime/base/clock.h"
#include "runtime/base/hash.h"
#include "runtime/base/wire.h"

#define PAGE_OVERWRITE 1U
#define PAGE_FINISHED 2U

Ledger ledger_new(const Table *table, const CommitRule *rule) {
    return (Ledger){table, *rule, INT64_MIN, PTHREAD_MUTEX_INITIALIZER,
                    hash_table_new(sizeof(Partition))};
}

void ledger_free(Ledger *ledger) {
    hash_table_free(&ledger->partitions);
}

static bool note_at(Ledger *ledger, Slice folder, int64_t opened_ms, Partition **partition,
                    Error *error) {
    void *record = NULL;
    bool succeeded = true;
    pthread_mutex_lock(&ledger->mutex);
    const size_t count_before = ledger->partitions.records.count;
    hash_table_upsert(&ledger->partitions,
                      &(KeyBatch){1, &folder, (uint64_t[]){hash_bytes(folder)}}, &record);
    *partition = record;
    if (ledger->partitions.records.count > count_before) {
        char *name = memory_printf("%.*s", (int)folder.length, folder.data);
        (*partition)->opened_ms = opened_ms;
        succeeded = commit_rule_due(&ledger->rule, ledger->table, name, opened_ms,
                                    &(*partition)->due, error);
        free(name);
    }
    pthread_mutex_unlock(&ledger->mutex);
    return succeeded;
}

bool ledger_note(Ledger *ledger, Slice folder, Partition **partition, Error *error) {
    return note_at(ledger, folder, clock_wall_ms(), partition, error);
}

bool ledger_is_due(const Ledger *ledger, const Partition *partition) {
    return ledger->progress > partition->due;
}

/* A watermark that moves brings on a checkpoint by itself. */
int64_t ledger_next_due_ms(Ledger *ledger) {
    if (ledger->rule.trigger != TRIGGER_PROCESS_TIME) {
        return TIME_NEVER;
    }
    int64_t due = COMMIT_AT_END;
    pthread_mutex_lock(&ledger->mutex);
    for (size_t i = 0; i < ledger->partitions.records.count; i++) {
        const Partition *partition = ledger->partitions.records.items[i];
        due = MIN(due, partition->due);
    }
    pthread_mutex_unlock(&ledger->mutex);
    const int64_t wait_ms = MAX(due + 1 - clock_wall_ms(), 0);
    return due == COMMIT_AT_END ? TIME_NEVER : clock_after(clock_steady_ms(), wait_ms);
}

void ledger_write_page(Ledger *ledger, PageHead head, Buffer *outbox) {
    HashTable *partitions = &ledger->partitions;
    buffer_append_char(outbox, '\0');
    wire_put_varint(outbox, (head.is_overwrite ? PAGE_OVERWRITE : 0) |
                                (head.is_finished ? PAGE_FINISHED : 0));
    wire_put_u64(outbox, head.owner);
    wire_put_u64(outbox, head.signature);
    LIST(void *) settled = {0};
    for (size_t i = 0; i < partitions->records.count; i++) {
        Partition *partition = partitions->records.items[i];
        const bool is_due =
            head.is_finished || (!head.is_overwrite && ledger_is_due(ledger, partition));
        wire_put_slice(outbox, hash_table_key(partitions, partition));
        wire_put_signed(outbox, partition->opened_ms);
        wire_put_varint(outbox, (uint64_t)partition->bytes);
        wire_put_varint(outbox, is_due);
        if (is_due) {
            LIST_PUSH(&settled, partition);
        }
    }
    for (size_t i = 0; i < settled.count; i++) {
        hash_table_remove(partitions, settled.items[i]);
    }
    free(settled.items);
}

bool ledger_take_up(Ledger *ledger, const Page *page, Error *error) {
    for (size_t i = 0; i < page->entries.count; i++) {
        const PageEntry *entry = &page->entries.items[i];
        Partition *partition = NULL;
        if (!entry->is_due) {
            TRY(note_at(ledger, slice_of(entry->folder), entry->opened_ms, &partition, error));
            partition->bytes = entry->bytes;
        }
    }
    return true;
}

bool outbox_is_page(Slice outbox) {
    return outbox.length > 0 && outbox.data[0] == '\0';
}

bool page_read(Arena *arena, Slice outbox, Page *page, Error *error) {
    WireReader reader = {slice_skip(outbox, 1)};
    const uint64_t flags = wire_get_varint(&reader);
    *page = (Page){{(flags & PAGE_OVERWRITE) != 0, (flags & PAGE_FINISHED) != 0}};
    page->head.owner = wire_get_u64(&reader);
    page->head.signature = wire_get_u64(&reader);
    while (reader.rest.length > 0) {
        PageEntry entry = {arena_string(arena, wire_get_slice(&reader))};
        entry.opened_ms = wire_get_signed(&reader);
        entry.bytes = (int64_t)wire_get_varint(&reader);
        entry.is_due = wire_get_varint(&reader) != 0;
        ARENA_PUSH(arena, &page->entries, entry);
    }
    return !reader.failed || part_refuse_outbox(error);
}
