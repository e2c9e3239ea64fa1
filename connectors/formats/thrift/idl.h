/* Loads an IDL file, with the files that it includes. */
#pragma once
#include "connectors/formats/thrift/schema.h"
#include "runtime/config/confinement.h"

/* Of all those files together. */
#define IDL_MOST_BYTES (8 * MIB)

/* Each failure is an ERROR_SQL. `confinement` may be NULL. It is applied to the includes; `path`
 * is the caller's to check. */
MUST_CHECK bool idl_load(Arena *arena, const char *path, const Confinement *confinement,
                         const ThriftFile **file, Error *error);
