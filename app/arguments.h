/* The command line. */
#pragma once
#include "runtime/base/buffer.h"
#include "runtime/config/options.h"

/* Each flag belongs to some of these, and each command takes the flags of some. */
typedef enum FlagGroup {
    FLAGS_RUN = 1 << 0,
    FLAGS_STATE = 1 << 1,
    FLAGS_SERVE = 1 << 2,
    FLAGS_CLIENT = 1 << 3,
    FLAGS_SUBMIT = 1 << 4,
    FLAGS_LIST = 1 << 5,
    FLAGS_LOGS = 1 << 6,
    FLAGS_INFER = 1 << 7,
    FLAGS_TAIL = 1 << 8,
    FLAGS_START = 1 << 9,
} FlagGroup;

typedef LIST(const char *) TextList;

/* A text that was not given is NULL, and a number 0 unless it says otherwise. */
typedef struct Arguments {
    const char *command;
    TextList operands;
    const char *script_path; /* The first operand. Some commands take a folder in its place. */
    uint64_t given_flags;    /* A bit for each. */
    bool wants_help;
    bool wants_version;

    PropertyList settings;
    PropertyList variables;
    const char *result_style;
    const char *state_folder;
    const char *savepoint_path;
    const char *listen_address;
    int64_t operator_number;
    bool is_fresh;
    bool allows_state_loss;
    bool wants_dump;

    const char *jobs_folder;
    TextList data_folders;
    TextList job_addresses;
    const char *plugin_folder;
    int64_t memory_bytes;
    int64_t review_interval_ms;
    const char *certificate_path;
    const char *key_path;

    const char *server_url;
    const char *token_path;
    const char *authority_path;
    const char *name;
    bool updates;
    bool follows;

    const char *servers; /* Kafka's. */
    PropertyList properties;
    const char *topic;
    const char *since;
    int64_t offset;    /* -1 if absent. */
    int64_t partition; /* -1 if absent. */
    const char *grep;
    int64_t limit;
    bool no_follow;
} Arguments;

MUST_CHECK bool arguments_parse(Arena *arena, int count, char **words, Arguments *arguments,
                                Error *error);
/* Fails if a flag was given that is in none of these groups. */
MUST_CHECK bool arguments_check_flags(const Arguments *arguments, unsigned groups, Error *error);
/* A line for each flag of these groups. */
void arguments_describe_flags(unsigned groups, Buffer *text);
