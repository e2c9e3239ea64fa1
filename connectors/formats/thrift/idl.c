#include "connectors/formats/thrift/idl.h"

#include "connectors/formats/thrift/idl_defaults.h"
#include "connectors/formats/thrift/idl_parser.h"
#include "connectors/formats/thrift/idl_resolve.h"
#include "runtime/base/files.h"

#include <libgen.h>
#include <limits.h>

typedef struct LoadedFile {
    const char *real_path;
    const ThriftFile *file; /* NULL while its includes are being loaded. */
} LoadedFile;

typedef struct IdlLoader {
    Arena *arena;
    const Confinement *confinement;
    LIST(LoadedFile) files;
    size_t bytes_left;
    size_t default_steps_left;
    Error *error;
} IdlLoader;

static bool load_file(IdlLoader *loader, const char *path, const ThriftPlace *included_at,
                      size_t depth, const ThriftFile **loaded);

/* Without links and "..". The path itself if it leads to no file, or to a pipe. */
static const char *real_path_of(Arena *arena, const char *path) {
    char real[PATH_MAX];
    return realpath(path, real) == NULL ? path : arena_strdup(arena, real);
}

static bool is_within_reach(const IdlLoader *loader, const char *path) {
    return loader->confinement == NULL ||
           folders_hold(&loader->confinement->data_folders, real_path_of(loader->arena, path));
}

/* Beside the file that includes it. In a tree of IDL files, a path with folders in it often starts
 * from the tree's root instead, so those are also sought from each folder above. */
static const char *find_include(const IdlLoader *loader, ThriftName name) {
    Arena *arena = loader->arena;
    if (name.text[0] == '/') {
        return name.text;
    }
    const char *folder = dirname(arena_strdup(arena, name.place.file->path));
    const char *beside =
        strcmp(folder, ".") == 0 ? name.text : arena_printf(arena, "%s/%s", folder, name.text);
    if (name.text[0] == '.' || strchr(name.text, '/') == NULL || file_exists(beside)) {
        return beside;
    }
    char *above = arena_strdup(arena, real_path_of(arena, folder));
    while (strlen(above) > 1) {
        above = dirname(above);
        const char *path = arena_printf(arena, "%s/%s", above, name.text);
        if (is_within_reach(loader, path) && file_exists(path)) {
            return path;
        }
    }
    return beside;
}

static bool load_include(IdlLoader *loader, ThriftInclude *include, size_t depth) {
    const ThriftName name = include->path;
    const char *path = find_include(loader, name);
    if (!is_within_reach(loader, path)) {
        return thrift_error_at(loader->error, name.place,
                               "\"%s\" leads out of the folders that this server allows",
                               name.text);
    }
    const char *real_path = real_path_of(loader->arena, path);
    for (size_t i = 0; i < loader->files.count; i++) {
        if (strcmp(loader->files.items[i].real_path, real_path) == 0) {
            include->file = loader->files.items[i].file;
            return include->file != NULL ||
                   thrift_error_at(loader->error, name.place, "\"%s\" includes itself", name.text);
        }
    }
    TRY(depth < THRIFT_MOST_DEPTH ||
        thrift_error_at(loader->error, name.place, "includes are nested more than %d deep",
                        THRIFT_MOST_DEPTH));
    return load_file(loader, path, &name.place, depth + 1, &include->file);
}

static bool read_text(IdlLoader *loader, const char *path, const ThriftPlace *included_at,
                      Buffer *text) {
    Error *error = loader->error;
    if (file_read_past(path, loader->bytes_left, text, error)) {
        if (text->length <= loader->bytes_left) {
            loader->bytes_left -= text->length;
            return true;
        }
        error_set(error, ERROR_SQL, "with %s, the IDL is larger than %zu MiB", path,
                  IDL_MOST_BYTES / MIB);
    }
    error->code = ERROR_SQL;
    if (included_at != NULL) {
        thrift_error_place(error, *included_at);
    }
    return false;
}

static bool load_file(IdlLoader *loader, const char *path, const ThriftPlace *included_at,
                      size_t depth, const ThriftFile **loaded) {
    Arena *arena = loader->arena;
    ThriftFile *file = ARENA_NEW(arena, ThriftFile, 1);
    file->path = path;
    Buffer text = {0};
    const bool is_parsed =
        read_text(loader, path, included_at, &text) &&
        idl_parse(arena, (Slice){buffer_string(&text), text.length}, file, loader->error);
    buffer_free(&text);
    TRY(is_parsed);

    const size_t index = loader->files.count;
    ARENA_PUSH(arena, &loader->files, (LoadedFile){real_path_of(arena, path)});
    for (size_t i = 0; i < file->includes.count; i++) {
        TRY(load_include(loader, &file->includes.items[i], depth));
    }
    loader->files.items[index].file = file;
    *loaded = file;
    return idl_resolve(arena, file, loader->error) &&
           idl_write_defaults(arena, file, &loader->default_steps_left, loader->error);
}

bool idl_load(Arena *arena, const char *path, const Confinement *confinement,
              const ThriftFile **file, Error *error) {
    IdlLoader loader = {.arena = arena,
                        .confinement = confinement,
                        .bytes_left = IDL_MOST_BYTES,
                        .default_steps_left = IDL_MOST_BYTES,
                        .error = error};
    return load_file(&loader, path, NULL, 0, file);
}
