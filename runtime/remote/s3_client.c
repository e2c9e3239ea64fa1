#include "runtime/remote/s3_client.h"

#include "runtime/remote/s3_call.h"
#include "runtime/types/time_text.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <stdio.h>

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

bool s3_get(S3Client *client, const char *name, Buffer *bytes, S3Version *version, Error *error) {
    S3Call call = s3_call_new(client, "read", "GET", name, SLICE(""));
    call.reply.body = *bytes;
    *version = (S3Version){0};
    const bool succeeded =
        s3_call_send(&call, error) &&
        (call.answer == ANSWER_ABSENT || s3_call_take_version(&call, version, error));
    *bytes = call.reply.body;
    bytes->length = s3_exists(version) ? bytes->length : 0;
    call.reply.body = (Buffer){0};
    s3_call_free(&call);
    return succeeded;
}

static bool take_range(S3Call *call, S3Object *object, Buffer *bytes, Error *error) {
    TRY(s3_call_take_version(call, &object->version, error));
    if (call->reply.body.length == 0) {
        return true;
    }
    const char *range = http_reply_header(&call->reply, "Content-Range");
    const char *modified = http_reply_header(&call->reply, "Last-Modified");
    if (range == NULL || strchr(range, '/') == NULL) {
        return s3_call_refuse_reply(call, "is no range of bytes", error);
    }
    object->size = strtoll(strchr(range, '/') + 1, NULL, 10);
    object->modified_ms = modified == NULL ? 0 : curl_getdate(modified, NULL) * MILLIS_PER_SECOND;
    buffer_append_slice(bytes, buffer_slice(&call->reply.body));
    return true;
}

bool s3_get_range(S3Client *client, S3Object *object, int64_t offset, size_t most_bytes,
                  Buffer *bytes, Error *error) {
    S3Call call = s3_call_new(client, "read", "GET", object->name, SLICE(""));
    s3_call_add_header(&call, "Range",
                       arena_printf(&call.arena, "bytes=%" PRId64 "-%" PRId64, offset,
                                    offset + (int64_t)most_bytes - 1));
    *object = (S3Object){object->name};
    const bool succeeded = s3_call_send(&call, error) &&
                           (call.answer != ANSWER_DONE || take_range(&call, object, bytes, error));
    object->size = call.answer == ANSWER_ABSENT ? -1 : object->size;
    s3_call_free(&call);
    return succeeded;
}

bool s3_describe(S3Client *client, S3Object *object, Error *error) {
    Buffer first_byte = {0};
    const bool succeeded = s3_get_range(client, object, 0, 1, &first_byte, error);
    buffer_free(&first_byte);
    return succeeded;
}

bool s3_copy(S3Client *client, const char *from, const char *to, Error *error) {
    S3Call call = s3_call_new(client, "write", "PUT", to, SLICE(""));
    const char *source =
        arena_printf(&call.arena, "%s/%s", client->address->uri + strlen("s3:/"), from);
    s3_call_add_header(&call, "x-amz-copy-source", s3_escaped(&call.arena, source, "/"));
    call.may_fail_late = true;
    const bool succeeded =
        s3_call_send(&call, error) && s3_call_read_leaves(&call, "ETag", &(PropertyList){0}, error);
    s3_call_free(&call);
    return succeeded;
}

bool s3_put(S3Client *client, const char *name, Slice bytes, const atomic_bool *is_cancelled,
            Error *error) {
    S3Call call = s3_call_new(client, "write", "PUT", name, bytes);
    call.request.is_cancelled = is_cancelled;
    const bool succeeded = s3_call_send(&call, error) && s3_call_check_done(&call, error);
    s3_call_free(&call);
    return succeeded;
}

