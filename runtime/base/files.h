/* File operations whose errors name the file. Every durable write goes through here. */
#pragma once
#include "runtime/base/buffer.h"
#include "runtime/base/error.h"

/* open(2) with O_CLOEXEC and mode 0666. */
MUST_CHECK bool file_open(const char *path, int flags, int *descriptor, Error *error);
/* Takes the exclusive lock. If that fails, errno is EWOULDBLOCK for a lock that is held. */
MUST_CHECK bool file_lock(int descriptor);
/* `path` is for the message only. */
MUST_CHECK bool file_write(int descriptor, const char *path, Slice bytes, Error *error);
/* Reads exactly `length` bytes. A file that ends before them is an error. */
MUST_CHECK bool file_read_at(int descriptor, const char *path, int64_t offset, char *to,
                             size_t length, Error *error);
/* Appends the whole file to `contents`. */
MUST_CHECK bool file_read_all(const char *path, Buffer *contents, Error *error);
/* The same, but it may stop once it has read more than `most_bytes`. */
MUST_CHECK bool file_read_past(const char *path, size_t most_bytes, Buffer *contents, Error *error);
/* Makes a file's contents, or a folder's entries, durable. */
MUST_CHECK bool file_sync(const char *path, Error *error);
MUST_CHECK bool file_rename(const char *from, const char *to, Error *error);
/* Gives FOLDER/NAME these contents, durably and in one step, by way of NAME.pending. */
MUST_CHECK bool file_replace(const char *folder, const char *name, Slice contents, Error *error);
/* Removes a file, or a folder with all that it holds. A missing one is no error. */
MUST_CHECK bool file_remove(const char *path, Error *error);
bool file_exists(const char *path);
/* Where to keep what does not fit in memory, and need not outlast the process. */
const char *folder_for_spills(void);
/* Creates the folder and its missing parents, durably. */
MUST_CHECK bool folder_create(const char *path, Error *error);
