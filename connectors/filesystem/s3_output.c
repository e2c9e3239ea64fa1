/* Uploads one worker's parts.
 *
 * Only an object's last piece may be small. So the bytes after the last full piece, the *tail*,
 * stay in memory, and each checkpoint that they have grown for sends them as a piece with a new
 * number. Its outbox lists that piece last, and later ones leave it out. A part thus stays open
 * across checkpoints, and can be completed at the length that any of them gave it. */
#include "connectors/filesystem/s3_store.h"

/* Superseded tails take up room in the bucket until their part is complete. */
#define MOST_PIECES 1000
/* An overwrite copies it in one request. */
#define MOST_OBJECT_BYTES ((int64_t)(4096 * MIB))

typedef struct OpenUpload {
    S3Part part; /* Its last piece is a tail if `lists_tail`. */
    bool lists_tail;
    bool is_tail_sent;
    uint64_t last_number;
    Buffer tail;
    Arena arena;
} OpenUpload;

/* An output has nothing of its own, and is the store. */
static void *s3_open_output(void *store) {
    return store;
}

static void *s3_begin_part(void *output, char *name) {
    const S3Store *store = output;
    OpenUpload *open = MEMORY_NEW(OpenUpload, 1);
    open->part.upload.name = arena_printf(&open->arena, "%s%s", store->part_folder, name);
    free(name);
    return open;
}

static bool send_tail(const S3Store *store, OpenUpload *open, Error *error) {
    S3Part *part = &open->part;
    S3Piece piece = {++open->last_number};
    TRY(part->upload.id != NULL ||
        s3_upload_begin(store->bucket, &open->arena, &part->upload, error));
    TRY(s3_upload_piece(store->bucket, &open->arena, part->upload, buffer_slice(&open->tail),
                        &piece, error));
    part->pieces.count -= open->lists_tail;
    ARENA_PUSH(&open->arena, &part->pieces, piece);
    open->is_tail_sent = true;
    open->lists_tail = open->tail.length < S3_LEAST_PIECE_BYTES;
    if (!open->lists_tail) {
        buffer_free(&open->tail);
    }
    return true;
}

static bool s3_write(void *output, void *untyped_part, Slice bytes, Error *error) {
    OpenUpload *open = untyped_part;
    buffer_append_slice(&open->tail, bytes);
    open->part.length += (int64_t)bytes.length;
    open->is_tail_sent = false;
    return open->tail.length < S3_LEAST_PIECE_BYTES || send_tail(output, open, error);
}

static size_t s3_held_bytes(const void *untyped_part) {
    const OpenUpload *open = untyped_part;
    return open->tail.capacity;
}

static bool s3_is_full(const void *untyped_part) {
    const OpenUpload *open = untyped_part;
    return open->last_number >= MOST_PIECES || open->part.length >= MOST_OBJECT_BYTES;
}

static bool s3_list_part(void *output, void *untyped_part, PartState state, Buffer *outbox,
                         Error *error) {
    OpenUpload *open = untyped_part;
    TRY(open->is_tail_sent || send_tail(output, open, error));
    s3_outbox_add(outbox, &open->part, state);
    return true;
}

static bool s3_end_part(void *output, void *untyped_part, Error *error) {
    OpenUpload *open = untyped_part;
    buffer_free(&open->tail);
    arena_free(&open->arena);
    free(open);
    return true;
}

static void s3_close_output(void *output) {
}

const PartOutputType s3_output_type = {
    .open = s3_open_output,
    .begin_part = s3_begin_part,
    .write = s3_write,
    .held_bytes = s3_held_bytes,
    .is_full = s3_is_full,
    .list = s3_list_part,
    .end_part = s3_end_part,
    .close = s3_close_output,
};
