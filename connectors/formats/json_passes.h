/* The loops that take one step in each record of a group. The records do not depend on each other,
 * so the processor overlaps them, and they tend to be alike, so it predicts the branches. No cursor
 * is ever moved past the end of its record. */
#pragma once
#include "connectors/formats/json_spellings.h"

#define JSON_GROUP_RECORDS 64

/* One bit for each record of a group. */
typedef uint64_t RecordSet;

#define FOR_EACH_RECORD(record, set)          \
    for (RecordSet left_ = (set), record = 0; \
         left_ != 0 && (record = (unsigned)__builtin_ctzll(left_), true); left_ &= left_ - 1)

typedef struct JsonCursors {
    const char *at[JSON_GROUP_RECORDS];
    const char *ends[JSON_GROUP_RECORDS];
} JsonCursors;

/* Values that lie `offset` bytes ahead of their cursors. */
typedef struct JsonValues {
    JsonCursors *cursors;
    size_t offset;
    /* All that must stand before a value: at most 32 bytes, of which 32 are readable. It is empty
     * if the values are known to be there. */
    Slice lead;
    Cell *cells;      /* Per record. */
    RecordSet wanted; /* The other values are only checked. */
    Arena *arena;
} JsonValues;

/* Reads those of the values that have their lead, are of one kind and are well formed. Moves their
 * cursors past them, and returns the other records. */
typedef RecordSet JsonValuePass(const JsonValues *values, RecordSet records);

/* Each record's next member, whichever it is. */
typedef struct JsonMembers {
    const JsonField *fields[JSON_GROUP_RECORDS];
    uint8_t traits[JSON_GROUP_RECORDS];
} JsonMembers;

typedef struct JsonPasses {
    /* The records in which the 1 to 32 bytes of `text` stand `offset` bytes ahead of the cursor.
     * 32 bytes of it must be readable. */
    RecordSet (*match)(const JsonCursors *cursors, RecordSet records, size_t offset, Slice text);
    /* Moves the cursors to the values whose lead is `opening` and a known spelling. Returns the
     * other records. */
    RecordSet (*look_up)(JsonCursors *cursors, RecordSet records, const JsonSpellings *spellings,
                         char opening, JsonMembers *members);
    /* Both take strings of any length. */
    JsonValuePass *short_strings;
    JsonValuePass *long_strings;
    JsonValuePass *naturals; /* Digits alone. */
    JsonValuePass *decimals; /* Numbers without an exponent. */
    JsonValuePass *nulls;
    JsonValuePass *booleans;
    JsonValuePass *openings; /* Stops at the brace of an object. */
    JsonValuePass *leads;    /* Takes no value at all. */
} JsonPasses;

const JsonPasses *json_passes_fastest(void);

static inline RecordSet record_set_of(size_t record) {
    return (RecordSet)1 << record;
}

static inline size_t record_set_first(RecordSet records) {
    return (unsigned)__builtin_ctzll(records);
}

static inline size_t record_set_count(RecordSet records) {
    return (unsigned)__builtin_popcountll(records);
}
