/* The flat XML in which S3 answers. */
#pragma once
#include "runtime/base/buffer.h"
#include "runtime/config/options.h"

/* Appends the name and the text of each element that holds no other, in the document's order.
 * Returns false if it is not well-formed. */
bool xml_read_leaves(Arena *arena, Slice document, PropertyList *leaves);
/* The text of the last leaf of that name, or "". */
const char *xml_leaf_text(const PropertyList *leaves, const char *name);
void xml_write_text(const char *text, Buffer *document);
