#include "connectors/filesystem/finished_files.h"

#include "runtime/base/hash.h"
#include "runtime/base/log.h"
#include "runtime/data/hash_table.h"

#include <pthread.h>

struct FinishedFiles {
    pthread_mutex_t mutex;
    HashTable sizes; /* From a path to an int64_t. */
};

FinishedFiles *finished_files_create(void) {
    FinishedFiles *files = MEMORY_NEW(FinishedFiles, 1);
    *files = (FinishedFiles){PTHREAD_MUTEX_INITIALIZER, hash_table_new(sizeof(int64_t))};
    return files;
}

void finished_files_destroy(FinishedFiles *files) {
    hash_table_free(&files->sizes);
    free(files);
}

void finished_files_add(FinishedFiles *files, const char *path, int64_t size) {
    const Slice key = slice_of(path);
    void *record = NULL;
    pthread_mutex_lock(&files->mutex);
    hash_table_upsert(&files->sizes, &(KeyBatch){1, &key, (uint64_t[]){hash_bytes(key)}}, &record);
    *(int64_t *)record = size;
    pthread_mutex_unlock(&files->mutex);
}

void finished_files_watch(FinishedFiles *files, const ListedFile *file) {
    const Slice key = slice_of(file->path);
    void *record = NULL;
    pthread_mutex_lock(&files->mutex);
    hash_table_find(&files->sizes, &(KeyBatch){1, &key, (uint64_t[]){hash_bytes(key)}}, &record);
    if (record != NULL && *(const int64_t *)record < file->size) {
        hash_table_remove(&files->sizes, record);
        log_warning("%s has grown since it was read, and its new records are left out. Write each "
                    "file under a name that begins with a dot, and rename it when it is complete.",
                    file->path);
    }
    pthread_mutex_unlock(&files->mutex);
}
