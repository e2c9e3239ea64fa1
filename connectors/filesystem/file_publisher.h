/* The checkpoint thread's side of a file sink. It has the store publish the parts, and then commits
 * or replaces the partitions that are due. Its functions are those of SinkType. */
#pragma once
#include "connectors/filesystem/partition_ledger.h"

typedef struct FileSink {
    const SinkContext *context;
    const FileConfig *config;
    uint64_t run_id; /* Keeps names apart even if an older copy of the state is put back. */
    uint64_t recovered_instance;
    PartTarget target;
    const PartStoreType *store_type;
    void *store;
    Ledger ledger;
    bool keeps_ledger;

    /* For an INSERT OVERWRITE. */
    Buffer named_folder;  /* What the PARTITION clause names, as far as that is a path. */
    bool replaces_named;  /* That is a partition or an unpartitioned table, even without rows. */
    uint64_t signature;   /* See PageHead. */
    uint64_t stage_owner; /* Of the stage that the job goes on with, or 0 for a new one. */
    bool has_spent_stage; /* It has been put in place, and has yet to be removed. */
} FileSink;

MUST_CHECK bool file_sink_open(const SinkContext *context, void **sink, Error *error);
MUST_CHECK bool file_sink_take_up(void *sink, const SinkRecovery *last, Error *error);
MUST_CHECK bool file_sink_recover(void *sink, const SinkRecovery *recovery, Error *error);
void file_sink_seal(void *sink, bool is_finished, Buffer *outbox);
MUST_CHECK bool file_sink_prepare(void *sink, Slice outbox, Error *error);
MUST_CHECK bool file_sink_publish(void *sink, Slice outbox, Error *error);
MUST_CHECK bool file_sink_finish(void *sink, Error *error);
void file_sink_close(void *sink);
