/* CREATE TABLE for a file, or for the files in a folder. */
#pragma once
#include "runtime/base/arena.h"
#include "runtime/base/buffer.h"
#include "runtime/base/error.h"

/* Without a `name` the table has the file's. With 0 for `most_records`, only size limits them. */
MUST_CHECK bool file_ddl_write(Arena *arena, const char *path, const char *name,
                               size_t most_records, Buffer *sql, Error *error);
