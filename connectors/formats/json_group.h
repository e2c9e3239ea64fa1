/* Reads up to 64 JSON records side by side, a member at a time.
 *
 * One record leads: its next key is parsed and looked up, and the others are only compared with its
 * lead, which is all the bytes from the end of one value to the start of the next. Those that match
 * have their values read in one pass per kind of value. The next leader is one that did not match,
 * so records with a field more or less soon fall in step again. Where few match, as with shuffled
 * keys, each record's key is looked up, and the values are still read together.
 *
 * Lists and rare spellings are left to the reader of single records, as is finding out what is
 * wrong with a group that fails. */
#pragma once
#include "connectors/formats/json_passes.h"
#include "connectors/formats/json_record.h"

/* Fewer are read faster one by one. */
#define JSON_GROUP_LEAST_RECORDS 6

typedef struct JsonGroup {
    const JsonPasses *passes;
    JsonRecordReader *single;
    JsonKeys *unwanted_keys; /* For all the objects that are not wanted. */

    uint64_t number; /* Counts the groups. */
    const Slice *records;
    size_t first_record;
    size_t first_row;
    JsonCursors cursors;
    Cell spare_cells[JSON_GROUP_RECORDS];
} JsonGroup;

/* Adds one row for each of `count` records from `first` on, or else none. The records must be valid
 * UTF-8, and start with a brace. */
MUST_CHECK bool json_group_read(JsonGroup *group, const Slice *records, size_t first, size_t count);
