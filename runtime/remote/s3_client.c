#include "runtime/remote/s3_client.h"

#include "runtime/base/clock.h"
#include "runtime/base/log.h"
#include "runtime/base/random.h"
#include "runtime/remote/xml.h"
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

struct S3Client {
    const S3Address *address;
    HttpClient *http;
};

typedef enum Answer {
    ANSWER_DONE,
    ANSWER_ABSENT,
    ANSWER_CONDITION_FAILED,
} Answer;

/* One request, over all its attempts. */
typedef struct Call {
    S3Client *client;
    const char *verb; /* For messages, as is `name`. */
    const char *name;
    Arena arena;
    HttpRequest request;
    HttpReply reply;
    Answer answer;
} Call;

S3Client *s3_client_create(const S3Address *address) {
    S3Client *client = MEMORY_NEW(S3Client, 1);
    *client = (S3Client){address, http_client_create(&address->http)};
    return client;
}

void s3_client_destroy(S3Client *client) {
    if (client != NULL) {
        http_client_destroy(client->http);
        free(client);
    }
}

/* libcurl 7.88 signs a URL as it is written, so each is built in the canonical form. */
static const char *escaped(Arena *arena, const char *text, const char *kept) {
    Buffer buffer = {0};
    http_escape(&buffer, text, kept);
    const char *copy = arena_strdup(arena, buffer_string(&buffer));
    buffer_free(&buffer);
    return copy;
}

static const char *key_of(Call *call) {
    return arena_printf(&call->arena, "%s%s", call->client->address->prefix, call->name);
}

static void add_header(Call *call, const char *name, const char *value) {
    ARENA_PUSH(&call->arena, &call->request.headers, (Property){name, value});
}

/* libcurl signs this digest of the body. */
static void add_digest(Call *call) {
    uint8_t digest[SHA256_DIGEST_LENGTH];
    SHA256((const uint8_t *)call->request.body.data, call->request.body.length, digest);
    char *hex = arena_bytes(&call->arena, 2 * sizeof(digest) + 1);
    for (size_t i = 0; i < sizeof(digest); i++) {
        snprintf(hex + 2 * i, 3, "%02x", digest[i]);
    }
    add_header(call, "x-amz-content-sha256", hex);
}

/* SeaweedFS checks only this one. Without it, a write whose sender dies just before the body
 * replaces the object with an empty one. */
static void add_md5(Call *call) {
    const Slice body = call->request.body;
    uint8_t digest[MD5_DIGEST_LENGTH] = {0};
    /* It is a checksum, so FIPS mode need not apply. Should it fail, the server refuses the zeroes.
     */
    EVP_Q_digest(NULL, "MD5", "-fips", body.data, body.length, digest, NULL);
    char *text = arena_bytes(&call->arena, base64_length(sizeof(digest)) + 1);
    *base64_write(text, (Slice){(const char *)digest, sizeof(digest)}) = '\0';
    add_header(call, "Content-MD5", text);
}

static Call call_new(S3Client *client, const char *verb, const char *method, const char *name,
                     Slice body) {
    Call call = {client, verb, name, .request = {.method = method, .body = body}};
    call.request.url = arena_printf(&call.arena, "%s/%s", client->address->bucket_url,
                                    escaped(&call.arena, key_of(&call), "/"));
    add_digest(&call);
    if (body.length > 0) {
        add_md5(&call);
    }
    return call;
}

static void call_free(Call *call) {
    http_reply_free(&call->reply);
    arena_free(&call->arena);
}

static const char *leaf_text(const PropertyList *leaves, const char *name) {
    const Property *leaf = property_find(leaves, name);
    return leaf == NULL ? "" : leaf->value;
}

static bool may_pass(const Call *call, const char *code) {
    const long status = call->reply.status;
    const bool has_expired = strcmp(code, "ExpiredToken") == 0 ||
                             strcmp(code, "TokenRefreshRequired") == 0 ||
                             strcmp(code, "InvalidAccessKeyId") == 0;
    return (status >= 500 && status != 501) || status == 408 || status == 409 || status == 429 ||
           strcmp(code, "RequestTimeout") == 0 ||
           (has_expired && call->client->address->login.file != NULL);
}

