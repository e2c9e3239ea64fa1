/* What RocksDB overlooks in its own folder. Without CURRENT it would start an empty database over
 * the old one, and it takes a MANIFEST that is cut short for that of an earlier moment. */
#pragma once
#include "runtime/base/error.h"

typedef struct ManifestName {
    char text[64]; /* Empty if there is no database yet. */
} ManifestName;

/* Before RocksDB opens the folder, which replaces the MANIFEST. */
MUST_CHECK bool database_files_check(const char *folder, ManifestName *manifest, Error *error);
