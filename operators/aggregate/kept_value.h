/* The accumulator that holds one value of any type, encoded as row_codec.h says. */
#pragma once
#include "operators/aggregate/function.h"

typedef struct KeptValue {
    char *bytes;
    size_t length; /* 0 for no value, which gives NULL. */
    size_t capacity;
    bool has_failed;
} KeptValue;

static inline Slice kept_value_bytes(const KeptValue *kept) {
    return (Slice){kept->bytes, kept->length};
}

/* Copies the bytes. */
void kept_value_set(KeptValue *kept, Slice encoded);

void kept_value_finish(const BoundCall *call, const AccumulatorOutput *output);
void kept_value_encode(const BoundCall *call, const void *accumulator, Buffer *bytes);
void kept_value_decode(const BoundCall *call, WireReader *bytes, void *accumulator);
void kept_value_release(const BoundCall *call, void *accumulator);

#define KEPT_VALUE_CALLBACKS                                                             \
    .size = sizeof(KeptValue), .finish = kept_value_finish, .encode = kept_value_encode, \
    .decode = kept_value_decode, .release = kept_value_release

/* That of a call which is summarized. It has neither update() nor merge(). */
extern const Accumulator summary_accumulator;

/* An AggregateFunction.summarize whose result is the first value. */
bool summarize_first(ValueWalk *values, Buffer *result);
