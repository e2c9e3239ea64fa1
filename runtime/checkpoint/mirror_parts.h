/* What mirror.c shares with mirror_download.c and mirror_change.c. */
#pragma once
#include "runtime/checkpoint/mirror.h"
#include "runtime/checkpoint/mirror_head.h"

#include <pthread.h>

struct Mirror {
    S3Address address;
    S3Client *client;
    uint64_t owner;
    bool has_claimed;
    bool is_settled;

    pthread_mutex_t mutex; /* Guards the rest, and is held while the head is written. */
    MirrorFiles files;
    S3Version version;
    uint64_t serial;
    uint64_t predecessor;
};

/* A head that is absent or damaged is left empty. The caller frees the files' items. */
MUST_CHECK bool mirror_fetch_head(Mirror *mirror, MirrorHead *head, S3Version *version,
                                  Error *error);
/* False. */
bool mirror_report_missing_head(const Mirror *mirror, Error *error);
MUST_CHECK bool mirror_check_still_owner(Mirror *mirror, Error *error);
/* Writes a head that names these files. The caller holds the mutex. */
MUST_CHECK bool mirror_commit_files(Mirror *mirror, const MirrorFiles *files, Error *error);
