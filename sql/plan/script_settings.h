/* The settings in force at a point of a script. */
#pragma once
#include "runtime/config/settings.h"

typedef struct ScriptSettings {
    Arena *arena;
    const PropertyList *initial;    /* From the command line. RESET goes back to them. */
    PropertyList *ignored;          /* As for options_bind(). */
    const Confinement *confinement; /* May be NULL. */
    PropertyList set;
    /* These two are derived by script_settings_update(). `settings` stays the same object for as
     * long as what it holds does. */
    PropertyList in_force;
    const Settings *settings;
} ScriptSettings;

/* Call it first, and after each change. */
MUST_CHECK bool script_settings_update(ScriptSettings *current, Error *error);
/* A NULL key stands for all. */
void script_settings_reset(ScriptSettings *current, const char *key);
