/* The REST calls of `weir serve`, which openapi.yaml describes. */
#pragma once
#include "app/rest/tokens.h"
#include "app/serve/savepoints.h"
#include "runtime/remote/http_server.h"

#include <semaphore.h>

/* How many processes the calls may have at once. Previews last long, and must not keep others out.
 */
#define REST_MOST_ERRANDS 8
#define REST_MOST_PREVIEWS 8

typedef struct Rest {
    const ServerConfig *config;
    Roster *roster;
    Supervisor *supervisor;
    Savepoints *savepoints;
    Tokens tokens;
    sem_t errand_places;
    sem_t preview_places;
} Rest;

/* For an HttpService whose context is a Rest. */
size_t rest_most_body_bytes(void *rest, HttpCall *http);
void rest_answer(void *rest, HttpCall *http);