/* An attempt whose reply was lost may have succeeded, and made the next one fail. */
static bool find_own_write(const S3Call *call, S3Version *version, bool *is_swapped, Error *error) {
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
    S3Call call = s3_call_new(client, "write", "PUT", name, bytes);
    s3_call_add_header(&call, s3_exists(version) ? "If-Match" : "If-None-Match",
                       s3_exists(version) ? version->etag : "*");
    *is_swapped = true;
    const bool succeeded =
        s3_call_send(&call, error) &&
        (call.answer == ANSWER_DONE ? s3_call_take_version(&call, version, error)
                                    : find_own_write(&call, version, is_swapped, error));
    s3_call_free(&call);
    return succeeded;
}

bool s3_delete(S3Client *client, const char *name, Error *error) {
    S3Call call = s3_call_new(client, "delete", "DELETE", name, SLICE(""));
    const bool succeeded = s3_call_send(&call, error);
    s3_call_free(&call);
    return succeeded;
}

static void take_fact(const Property *leaf, S3Object *object) {
    Timestamp time = {0};
    if (strcmp(leaf->key, "Size") == 0) {
        object->size = strtoll(leaf->value, NULL, 10);
    } else if (strcmp(leaf->key, "ETag") == 0) {
        snprintf(object->version.etag, sizeof(object->version.etag), "%s", leaf->value);
    } else if (strcmp(leaf->key, "LastModified") == 0 &&
               timestamp_parse((Slice){leaf->value, strcspn(leaf->value, "Z")}, 'T', &time)) {
        object->modified_ms = time.millis;
    }
}

/* Each object's Key comes before the other facts of it. */
static void take_objects(S3Call *call, const PropertyList *leaves, Arena *arena,
                         S3Objects *objects) {
    const Slice start = slice_of(s3_call_key(call));
    const size_t prefix_length = strlen(call->client->address->prefix);
    bool is_wanted = false;
    for (size_t i = 0; i < leaves->count; i++) {
        const Property *leaf = &leaves->items[i];
        if (strcmp(leaf->key, "Key") == 0) {
            is_wanted = slice_starts_with(slice_of(leaf->value), start);
            if (is_wanted) {
                ARENA_PUSH(arena, objects,
                           (S3Object){arena_strdup(arena, leaf->value + prefix_length)});
            }
        } else if (is_wanted) {
            take_fact(leaf, &objects->items[objects->count - 1]);
        }
    }
}

/* Sets *token to that of the next page, or to "" after the last. */
static bool list_page(S3Call *call, const char **token, Arena *arena, S3Objects *objects,
                      Error *error) {
    const S3Address *address = call->client->address;
    const char *start = s3_call_key(call);
    call->request.url = arena_printf(
        &call->arena, "%s/?%s%s%slist-type=2&prefix=%s", address->bucket_url,
        **token == '\0' ? "" : "continuation-token=", s3_escaped(&call->arena, *token, ""),
        **token == '\0' ? "" : "&", s3_escaped(&call->arena, start, ""));
    PropertyList leaves = {0};
    TRY(s3_call_send(call, error) && s3_call_read_leaves(call, "IsTruncated", &leaves, error));
    take_objects(call, &leaves, arena, objects);
    const bool has_more = strcmp(xml_leaf_text(&leaves, "IsTruncated"), "true") == 0;
    *token = has_more ? xml_leaf_text(&leaves, "NextContinuationToken") : "";
    return !has_more || **token != '\0' || s3_call_refuse_reply(call, "names no next page", error);
}

bool s3_list_objects(S3Client *client, const char *start, Arena *arena, S3Objects *objects,
                     Error *error) {
    S3Call call = s3_call_new(client, "list", "GET", start, SLICE(""));
    const char *token = "";
    bool succeeded = false;
    do {
        succeeded = list_page(&call, &token, arena, objects, error);
    } while (succeeded && token[0] != '\0');
    s3_call_free(&call);
    return succeeded;
}

bool s3_list(S3Client *client, const char *start, Arena *arena, S3Names *names, Error *error) {
    S3Objects objects = {0};
    TRY(s3_list_objects(client, start, arena, &objects, error));
    for (size_t i = 0; i < objects.count; i++) {
        ARENA_PUSH(arena, names, objects.items[i].name);
    }
    return true;
}
