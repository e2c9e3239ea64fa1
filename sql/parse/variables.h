/* ${NAME} and ${NAME:-default} in the values of options and settings. $${ stands for ${ itself. */
#pragma once
#include "runtime/config/options.h"

#define VARIABLE_NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_."

/* The value of an option or a setting, before it is filled in. */
typedef struct WrittenValue {
    const char *key;
    const struct Token *token;
} WrittenValue;

typedef LIST(WrittenValue) WrittenValues;

typedef struct Variables {
    const PropertyList *given; /* They win over the environment. */
    uint64_t hash;             /* Every value that is used is hashed onto it. */
    bool ignores_environment;
    WrittenValues *written; /* If it is set, the parser adds those that it could fill in. */
} Variables;

/* What is filled in is not searched again. No message shows a value. */
MUST_CHECK bool variables_expand(Variables *variables, Arena *arena, const char *text,
                                 SqlPosition position, const char **expanded, Error *error);