static void add_hint(const Call *call, const char *code, Error *error) {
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
static bool judge_reply(Call *call, Error *error) {
    const long status = call->reply.status;
    if (status / 100 == 2 || status == 412) {
        call->answer = status == 412 ? ANSWER_CONDITION_FAILED : ANSWER_DONE;
        return true;
    }
    PropertyList leaves = {0};
    xml_read_leaves(&call->arena, buffer_slice(&call->reply.body), &leaves);
    const char *code = leaf_text(&leaves, "Code");
    const char *message = leaf_text(&leaves, "Message");
    if (status == 404 && strcmp(code, "NoSuchKey") == 0) {
        call->answer = ANSWER_ABSENT;
        return true;
    }
    error_set(error, may_pass(call, code) ? ERROR_UNAVAILABLE : ERROR_REFUSED,
              "status %ld%s%.80s%s%.200s", status, code[0] == '\0' ? "" : " ", code,
              message[0] == '\0' ? "" : ": ", message);
    add_hint(call, code, error);
    return false;
}

static bool name_call(const Call *call, Error *error) {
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

static bool send_once(Call *call, Error *error) {
    S3Login login = call->client->address->login;
    TRY(s3_login_renew(&call->arena, &login, error));
    call->request.user = login.access_key;
    call->request.password = login.secret_key;
    const size_t header_count = call->request.headers.count;
    if (login.session_token != NULL) {
        add_header(call, "x-amz-security-token", login.session_token);
    }
    const bool is_answered = http_send(call->client->http, &call->request, &call->reply, error);
    call->request.headers.count = header_count;
    return is_answered && judge_reply(call, error);
}

static bool call_send(Call *call, Error *error) {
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

static bool refuse_reply(const Call *call, const char *fault, Error *error) {
    error_set(error, ERROR_REFUSED, "the reply (status %ld) %s, so this may be no S3 server",
              call->reply.status, fault);
    return name_call(call, error);
}

static bool check_done(const Call *call, Error *error) {
    return call->answer == ANSWER_DONE || refuse_reply(call, "does not fit the request", error);
}

static bool take_version(const Call *call, S3Version *version, Error *error) {
    TRY(check_done(call, error));
    const char *etag = http_reply_header(&call->reply, "ETag");
    if (etag == NULL || etag[0] == '\0' || strlen(etag) >= sizeof(version->etag)) {
        return refuse_reply(call, "has no ETag", error);
    }
    snprintf(version->etag, sizeof(version->etag), "%s", etag);
    return true;
}

bool s3_get(S3Client *client, const char *name, Buffer *bytes, S3Version *version, Error *error) {
    Call call = call_new(client, "read", "GET", name, SLICE(""));
    call.reply.body = *bytes;
    *version = (S3Version){0};
    const bool succeeded = call_send(&call, error) &&
                           (call.answer == ANSWER_ABSENT || take_version(&call, version, error));
    *bytes = call.reply.body;
    bytes->length = s3_exists(version) ? bytes->length : 0;
    call.reply.body = (Buffer){0};
    call_free(&call);
    return succeeded;
}

bool s3_put(S3Client *client, const char *name, Slice bytes, const atomic_bool *is_cancelled,
            Error *error) {
    Call call = call_new(client, "write", "PUT", name, bytes);
    call.request.is_cancelled = is_cancelled;
    const bool succeeded = call_send(&call, error) && check_done(&call, error);
    call_free(&call);
    return succeeded;
}

/* An attempt whose reply was lost may have succeeded, and made the next one fail. */
static bool find_own_write(const Call *call, S3Version *version, bool *is_swapped, Error *error) {
    Buffer found = {0};
    S3Version found_version;
    const bool succeeded = s3_get(call->client, call->name, &found, &found_version, error);
    *is_swapped = succeeded && slice_equal(buffer_slice(&found), call->request.body);
    if (*is_swapped) {
        *version = found_version;
    }
    buffer_free(&found);
    return succeeded;
}

bool s3_swap(S3Client *client, const char *name, Slice bytes, S3Version *version, bool *is_swapped,
             Error *error) {
    Call call = call_new(client, "write", "PUT", name, bytes);
    add_header(&call, s3_exists(version) ? "If-Match" : "If-None-Match",
               s3_exists(version) ? version->etag : "*");
    *is_swapped = true;
    const bool succeeded =
        call_send(&call, error) &&
        (call.answer == ANSWER_DONE ? take_version(&call, version, error)
                                    : find_own_write(&call, version, is_swapped, error));
    call_free(&call);
    return succeeded;
}

bool s3_delete(S3Client *client, const char *name, Error *error) {
    Call call = call_new(client, "delete", "DELETE", name, SLICE(""));
    const bool succeeded = call_send(&call, error);
    call_free(&call);
    return succeeded;
}

/* Sets *token to that of the next page, or to "" after the last. */
static bool list_page(Call *call, const char **token, Arena *arena, S3Names *names, Error *error) {
    const S3Address *address = call->client->address;
    const char *start = key_of(call);
    call->request.url = arena_printf(
        &call->arena, "%s/?%s%s%slist-type=2&prefix=%s", address->bucket_url,
        **token == '\0' ? "" : "continuation-token=", escaped(&call->arena, *token, ""),
        **token == '\0' ? "" : "&", escaped(&call->arena, start, ""));
    TRY(call_send(call, error) && check_done(call, error));
    PropertyList leaves = {0};
    if (!xml_read_leaves(&call->arena, buffer_slice(&call->reply.body), &leaves) ||
        property_find(&leaves, "IsTruncated") == NULL) {
        return refuse_reply(call, "is no list of objects", error);
    }
    for (size_t i = 0; i < leaves.count; i++) {
        const Property *leaf = &leaves.items[i];
        if (strcmp(leaf->key, "Key") == 0 &&
            slice_starts_with(slice_of(leaf->value), slice_of(start))) {
            ARENA_PUSH(arena, names, arena_strdup(arena, leaf->value + strlen(address->prefix)));
        }
    }
    const bool has_more = strcmp(leaf_text(&leaves, "IsTruncated"), "true") == 0;
    *token = has_more ? leaf_text(&leaves, "NextContinuationToken") : "";
    return !has_more || **token != '\0' || refuse_reply(call, "names no next page", error);
}

bool s3_list(S3Client *client, const char *start, Arena *arena, S3Names *names, Error *error) {
    Call call = call_new(client, "list", "GET", start, SLICE(""));
    const char *token = "";
    bool succeeded = false;
    do {
        succeeded = list_page(&call, &token, arena, names, error);
    } while (succeeded && token[0] != '\0');
    call_free(&call);
    return succeeded;
}
