#include "operators/plugin/instance.h"

#include "operators/plugin/guard.h"
#include "operators/plugin/invocation.h"

static bool instance_open(Extension *extension, Error *error) {
    PluginInstance *instance = (PluginInstance *)extension;
    const Plugin *plugin = instance->plugin;
    for (size_t i = 0; i < extension->counter_count; i++) {
        extension->counters[i] = 0;
    }
    instance->context = NULL;
    instance->is_open = true;
    if (plugin->function->open == NULL) {
        return true;
    }
    Arena arena = {0};
    Invocation invocation;
    invocation_begin(&invocation, instance, &arena, 1);
    plugin->function->open(&invocation.call);
    invocation_end(&invocation);
    instance->context = invocation.call.context;
    if (invocation.reasons != NULL) {
        instance->is_open = false;
        error_fill(error, ERROR_REFUSED, (SqlPosition){0}, "the plug-in %s cannot start: %s",
                   plugin->name, invocation.reasons[0]);
    }
    arena_free(&arena);
    return instance->is_open;
}

static void instance_close(Extension *extension) {
    PluginInstance *instance = (PluginInstance *)extension;
    const Plugin *plugin = instance->plugin;
    if (instance->is_open && plugin->function->close != NULL) {
        const Plugin *outer = plugin_guard_enter(plugin);
        plugin->function->close(instance->context);
        plugin_guard_leave(outer);
    }
    instance->is_open = false;
}

PluginInstance *plugin_instance_new(Arena *arena, const Plugin *plugin,
                                    const char *const *parameter_names, const Settings *settings) {
    PluginInstance *instance = ARENA_NEW(arena, PluginInstance, 1);
    const size_t counter_count = plugin->counter_names.count;
    instance->extension = (Extension){.name = plugin->name,
                                      .open = instance_open,
                                      .close = instance_close,
                                      .counter_count = counter_count,
                                      .counter_names = plugin->counter_names.items,
                                      .counters = ARENA_NEW(arena, _Atomic int64_t, counter_count)};
    instance->plugin = plugin;
    instance->settings = settings;
    instance->parameter_names = parameter_names;
    if (plugin->function->kind == WEIR_AGGREGATE) {
        plugin_fill_aggregate(arena, instance);
    } else if (plugin->function->kind != WEIR_OPERATOR) {
        instance->scalar = plugin_scalar_function(plugin);
    }
    return instance;
}

StateVersion plugin_state_version(const Plugin *plugin) {
    const WeirFunction *function = plugin->function;
    return (StateVersion){.function = plugin->name,
                          .version = function->state_version,
                          .oldest_version = function->state_version,
                          .size = function->save == NULL ? function->state_size : STATE_SIZE_SAVED,
                          .merges = function->merge != NULL,
                          .can_migrate = function->migrate != NULL};
}
