#include "runtime/base/mapped_file.h"

#include "runtime/base/memory.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

#define MOST_KEPT_BYTES (2 * MIB)

static struct {
    pthread_mutex_t mutex;
    LIST(Slice) files;
    size_t read_bytes;
    atomic_bool has_files;
} mapped = {.mutex = PTHREAD_MUTEX_INITIALIZER};

Slice mapped_file_open(int descriptor, size_t size) {
    void *bytes = mmap(NULL, size, PROT_READ, MAP_SHARED, descriptor, 0);
    const Slice file = {memory_checked(bytes == MAP_FAILED ? NULL : bytes), size};
    pthread_mutex_lock(&mapped.mutex);
    LIST_PUSH(&mapped.files, file);
    mapped.has_files = true;
    pthread_mutex_unlock(&mapped.mutex);
    return file;
}

void mapped_file_close(Slice file) {
    if (file.length == 0) {
        return;
    }
    pthread_mutex_lock(&mapped.mutex);
    for (size_t i = mapped.files.count; i-- > 0;) {
        if (mapped.files.items[i].data == file.data) {
            LIST_REMOVE(&mapped.files, i);
        }
    }
    mapped.has_files = mapped.files.count > 0;
    pthread_mutex_unlock(&mapped.mutex);
    munmap((void *)file.data, file.length);
}

void mapped_files_note_read(size_t bytes) {
    if (LIKELY(!mapped.has_files)) {
        return;
    }
    pthread_mutex_lock(&mapped.mutex);
    mapped.read_bytes += bytes;
    if (mapped.read_bytes >= MOST_KEPT_BYTES) {
        mapped.read_bytes = 0;
        for (size_t i = 0; i < mapped.files.count; i++) {
            madvise((void *)mapped.files.items[i].data, mapped.files.items[i].length,
                    MADV_DONTNEED);
        }
    }
    pthread_mutex_unlock(&mapped.mutex);
}
