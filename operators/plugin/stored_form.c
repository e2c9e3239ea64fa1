#include "operators/plugin/stored_form.h"

#include "operators/plugin/guard.h"
#include "operators/plugin/invocation.h"
#include "runtime/state/table_layout.h"

void stored_piece_write(StoredPiece piece, Buffer *bytes) {
    wire_put_varint(bytes, piece.version);
    wire_put_slice(bytes, piece.bytes);
}

/* An allocator need not align what is smaller than the alignment. */
char *aligned_copy(Slice piece) {
    char *copy = memory_alloc(MAX(piece.length, _Alignof(max_align_t)));
    bytes_copy(copy, piece.data, piece.length);
    return copy;
}

StoredPiece stored_piece_read(const PluginInstance *instance, WireReader *bytes) {
    const WeirFunction *function = instance->plugin->function;
    const uint64_t version = wire_get_varint(bytes);
    const Slice piece = wire_get_slice(bytes);
    /* The manifest has ruled these out, so they are damage. */
    bytes->failed |= version > function->state_version ||
                     (version < function->state_version && function->migrate == NULL);
    return bytes->failed ? (StoredPiece){function->state_version, SLICE("")}
                         : (StoredPiece){(uint32_t)version, piece};
}

Slice stored_piece_migrate(const PluginInstance *instance, StoredPiece piece, int slot, Slice key,
                           Buffer *migrated) {
    const WeirFunction *function = instance->plugin->function;
    if (LIKELY(piece.version == function->state_version)) {
        return piece.bytes;
    }
    char *aligned = aligned_copy(piece.bytes);
    const WeirOldState old = {
        piece.version, slot, {key.data, key.length}, {aligned, piece.bytes.length}};
    Invocation invocation;
    invocation_begin(&invocation, instance, NULL, 0);
    invocation.written = migrated;
    function->migrate(&invocation.call, &old);
    invocation_end(&invocation);
    free(aligned);
    return migrated->length == 0 ? SLICE("") : buffer_slice(migrated);
}

void stored_piece_describe(Buffer *parts) {
    layout_add(parts, PART_VARINT, "version");
    layout_add(parts, PART_SLICE, NULL);
    layout_add(parts, PART_BYTES, "bytes");
    layout_end(parts);
}

void stored_struct_write(const PluginInstance *instance, const void *state, Buffer *bytes) {
    const WeirFunction *function = instance->plugin->function;
    if (function->save == NULL) {
        stored_piece_write((StoredPiece){function->state_version, {state, function->state_size}},
                           bytes);
        return;
    }
    Buffer saved = {0};
    Invocation invocation;
    invocation_begin(&invocation, instance, NULL, 0);
    invocation.written = &saved;
    function->save(&invocation.call, state);
    invocation_end(&invocation);
    stored_piece_write((StoredPiece){function->state_version, buffer_slice(&saved)}, bytes);
    buffer_free(&saved);
}

static void load_struct(const PluginInstance *instance, Slice piece, void *state) {
    const WeirFunction *function = instance->plugin->function;
    if (function->load != NULL) {
        char *aligned = aligned_copy(piece);
        Invocation invocation;
        invocation_begin(&invocation, instance, NULL, 0);
        function->load(&invocation.call, state, (WeirBytes){aligned, piece.length});
        invocation_end(&invocation);
        free(aligned);
    } else if (piece.length == function->state_size) {
        bytes_copy(state, piece.data, piece.length);
    } else {
        plugin_guard_stop(instance->plugin,
                          "migrated a struct to %zu bytes, but its state_size is %zu", piece.length,
                          function->state_size);
    }
}

void stored_struct_read(const PluginInstance *instance, WireReader *bytes, void *state) {
    Buffer migrated = {0};
    const StoredPiece piece = stored_piece_read(instance, bytes);
    if (!bytes->failed) {
        load_struct(instance,
                    stored_piece_migrate(instance, piece, WEIR_STRUCT_SLOT, SLICE(""), &migrated),
                    state);
    }
    buffer_free(&migrated);
}

void stored_struct_release(const PluginInstance *instance, void *state) {
    const Plugin *plugin = instance->plugin;
    if (plugin->function->release != NULL) {
        const Plugin *outer = plugin_guard_enter(plugin);
        plugin->function->release(state);
        plugin_guard_leave(outer);
    }
}
