/* Writes one worker's hidden parts to a local disk. */
#include "connectors/filesystem/local_store.h"
#include "runtime/base/files.h"
#include "runtime/base/hash.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

/* More parts may be in progress. The one written longest ago is then closed, and opened again when
 * it has more rows, so that many partitions exhaust no descriptors and make no tiny files. */
#define MOST_OPEN_PARTS 32

typedef struct LocalPart {
    char *name;
    char *hidden_path;
    int descriptor;
    bool has_descriptor;
    int64_t length;
    XXH3_state_t *hasher;
} LocalPart;

typedef struct LocalOutput {
    const LocalStore *store;
    LocalPart *with_descriptor[MOST_OPEN_PARTS]; /* The latest written first. */
    size_t descriptor_count;
} LocalOutput;

static void *local_open_output(void *store) {
    LocalOutput *output = MEMORY_NEW(LocalOutput, 1);
    output->store = store;
    return output;
}

static void *local_begin_part(void *untyped_output, char *name) {
    const LocalOutput *output = untyped_output;
    LocalPart *part = MEMORY_NEW(LocalPart, 1);
    *part = (LocalPart){name, part_hidden_path(output->store->files.folder, slice_of(name)),
                        .hasher = memory_checked(XXH3_createState())};
    XXH3_64bits_reset(part->hasher);
    return part;
}

static void unlist_descriptor(LocalOutput *output, const LocalPart *part) {
    size_t kept = 0;
    for (size_t i = 0; i < output->descriptor_count; i++) {
        if (output->with_descriptor[i] != part) {
            output->with_descriptor[kept++] = output->with_descriptor[i];
        }
    }
    output->descriptor_count = kept;
}

static bool close_descriptor(LocalOutput *output, LocalPart *part, Error *error) {
    if (!part->has_descriptor) {
        return true;
    }
    part->has_descriptor = false;
    unlist_descriptor(output, part);
    /* A network file system may report a failed write only now. */
    return close(part->descriptor) == 0 || error_errno(error, "cannot write %s", part->hidden_path);
}

static bool create_file(const LocalStore *store, LocalPart *part, Error *error) {
    const size_t folder_length = part_folder_length(slice_of(part->name));
    char *path = memory_printf("%s/%.*s", store->files.folder, (int)folder_length, part->name);
    const bool has_folder =
        folder_length == 0 ||
        (file_table_check_reach(store->target->config, path, error) && folder_create(path, error));
    free(path);
    /* Appending leaves no hole if the file is cut short, so its length gives that away. */
    return has_folder && file_open(part->hidden_path, O_WRONLY | O_APPEND | O_CREAT | O_EXCL,
                                   &part->descriptor, error);
}

static bool take_descriptor(LocalOutput *output, LocalPart *part, Error *error) {
    if (!part->has_descriptor) {
        TRY(output->descriptor_count < MOST_OPEN_PARTS ||
            close_descriptor(output, output->with_descriptor[MOST_OPEN_PARTS - 1], error));
        TRY(part->length == 0
                ? create_file(output->store, part, error)
                : file_open(part->hidden_path, O_WRONLY | O_APPEND, &part->descriptor, error));
        /* Where locks do not work, recovery cannot take one either, and assumes a writer. */
        flock(part->descriptor, LOCK_EX);
        if (!file_exists(part->hidden_path)) {
            close(part->descriptor);
            return error_set(error, ERROR_FENCED, "another copy of the job has published %s",
                             part->name);
        }
        part->has_descriptor = true;
    }
    unlist_descriptor(output, part);
    memmove(output->with_descriptor + 1, output->with_descriptor,
            output->descriptor_count++ * sizeof(LocalPart *));
    output->with_descriptor[0] = part;
    return true;
}

static bool local_write(void *output, void *untyped_part, Slice bytes, Error *error) {
    LocalPart *part = untyped_part;
    TRY(take_descriptor(output, part, error));
    part->length += (int64_t)bytes.length;
    XXH3_64bits_update(part->hasher, bytes.data, bytes.length);
    return file_write(part->descriptor, part->hidden_path, bytes, error);
}

static bool local_list(void *output, void *untyped_part, PartState state, Buffer *outbox,
                       Error *error) {
    const LocalPart *part = untyped_part;
    part_outbox_add(outbox, (PartEntry){slice_of(part->name), part->length,
                                        XXH3_64bits_digest(part->hasher), state});
    return true;
}

static bool local_end_part(void *output, void *untyped_part, Error *error) {
    LocalPart *part = untyped_part;
    const bool succeeded = close_descriptor(output, part, error);
    free(part->name);
    free(part->hidden_path);
    XXH3_freeState(part->hasher);
    free(part);
    return succeeded;
}

const PartOutputType local_output_type = {
    .open = local_open_output,
    .begin_part = local_begin_part,
    .write = local_write,
    .list = local_list,
    .end_part = local_end_part,
    .close = free,
};
