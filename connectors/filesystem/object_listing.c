#include "connectors/filesystem/object_listing.h"

#include "runtime/base/hash.h"

typedef struct Sign {
    Slice folder;
    const char *parts; /* What the names of the new objects begin with, from the bucket on. */
    bool is_only;
} Sign;

typedef LIST(Sign) Signs;

bool object_name_is_hidden(const char *name) {
    return name[0] == '.' || name[0] == '_' || strstr(name, "/.") != NULL ||
           strstr(name, "/_") != NULL;
}

static Signs find_signs(Arena *arena, const S3Objects *objects) {
    Signs signs = {0};
    for (size_t i = 0; i < objects->count; i++) {
        const char *name = objects->items[i].name;
        const char *slash = strrchr(name, '/');
        const Slice folder = {name, slash == NULL ? 0 : (size_t)(slash + 1 - name)};
        const Slice own_name = slice_of(name + folder.length);
        const bool is_only = slice_starts_with(own_name, SLICE(SIGN_ONLY));
        if (is_only || slice_starts_with(own_name, SLICE(SIGN_WITHOUT))) {
            const char *prefix = own_name.data + strlen(is_only ? SIGN_ONLY : SIGN_WITHOUT);
            const char *parts = arena_printf(arena, "%.*s%s", (int)folder.length, name, prefix);
            ARENA_PUSH(arena, &signs, (Sign){folder, parts, is_only});
        }
    }
    return signs;
}

static bool counts(const Signs *signs, Slice name) {
    bool is_left_out = false;
    for (size_t i = 0; i < signs->count; i++) {
        const Sign *sign = &signs->items[i];
        const bool is_new = slice_starts_with(name, slice_of(sign->parts));
        if (sign->is_only && slice_starts_with(name, sign->folder)) {
            return is_new;
        }
        is_left_out |= is_new;
    }
    return !is_left_out;
}

static void add_object(Arena *arena, const char *path, const S3Object *object,
                       FileListing *listing) {
    ARENA_PUSH(arena, listing,
               (ListedFile){path, object->size, hash_bytes(slice_of(object->version.etag))});
}

static bool find_single(Arena *arena, FilePlace root, FileListing *listing, bool *exists,
                        Error *error) {
    S3Object object = {file_path_key(root.path)};
    TRY(s3_describe(root.bucket, &object, error));
    *exists = object.size >= 0;
    if (*exists) {
        add_object(arena, root.path, &object, listing);
    }
    return true;
}

bool object_listing_find(Arena *arena, FilePlace root, FileListing *listing, bool *exists,
                         Error *error) {
    const char *key = file_path_key(root.path);
    const char *start = key[0] == '\0' ? "" : arena_printf(arena, "%s/", key);
    S3Objects objects = {0};
    TRY(s3_list_objects(root.bucket, start, arena, &objects, error));
    *exists = true;
    if (objects.count == 0 && key[0] != '\0') {
        return find_single(arena, root, listing, exists, error);
    }
    const Signs signs = find_signs(arena, &objects);
    for (size_t i = 0; i < objects.count; i++) {
        const S3Object *object = &objects.items[i];
        const char *below = object->name + strlen(start);
        /* Some tools mark a folder with an empty object. */
        if (object->size == 0 || object_name_is_hidden(below) ||
            !counts(&signs, slice_of(object->name))) {
            continue;
        }
        const char *path = arena_printf(arena, "%s/%s", root.path, below);
        TRY(strstr(path + strlen("s3://"), "//") == NULL ||
            error_set(error, ERROR_IO, "cannot read %s: its name has two slashes in a row", path));
        add_object(arena, path, object, listing);
    }
    return true;
}
