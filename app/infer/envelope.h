/* The messages in which Debezium, Canal and Maxwell wrap the rows of a database. */
#pragma once
#include "app/infer/infer.h"
#include "app/infer/json_shapes.h"

/* What the messages have said of their tables. */
typedef struct Envelopes {
    bool has_schema;
    Slice table_name; /* These two as JSON. */
    Slice key_names;
    uint64_t types_hash; /* Of the columns' types in the last message. */
    bool has_encoded_decimals;
    bool has_several_tables;
    bool has_several_keys;
} Envelopes;

/* Whether most of the `json_count` good records of `head` are changes. If so, sets the options. */
bool envelope_recognize(Arena *arena, const SampleRecords *head, size_t json_count,
                        PropertyList *options, Envelopes *envelopes);
/* Adds the rows of a message that the format has taken. */
void envelope_add(Envelopes *envelopes, Shapes *shapes, JsonReader *reader);
/* Adds the primary key and notes to a table that has its row. */
void envelope_finish(Arena *arena, const Envelopes *envelopes, InferredTable *table);
