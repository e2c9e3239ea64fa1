#include "runtime/remote/s3_call.h"

#include "runtime/base/clock.h"
#include "runtime/base/log.h"
#include "runtime/base/random.h"
#include "runtime/text/base64.h"

#include <openssl/evp.h>
#include <openssl/md5.h>
#include <openssl/sha.h>
#include <stdio.h>

#define FIRST_PAUSE_MS 100
#define LONGEST_PAUSE_MS 5000
#define CANCEL_POLL_MS 20
/* S3 fails a request now and then, which is not worth a line. */
#define QUIET_ATTEMPTS 2

/* libcurl 7.88 signs a URL as it is written, so each is built in the canonical form. */
const char *s3_escaped(Arena *arena, const char *text, const char *kept) {
    Buffer buffer = {0};
    http_escape(&buffer, text, kept);
    const char *copy = arena_strdup(arena, buffer_string(&buffer));
    buffer_free(&buffer);
    return copy;
}

const char *s3_call_key(S3Call *call) {
    return arena_printf(&call->arena, "%s%s", call->client->address->prefix, call->name);
}

void s3_call_add_header(S3Call *call, const char *name, const char *value) {
    ARENA_PUSH(&call->arena, &call->request.headers, (Property){name, value});
}

/* libcurl signs this digest of the body. */
static void add_digest(S3Call *call) {
    uint8_t digest[SHA256_DIGEST_LENGTH];
    SHA256((const uint8_t *)call->request.body.data, call->request.body.length, digest);
    char *hex = arena_bytes(&call->arena, 2 * sizeof(digest) + 1);
    for (size_t i = 0; i < sizeof(digest); i++) {
        snprintf(hex + 2 * i, 3, "%02x", digest[i]);
    }
    s3_call_add_header(call, "x-amz-content-sha256", hex);
}

/* SeaweedFS checks only this one. Without it, a write whose sender dies just before the body
 * replaces the object with an empty one. */
static void add_md5(S3Call *call) {
    const Slice body = call->request.body;
    uint8_t digest[MD5_DIGEST_LENGTH] = {0};
    /* It is a checksum, so FIPS mode need not apply. Should it fail, the server refuses the zeroes.
     */
    EVP_Q_digest(NULL, "MD5", "-fips", body.data, body.length, digest, NULL);
    char *text = arena_bytes(&call->arena, base64_length(sizeof(digest)) + 1);
    *base64_write(text, (Slice){(const char *)digest, sizeof(digest)}) = '\0';
    s3_call_add_header(call, "Content-MD5", text);
}

S3Call s3_call_new(S3Client *client, const char *verb, const char *method, const char *name,
                   Slice body) {
    S3Call call = {client, verb, name, .request = {.method = method, .body = body}};
    call.request.url = arena_printf(&call.arena, "%s/%s", client->address->bucket_url,
                                    s3_escaped(&call.arena, s3_call_key(&call), "/"));
    add_digest(&call);
    if (body.length > 0) {
        add_md5(&call);
    }
    return call;
}

void s3_call_set_query(S3Call *call, const char *query) {
    call->request.url = arena_printf(&call->arena, "%s?%s", call->request.url, query);
}

void s3_call_free(S3Call *call) {
    http_reply_free(&call->reply);
    arena_free(&call->arena);
}

static bool may_pass(const S3Call *call, const char *code) {
    const long status = call->reply.status;
    const bool has_expired = strcmp(code, "ExpiredToken") == 0 ||
                             strcmp(code, "TokenRefreshRequired") == 0 ||
                             strcmp(code, "InvalidAccessKeyId") == 0;
    return (status >= 500 && status != 501) || status == 408 || status == 409 || status == 429 ||
           strcmp(code, "RequestTimeout") == 0 || strcmp(code, "InternalError") == 0 ||
           strcmp(code, "SlowDown") == 0 ||
           (has_expired && call->client->address->login.file != NULL);
}

static void add_hint(const S3Call *call, const char *code, Error *error) {
    const char *region = http_reply_header(&call->reply, "x-amz-bucket-region");
    if (call->reply.status == 403) {
        error_hint(error, "Check the keys, the machine's clock, and that they may list the bucket "
                          "and get, put and delete its objects.");
    } else if (strcmp(code, "NoSuchBucket") == 0) {
        error_hint(error, "Create the bucket first.");
    } else if (region != NULL && call->reply.status <= 400) {
        error_hint(error, "The bucket is in the region %s. See 's3.endpoint.region'.", region);
    }
}

