#include "runtime/remote/s3_uploads.h"

#include "runtime/remote/s3_call.h"

#include <inttypes.h>

bool s3_upload_begin(S3Client *client, Arena *arena, S3Upload *upload, Error *error) {
    S3Call call = s3_call_new(client, "write", "POST", upload->name, SLICE(""));
    s3_call_set_query(&call, "uploads=");
    PropertyList leaves = {0};
    const bool succeeded =
        s3_call_send(&call, error) && s3_call_read_leaves(&call, "UploadId", &leaves, error);
    upload->id = arena_strdup(arena, xml_leaf_text(&leaves, "UploadId"));
    s3_call_free(&call);
    return succeeded;
}

/* `before` has the keys of the query that sort before the upload's. */
static void name_upload(S3Call *call, const char *before, S3Upload upload) {
    s3_call_set_query(call, arena_printf(&call->arena, "%suploadId=%s", before,
                                         s3_escaped(&call->arena, upload.id, "")));
}

bool s3_upload_piece(S3Client *client, Arena *arena, S3Upload upload, Slice bytes, S3Piece *piece,
                     Error *error) {
    S3Call call = s3_call_new(client, "write", "PUT", upload.name, bytes);
    name_upload(&call, arena_printf(&call.arena, "partNumber=%" PRIu64 "&", piece->number), upload);
    S3Version version = {0};
    const bool succeeded =
        s3_call_send(&call, error) &&
        (call.answer != ANSWER_ABSENT ||
         error_set(
             error, ERROR_FENCED,
             "another copy of the job, or a rule of the bucket, has ended the upload of %s/%s",
             client->address->uri, upload.name)) &&
        s3_call_take_version(&call, &version, error);
    piece->etag = arena_strdup(arena, version.etag);
    s3_call_free(&call);
    return succeeded;
}

static void write_pieces(const S3Pieces *pieces, Buffer *xml) {
    buffer_append_text(xml, "<CompleteMultipartUpload>");
    for (size_t i = 0; i < pieces->count; i++) {
        buffer_printf(xml, "<Part><PartNumber>%" PRIu64 "</PartNumber><ETag>",
                      pieces->items[i].number);
        xml_write_text(pieces->items[i].etag, xml);
        buffer_append_text(xml, "</ETag></Part>");
    }
    buffer_append_text(xml, "</CompleteMultipartUpload>");
}

bool s3_upload_complete(S3Client *client, S3Upload upload, const S3Pieces *pieces, bool *is_known,
                        Error *error) {
    Buffer xml = {0};
    write_pieces(pieces, &xml);
    S3Call call = s3_call_new(client, "publish", "POST", upload.name, buffer_slice(&xml));
    name_upload(&call, "", upload);
    call.may_fail_late = true;
    const bool succeeded = s3_call_send(&call, error) &&
                           (call.answer == ANSWER_ABSENT ||
                            s3_call_read_leaves(&call, "ETag", &(PropertyList){0}, error));
    *is_known = call.answer != ANSWER_ABSENT;
    s3_call_free(&call);
    buffer_free(&xml);
    return succeeded;
}

bool s3_upload_abort(S3Client *client, S3Upload upload, Error *error) {
    S3Call call = s3_call_new(client, "abort the upload of", "DELETE", upload.name, SLICE(""));
    name_upload(&call, "", upload);
    const bool succeeded = s3_call_send(&call, error);
    s3_call_free(&call);
    return succeeded;
}

static const char *query_pair(S3Call *call, const char *key, const char *value) {
    return value[0] == '\0'
               ? ""
               : arena_printf(&call->arena, "%s=%s&", key, s3_escaped(&call->arena, value, ""));
}

/* `leaves` has those of the page before, which say where to go on, and then those of this one. */
static bool list_page(S3Call *call, PropertyList *leaves, Arena *arena, S3Uploads *uploads,
                      Error *error) {
    const S3Address *address = call->client->address;
    const char *start = s3_call_key(call);
    call->request.url = arena_printf(
        &call->arena, "%s/?%s%s%suploads=", address->bucket_url,
        query_pair(call, "key-marker", xml_leaf_text(leaves, "NextKeyMarker")),
        query_pair(call, "prefix", start),
        query_pair(call, "upload-id-marker", xml_leaf_text(leaves, "NextUploadIdMarker")));
    *leaves = (PropertyList){0};
    TRY(s3_call_send(call, error) && s3_call_read_leaves(call, "IsTruncated", leaves, error));
    const char *key = NULL;
    const char *id = NULL;
    for (size_t i = 0; i < leaves->count; i++) {
        const Property *leaf = &leaves->items[i];
        key = strcmp(leaf->key, "Key") == 0 ? leaf->value : key;
        id = strcmp(leaf->key, "UploadId") == 0 ? leaf->value : id;
        if (key == NULL || id == NULL) {
            continue;
        }
        if (slice_starts_with(slice_of(key), slice_of(start))) {
            const char *name = arena_strdup(arena, key + strlen(address->prefix));
            ARENA_PUSH(arena, uploads, (S3Upload){name, arena_strdup(arena, id)});
        }
        key = NULL;
        id = NULL;
    }
    return true;
}

static bool names_next_page(const PropertyList *leaves) {
    return strcmp(xml_leaf_text(leaves, "IsTruncated"), "true") == 0 &&
           (xml_leaf_text(leaves, "NextKeyMarker")[0] != '\0' ||
            xml_leaf_text(leaves, "NextUploadIdMarker")[0] != '\0');
}

bool s3_list_uploads(S3Client *client, const char *start, Arena *arena, S3Uploads *uploads,
                     Error *error) {
    S3Call call = s3_call_new(client, "list the uploads of", "GET", start, SLICE(""));
    PropertyList leaves = {0};
    bool succeeded = false;
    do {
        succeeded = list_page(&call, &leaves, arena, uploads, error);
    } while (succeeded && names_next_page(&leaves));
    s3_call_free(&call);
    return succeeded;
}
