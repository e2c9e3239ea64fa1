/* The files of the web console, which the build puts into the program. */
#pragma once
#include "runtime/base/slice.h"

typedef struct ConsoleFile {
    const char *path; /* As in a URL, such as "/console/main.js". */
    const char *content_type;
    Slice bytes;
} ConsoleFile;

/* "/" is the page, and "/openapi.yaml" describes the REST calls. NULL if there is no such file. */
const ConsoleFile *console_find_file(const char *path);
