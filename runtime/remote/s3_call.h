/* One request to S3: signed, repeated after a passing fault, and judged. For the client's own
 * files. */
#pragma once
#include "runtime/remote/s3_client.h"
#include "runtime/remote/xml.h"

struct S3Client {
    const S3Address *address;
    HttpClient *http;
};

typedef enum S3Answer {
    ANSWER_DONE,
    ANSWER_ABSENT,
    ANSWER_CONDITION_FAILED,
} S3Answer;

/* One request, over all its attempts. */
typedef struct S3Call {
    S3Client *client;
    const char *verb; /* For messages, as is `name`. */
    const char *name;
    Arena arena;
    bool
        may_fail_late; /* The server answers 200 at once, and may still put an error in the body. */
    HttpRequest request;
    HttpReply reply;
    S3Answer answer;
} S3Call;

/* Percent-encoded, but for the characters in `kept`. */
const char *s3_escaped(Arena *arena, const char *text, const char *kept);

S3Call s3_call_new(S3Client *client, const char *verb, const char *method, const char *name,
                   Slice body);
void s3_call_free(S3Call *call);
/* The object's name within the bucket. */
const char *s3_call_key(S3Call *call);
/* `query` is escaped, and its keys are in order and each have an equals sign. */
void s3_call_set_query(S3Call *call, const char *query);
void s3_call_add_header(S3Call *call, const char *name, const char *value);
/* Succeeds with any S3Answer. */
MUST_CHECK bool s3_call_send(S3Call *call, Error *error);

/* Fails. `fault` says what is wrong with the reply. */
MUST_CHECK bool s3_call_refuse_reply(const S3Call *call, const char *fault, Error *error);
/* These three fail unless the answer is ANSWER_DONE. */
MUST_CHECK bool s3_call_check_done(const S3Call *call, Error *error);
MUST_CHECK bool s3_call_take_version(const S3Call *call, S3Version *version, Error *error);
/* Of an XML reply, which must have the element `needed`. */
MUST_CHECK bool s3_call_read_leaves(S3Call *call, const char *needed, PropertyList *leaves,
                                    Error *error);
