/* The file is empty between runs, and has one byte during one. */
#include "app/tables/run_mark.h"

#include "runtime/base/files.h"
#include "runtime/base/log.h"
#include "runtime/base/memory.h"

#include <fcntl.h>
#include <unistd.h>

RunMark run_mark_set(const char *state_folder) {
    RunMark mark = {.descriptor = -1};
    if (state_folder == NULL) {
        return mark;
    }
    mark.folder = memory_printf("%s/monitoring", state_folder);
    char *path = memory_printf("%s/running", mark.folder);
    Error ignored;
    const bool is_held = folder_create(mark.folder, &ignored) &&
                         file_open(path, O_RDWR | O_CREAT, &mark.descriptor, &ignored) &&
                         file_lock(mark.descriptor);
    free(path);
    mark.was_left_set = is_held && lseek(mark.descriptor, 0, SEEK_END) > 0;
    if (!is_held || ftruncate(mark.descriptor, 1) != 0) {
        run_mark_release(&mark);
    }
    return mark;
}

void run_mark_clear(const RunMark *mark) {
    if (mark->folder != NULL && ftruncate(mark->descriptor, 0) != 0) {
        log_warning("cannot write in %s, so the next run will report this one as killed",
                    mark->folder);
    }
}

void run_mark_release(RunMark *mark) {
    if (mark->descriptor >= 0) {
        close(mark->descriptor);
    }
    free(mark->folder);
    mark->folder = NULL;
    mark->descriptor = -1;
}
