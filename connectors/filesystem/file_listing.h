/* Finds the files of a table. */
#pragma once
#include "connectors/filesystem/stored_file.h"

typedef struct ListedFile {
    const char *path;
    int64_t size;
    uint64_t version; /* Changes with the contents. */
} ListedFile;

typedef LIST(ListedFile) FileListing;

/* Refuses, with ERROR_SQL, a pattern that is no regular expression. Accepts NULL. */
MUST_CHECK bool file_listing_check_pattern(const char *pattern, Error *error);
/* `root` if it is a file, or else the visible files below it, with part-2 before part-10. Links
 * are followed. Unless `pattern` is NULL, each path matches it as a whole. S3 has no empty folders,
 * so with `may_be_empty` it is no error if there is nothing at `root`. */
MUST_CHECK bool file_listing_make(Arena *arena, FilePlace root, const char *pattern,
                                  bool may_be_empty, FileListing *listing, Error *error);
