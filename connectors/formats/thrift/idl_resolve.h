/* What follows parsing: sorting, refusing repeats, and looking up the names of types. */
#pragma once
#include "connectors/formats/thrift/schema.h"

/* The files that it includes must be loaded. */
MUST_CHECK bool idl_resolve(Arena *arena, ThriftFile *file, Error *error);
