/* Encoded records on their way from a worker to the producer. */
#pragma once
#include "runtime/base/memory.h"
#include "runtime/base/wire.h"

typedef enum KafkaRouting {
    KAFKA_ROUTING_BY_KEY,    /* By the hash of each record's key. */
    KAFKA_ROUTING_IN_TURN,   /* All to one partition, and the next parcel to the next. */
    KAFKA_ROUTING_BY_WORKER, /* All to the worker's own partition. */
} KafkaRouting;

typedef struct KafkaParcelRecord {
    size_t key_end; /* In `keys`, where the next record's starts. */
    size_t value_end;
    bool has_key;
    bool has_value;
} KafkaParcelRecord;

typedef struct KafkaParcel {
    uint64_t checkpoint;
    KafkaRouting routing;
    size_t worker_index;
    Buffer topic; /* Empty if each record has its own. */
    LIST(KafkaParcelRecord) records;
    Buffer keys;
    Buffer values;
    /* Empty unless the table writes metadata. Then it has this for each record, in the forms of
     * wire.h: the topic, if the parcel has none; the timestamp, or 0 for now; the number of
     * headers; and for each of those its name, 1 if it has a value or else 0, and the value. */
    Buffer envelopes;
} KafkaParcel;

/* The memory that it holds. */
size_t kafka_parcel_size(const KafkaParcel *parcel);
/* The stored form, which relay.h specifies. Reading needs an empty parcel, and is false if the
 * bytes are no parcel. */
void kafka_parcel_write(const KafkaParcel *parcel, Buffer *output);
bool kafka_parcel_read(WireReader *input, KafkaParcel *parcel);
/* Empties it, and keeps its memory. */
void kafka_parcel_clear(KafkaParcel *parcel);
/* Accepts NULL. */
void kafka_parcel_destroy(KafkaParcel *parcel);
