/* The values of one call, per group, for a call whose result cannot be kept up in a record of one
 * size. Each value is an entry of its own, so a change costs a logarithm, and a checkpoint one
 * entry. A value is a row's arguments, encoded together. There are two ordered maps per group:
 *
 *   counted  the value, with its count; or in a call by arrival, the value and then its place
 *   listed   the place and then the value; only in a call by arrival
 *
 * A place is 8 bytes, big-endian. A negative count stands for retractions that came first. */
#pragma once
#include "operators/aggregate/function.h"
#include "runtime/exec/operator.h"
#include "runtime/state/ordered_map.h"

/* All zeroes is one that is not open. It may not move once it is. */
typedef struct CallValues {
    const BoundCall *call;
    OrderedMaps counted; /* Either may have no table. */
    OrderedMaps listed;
    uint64_t last_place; /* Of the maps in memory, since places are compared within a map only. */
    Buffer scratch;
} CallValues;

/* Valid until call_values_sweep(). */
typedef struct GroupValues {
    OrderedMap *counted;
    OrderedMap *listed;
} GroupValues;

/* The codec of a record that is one int64_t. */
extern const StateCodec count_codec;

/* An EntryKeyOrder. In a map with it, the longer keys that begin with some bytes lie together, and
 * first_with_prefix() gives the first of them, or NULL. No encoded row begins with another. */
int order_by_bytes(const void *context, Slice a, Slice b);
void *first_with_prefix(const OrderedMaps *maps, const OrderedMap *map, Slice prefix);

/* `index` tells the calls of one operator apart. */
void call_values_open(CallValues *values, Operator *owner, const BoundCall *call, size_t index,
                      bool has_retractions);
void call_values_start(CallValues *values);
/* Call it once per step. */
void call_values_sweep(CallValues *values);
void call_values_close(CallValues *values);

/* Each window's values can have a scope of their own, so that they leave the disk together. The
 * calls below then concern the window that was chosen last. Groups' keys must still differ between
 * windows. */
void call_values_choose_window(CallValues *values, int64_t end);
/* The window will be dropped in this step, so forgetting its groups need leave no trace. */
void call_values_condemn_window(CallValues *values, int64_t end);
/* Once its groups that are in memory have been forgotten. */
void call_values_drop_window(CallValues *values, int64_t end);

const GroupValues *call_values_find(CallValues *values, Arena *arena, const KeyBatch *groups);
/* Adds the value, or with a weight of -1 retracts its oldest occurrence. Returns whether it thereby
 * began or ceased to count. */
bool call_values_change(CallValues *values, GroupValues group, Slice value, int weight);
/* Puts the result of a call that is summarized into its accumulator in `record`. */
void call_values_summarize(CallValues *values, GroupValues group, void *record);
void call_values_forget(CallValues *values, GroupValues group);
