/* The command line. */
#pragma once
#include "runtime/config/options.h"

typedef struct Arguments {
    const char *command;     /* NULL if none was given. */
    const char *script_path; /* Or the folder that some commands take in its place. */
    const char *target_path; /* Of a new savepoint. */
    PropertyList settings;
    PropertyList variables;
    const char *result_style;
    const char *state_folder;
    const char *savepoint_path;
    const char *listen_address;
    int64_t operator_number; /* 0 if none was given. */
    bool is_fresh;
    bool allows_state_loss;
    bool wants_dump;
    bool wants_help;
    bool wants_version;
} Arguments;

extern const char arguments_usage[];

MUST_CHECK bool arguments_parse(Arena *arena, int count, char **words, Arguments *arguments,
                                Error *error);
