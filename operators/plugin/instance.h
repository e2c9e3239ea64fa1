/* A plug-in as one job uses it. It lives in the plan, and the job opens and closes it. */
#pragma once
#include "operators/aggregate/function.h"
#include "operators/expr/function.h"
#include "operators/plugin/library.h"

typedef struct PluginInstance {
    Extension extension;
    const Plugin *plugin;
    const Settings *settings;
    const char *const *parameter_names;
    bool is_open;
    void *context;
    /* What stands for it in a plan, by its kind. A table function is a scalar one whose result is
     * an ARRAY of its rows. */
    ScalarFunction scalar;
    AggregateFunction aggregate;
    Accumulator accumulator;
} PluginInstance;

/* Borrows all. */
PluginInstance *plugin_instance_new(Arena *arena, const Plugin *plugin,
                                    const char *const *parameter_names, const Settings *settings);
/* For the node that keeps its state. */
StateVersion plugin_state_version(const Plugin *plugin);

/* For plugin_instance_new(). */
ScalarFunction plugin_scalar_function(const Plugin *plugin);
void plugin_fill_aggregate(Arena *arena, PluginInstance *instance);

#define PLUGIN_INSTANCE_OF(pointer, member) \
    ((const PluginInstance *)((const char *)(pointer)-offsetof(PluginInstance, member)))
