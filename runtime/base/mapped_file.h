/* Files that are read as if they were in memory, though they may be larger than memory.limit. A
 * page that has been read counts as resident, so readers say how they get on, and every few
 * megabytes all pages are given back. Those that are needed again come from the page cache. Any
 * thread may call these. */
#pragma once
#include "runtime/base/slice.h"

/* The first `size` bytes, which is not 0. The descriptor may be closed afterwards. */
Slice mapped_file_open(int descriptor, size_t size);
/* Accepts all zeroes. */
void mapped_file_close(Slice file);
/* After reading so many bytes that may be such a file's. It is nearly free if none is open. */
void mapped_files_note_read(size_t bytes);
