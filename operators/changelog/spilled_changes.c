#include "operators/changelog/spilled_changes.h"

#include "runtime/base/files.h"

#define PIECE_BYTES (4 * KIB)

bool spilled_changes_add(SpilledChanges *spilled, size_t share, SpilledChange change,
                         Error *error) {
    if (spilled->shares == NULL) {
        spilled->shares = MEMORY_NEW(SpilledShare, SPILLED_SHARE_COUNT);
    }
    Buffer *unwritten = &spilled->shares[share].unwritten;
    wire_put_slice(unwritten, change.key);
    wire_put_slice(unwritten, change.row);
    wire_put_signed(unwritten, change.balance);
    if (unwritten->length >= PIECE_BYTES) {
        const SpilledPiece piece = {(int64_t)spilled->file.size, unwritten->length};
        TRY(spill_file_append(&spilled->file, buffer_slice(unwritten), error));
        LIST_PUSH(&spilled->shares[share].pieces, piece);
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
        TRY(file_read_at(spilled->file.descriptor, spilled->file.path, piece.offset, bytes,
                         piece.length, error));
        take_all((Slice){bytes, piece.length}, owner, take);
    }
    take_all(buffer_slice(&read->unwritten), owner, take);
    return true;
}

void spilled_changes_free(SpilledChanges *spilled) {
    for (size_t i = 0; spilled->shares != NULL && i < SPILLED_SHARE_COUNT; i++) {
        buffer_free(&spilled->shares[i].unwritten);
        free(spilled->shares[i].pieces.items);
    }
    free(spilled->shares);
    spill_file_close(&spilled->file);
    *spilled = (SpilledChanges){0};
}
