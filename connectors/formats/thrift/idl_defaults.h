/* Checks the defaults of fields against their types, and writes them as a record would hold them.
 * So the decoder reads a default like any other value, and the encoder copies it. */
#pragma once
#include "connectors/formats/thrift/schema.h"

/* The file must be resolved. Takes the work from *steps_left, and fails if that runs out:
 * constants that name each other can double a value with each line. */
MUST_CHECK bool idl_write_defaults(Arena *arena, const ThriftFile *file, size_t *steps_left,
                                   Error *error);
