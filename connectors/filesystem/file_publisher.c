#include "connectors/filesystem/file_publisher.h"

#include "connectors/filesystem/partition_folders.h"
#include "runtime/base/crash_point.h"
#include "runtime/base/hash.h"
#include "runtime/base/random.h"

static bool overwrites(const FileSink *sink) {
    return sink->context->access->overwrite != NULL;
}

static void describe_overwrite(FileSink *sink) {
    const TableAccess *access = sink->context->access;
    const char *feed_name = sink->context->feed_name;
    sink->replaces_named =
        partition_folder_write_named(access->table, access->overwrite, &sink->named_folder);
    sink->signature = hash_more(hash_bytes(slice_of(buffer_string(&sink->named_folder))),
                                slice_of(feed_name == NULL ? "" : feed_name));
}

bool file_sink_open(const SinkContext *context, void **result, Error *error) {
    const Table *table = context->access->table;
    const FileConfig *config = table->config;
    FileSink *sink = MEMORY_NEW(FileSink, 1);
    *sink = (FileSink){.context = context,
                       .config = config,
                       .run_id = random_u64(),
                       .target = {config, table->partition_key_count},
                       .store_type = config->bucket == NULL ? &local_store_type : &s3_store_type,
                       .ledger = ledger_new(table, &config->commit)};
    sink->store = sink->store_type->open(&sink->target);
    sink->keeps_ledger = overwrites(sink) || config->commit.writes_success_file;
    if (overwrites(sink) || context->settings->runtime_mode == RUNTIME_BATCH) {
        sink->ledger.rule.trigger = TRIGGER_END_OF_INPUT;
    }
    if (overwrites(sink)) {
        describe_overwrite(sink);
    }
    *result = sink;
    return true;
}

/* A page comes after the writers' outboxes, and is taken off them. It is empty if there is none. */
static bool take_page(Arena *arena, SinkRecovery *recovery, Page *page, Error *error) {
    *page = (Page){0};
    if (recovery->outbox_count == 0 ||
        !outbox_is_page(recovery->outbox[recovery->outbox_count - 1])) {
        return true;
    }
    return page_read(arena, recovery->outbox[--recovery->outbox_count], page, error);
}

static bool take_up_page(FileSink *sink, const Page *page, bool is_blank, Error *error) {
    if (page->head.is_overwrite == overwrites(sink) && page->head.signature == sink->signature) {
        sink->stage_owner = page->head.is_overwrite ? page->head.owner : 0;
        return !sink->keeps_ledger || ledger_take_up(&sink->ledger, page, error);
    }
    if (is_blank) {
        return true;
    }
    error_set(error, ERROR_STATE,
              "the job has read some of its input for another statement, and an INSERT OVERWRITE "
              "must be the same from start to end");
    return error_hint(error, "Start over with --fresh. An overwrite that has not finished has "
                             "changed nothing.");
}

bool file_sink_take_up(void *sink, const SinkRecovery *last, Error *error) {
    Arena arena = {0};
    SinkRecovery rest = *last;
    Page page;
    const bool succeeded =
        take_page(&arena, &rest, &page, error) && take_up_page(sink, &page, last->is_blank, error);
    arena_free(&arena);
    return succeeded;
}

static bool settle_partitions(FileSink *sink, const Page *page, Error *error) {
    const PartStoreType *type = sink->store_type;
    for (size_t i = 0; i < page->entries.count; i++) {
        const PageEntry *entry = &page->entries.items[i];
        if (entry->is_due) {
            crash_point("partition-due");
            TRY(page->head.is_overwrite
                    ? type->replace(sink->store, entry->folder, entry->bytes, error)
                    : type->write_success_file(sink->store, entry->folder, error));
        }
    }
    return true;
}

static bool remove_spent_stage(FileSink *sink, Error *error) {
    const bool is_spent = sink->has_spent_stage;
    sink->has_spent_stage = false;
    return !is_spent || sink->store_type->remove_stage(sink->store, error);
}

