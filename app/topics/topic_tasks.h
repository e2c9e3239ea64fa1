/* The server's calls under /topics, each of which runs in a short-lived process.
 *
 * A request has "servers", "properties" and "variables", and as the call needs them "topic",
 * "grep", "since", "cursor" and "limit". The caller owns *reply, which is as app/rest/openapi.yaml
 * says. A bad request is an ERROR_SQL and an unknown topic an ERROR_IO. Any other error is Kafka's.
 */
#pragma once
#include "app/topics/topic_access.h"

#include <jansson.h>

/* The cluster that a request names. Its servers are empty if it names none. */
TopicAccess topics_task_access(Arena *arena, const json_t *request);

MUST_CHECK bool topics_task_list(const json_t *request, json_t **reply, Error *error);
MUST_CHECK bool topics_task_records(const json_t *request, json_t **reply, Error *error);
MUST_CHECK bool topics_task_ddl(const json_t *request, json_t **reply, Error *error);
