/* Flink's s3.* keys. A text that is not given is NULL. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

typedef struct S3Settings {
    const char *endpoint;
    const char *region;
    const char *access_key;
    const char *secret_key;
    const char *session_token;
    bool uses_path_style;
    bool uses_tls; /* With an endpoint that has no scheme. */
    int64_t most_attempts;
    int64_t connect_timeout_ms;
    int64_t stall_timeout_ms;
} S3Settings;
