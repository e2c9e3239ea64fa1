/* One entry into a plug-in, and what it has asked for meanwhile. */
#pragma once
#include "operators/plugin/columns.h"
#include "operators/plugin/instance.h"

typedef struct KeyedCall KeyedCall;

typedef struct Invocation {
    WeirCall call; /* First, so that a call is its invocation. */
    const PluginInstance *instance;
    size_t row_count; /* As in `call`, which the plug-in could change. */
    Arena *arena;     /* NULL while state is stored or loaded. */
    const Plugin *outer;
    const char **reasons; /* Per row, why it failed. NULL while none has. */
    /* For a function that emits: a ROW of its columns, and the row that each was emitted for. */
    WeirColumn emitted;
    LIST(uint32_t) sources;
    Buffer *written;  /* In save() and migrate(). */
    KeyedCall *keyed; /* In an operator. */
    int64_t counters[PLUGIN_MOST_COUNTERS];
} Invocation;

/* Until invocation_end(), a crash counts as the plug-in's. */
void invocation_begin(Invocation *invocation, const PluginInstance *instance, Arena *arena,
                      size_t row_count);
void invocation_end(Invocation *invocation);

/* One vector per parameter. */
void invocation_give_args(Invocation *invocation, const Vector *args, size_t arg_count);
/* Calls `fill` for a result of one value per row, and takes that over. */
Vector invocation_fill(Invocation *invocation, const Type *type, void (*fill)(WeirCall *call));
/* Lets the plug-in emit rows of this type. */
void invocation_allow_emitting(Invocation *invocation, const Type *row);
/* A ROW of what has been emitted, of which those of failed rows have been taken out of `sources`
 * too. */
Vector invocation_take_emitted(Invocation *invocation);
/* Keeps the first reason for each row. */
void invocation_fail(Invocation *invocation, size_t row, const char *reason);

/* host.c */
extern const WeirHost plugin_host;
