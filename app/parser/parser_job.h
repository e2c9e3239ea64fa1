/* Writes the script that parses one topic into another. */
#pragma once
#include "app/infer/infer.h"
#include "app/topics/topic_access.h"

typedef struct ParserJob {
    TopicAccess access;
    const char *topic;
    const char *output_topic; /* NULL for the default. */
    const InferredTable *table;
    bool is_changelog;
} ParserJob;

/* A topic's name that Kafka would refuse is an ERROR_SQL. */
MUST_CHECK bool parser_job_write(Arena *arena, ParserJob job, Buffer *sql, Error *error);
