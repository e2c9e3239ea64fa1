/* Finds the files of a table in S3.
 *
 * S3 cannot replace a folder in one step. So while an INSERT OVERWRITE does that, an empty *sign*
 * in the folder says which of its objects count: _weir-without-PREFIX all but those whose names
 * begin with PREFIX, and _weir-only-PREFIX, which overrules it, only those. */
#pragma once
#include "connectors/filesystem/file_listing.h"
#include "connectors/filesystem/stored_file.h"

#define SIGN_START "_weir-"
#define SIGN_WITHOUT SIGN_START "without-"
#define SIGN_ONLY SIGN_START "only-"

/* Whether any part of the path begins with a dot or an underscore. */
bool object_name_is_hidden(const char *name);

/* Appends `root` if it is an object, or else the objects below it that count. Clears *exists if
 * there is nothing at all. */
MUST_CHECK bool object_listing_find(Arena *arena, FilePlace root, FileListing *listing,
                                    bool *exists, Error *error);
