#include "app/console/console.h"

#include "app/console/files.h"

const ConsoleFile *console_find_file(const char *path) {
    for (const ConsoleFile *file = console_files; file->path != NULL; file++) {
        if (strcmp(file->path, path) == 0) {
            return file;
        }
    }
    return NULL;
}
