/* Commits and replaces a table's folders in S3. The stage is _overwrite-OWNER/ below the table.
 * Its parts are copied to a folder, and the old objects deleted, under the signs that
 * object_listing.h describes. */
#include "connectors/filesystem/object_listing.h"
#include "connectors/filesystem/s3_store.h"
#include "runtime/base/crash_point.h"

/* The replacing of one folder. */
typedef struct Replacement {
    const S3Store *store;
    Arena arena;
    const char *staged_folder;
    const char *live_folder;
    S3Objects staged;
    S3Objects live; /* Before any change. */
} Replacement;

static char *success_key(const S3Store *store, const char *folder) {
    return memory_printf("%s%s%s", store->table_folder, folder,
                         store->target->config->commit.success_name);
}

bool s3_store_write_success_file(void *untyped_store, const char *folder, Error *error) {
    const S3Store *store = untyped_store;
    char *key = success_key(store, folder);
    const bool succeeded = s3_put(store->bucket, key, SLICE(""), NULL, error);
    free(key);
    return succeeded;
}

static bool withdraw_success_file(const S3Store *store, const char *folder, Error *error) {
    char *key = success_key(store, folder);
    const bool succeeded =
        !store->target->config->commit.writes_success_file || s3_delete(store->bucket, key, error);
    free(key);
    return succeeded;
}

static bool begins_in_folder(const Replacement *replacement, const S3Object *live,
                             const char *start) {
    return slice_starts_with(slice_of(live->name + strlen(replacement->live_folder)),
                             slice_of(start));
}

static const char *sign_key(Replacement *replacement, const char *sign) {
    return arena_printf(&replacement->arena, "%s%s%s", replacement->live_folder, sign,
                        replacement->store->part_prefix);
}

static bool copy_parts(Replacement *replacement, Error *error) {
    S3Client *bucket = replacement->store->bucket;
    TRY(s3_put(bucket, sign_key(replacement, SIGN_WITHOUT), SLICE(""), NULL, error));
    for (size_t i = 0; i < replacement->staged.count; i++) {
        const char *from = replacement->staged.items[i].name;
        const char *to = arena_printf(&replacement->arena, "%s%s", replacement->live_folder,
                                      from + strlen(replacement->staged_folder));
        TRY(s3_copy(bucket, from, to, error));
        crash_point("object-copied");
    }
    return true;
}

/* Also the signs of an overwrite that was given up. */
static bool delete_old(Replacement *replacement, Error *error) {
    const S3Store *store = replacement->store;
    const char *own_sign = sign_key(replacement, SIGN_ONLY);
    TRY(s3_put(store->bucket, own_sign, SLICE(""), NULL, error));
    crash_point("folder-replaced");
    for (size_t i = 0; i < replacement->live.count; i++) {
        const S3Object *object = &replacement->live.items[i];
        const char *below = object->name + strlen(replacement->live_folder);
        const bool is_old = begins_in_folder(replacement, object, SIGN_START)
                                ? strcmp(object->name, own_sign) != 0
                                : below[0] != '\0' && !object_name_is_hidden(below) &&
                                      !begins_in_folder(replacement, object, store->part_prefix);
        TRY(!is_old || s3_delete(store->bucket, object->name, error));
    }
    return s3_delete(store->bucket, sign_key(replacement, SIGN_WITHOUT), error) &&
           s3_delete(store->bucket, own_sign, error);
}

static bool list_both(Replacement *replacement, int64_t staged_bytes, Error *error) {
    const S3Store *store = replacement->store;
    Arena *arena = &replacement->arena;
    TRY(s3_list_objects(store->bucket, replacement->staged_folder, arena, &replacement->staged,
                        error) &&
        s3_list_objects(store->bucket, replacement->live_folder, arena, &replacement->live, error));
    int64_t found_bytes = 0;
    size_t kept_count = 0;
    for (size_t i = 0; i < replacement->staged.count; i++) {
        const S3Object object = replacement->staged.items[i];
        found_bytes += object.size;
        replacement->staged.items[kept_count] = object;
        kept_count += object.size > 0;
    }
    replacement->staged.count = kept_count;
    const char *place = arena_printf(arena, "%s/%s", store->target->config->bucket->uri,
                                     replacement->staged_folder);
    return found_bytes == staged_bytes ||
           part_refuse_stage(place, found_bytes, staged_bytes, error);
}

static bool replace_folder(Replacement *replacement, const char *folder, int64_t staged_bytes,
                           Error *error) {
    const S3Store *store = replacement->store;
    TRY(list_both(replacement, staged_bytes, error));
    size_t copied_count = 0;
    bool has_sign = false;
    for (size_t i = 0; i < replacement->live.count; i++) {
        const S3Object *object = &replacement->live.items[i];
        copied_count += begins_in_folder(replacement, object, store->part_prefix);
        has_sign |= begins_in_folder(replacement, object, SIGN_START);
    }
    const bool is_copied = copied_count == replacement->staged.count;
    if (is_copied && copied_count > 0 && !has_sign) {
        return true;
    }
    return withdraw_success_file(store, folder, error) &&
           (is_copied || copy_parts(replacement, error)) && delete_old(replacement, error);
}

bool s3_store_replace(void *untyped_store, const char *folder, int64_t staged_bytes, Error *error) {
    const S3Store *store = untyped_store;
    Replacement replacement = {store};
    Arena *arena = &replacement.arena;
    replacement.staged_folder = arena_printf(arena, "%s%s", store->part_folder, folder);
    replacement.live_folder = arena_printf(arena, "%s%s", store->table_folder, folder);
    const bool succeeded = replace_folder(&replacement, folder, staged_bytes, error);
    arena_free(arena);
    return succeeded && (!store->target->config->commit.writes_success_file ||
                         s3_store_write_success_file(untyped_store, folder, error));
}

bool s3_store_remove_stage(void *untyped_store, Error *error) {
    const S3Store *store = untyped_store;
    Arena arena = {0};
    S3Names names = {0};
    bool succeeded = s3_list(store->bucket, store->part_folder, &arena, &names, error);
    for (size_t i = 0; succeeded && i < names.count; i++) {
        succeeded = s3_delete(store->bucket, names.items[i], error);
    }
    arena_free(&arena);
    return succeeded;
}
