/* What RocksDB gets wrong in its own folder. Without CURRENT it would start an empty database over
 * the old one, and it takes a MANIFEST that is cut short for that of an earlier moment. */
#pragma once
#include "runtime/base/error.h"

/* The name of a file for as long as RocksDB is ingesting it. */
#define DATABASE_INGESTING_NAME "ingesting"

typedef struct ManifestName {
    char text[64]; /* Empty if there is no database yet. */
} ManifestName;

/* Before RocksDB opens the folder, which replaces the MANIFEST. */
MUST_CHECK bool database_files_check(const char *folder, ManifestName *manifest, Error *error);
/* If an ingestion has written the MANIFEST but cannot sync it, RocksDB deletes its link to the
 * file, and then refuses to open without it. Given that refusal, this makes the link again. Returns
 * its path, which the caller frees, or NULL if the fault is another. */
char *database_files_relink(const char *folder, const char *refusal);
