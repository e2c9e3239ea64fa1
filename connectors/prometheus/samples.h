/* Rows as samples. This is a stored format: an item's key is its *series* and then its time, and
 * its value is the 8 bytes of a double. The series is the `labels` fields of remote write's
 * TimeSeries, in Protocol Buffers, led by their length (4 bytes, big-endian). The time is
 * milliseconds plus 2^63, big-endian. So in the order of the keys, each series' samples lie
 * together in the order of time. */
#pragma once
#include "connectors/prometheus/prometheus.h"

/* The tags of the length-delimited fields 1 and 2, which are all that remote write's messages have,
 * but for a sample's. */
#define PROTOBUF_FIRST 0x0a
#define PROTOBUF_SECOND 0x12

typedef struct Sample {
    Slice labels;
    int64_t time_ms;
    Slice value;
} Sample;

Sample sample_of_item(const ShippedItem *item);
/* As Prometheus's text format has it. */
void sample_describe(const ShippedItem *item, Buffer *text);

bool samples_is_label_name(const char *name);

/* As in StoreType. */
void *samples_open_encoder(const SinkContext *context);
MUST_CHECK bool samples_encode(void *encoder, Arena *arena, const Batch *batch, StoreItem *items,
                               Error *error);
void samples_close_encoder(void *encoder);
