/* The server's POST /sql/parser, which runs in a short-lived process.
 *
 * A request is the call's body, with the "servers" and "properties" of the server's cluster if it
 * has one. The caller owns *reply, which is as app/rest/openapi.yaml says. A bad request is an
 * ERROR_SQL. */
#pragma once
#include "runtime/base/error.h"

#include <jansson.h>

MUST_CHECK bool parser_task(const json_t *request, json_t **reply, Error *error);
