#include "operators/changelog/spilled_changes.h"

#include "runtime/base/files.h"
#include "runtime/base/hash.h"

#include <fcntl.h>
#include <unistd.h>

#define PIECE_BYTES (8 * KIB)

static bool create_file(SpilledChanges *spilled, Error *error) {
    free(spilled->path);
    spilled->path = memory_printf("%s/weir-spill-XXXXXX", folder_for_spills());
    spilled->descriptor = mkostemp(spilled->path, O_CLOEXEC);
    if (spilled->descriptor < 0) {
        error_errno(error, "cannot make a file in %s for changes that do not fit in memory",
                    folder_for_spills());
        return error_hint(error, "Set TMPDIR, or raise 'memory.limit'.");
    }
    spilled->shares = MEMORY_NEW(SpilledShare, SPILLED_SHARE_COUNT);
    return file_remove(spilled->path, error);
}

bool spilled_changes_add(SpilledChanges *spilled, SpilledChange change, Error *error) {
    TRY(spilled->shares != NULL || create_file(spilled, error));
    /* The top bits chose the worker, and the low half chooses a table's slot. */
    SpilledShare *share = &spilled->shares[(hash_bytes(change.key) >> 32) % SPILLED_SHARE_COUNT];
    Buffer *unwritten = &share->unwritten;
    wire_put_slice(unwritten, change.key);
    wire_put_slice(unwritten, change.row);
    wire_put_signed(unwritten, change.balance);
    if (unwritten->length >= PIECE_BYTES) {
        TRY(file_write(spilled->descriptor, spilled->path, buffer_slice(unwritten), error));
        LIST_PUSH(&share->pieces, (SpilledPiece){spilled->size, unwritten->length});
        spilled->size += (int64_t)unwritten->length;
        unwritten->length = 0;
    }
    return true;
}

static void take_all(Slice changes, Operator *owner, TakeSpilledChange take) {
    for (WireReader reader = {.rest = changes}; reader.rest.length > 0;) {
        const Slice key = wire_get_slice(&reader);
        const Slice row = wire_get_slice(&reader);
        take(owner, (SpilledChange){key, row, wire_get_signed(&reader)});
    }
}

bool spilled_changes_read(const SpilledChanges *spilled, size_t share, Operator *owner,
                          TakeSpilledChange take, Error *error) {
    const SpilledShare *read = &spilled->shares[share];
    for (size_t i = 0; i < read->pieces.count; i++) {
        const SpilledPiece piece = read->pieces.items[i];
        arena_reset(&owner->arena);
        char *bytes = arena_bytes(&owner->arena, piece.length);
        TRY(file_read_at(spilled->descriptor, spilled->path, piece.offset, bytes, piece.length,
                         error));
        take_all((Slice){bytes, piece.length}, owner, take);
    }
    take_all(buffer_slice(&read->unwritten), owner, take);
    return true;
}

void spilled_changes_free(SpilledChanges *spilled) {
    if (spilled->shares != NULL) {
        close(spilled->descriptor);
        for (size_t i = 0; i < SPILLED_SHARE_COUNT; i++) {
            buffer_free(&spilled->shares[i].unwritten);
            free(spilled->shares[i].pieces.items);
        }
    }
    free(spilled->shares);
    free(spilled->path);
    *spilled = (SpilledChanges){0};
}
