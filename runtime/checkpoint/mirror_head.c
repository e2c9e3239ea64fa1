#include "runtime/checkpoint/mirror_head.h"

#include "runtime/base/hash.h"
#include "runtime/base/wire.h"

#define MAGIC SLICE("WEIRHEAD")
#define FORMAT_VERSION 1

void mirror_head_write(const MirrorHead *head, Buffer *bytes) {
    buffer_append_slice(bytes, MAGIC);
    wire_put_varint(bytes, FORMAT_VERSION);
    wire_put_u64(bytes, head->owner);
    wire_put_u64(bytes, head->predecessor);
    wire_put_varint(bytes, head->serial);
    wire_put_varint(bytes, head->files.count);
    for (size_t i = 0; i < head->files.count; i++) {
        const MirrorFile *file = &head->files.items[i];
        wire_put_slice(bytes, slice_of(file->name));
        wire_put_u64(bytes, file->id);
        wire_put_varint(bytes, file->size);
        wire_put_u64(bytes, file->checksum);
    }
    wire_put_u64(bytes, hash_bytes(buffer_slice(bytes)));
}

/* A name becomes a local path, which must stay inside the state folder. */
static bool get_file(WireReader *reader, MirrorFile *file) {
    const Slice name = wire_get_slice(reader);
    TRY(name.length < sizeof(file->name));
    bytes_copy(file->name, name.data, name.length);
    file->id = wire_get_u64(reader);
    file->size = wire_get_varint(reader);
    file->checksum = wire_get_u64(reader);
    return !reader->failed && file->name[0] != '\0' && file->name[0] != '.' &&
           file->name[0] != '/' && strstr(file->name, "/.") == NULL;
}

static bool report_damage(const char *uri, Error *error) {
    return error_set(error, ERROR_STATE, "%s/" MIRROR_HEAD_NAME " is damaged or cut short", uri);
}

bool mirror_head_read(Slice bytes, const char *uri, MirrorHead *head, Error *error) {
    *head = (MirrorHead){0};
    if (bytes.length < MAGIC.length + sizeof(uint64_t) || !slice_starts_with(bytes, MAGIC)) {
        return report_damage(uri, error);
    }
    const Slice covered = {bytes.data, bytes.length - sizeof(uint64_t)};
    TRY(hash_bytes(covered) == load_u64(bytes.data + covered.length) || report_damage(uri, error));
    WireReader reader = {.rest = slice_skip(covered, MAGIC.length)};
    if (wire_get_varint(&reader) != FORMAT_VERSION) {
        return error_set(error, ERROR_STATE,
                         "%s/" MIRROR_HEAD_NAME " has a format that needs a newer weir", uri);
    }
    head->owner = wire_get_u64(&reader);
    head->predecessor = wire_get_u64(&reader);
    head->serial = wire_get_varint(&reader);
    for (uint64_t left = wire_get_varint(&reader); left > 0; left--) {
        MirrorFile file = {0};
        TRY(get_file(&reader, &file) || report_damage(uri, error));
        LIST_PUSH(&head->files, file);
    }
    return !reader.failed || report_damage(uri, error);
}

MirrorFile *mirror_files_find(const MirrorFiles *files, const char *name) {
    for (size_t i = 0; i < files->count; i++) {
        if (strcmp(files->items[i].name, name) == 0) {
            return &files->items[i];
        }
    }
    return NULL;
}
