/* One worker's part files. It fills one per folder at a time, and decides when that is complete.
 *
 * A compressed part is a run of members that each hold whole records, and so is a container with
 * its blocks. A cut ends a member, so the part is sound at every length that a checkpoint gives it.
 */
#pragma once
#include "connectors/filesystem/partition_ledger.h"
#include "runtime/metrics/meter.h"

/* The part in progress of one folder, whose name is its key. */
typedef struct OpenPart OpenPart;

typedef struct PartWriterSetup {
    const FileConfig *config;
    const PartOutputType *output_type;
    void *store;
    Ledger *ledger;    /* NULL if partitions are neither committed nor replaced. */
    char *name_prefix; /* Is taken over. Each part's number is added to it. */
    Meter *meter;
    size_t most_held_bytes;
} PartWriterSetup;

typedef struct PartWriter {
    PartWriterSetup setup;
    void *output;
    Compressor *compressor; /* These two may be NULL. */
    const ContainerType *container;
    void *packer;
    Buffer member;
    int64_t started_at_ms;
    uint64_t part_count;
    size_t held_bytes; /* By all parts, in memory. */
    HashTable parts;
    LIST(OpenPart *) buffered; /* Those that may have bytes that the output has not had. */
    Buffer completed;          /* Outbox entries for the next cut. */
} PartWriter;

PartWriter part_writer_new(PartWriterSetup setup);
/* A part is still open only if the job has failed. The next run's recovery deals with it. */
void part_writer_free(PartWriter *writer);

/* `folder` is below the table's, and is empty or ends in a slash. The result is valid until the
 * next cut. */
OpenPart *part_writer_folder(PartWriter *writer, Slice folder);
/* How many more bytes of records may be given to the part at once. */
int64_t part_writer_room(const PartWriter *writer, const OpenPart *part);
/* Adds whole records, which may stay in memory until the next cut. */
MUST_CHECK bool part_writer_append(PartWriter *writer, OpenPart *part, Slice records,
                                   size_t record_count, Error *error);

/* These three are as in SinkType. */
MUST_CHECK bool part_writer_end_step(PartWriter *writer, Error *error);
int64_t part_writer_next_cut_ms(const PartWriter *writer);
MUST_CHECK bool part_writer_cut(PartWriter *writer, bool is_last, Buffer *outbox, Error *error);
