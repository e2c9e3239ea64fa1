/* One REST call while it is answered, and what its handler has to work with. */
#pragma once
#include "app/rest/rest.h"

#define CALL_MOST_PATH_PARTS 2

typedef struct RestCall {
    Rest *rest;
    HttpCall *http;
    Arena *arena;
    Access access;
    const char *path_parts[CALL_MOST_PATH_PARTS]; /* What stands for the stars of its route. */
    JobView job;                                  /* For a path below /jobs/ID. */
    json_t *body;                                 /* An object that fits the route's fields. */

    json_t *reply;    /* Unless the handler has set the HTTP call's content type and text. */
    json_t *problems; /* Of a failure, if there is more to say than its Error holds. */
} RestCall;

/* If it fails, the status is the one that it has set, or else follows from the error's code. */
typedef bool Handler(RestCall *call, Error *error);

typedef enum FieldType {
    FIELD_TEXT,
    FIELD_ID,
    FIELD_FLAG,
    FIELD_COUNT, /* From 1. */
    FIELD_TEXTS,
    FIELD_VARIABLES,
} FieldType;

/* A table of a body's fields ends with a row without a name. */
typedef struct BodyField {
    const char *name;
    FieldType type;
    bool is_required;
    json_int_t most; /* Of a count, or of the items of a list. */
    /* In the last row: the body is Flink's, so a field may be null, and unknown ones do no harm. */
    bool is_flinks;
} BodyField;

/* Sets the call's body. One that is empty is an object without fields. */
MUST_CHECK bool rest_read_body(RestCall *call, const BodyField *fields, Error *error);
/* Leaves *value as it is if the query lacks the parameter. */
MUST_CHECK bool rest_query_number(const RestCall *call, const char *name, int64_t least,
                                  int64_t most, int64_t *value, Error *error);
/* Sets the status, and returns false. */
bool rest_fail(RestCall *call, unsigned status);
/* Sets the reply, and returns true. */
bool rest_reply(RestCall *call, json_t *reply);
MUST_CHECK bool rest_find_job(RestCall *call, const char *id, JobView *job, Error *error);

/* Waits a while for one of the places, which the caller then gives back with sem_post(). */
MUST_CHECK bool rest_take_place(RestCall *call, sem_t *places, Error *error);
/* Runs a short task, and takes over the order. The caller owns its last message. */
MUST_CHECK bool rest_run_errand(RestCall *call, json_t *order, json_t **message, Error *error);
/* Fails with the message's problems, if it has any. */
MUST_CHECK bool rest_check_message(RestCall *call, const json_t *message, Error *error);
/* Both of these, and the task's reply becomes the call's. */
MUST_CHECK bool rest_pass_to_errand(RestCall *call, json_t *order, Error *error);
