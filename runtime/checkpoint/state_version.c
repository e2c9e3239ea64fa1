#include "runtime/checkpoint/state_version.h"

#include <inttypes.h>

static const StateVersion *find_version(const StateVersions *versions, const char *function) {
    for (size_t i = 0; i < versions->count; i++) {
        if (strcmp(versions->items[i].function, function) == 0) {
            return &versions->items[i];
        }
    }
    return NULL;
}

static const char *conflict(Arena *arena, const StateVersion *own, const StateVersion *stored) {
    if (stored->version > own->version) {
        return arena_printf(arena,
                            "%s has state_version %" PRIu64 ", and the stored state has the later "
                            "version %" PRIu64,
                            own->function, own->version, stored->version);
    }
    if (stored->oldest_version < own->version && !own->can_migrate) {
        return arena_printf(arena,
                            "%s has state_version %" PRIu64 ", and no migrate() for the stored "
                            "state of version %" PRIu64,
                            own->function, own->version, stored->oldest_version);
    }
    if (stored->version == own->version && stored->size != own->size) {
        return arena_printf(arena,
                            "%s has changed its state_size or its save(), but not its "
                            "state_version",
                            own->function);
    }
    if (stored->size != 0 && own->size == 0) {
        return arena_printf(arena,
                            "%s has no state_size any more, so its structs cannot be migrated",
                            own->function);
    }
    return stored->merges == own->merges
               ? NULL
               : arena_printf(arena, "%s has %s its merge()", own->function,
                              own->merges ? "gained" : "lost");
}

const char *state_versions_conflict(Arena *arena, const StateVersions *own,
                                    const StateVersions *stored) {
    const char *reason = NULL;
    for (size_t i = 0; reason == NULL && i < own->count; i++) {
        const StateVersion *earlier = find_version(stored, own->items[i].function);
        reason = earlier == NULL ? NULL : conflict(arena, &own->items[i], earlier);
    }
    return reason;
}

StateVersions state_versions_succeed(Arena *arena, const StateVersions *own,
                                     const StateVersions *stored) {
    StateVersions versions = {0};
    for (size_t i = 0; i < own->count; i++) {
        StateVersion version = own->items[i];
        const StateVersion *earlier = find_version(stored, version.function);
        version.oldest_version = earlier == NULL ? version.version : earlier->oldest_version;
        ARENA_PUSH(arena, &versions, version);
    }
    return versions;
}
