#pragma once
#include <stddef.h>
#include <sys/resource.h>

/* Lets the process open as many files and sockets as the system allows, and returns how many. */
static inline size_t descriptors_allow_all(void) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur;
}
