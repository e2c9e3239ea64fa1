/* How much memory the process has, and may have. */
#pragma once
#include <stddef.h>

/* That of the machine, or the lowest limit among the process's cgroups. */
size_t process_memory_allowed(void);
/* The lowest limit of the cgroups that the file `membership` lists and that are mounted at `root`,
 * or SIZE_MAX. */
size_t process_memory_cgroup_limit(const char *membership, const char *root);
/* What is resident now, or 0 if the system does not say. */
size_t process_memory_resident(void);
/* The same, less the pages of files, such as the program's, which processes share. */
size_t process_memory_private(void);
/* Gives the system what has been freed. The allocator keeps some of that per thread, and only the
 * caller's share goes. */
void process_memory_release(void);
/* How long the allocator keeps freed memory before it gives it to the system. */
void process_memory_keep_freed(long duration_ms);
