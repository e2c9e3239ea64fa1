/* One worker's part files. It fills one per folder at a time, and decides when that is complete. */
#pragma once
#include "connectors/filesystem/file_table.h"
#include "runtime/data/hash_table.h"
#include "runtime/metrics/meter.h"

/* More parts may be in progress. The one written longest ago is then closed, and opened again when
 * it has more rows, so that many partitions exhaust no descriptors and make no tiny files. */
#define MOST_OPEN_PARTS 32

/* The part in progress of one folder, whose name is its key. */
typedef struct OpenPart OpenPart;

typedef struct PartWriter {
    const FileConfig *config;
    char *name_prefix;
    Meter *meter;
    int64_t started_at_ms;
    uint64_t part_count;
    HashTable parts;
    OpenPart *with_descriptor[MOST_OPEN_PARTS]; /* The latest written first. */
    size_t descriptor_count;
    LIST(OpenPart *) buffered; /* Those that may have bytes in memory. */
    Buffer completed;          /* Outbox entries for the next cut. */
} PartWriter;

/* Takes over `name_prefix`, to which each part's number is added. */
PartWriter part_writer_new(const FileConfig *config, char *name_prefix, Meter *meter);
/* A part is still open only if the job has failed. The next run's recovery deals with it. */
void part_writer_free(PartWriter *writer);

/* `folder` is below the table's, and is empty or ends in a slash. The result is valid until the
 * next cut. */
OpenPart *part_writer_folder(PartWriter *writer, Slice folder);
/* How many more bytes the part takes before it is complete. */
int64_t part_writer_room(const PartWriter *writer, const OpenPart *part);
/* Adds whole records, which may stay in memory until the next flush. */
MUST_CHECK bool part_writer_append(PartWriter *writer, OpenPart *part, Slice records, Error *error);
MUST_CHECK bool part_writer_flush(PartWriter *writer, Error *error);

/* These two are as in SinkType, and follow a flush. */
int64_t part_writer_next_cut_ms(const PartWriter *writer);
MUST_CHECK bool part_writer_cut(PartWriter *writer, bool is_last, Buffer *outbox, Error *error);
