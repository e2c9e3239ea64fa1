#include "runtime/base/process_memory.h"

#include "runtime/base/huge_pages.h"

#include <limits.h>
#include <mimalloc.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

/* A build with a sanitizer does not link mimalloc, and neither does a unit test. */
#pragma weak mi_collect
#pragma weak mi_option_set

/* False if the file is missing or empty. */
static bool read_line(const char *path, char *line, int size) {
    FILE *file = fopen(path, "re");
    if (file == NULL) {
        return false;
    }
    const bool is_read = fgets(line, size, file) != NULL;
    fclose(file);
    return is_read;
}

/* A cgroup is also bound by those above it. Within a container only some of them can be seen. */
static size_t lowest_limit(const char *root, const char *tree, char *group, const char *file) {
    size_t lowest = SIZE_MAX;
    for (char *end = group + strlen(group); end != NULL; end = strrchr(group, '/')) {
        *end = '\0';
        char *path = memory_printf("%s%s%s/%s", root, tree, group, file);
        char line[32];
        const size_t limit = read_line(path, line, sizeof(line)) ? strtoull(line, NULL, 10) : 0;
        lowest = limit == 0 ? lowest : MIN(lowest, limit);
        free(path);
    }
    return lowest;
}

/* A line is a number, the controllers and the path, with colons between. Version 2 names no
 * controllers. */
static size_t limit_in_line(const char *root, char *line) {
    line[strcspn(line, "\n")] = '\0';
    strsep(&line, ":");
    const char *controllers = strsep(&line, ":");
    if (line == NULL) {
        return SIZE_MAX;
    }
    if (controllers[0] == '\0') {
        return lowest_limit(root, "", line, "memory.max");
    }
    return strstr(controllers, "memory") == NULL
               ? SIZE_MAX
               : lowest_limit(root, "/memory", line, "memory.limit_in_bytes");
}

size_t process_memory_cgroup_limit(const char *membership, const char *root) {
    size_t allowed = SIZE_MAX;
    FILE *groups = fopen(membership, "re");
    if (groups == NULL) {
        return allowed;
    }
    for (char line[PATH_MAX]; fgets(line, sizeof(line), groups) != NULL;) {
        const size_t limit = limit_in_line(root, line);
        allowed = MIN(allowed, limit);
    }
    fclose(groups);
    return allowed;
}

size_t process_memory_allowed(void) {
    const size_t physical = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    const size_t limit = process_memory_cgroup_limit("/proc/self/cgroup", "/sys/fs/cgroup");
    return MIN(physical, limit);
}

typedef struct Residence {
    size_t bytes;
    size_t shared_bytes;
} Residence;

/* The file counts pages: all, the resident ones, and those of them that are shared. */
static Residence read_residence(void) {
    char line[128];
    char *rest = read_line("/proc/self/statm", line, sizeof(line)) ? strchr(line, ' ') : NULL;
    if (rest == NULL) {
        return (Residence){0};
    }
    const size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    const size_t resident_pages = strtoull(rest, &rest, 10);
    return (Residence){resident_pages * page_bytes, strtoull(rest, NULL, 10) * page_bytes};
}

size_t process_memory_resident(void) {
    return read_residence().bytes;
}

size_t process_memory_private(void) {
    const Residence residence = read_residence();
    return residence.bytes - residence.shared_bytes;
}

void process_memory_release(void) {
    huge_pages_trim();
    if (mi_collect != NULL) {
        mi_collect(true);
    }
}

void process_memory_keep_freed(long duration_ms) {
    if (mi_option_set != NULL) {
#if MI_MALLOC_VERSION >= 212
        mi_option_set(mi_option_purge_delay, duration_ms);
#else
        mi_option_set(mi_option_decommit_delay, duration_ms);
#endif
    }
}
