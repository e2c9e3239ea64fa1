#include "connectors/kafka/parcel.h"

size_t kafka_parcel_size(const KafkaParcel *parcel) {
    return sizeof(*parcel) + parcel->records.capacity * sizeof(KafkaParcelRecord) +
           parcel->keys.capacity + parcel->values.capacity + parcel->envelopes.capacity;
}

static void put_length(Buffer *output, size_t length, bool is_present) {
    wire_put_varint(output, length << 1 | is_present);
}

/* Moves `end` past the key or value, and returns whether that is present. */
static bool get_length(WireReader *input, const Buffer *bytes, size_t *end) {
    const uint64_t number = wire_get_varint(input);
    input->failed |= number >> 1 > bytes->length - *end;
    *end += input->failed ? 0 : number >> 1;
    return number & 1;
}

void kafka_parcel_write(const KafkaParcel *parcel, Buffer *output) {
    wire_put_varint(output, parcel->routing);
    wire_put_varint(output, parcel->worker_index);
    wire_put_slice(output, buffer_slice(&parcel->topic));
    wire_put_slice(output, buffer_slice(&parcel->keys));
    wire_put_slice(output, buffer_slice(&parcel->values));
    wire_put_slice(output, buffer_slice(&parcel->envelopes));
    wire_put_varint(output, parcel->records.count);
    KafkaParcelRecord before = {0};
    for (size_t i = 0; i < parcel->records.count; i++) {
        const KafkaParcelRecord record = parcel->records.items[i];
        put_length(output, record.key_end - before.key_end, record.has_key);
        put_length(output, record.value_end - before.value_end, record.has_value);
        before = record;
    }
}

bool kafka_parcel_read(WireReader *input, KafkaParcel *parcel) {
    parcel->routing = (KafkaRouting)wire_get_varint(input);
    parcel->worker_index = wire_get_varint(input);
    buffer_append_slice(&parcel->topic, wire_get_slice(input));
    buffer_append_slice(&parcel->keys, wire_get_slice(input));
    buffer_append_slice(&parcel->values, wire_get_slice(input));
    buffer_append_slice(&parcel->envelopes, wire_get_slice(input));
    KafkaParcelRecord record = {0};
    for (uint64_t left = wire_get_varint(input); left > 0 && !input->failed; left--) {
        record.has_key = get_length(input, &parcel->keys, &record.key_end);
        record.has_value = get_length(input, &parcel->values, &record.value_end);
        LIST_PUSH(&parcel->records, record);
    }
    return !input->failed;
}

void kafka_parcel_clear(KafkaParcel *parcel) {
    parcel->topic.length = 0;
    parcel->records.count = 0;
    parcel->keys.length = 0;
    parcel->values.length = 0;
    parcel->envelopes.length = 0;
}

void kafka_parcel_destroy(KafkaParcel *parcel) {
    if (parcel != NULL) {
        buffer_free(&parcel->topic);
        free(parcel->records.items);
        buffer_free(&parcel->keys);
        buffer_free(&parcel->values);
        buffer_free(&parcel->envelopes);
        free(parcel);
    }
}
