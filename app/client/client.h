/* Calls `weir serve`, for the commands that manage its jobs. */
#pragma once
#include "app/arguments.h"
#include "runtime/remote/http.h"
#include "runtime/text/json_values.h"

typedef struct Client {
    Arena *arena;
    const char *url;
    const char *authorization;
    HttpConfig config;
    HttpClient *http;
    json_t *reply; /* Of the last call, even one that was refused. */
} Client;

/* Connects to nothing yet. Close it even after a failure. */
MUST_CHECK bool client_open(Arena *arena, const Arguments *arguments, Client *client, Error *error);
void client_close(Client *client);

/* Takes over the body, which may be NULL. If the server refuses, `error` is its last problem. */
MUST_CHECK bool client_call(Client *client, const char *method, const char *path, json_t *body,
                            Error *error);
/* Gives /jobs/ID, for a job's name or id. */
MUST_CHECK bool client_find_job(Client *client, const char *name, const char **path, Error *error);
