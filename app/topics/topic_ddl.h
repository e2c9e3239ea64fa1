/* CREATE TABLE for a topic, from its oldest and its newest records. */
#pragma once
#include "app/topics/topic_access.h"

typedef struct TopicDdlRequest {
    const char *topic;
    const char *table_name;
    size_t most_records;
    int64_t most_ms; /* For reading them. */
} TopicDdlRequest;

/* A topic from which no table can be inferred is an ERROR_DATA. */
MUST_CHECK bool topic_ddl_write(Arena *arena, const TopicAccess *access, TopicDdlRequest request,
                                Buffer *sql, Error *error);
