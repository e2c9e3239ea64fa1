#include "connectors/http_server/log_block.h"

#include "runtime/base/hash.h"
#include "runtime/base/wire.h"

#include <inttypes.h>

#define MAGIC SLICE("weirreq")
#define VERSION 1
#define ID_OFFSET 8

void log_block_write(const LogBlock *block, Buffer *stored) {
    stored->length = 0;
    buffer_append_slice(stored, MAGIC);
    buffer_append_char(stored, VERSION);
    wire_put_u64(stored, block->log_id);
    wire_put_u64(stored, (uint64_t)block->first);
    wire_put_u64(stored, (uint64_t)block->record_count);
    wire_put_u64(stored, block->requests.length);
    buffer_append_slice(stored, block->requests);
    wire_put_u64(stored, hash_bytes(buffer_slice(stored)));
}

size_t log_block_claimed_size(const char *head) {
    const uint64_t length = load_u64(head + LOG_BLOCK_HEAD_BYTES - sizeof(uint64_t));
    return MIN(length, UINT32_MAX) + LOG_BLOCK_EMPTY_BYTES;
}

bool log_block_read(Slice bytes, LogBlock *block) {
    WireReader reader = {bytes};
    TRY(slice_equal(wire_get_bytes(&reader, MAGIC.length), MAGIC) &&
        wire_get_byte(&reader) == VERSION);
    block->log_id = wire_get_u64(&reader);
    block->first = (int64_t)wire_get_u64(&reader);
    block->record_count = (int64_t)wire_get_u64(&reader);
    block->requests = wire_get_bytes(&reader, wire_get_u64(&reader));
    const uint64_t hash = wire_get_u64(&reader);
    return !reader.failed &&
           hash == hash_bytes((Slice){bytes.data, LOG_BLOCK_HEAD_BYTES + block->requests.length});
}

/* No client knows the id, so none can make a body look like a block. */
bool log_block_is_among(Slice bytes, uint64_t log_id) {
    for (; bytes.length >= LOG_BLOCK_EMPTY_BYTES; bytes = slice_skip(bytes, 1)) {
        LogBlock block;
        if (load_u64(bytes.data + ID_OFFSET) == log_id && log_block_read(bytes, &block)) {
            return true;
        }
    }
    return false;
}

bool log_block_check_version(Slice start, const char *path, Error *error) {
    if (start.length > MAGIC.length && slice_starts_with(start, MAGIC) &&
        start.data[MAGIC.length] != VERSION) {
        return error_set(error, ERROR_STATE, "%s is of version %u, but this weir reads version %d",
                         path, (uint8_t)start.data[MAGIC.length], VERSION);
    }
    return true;
}

bool log_report_damage(const char *path, int64_t offset, Error *error) {
    error_set(error, ERROR_STATE, "the request log %s is damaged at byte %" PRId64, path, offset);
    return log_hint_at_repair(error);
}

bool log_hint_at_repair(Error *error) {
    return error_hint(error, "Put the log back from a copy. Or move its folder away, to go on "
                             "without the requests that it holds.");
}
