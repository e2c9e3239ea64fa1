#include "app/infer/file_ddl.h"

#include "app/infer/ddl.h"
#include "connectors/filesystem/file_content.h"
#include "connectors/filesystem/file_listing.h"
#include "runtime/base/files.h"
#include "runtime/base/mapped_file.h"
#include "runtime/text/utf8.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <unistd.h>

#define MOST_BYTES (1024 * MIB)
#define MOST_FILES 1000

static bool add_file(Arena *arena, const ListedFile *file, size_t *left_bytes, Sample *sample,
                     Error *error) {
    const size_t size = (size_t)file->size;
    const size_t length = MIN(size, *left_bytes);
    int descriptor = -1;
    TRY(file_refuse_unknown_compression(file->path, error));
    if (file_compression(file->path) != COMPRESSION_NONE) {
        error_set(error, ERROR_IO, "cannot infer a table from %s, which is compressed", file->path);
        return error_hint(error, "Infer it from a decompressed sample. The table reads both.");
    }
    TRY(file_open(file->path, O_RDONLY, &descriptor, error));
    if (length > 0) {
        ARENA_PUSH(arena, &sample->parts,
                   (SamplePart){mapped_file_open(descriptor, length), length < size});
    }
    close(descriptor);
    *left_bytes -= length;
    sample->is_partial |= length < size;
    return true;
}

static bool open_sample(Arena *arena, const char *path, Sample *sample, Error *error) {
    FileListing listing = {0};
    size_t left_bytes = MOST_BYTES;
    TRY(file_listing_make(arena, (FilePlace){path}, NULL, false, &listing, error));
    sample->is_partial = listing.count > MOST_FILES;
    for (size_t i = 0; i < MIN(listing.count, MOST_FILES); i++) {
        TRY(add_file(arena, &listing.items[i], &left_bytes, sample, error));
    }
    return true;
}

/* The option's value that leads to the same file. */
static bool path_option(Arena *arena, const char *path, const char **value, Error *error) {
    char resolved[PATH_MAX];
    /* The connector drops .. without regard to links, and takes file: for a scheme. */
    if (strstr(path, "..") != NULL && realpath(path, resolved) != NULL) {
        path = resolved;
    }
    const bool looks_like_uri = path[strcspn(path, ":/")] == ':';
    *value =
        ddl_literal_value(arena, arena_printf(arena, "%s%s", looks_like_uri ? "./" : "", path));
    return utf8_valid_length(slice_of(path)) == strlen(path) ||
           error_set(error, ERROR_SQL, "SQL cannot name this file, since its path is not UTF-8");
}

static const char *name_of_file(Arena *arena, const char *path) {
    const char *base = basename(arena_strdup(arena, path));
    return ddl_plain_name(arena, (Slice){base, strcspn(base, ".")});
}

bool file_ddl_write(Arena *arena, const char *path, const char *name, size_t most_records,
                    Buffer *sql, Error *error) {
    Sample sample = {.most_records = most_records};
    InferredTable table;
    const char *written_path = NULL;
    const bool succeeded = path_option(arena, path, &written_path, error) &&
                           open_sample(arena, path, &sample, error) &&
                           (infer_table(arena, &sample, (InferRule){0}, &table, error) ||
                            error_context(error, "%s", path));
    for (size_t i = 0; i < sample.parts.count; i++) {
        mapped_file_close(sample.parts.items[i].text);
    }
    TRY(succeeded);
    Property options[] = {{"connector", "filesystem"}, {"path", written_path}};
    ddl_write(sql, name != NULL ? name : name_of_file(arena, path), &table,
              &(PropertyList){options, COUNT_OF(options)});
    return true;
}
