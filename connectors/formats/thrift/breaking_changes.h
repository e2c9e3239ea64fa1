/* Compares two versions of an IDL. A change breaks if a job with one version would refuse or
 * misread records that were written with the other, or if a column would lose its field to a new
 * name or type. */
#pragma once
#include "connectors/formats/thrift/schema.h"

/* Appends a line for each such change, and returns their number. The types that both files define
 * are compared, and all that their fields lead to, whatever its name. */
size_t thrift_list_breaking_changes(Arena *arena, const ThriftFile *old, const ThriftFile *new,
                                    Buffer *lines);
