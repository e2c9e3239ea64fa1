/* A function that is written to include/weir/plugin.h, and how it is found in a shared object. */
#pragma once
#include "include/weir/plugin.h"
#include "runtime/base/arena.h"
#include "runtime/base/error.h"

#define PLUGIN_MOST_COUNTERS 64
#define PLUGIN_MOST_STATE_BYTES (64 * KIB)

typedef struct Plugin {
    const char *name; /* In SQL, in upper case. */
    const char *path;
    const WeirFunction *function;
    LIST(const char *) counter_names;
} Plugin;

/* Each failure here is an ERROR_SQL. */

/* The path has a slash. The library is never unloaded, so a plan that is made again meets the same
 * code even if the file has been replaced. */
MUST_CHECK bool plugin_open_library(const Plugin *plugin, void **library, Error *error);
/* Sets `function`. */
MUST_CHECK bool plugin_find_function(Plugin *plugin, void *library, const char *symbol,
                                     Error *error);
/* Whether the function's members fit its kind and each other. */
MUST_CHECK bool plugin_check(const Plugin *plugin, Error *error);
/* "a scalar function" */
const char *plugin_kind_name(WeirKind kind);
