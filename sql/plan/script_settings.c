#include "sql/plan/script_settings.h"

/* Whether each key of `a` that means something has the same value in `b`. */
static bool is_kept(const ScriptSettings *current, const PropertyList *a, const PropertyList *b) {
    for (size_t i = 0; i < a->count; i++) {
        const char *key = a->items[i].key;
        const Property *other = property_find(b, key);
        TRY(property_find(current->ignored, key) != NULL ||
            (other != NULL && strcmp(other->value, property_find(a, key)->value) == 0));
    }
    return true;
}

bool script_settings_update(ScriptSettings *current, Error *error) {
    TRY(current->confinement == NULL ||
        settings_check_confined(current->arena, current->initial, &current->set,
                                current->confinement, error));
    PropertyList given = {0};
    properties_append(current->arena, &given, current->initial);
    properties_append(current->arena, &given, &current->set);
    const Settings *settings = NULL;
    TRY(settings_bind(current->arena, &given, &settings, current->ignored, error));
    if (current->settings == NULL || !is_kept(current, &given, &current->in_force) ||
        !is_kept(current, &current->in_force, &given)) {
        current->settings = settings;
    }
    current->in_force = given;
    return true;
}

void script_settings_reset(ScriptSettings *current, const char *key) {
    size_t kept = 0;
    for (size_t i = 0; key != NULL && i < current->set.count; i++) {
        if (strcmp(current->set.items[i].key, key) != 0) {
            current->set.items[kept++] = current->set.items[i];
        }
    }
    current->set.count = kept;
}
