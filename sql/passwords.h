/* Takes the passwords out of a script, so that it can be stored and shown. */
#pragma once
#include "runtime/config/options.h"

typedef struct ClearedScript {
    /* It means the same, given the variables. In comments the passwords are starred out. */
    const char *text;
    PropertyList variables;       /* The new ones, named SECRET_1 and so on. */
    LIST(const char *) passwords; /* All that it uses, those of earlier variables too. */
} ClearedScript;

/* It sees only the given variables. What has a syntax error may be left as it is. */
ClearedScript passwords_take_out(Arena *arena, Slice script, const PropertyList *variables);
