#include "operators/aggregate/kept_value.h"

#include "operators/aggregate/value_walk.h"
#include "runtime/data/row_codec.h"

void kept_value_set(KeptValue *kept, Slice encoded) {
    if (encoded.length > kept->capacity || encoded.length < kept->capacity / 4) {
        kept->capacity = encoded.length + 1;
        kept->bytes = memory_resize(kept->bytes, kept->capacity);
    }
    if (encoded.length > 0) {
        bytes_copy(kept->bytes, encoded.data, encoded.length);
    }
    kept->length = encoded.length;
}

void kept_value_finish(const BoundCall *call, const AccumulatorOutput *output) {
    Slice *encoded = ARENA_ARRAY(output->arena, Slice, output->row_count);
    for (size_t row = 0; row < output->row_count; row++) {
        const KeptValue *kept = call_accumulator(call, output->records[row]);
        encoded[row] = kept->length == 0 ? SLICE("\0") : kept_value_bytes(kept);
        output->overflowed[row] = kept->has_failed;
    }
    Error damage;
    if (!rows_decode(output->arena, &(Field){.type = call->call.type}, 1, encoded,
                     output->row_count, output->results, &damage)) {
        memset(output->overflowed, 1, output->row_count);
    }
}

void kept_value_encode(const BoundCall *call, const void *accumulator, Buffer *bytes) {
    const KeptValue *kept = accumulator;
    wire_put_varint(bytes, kept->has_failed);
    wire_put_slice(bytes, kept_value_bytes(kept));
}

void kept_value_decode(const BoundCall *call, WireReader *bytes, void *accumulator) {
    KeptValue *kept = accumulator;
    kept->has_failed = wire_get_varint(bytes) != 0;
    kept_value_set(kept, wire_get_slice(bytes));
}

void kept_value_release(const BoundCall *call, void *accumulator) {
    free(((KeptValue *)accumulator)->bytes);
}

/* The values are elsewhere, so nothing is lost with the record. */
static bool summary_is_empty(const void *accumulator) {
    return true;
}

const Accumulator summary_accumulator = {KEPT_VALUE_CALLBACKS, .is_empty = summary_is_empty};

bool summarize_first(ValueWalk *values, Buffer *result) {
    if (value_walk_next(values)) {
        buffer_append_slice(result, values->value);
    }
    return true;
}
