#include "operators/plugin/library.h"

#include "operators/plugin/guard.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <unistd.h>

#define KNOWN_FLAGS (WEIR_SEES_NULLS | WEIR_VOLATILE | WEIR_NEEDS_TIME | WEIR_IN_TIME_ORDER)

bool plugin_open_library(const Plugin *plugin, void **library, Error *error) {
    /* The library's constructors run here. */
    const Plugin *outer = plugin_guard_enter(plugin);
    *library = dlopen(plugin->path, RTLD_NOW | RTLD_LOCAL);
    plugin_guard_leave(outer);
    if (*library != NULL) {
        return true;
    }
    if (access(plugin->path, R_OK) != 0) {
        error_set(error, ERROR_SQL, "cannot read the plug-in %s: %s", plugin->path,
                  strerror(errno));
        return error_hint(error, "A relative path starts from the script's folder.");
    }
    error_set(error, ERROR_SQL, "cannot load the plug-in: %s", dlerror());
    return error_hint(error, "Build it for this machine with cc -shared -fPIC, and link it to any "
                             "other libraries that it uses.");
}

/* 0 if the address is not that of data. */
static size_t object_size(const void *address) {
    Dl_info place;
    const ElfW(Sym) *symbol = NULL;
    const bool is_known = dladdr1(address, &place, (void **)&symbol, RTLD_DL_SYMENT) != 0;
    return is_known && symbol != NULL && ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT
               ? symbol->st_size
               : 0;
}

static bool check_abi(const Plugin *plugin, const char *symbol, Error *error) {
    const size_t size = object_size(plugin->function);
    const uint64_t abi = size < sizeof(uint64_t) ? 0 : load_u64(plugin->function);
    if (abi >> 32 == WEIR_ABI >> 32 && abi != WEIR_ABI) {
        error_set(error, ERROR_SQL,
                  "\"%s\" in %s was built for version %u of the plug-in ABI, and this weir has "
                  "version %d",
                  symbol, plugin->path, (uint32_t)abi, WEIR_ABI_VERSION);
        return error_hint(error, "Build it again with this weir's <weir/plugin.h>.");
    }
    if (abi != WEIR_ABI || size < sizeof(WeirFunction)) {
        error_set(error, ERROR_SQL, "\"%s\" in %s is not a WeirFunction", symbol, plugin->path);
        return error_hint(error, "Name the struct, and not a callback. It must have "
                                 ".abi = WEIR_ABI.");
    }
    return true;
}

bool plugin_find_function(Plugin *plugin, void *library, const char *symbol, Error *error) {
    plugin->function = dlsym(library, symbol);
    if (plugin->function == NULL) {
        error_set(error, ERROR_SQL, "%s has no symbol \"%s\"", plugin->path, symbol);
        return error_hint(error, "Define it as WEIR_EXPORT const WeirFunction. `nm -D` lists what "
                                 "a library exports.");
    }
    return check_abi(plugin, symbol, error);
}

/* What is wrong, to follow the function's name, or NULL. */
static const char *find_fault(const WeirFunction *function) {
    const bool is_aggregate = function->kind == WEIR_AGGREGATE;
    const bool is_operator = function->kind == WEIR_OPERATOR;
    const bool has_any_storing =
        function->save != NULL || function->load != NULL || function->release != NULL;
    const struct {
        bool is_so;
        const char *fault;
    } faults[] = {
        {function->kind < WEIR_SCALAR || function->kind > WEIR_OPERATOR, "has no known kind"},
        {(function->flags & ~(uint32_t)KNOWN_FLAGS) != 0, "has an unknown flag"},
        {function->process == NULL, "has no process()"},
        {function->returns == NULL, "does not say what it returns"},
        {is_aggregate && function->finish == NULL, "is an aggregate, but has no finish()"},
        {is_aggregate && function->state_size == 0, "is an aggregate, but has no state_size"},
        {!is_aggregate &&
             (function->retract != NULL || function->merge != NULL || function->finish != NULL),
         "has retract(), merge() or finish(), but is not an aggregate"},
        {!is_operator && (function->on_timer != NULL ||
                          (function->flags & (WEIR_NEEDS_TIME | WEIR_IN_TIME_ORDER))),
         "has on_timer() or a flag about time, but is not an operator"},
        {!is_aggregate && !is_operator && function->state_size > 0,
         "has a state_size, but is neither an aggregate nor an operator"},
        {function->state_size > PLUGIN_MOST_STATE_BYTES,
         "has a state_size over 64 KiB; keep a pointer, with save(), load() and release()"},
        {has_any_storing && (function->save == NULL || function->load == NULL ||
                             function->release == NULL || function->state_size == 0),
         "has some of save(), load() and release(), but needs all three and a state_size"},
    };
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        if (faults[i].is_so) {
            return faults[i].fault;
        }
    }
    return NULL;
}

bool plugin_check(const Plugin *plugin, Error *error) {
    const char *fault = find_fault(plugin->function);
    return fault == NULL ||
           error_set(error, ERROR_SQL, "%s in %s %s", plugin->name, plugin->path, fault);
}

const char *plugin_kind_name(WeirKind kind) {
    static const char *const names[] = {[WEIR_SCALAR] = "a scalar function",
                                        [WEIR_TABLE] = "a table function",
                                        [WEIR_AGGREGATE] = "an aggregate function",
                                        [WEIR_OPERATOR] = "an operator"};
    return names[kind];
}
