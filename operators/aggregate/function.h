/* What an aggregate function implements. It is one row of aggregate_functions[], and one or more
 * kinds of accumulator. All work is done for a batch of records at a time. */
#pragma once
#include "operators/aggregate/aggregate.h"
#include "runtime/base/wire.h"

typedef struct Accumulator Accumulator;
typedef struct ValueWalk ValueWalk;

/* A call whose accumulator has its place in the records of an Aggregator. */
typedef struct BoundCall {
    AggregateCall call; /* Its columns are those of the batches that come from `input`. */
    size_t input;
    const Type *value_type; /* Of the first argument, or NULL. */
    const Accumulator *accumulator;
    size_t offset;
    bool has_retractions;
    /* The operator keeps the call's values, and brings the accumulator up to date itself. */
    bool is_held;
    /* It does that with the function's summarize(), and the accumulator holds just the result. */
    bool is_summarized;
} BoundCall;

typedef struct AccumulatorInput {
    size_t row_count;
    void *const *records; /* Per row. They may repeat. */
    const Vector *args;
    /* Per row: 1 to add it, -1 to retract it, or 0 if it fails the FILTER or has a NULL argument.
     */
    const int8_t *weights;
    Arena *arena;
} AccumulatorInput;

typedef struct AccumulatorOutput {
    size_t row_count;
    void *const *records;
    Arena *arena;
    Vector *results;       /* All NULL to begin with. They may borrow from the records. */
    uint8_t *overflowed;   /* Set to 1 where there is no result: see `failure`. */
    const char ***reasons; /* May be set to say why, per row, in place of `failure`. */
} AccumulatorOutput;

/* An accumulator is aligned to 8 bytes, and all zeroes is one that has seen no row. */
struct Accumulator {
    size_t size;
    /* Whether update() takes retractions, which may come before the rows that they retract. */
    bool can_retract;
    void (*update)(const BoundCall *call, const AccumulatorInput *input);
    /* Leaves `from` as it is. NULL if the order of rows matters: they are then neither pre-reduced
     * nor shared between windows. */
    void (*merge)(const BoundCall *call, void *const *into, void *const *from, size_t count);
    void (*finish)(const BoundCall *call, const AccumulatorOutput *output);
    /* The stored form. */
    void (*encode)(const BoundCall *call, const void *accumulator, Buffer *bytes);
    void (*decode)(const BoundCall *call, WireReader *bytes, void *accumulator);
    /* For `weir state`, if the stored form cannot be read without the plan. May be NULL. */
    void (*describe)(const char *name, Buffer *parts);
    /* Whether retractions have undone all additions. NULL if it is all zeroes then. */
    bool (*is_empty)(const void *accumulator);
    /* May be NULL. */
    void (*release)(const BoundCall *call, void *accumulator);
};

struct AggregateFunction {
    const char *name;
    const char *signature;
    const char *help;
    size_t fewest_args;
    size_t most_args;
    const char *takes; /* For the error about arguments of other types. */
    /* The type of the result, or NULL if the function does not take these arguments. */
    const Type *(*bind)(Arena *arena, const Type *const *args);
    /* `value_type` is NULL without an argument. NULL for a function that needs all its values. */
    const Accumulator *(*choose)(const Type *value_type);
    /* A plug-in's function has these two in place of all from `signature` to here. */
    const Accumulator *accumulator;
    const StateVersion *state_version;
    /* For a function that has no accumulator, or one that cannot retract. Writes the result as
     * row_codec.h says, or nothing for NULL, and is false if there is none. See value_walk.h. */
    bool (*summarize)(ValueWalk *values, Buffer *result);
    /* Lets summarize() find values by their weight, given the encoded arguments. May be NULL. */
    int64_t (*weigh)(Slice value);
    bool is_by_arrival; /* summarize() gets the values in that order, and otherwise sorted. */
    bool is_descending;
    bool sees_nulls;     /* A row counts even if an argument is NULL. */
    const char *failure; /* Why there can be no result. NULL if only by overflow. */
    bool ignores_values; /* It only asks whether its arguments are NULL. */
    /* -1 if the result is the least value, 1 if it is the greatest, and otherwise 0. */
    int extreme;
};

/* Ends with NULL. */
extern const AggregateFunction *const aggregate_functions[];

extern const AggregateFunction aggregate_count, aggregate_sum, aggregate_sum0, aggregate_avg,
    aggregate_min, aggregate_max, aggregate_var_pop, aggregate_var_samp, aggregate_variance,
    aggregate_stddev_pop, aggregate_stddev_samp, aggregate_stddev, aggregate_first_value,
    aggregate_last_value, aggregate_single_value, aggregate_listagg, aggregate_array_agg,
    aggregate_sorted_array, aggregate_collect, aggregate_json_array, aggregate_json_object,
    aggregate_percentile;

/* ARRAY_AGG with ORDER BY, which is not listed, takes a ROW of the sort keys and then the value.
 * Its call's parameter has these bits per key, those of the first key lowest. */
enum {
    SORTED_DESCENDING = 1 << 0,
    SORTED_NULLS_FIRST = 1 << 1,
    SORTED_BITS_PER_KEY = 2,
    SORTED_MOST_KEYS = 31,
};

static inline void *call_accumulator(const BoundCall *call, const void *record) {
    return (char *)record + call->offset;
}
