#include "connectors/filesystem/s3_store.h"

#include "connectors/filesystem/stored_file.h"
#include "runtime/base/crash_point.h"
#include "runtime/base/wire.h"

#include <inttypes.h>

static void *s3_open(const PartTarget *target) {
    S3Store *store = MEMORY_NEW(S3Store, 1);
    *store = (S3Store){target, s3_client_create(target->config->bucket)};
    const char *key = file_path_key(target->config->path);
    store->table_folder = key[0] == '\0' ? "" : arena_printf(&store->arena, "%s/", key);
    return store;
}

void s3_outbox_add(Buffer *outbox, const S3Part *part, PartState state) {
    wire_put_slice(outbox, slice_of(part->upload.name));
    wire_put_slice(outbox, slice_of(part->upload.id));
    wire_put_varint(outbox, (uint64_t)part->length);
    wire_put_varint(outbox, state);
    wire_put_varint(outbox, part->pieces.count);
    for (size_t i = 0; i < part->pieces.count; i++) {
        wire_put_varint(outbox, part->pieces.items[i].number);
        wire_put_slice(outbox, slice_of(part->pieces.items[i].etag));
    }
}

static bool read_part(Arena *arena, WireReader *reader, S3Part *part, bool *is_complete,
                      Error *error) {
    part->upload.name = arena_string(arena, wire_get_slice(reader));
    part->upload.id = arena_string(arena, wire_get_slice(reader));
    part->length = (int64_t)wire_get_varint(reader);
    *is_complete = wire_get_varint(reader) == PART_COMPLETE;
    for (uint64_t left = wire_get_varint(reader); left > 0 && !reader->failed; left--) {
        S3Piece piece = {wire_get_varint(reader)};
        piece.etag = arena_string(arena, wire_get_slice(reader));
        ARENA_PUSH(arena, &part->pieces, piece);
    }
    return !reader->failed || part_refuse_outbox(error);
}

/* `recovery` has all zeroes if it is none. */
static bool publish_part(const S3Store *store, Arena *arena, const SinkRecovery *recovery,
                         const S3Part *part, Error *error) {
    bool is_known = false;
    TRY(s3_upload_complete(store->bucket, part->upload, &part->pieces, &is_known, error));
    crash_point("upload-completed");
    if (is_known && recovery->outbox_count == 0) {
        return true;
    }
    /* Some servers also say yes to an upload that has been completed with other pieces. */
    S3Object object = {part->upload.name};
    TRY(s3_describe(store->bucket, &object, error));
    const char *path =
        arena_printf(arena, "%s/%s", store->target->config->bucket->uri, part->upload.name);
    if (object.size >= 0) {
        return part_check_published(path, object.size, part->length, error);
    }
    return is_known || part_judge_loss(recovery, arena_printf(arena, "the upload of %s", path),
                                       path, part->length, error);
}

static bool publish_parts(const S3Store *store, const SinkRecovery *recovery, Slice outbox,
                          Error *error) {
    Arena arena = {0};
    bool succeeded = true;
    for (WireReader reader = {outbox}; succeeded && reader.rest.length > 0;) {
        arena_reset(&arena);
        S3Part part = {0};
        bool is_complete = false;
        succeeded = read_part(&arena, &reader, &part, &is_complete, error);
        if (succeeded && (is_complete ? !recovery->is_sent : recovery->outbox_count > 0)) {
            succeeded = publish_part(store, &arena, recovery, &part, error);
        }
    }
    arena_free(&arena);
    return succeeded;
}

static bool s3_publish(void *store, Slice outbox, Error *error) {
    return publish_parts(store, &(SinkRecovery){0}, outbox, error);
}

static bool abort_own_uploads(const S3Store *store, Error *error) {
    Arena arena = {0};
    S3Uploads uploads = {0};
    bool succeeded = s3_list_uploads(store->bucket, store->part_folder, &arena, &uploads, error);
    for (size_t i = 0; succeeded && i < uploads.count; i++) {
        const Slice name = slice_of(uploads.items[i].name);
        succeeded = !slice_starts_with(slice_skip(name, part_folder_length(name)),
                                       slice_of(store->part_prefix)) ||
                    s3_upload_abort(store->bucket, uploads.items[i], error);
    }
    arena_free(&arena);
    return succeeded;
}

static bool s3_recover(void *untyped_store, const SinkRecovery *recovery, Error *error) {
    S3Store *store = untyped_store;
    char *prefix = part_name_prefix(store->target);
    store->part_prefix = arena_strdup(&store->arena, prefix);
    free(prefix);
    store->part_folder = store->target->is_staged
                             ? arena_printf(&store->arena, "%s_overwrite-%016" PRIx64 "/",
                                            store->table_folder, store->target->owner)
                             : store->table_folder;
    for (size_t i = 0; i < recovery->outbox_count; i++) {
        TRY(publish_parts(store, recovery, recovery->outbox[i], error));
    }
    return abort_own_uploads(store, error);
}

static void s3_close(void *untyped_store) {
    S3Store *store = untyped_store;
    s3_client_destroy(store->bucket);
    arena_free(&store->arena);
    free(store);
}

const PartStoreType s3_store_type = {
    .open = s3_open,
    .recover = s3_recover,
    .publish = s3_publish,
    .write_success_file = s3_store_write_success_file,
    .replace = s3_store_replace,
    .remove_stage = s3_store_remove_stage,
    .close = s3_close,
};
