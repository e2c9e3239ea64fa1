/* A piece of a plug-in's state as it is stored: the state version that wrote it (a varint), and
 * its bytes (a slice). Any thread may call these. */
#pragma once
#include "operators/plugin/instance.h"

/* So that the plug-in can read it as a struct. The caller frees it. */
ALLOCATES char *aligned_copy(Slice piece);

typedef struct StoredPiece {
    uint32_t version;
    Slice bytes;
} StoredPiece;

void stored_piece_write(StoredPiece piece, Buffer *bytes);
/* Its version is the plug-in's, or one that it can migrate. */
StoredPiece stored_piece_read(const PluginInstance *instance, WireReader *bytes);
/* Its bytes in the present version. Those of an old one are in `migrated`, which the caller frees.
 */
Slice stored_piece_migrate(const PluginInstance *instance, StoredPiece piece, int slot, Slice key,
                           Buffer *migrated);
/* For `weir state`. */
void stored_piece_describe(Buffer *parts);

/* The struct of an aggregate's group, or of an operator's key. */
void stored_struct_write(const PluginInstance *instance, const void *state, Buffer *bytes);
void stored_struct_read(const PluginInstance *instance, WireReader *bytes, void *state);
void stored_struct_release(const PluginInstance *instance, void *state);