/* The script may have changed since, so the page alone says where the parts are. */
static bool recover_outbox(FileSink *sink, const SinkRecovery *parts, const Page *page,
                           Error *error) {
    sink->target.is_staged = page->head.is_overwrite;
    sink->target.owner = page->head.is_overwrite ? page->head.owner : parts->instance_id;
    TRY(sink->store_type->recover(sink->store, parts, error));
    TRY(parts->is_sent || settle_partitions(sink, page, error));
    sink->has_spent_stage = page->head.is_overwrite && page->head.is_finished;
    return true;
}

/* Readies the store for this run's own parts. */
static bool take_target(FileSink *sink, const SinkRecovery *recovery, Error *error) {
    const bool is_staged = overwrites(sink);
    const uint64_t owner = sink->stage_owner != 0 ? sink->stage_owner : recovery->instance_id;
    const bool is_ready = recovery->outbox_count > 0 && sink->target.is_staged == is_staged &&
                          sink->target.owner == owner;
    sink->target.is_staged = is_staged;
    sink->target.owner = owner;
    TRY(is_ready || sink->store_type->recover(sink->store, &(SinkRecovery){0}, error));
    Partition *named = NULL;
    return !sink->replaces_named ||
           ledger_note(&sink->ledger, buffer_slice(&sink->named_folder), &named, error);
}

bool file_sink_recover(void *untyped_sink, const SinkRecovery *recovery, Error *error) {
    FileSink *sink = untyped_sink;
    /* Such a call only says that the job has ended, and a new one may not follow. */
    const bool is_farewell = sink->has_spent_stage && recovery->outbox_count == 0 &&
                             recovery->instance_id == sink->recovered_instance;
    sink->recovered_instance = recovery->instance_id;
    TRY(remove_spent_stage(sink, error));
    if (is_farewell) {
        return true;
    }
    Arena arena = {0};
    SinkRecovery parts = *recovery;
    Page page;
    const bool succeeded = take_page(&arena, &parts, &page, error) &&
                           ((recovery->outbox_count == 0 && !recovery->is_left_behind) ||
                            recover_outbox(sink, &parts, &page, error));
    arena_free(&arena);
    return succeeded && (recovery->is_left_behind || sink->has_spent_stage ||
                         take_target(sink, recovery, error));
}

void file_sink_seal(void *untyped_sink, bool is_finished, Buffer *outbox) {
    FileSink *sink = untyped_sink;
    if (sink->target.is_staged || sink->ledger.partitions.records.count > 0) {
        const PageHead head = {sink->target.is_staged, is_finished, sink->target.owner,
                               sink->signature};
        ledger_write_page(&sink->ledger, head, outbox);
    }
}

bool file_sink_prepare(void *untyped_sink, Slice outbox, Error *error) {
    const FileSink *sink = untyped_sink;
    return outbox_is_page(outbox) || sink->store_type->prepare == NULL ||
           sink->store_type->prepare(sink->store, outbox, error);
}

bool file_sink_publish(void *untyped_sink, Slice outbox, Error *error) {
    FileSink *sink = untyped_sink;
    if (!outbox_is_page(outbox)) {
        return sink->store_type->publish(sink->store, outbox, error);
    }
    Arena arena = {0};
    Page page;
    const bool succeeded =
        page_read(&arena, outbox, &page, error) && settle_partitions(sink, &page, error);
    sink->has_spent_stage = page.head.is_overwrite && page.head.is_finished;
    arena_free(&arena);
    return succeeded;
}

bool file_sink_finish(void *untyped_sink, Error *error) {
    FileSink *sink = untyped_sink;
    return (sink->store_type->finish == NULL || sink->store_type->finish(sink->store, error)) &&
           remove_spent_stage(sink, error);
}

void file_sink_close(void *untyped_sink) {
    FileSink *sink = untyped_sink;
    sink->store_type->close(sink->store);
    ledger_free(&sink->ledger);
    buffer_free(&sink->named_folder);
    free(sink);
}
