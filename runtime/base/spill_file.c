#include "runtime/base/spill_file.h"

#include "runtime/base/files.h"
#include "runtime/base/memory.h"

#include <fcntl.h>
#include <unistd.h>

static bool create(SpillFile *file, Error *error) {
    char *path = memory_printf("%s/weir-spill-XXXXXX", folder_for_spills());
    const int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0) {
        error_errno(error, "cannot make a file in %s for changes that do not fit in memory",
                    folder_for_spills());
        free(path);
        return error_hint(error, "Set TMPDIR, or raise 'memory.limit'.");
    }
    *file = (SpillFile){path, descriptor};
    return file_remove(path, error);
}

bool spill_file_append(SpillFile *file, Slice bytes, Error *error) {
    TRY(file->path != NULL || create(file, error));
    TRY(file_write(file->descriptor, file->path, bytes, error));
    file->size += bytes.length;
    return true;
}

void spill_file_close(SpillFile *file) {
    if (file->path != NULL) {
        close(file->descriptor);
    }
    free(file->path);
    *file = (SpillFile){0};
}
