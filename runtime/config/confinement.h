/* What a script may reach on this machine, if it comes from someone other than the administrator.
 * Such a script also sees no environment, loads plug-ins from one folder, and may set only some of
 * Kafka's properties. */
#pragma once
#include "runtime/base/error.h"
#include "runtime/base/memory.h"

/* Each is a path without links, as realpath() gives it. */
typedef LIST(const char *) Folders;

typedef struct Confinement {
    Folders data_folders;
    LIST(const char *) listen_addresses; /* As the administrator wrote them. */
    bool hides_s3_login; /* That of the settings is the administrator's, and not for tables. */
} Confinement;

/* Whether the path is one of the folders or below one, once all its links are followed. Its last
 * parts need not exist. One with ".." in it never is, since its text and its links could disagree
 * on where it leads. */
bool folders_hold(const Folders *folders, const char *path);

/* Refuses, with ERROR_SQL, a path or a file: URI outside the data folders. `what` is its option.
 * Without a confinement all is allowed. */
MUST_CHECK bool confinement_check_path(const Confinement *confinement, const char *what,
                                       const char *path, SqlPosition position, Error *error);
