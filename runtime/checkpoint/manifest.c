#include "runtime/checkpoint/manifest.h"

#include "runtime/base/wire.h"

enum {
    FLAG_AWAITS_ROWS = 1,
    FLAG_MAIN_OUTPUT = 2,
    FLAG_HAS_VERSIONS = 4
};

const char *manifest_numbered_name(Arena *arena, const char *meaning, size_t number) {
    return number == 1 ? meaning : arena_printf(arena, "%s #%zu", meaning, number);
}

static void put_text(Buffer *bytes, const char *text) {
    wire_put_slice(bytes, slice_of(text));
}

static void put_versions(const StateVersions *versions, Buffer *bytes) {
    wire_put_varint(bytes, versions->count);
    for (size_t i = 0; i < versions->count; i++) {
        const StateVersion *version = &versions->items[i];
        put_text(bytes, version->function);
        wire_put_varint(bytes, version->version);
        wire_put_varint(bytes, version->oldest_version);
        wire_put_varint(bytes, version->size);
        wire_put_varint(bytes, version->merges);
    }
}

static void put_item(const ManifestItem *item, Buffer *bytes) {
    wire_put_varint(bytes, item->kind);
    wire_put_varint(bytes, (item->awaits_rows ? FLAG_AWAITS_ROWS : 0) |
                               (item->is_main_output ? FLAG_MAIN_OUTPUT : 0) |
                               (item->versions.count > 0 ? FLAG_HAS_VERSIONS : 0));
    wire_put_varint(bytes, item->number);
    wire_put_u64(bytes, item->lineage);
    put_text(bytes, item->meaning);
    put_text(bytes, item->title);
    put_text(bytes, item->table);
    put_text(bytes, item->reader);
    put_text(bytes, item->unit);
    wire_put_u64(bytes, item->shape.stem);
    wire_put_slice(bytes, item->shape.parts);
    wire_put_varint(bytes, item->tables.count);
    for (size_t i = 0; i < item->tables.count; i++) {
        put_text(bytes, item->tables.items[i].name);
        wire_put_slice(bytes, item->tables.items[i].layout);
    }
    if (item->versions.count > 0) {
        put_versions(&item->versions, bytes);
    }
}

void manifest_write(const Manifest *manifest, Buffer *bytes) {
    put_text(bytes, manifest->job_name);
    wire_put_varint(bytes, manifest->job_number);
    put_text(bytes, manifest->committer);
    put_text(bytes, manifest->savepoint_path);
    for (size_t i = 0; i < manifest->items.count; i++) {
        put_item(&manifest->items.items[i], bytes);
    }
}

static const char *get_text(Arena *arena, WireReader *reader) {
    return arena_string(arena, wire_get_slice(reader));
}

static StateVersions get_versions(Arena *arena, WireReader *reader) {
    StateVersions versions = {0};
    for (uint64_t left = wire_get_varint(reader); left > 0 && !reader->failed; left--) {
        StateVersion version = {.function = get_text(arena, reader)};
        version.version = wire_get_varint(reader);
        version.oldest_version = wire_get_varint(reader);
        version.size = wire_get_varint(reader);
        version.merges = wire_get_varint(reader) != 0;
        ARENA_PUSH(arena, &versions, version);
    }
    return versions;
}

static ManifestItem get_item(Arena *arena, WireReader *reader) {
    const uint64_t kind = wire_get_varint(reader);
    const uint64_t flags = wire_get_varint(reader);
    reader->failed |= kind > ITEM_SINK;
    ManifestItem item = {.kind = (ItemKind)MIN(kind, ITEM_SINK),
                         .awaits_rows = flags & FLAG_AWAITS_ROWS,
                         .is_main_output = flags & FLAG_MAIN_OUTPUT};
    item.number = wire_get_varint(reader);
    item.lineage = wire_get_u64(reader);
    item.meaning = get_text(arena, reader);
    item.title = get_text(arena, reader);
    item.table = get_text(arena, reader);
    item.reader = get_text(arena, reader);
    item.unit = get_text(arena, reader);
    item.shape.stem = wire_get_u64(reader);
    item.shape.parts = arena_slice(arena, wire_get_slice(reader));
    for (uint64_t left = wire_get_varint(reader); left > 0 && !reader->failed; left--) {
        const char *name = get_text(arena, reader);
        const ManifestTable table = {name, arena_slice(arena, wire_get_slice(reader))};
        ARENA_PUSH(arena, &item.tables, table);
    }
    if (flags & FLAG_HAS_VERSIONS) {
        item.versions = get_versions(arena, reader);
    }
    return item;
}

bool manifest_read(Arena *arena, Slice bytes, Manifest *manifest, Error *error) {
    WireReader reader = {.rest = bytes};
    *manifest = (Manifest){.job_name = get_text(arena, &reader)};
    manifest->job_number = wire_get_varint(&reader);
    manifest->committer = get_text(arena, &reader);
    manifest->savepoint_path = get_text(arena, &reader);
    while (reader.rest.length > 0 && !reader.failed) {
        const ManifestItem item = get_item(arena, &reader);
        ARENA_PUSH(arena, &manifest->items, item);
    }
    return !reader.failed || error_set(error, ERROR_STATE, "a checkpoint's manifest is malformed");
}