/* Of a refusal only the code and the message are shown: the rest may quote the request's token. */
static bool judge_reply(S3Call *call, Error *error) {
    const long status = call->reply.status;
    PropertyList leaves = {0};
    if (status / 100 != 2 || call->may_fail_late) {
        xml_read_leaves(&call->arena, buffer_slice(&call->reply.body), &leaves);
    }
    const char *code = xml_leaf_text(&leaves, "Code");
    const char *message = xml_leaf_text(&leaves, "Message");
    if (status / 100 == 2 && code[0] == '\0') {
        call->answer = ANSWER_DONE;
        return true;
    }
    if (status == 412 || status == 416) {
        call->answer = ANSWER_CONDITION_FAILED;
        return true;
    }
    if (status == 404 && (strcmp(code, "NoSuchKey") == 0 || strcmp(code, "NoSuchUpload") == 0)) {
        call->answer = ANSWER_ABSENT;
        return true;
    }
    error_set(error, may_pass(call, code) ? ERROR_UNAVAILABLE : ERROR_REFUSED,
              "status %ld%s%.80s%s%.200s", status, code[0] == '\0' ? "" : " ", code,
              message[0] == '\0' ? "" : ": ", message);
    add_hint(call, code, error);
    return false;
}

static bool name_call(const S3Call *call, Error *error) {
    const S3Address *address = call->client->address;
    return error_context(error, "cannot %s %s/%s at %s", call->verb, address->uri, call->name,
                         address->bucket_url);
}

static bool pause_unless_cancelled(const atomic_bool *is_cancelled, int64_t pause_ms,
                                   Error *error) {
    const int64_t deadline_ms = clock_steady_ms() + pause_ms;
    while (is_cancelled == NULL || !*is_cancelled) {
        if (clock_steady_ms() >= deadline_ms) {
            return true;
        }
        clock_sleep_ms(CANCEL_POLL_MS);
    }
    return error_set(error, ERROR_CANCELLED, "the job is ending");
}

static bool send_once(S3Call *call, Error *error) {
    S3Login login = call->client->address->login;
    TRY(s3_login_renew(&call->arena, &login, error));
    call->request.user = login.access_key;
    call->request.password = login.secret_key;
    const size_t header_count = call->request.headers.count;
    if (login.session_token != NULL) {
        s3_call_add_header(call, "x-amz-security-token", login.session_token);
    }
    const bool is_answered = http_send(call->client->http, &call->request, &call->reply, error);
    call->request.headers.count = header_count;
    return is_answered && judge_reply(call, error);
}

bool s3_call_send(S3Call *call, Error *error) {
    int64_t pause_ms = FIRST_PAUSE_MS;
    for (int64_t attempt = 1;; attempt++) {
        if (send_once(call, error)) {
            return true;
        }
        name_call(call, error);
        TRY(error->code == ERROR_UNAVAILABLE && attempt < call->client->address->most_attempts);
        if (attempt == QUIET_ATTEMPTS + 1) {
            log_warning("%s; trying again", error->message);
        }
        TRY(pause_unless_cancelled(call->request.is_cancelled,
                                   (int64_t)((double)pause_ms * (0.5 + random_fraction())), error));
        pause_ms = MIN(2 * pause_ms, LONGEST_PAUSE_MS);
    }
}

bool s3_call_refuse_reply(const S3Call *call, const char *fault, Error *error) {
    error_set(error, ERROR_REFUSED, "the reply (status %ld) %s, so this may be no S3 server",
              call->reply.status, fault);
    return name_call(call, error);
}

bool s3_call_check_done(const S3Call *call, Error *error) {
    return call->answer == ANSWER_DONE ||
           s3_call_refuse_reply(call, "does not fit the request", error);
}

bool s3_call_take_version(const S3Call *call, S3Version *version, Error *error) {
    TRY(s3_call_check_done(call, error));
    const char *etag = http_reply_header(&call->reply, "ETag");
    if (etag == NULL || etag[0] == '\0' || strlen(etag) >= sizeof(version->etag)) {
        return s3_call_refuse_reply(call, "has no ETag", error);
    }
    snprintf(version->etag, sizeof(version->etag), "%s", etag);
    return true;
}

bool s3_call_read_leaves(S3Call *call, const char *needed, PropertyList *leaves, Error *error) {
    return s3_call_check_done(call, error) &&
           ((xml_read_leaves(&call->arena, buffer_slice(&call->reply.body), leaves) &&
             property_find(leaves, needed) != NULL) ||
            s3_call_refuse_reply(call, arena_printf(&call->arena, "has no %s", needed), error));
}
