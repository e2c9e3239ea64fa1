/* The grammar of an IDL file. */
#pragma once
#include "connectors/formats/thrift/schema.h"

/* Fills in `file` as it is written: nothing is sorted, no name is looked up, and no include is
 * read. Namespaces, services and annotations are passed over. A NUL must follow `text`. */
MUST_CHECK bool idl_parse(Arena *arena, Slice text, ThriftFile *file, Error *error);
