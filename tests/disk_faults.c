/* An LD_PRELOAD library that makes the disk fail, for weir and the libraries that it uses. It
 * counts the calls that write, sync, link or rename a file in FAULT_FOLDER, which is an absolute
 * path.
 *
 *   FAULT_AT=N     the Nth call fails with EIO
 *   FAULT_FROM=N   it and all later ones fail with ENOSPC
 *   FAULT_AMONG    a pattern for "CALL PATH". Only such calls are counted, so that N means the
 *                  same one however the threads take turns.
 *
 * A write that fails has first written half of its bytes. Each fault is told on standard error. */
#include <dlfcn.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

static long setting(const char *name) {
    const char *value = getenv(name);
    return value == NULL ? LONG_MAX : strtol(value, NULL, 10);
}

static bool is_counted(const char *call, const char *path) {
    const char *among = getenv("FAULT_AMONG");
    char text[PATH_MAX + 16];
    snprintf(text, sizeof(text), "%s %s", call, path);
    return among == NULL || fnmatch(among, text, FNM_EXTMATCH) == 0;
}

/* The errno with which this call is to fail, or 0. */
static int fault_at_path(const char *call, const char *path) {
    static atomic_long calls;
    const char *folder = getenv("FAULT_FOLDER");
    if (folder == NULL || strncmp(path, folder, strlen(folder)) != 0) {
        return 0;
    }
    const bool counts = is_counted(call, path);
    const long number = counts ? ++calls : calls;
    const bool is_full = number >= setting("FAULT_FROM");
    if (!is_full && !(counts && number == setting("FAULT_AT"))) {
        return 0;
    }
    dprintf(STDERR_FILENO, "fault: %s %s\n", call, path);
    return is_full ? ENOSPC : EIO;
}

static int fault_at_name(const char *call, const char *name) {
    char path[PATH_MAX];
    return realpath(name, path) == NULL ? 0 : fault_at_path(call, path);
}

static int fault_at_descriptor(const char *call, int descriptor) {
    char name[64];
    snprintf(name, sizeof(name), "/proc/self/fd/%d", descriptor);
    return descriptor <= STDERR_FILENO ? 0 : fault_at_name(call, name);
}

static int fail(int fault) {
    errno = fault;
    return -1;
}

/* The C library's headers name their parameters otherwise. */
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

ssize_t write(int descriptor, const void *bytes, size_t length) {
    const int fault = fault_at_descriptor("write", descriptor);
    const ssize_t written = REAL(write)(descriptor, bytes, fault == 0 ? length : length / 2);
    return fault == 0 ? written : fail(fault);
}

ssize_t pwrite64(int descriptor, const void *bytes, size_t length, off64_t offset) {
    const int fault = fault_at_descriptor("write", descriptor);
    const ssize_t written =
        REAL(pwrite64)(descriptor, bytes, fault == 0 ? length : length / 2, offset);
    return fault == 0 ? written : fail(fault);
}

ssize_t pwrite(int descriptor, const void *bytes, size_t length, off_t offset) {
    return pwrite64(descriptor, bytes, length, offset);
}

int ftruncate64(int descriptor, off64_t length) {
    const int fault = fault_at_descriptor("truncate", descriptor);
    return fault == 0 ? REAL(ftruncate64)(descriptor, length) : fail(fault);
}

int ftruncate(int descriptor, off_t length) {
    return ftruncate64(descriptor, length);
}

/* No test cuts the power, so a sync that succeeds need not take its time. */
int fsync(int descriptor) {
    const int fault = fault_at_descriptor("sync", descriptor);
    return fault == 0 ? 0 : fail(fault);
}

int fdatasync(int descriptor) {
    return fsync(descriptor);
}

int rename(const char *from, const char *to) {
    const int fault = fault_at_name("rename", from);
    return fault == 0 ? REAL(rename)(from, to) : fail(fault);
}

int link(const char *from, const char *to) {
    const int fault = fault_at_name("link", from);
    return fault == 0 ? REAL(link)(from, to) : fail(fault);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
