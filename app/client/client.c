#include "app/client/client.h"

#include "app/rest/tokens.h"
#include "app/task/protocol.h"
#include "runtime/base/suggest.h"

#define DEFAULT_URL "http://127.0.0.1:8081"
#define CONNECT_TIMEOUT_MS 10000
/* A call may wait for its turn and then for its task. */
#define STALL_TIMEOUT_MS 120000

static const char *choose_url(Arena *arena, const char *url) {
    url = url != NULL ? url : getenv("WEIR_SERVER");
    if (url == NULL || url[0] == '\0') {
        return DEFAULT_URL;
    }
    const int length = (int)strlen(url) - (url[strlen(url) - 1] == '/');
    return arena_printf(arena, "%s%.*s", strstr(url, "://") == NULL ? "http://" : "", length, url);
}

static bool find_token(Arena *arena, const char *path, const char **token, Error *error) {
    if (path != NULL) {
        return token_read_file(arena, path, token, error);
    }
    *token = getenv("WEIR_TOKEN");
    if (*token == NULL || **token == '\0') {
        error_set(error, ERROR_SQL, "the server's token is needed");
        return error_hint(error, "Set WEIR_TOKEN, or pass --token-file with the file \"token\" of "
                                 "the server's --jobs folder.");
    }
    return token_check(*token, "WEIR_TOKEN", error);
}

bool client_open(Arena *arena, const Arguments *arguments, Client *client, Error *error) {
    *client = (Client){arena, choose_url(arena, arguments->server_url),
                       .config = {CONNECT_TIMEOUT_MS, STALL_TIMEOUT_MS, arguments->authority_path}};
    /* A proxy could read the token of a plain request. */
    client->config.skips_proxy = strncmp(client->url, "https://", strlen("https://")) != 0;
    const char *token = NULL;
    TRY(find_token(arena, arguments->token_path, &token, error));
    client->authorization = arena_printf(arena, "Bearer %s", token);
    client->http = http_client_create(&client->config);
    return true;
}

void client_close(Client *client) {
    http_client_destroy(client->http);
    json_decref(client->reply);
}

static bool judge(const Client *client, long status, Error *error) {
    const json_t *problems = json_object_get(client->reply, "problems");
    if (client->reply == NULL || (status >= 300 && problems == NULL)) {
        return error_set(error, ERROR_REFUSED, "%s does not answer as weir does (status %ld)",
                         client->url, status);
    }
    return status < 300 || error_of_problem(json_array_get(problems, json_array_size(problems) - 1),
                                            status == 400 ? ERROR_SQL : ERROR_REFUSED, error);
}

bool client_call(Client *client, const char *method, const char *path, json_t *body, Error *error) {
    Buffer text = {0};
    if (body != NULL) {
        json_append(&text, body);
    }
    char *url = memory_printf("%s%s", client->url, path);
    Property headers[] = {{"Authorization", client->authorization},
                          {"Content-Type", "application/json"}};
    const HttpRequest request = {method, url, .headers = {headers, COUNT_OF(headers)},
                                 .body = buffer_slice(&text)};
    HttpReply reply = {0};
    const bool is_answered = http_send(client->http, &request, &reply, error);
    const long status = reply.status;
    json_decref(client->reply);
    client->reply = json_loadb(reply.body.data, reply.body.length, JSON_ALLOW_NUL, NULL);
    http_reply_free(&reply);
    free(url);
    buffer_free(&text);
    json_decref(body);
    if (!is_answered) {
        error_context(error, "cannot reach %s", client->url);
        return error_hint(error,
                          "Is `weir serve` running there? --server or WEIR_SERVER names another.");
    }
    return judge(client, status, error);
}

bool client_find_job(Client *client, const char *name, const char **path, Error *error) {
    TRY(name != NULL || error_set(error, ERROR_SQL, "name a job; `weir list` shows them"));
    TRY(client_call(client, "GET", "/jobs/overview", NULL, error));
    Suggestion suggestion = {.typed = name};
    size_t index = 0;
    json_t *job = NULL;
    json_array_foreach(json_object_get(client->reply, "jobs"), index, job) {
        const char *id = NULL;
        const char *known = NULL;
        if (json_unpack(job, "{ss ss}", "jid", &id, "name", &known) != 0) {
            continue;
        }
        if (strcmp(id, name) == 0 || strcmp(known, name) == 0) {
            *path = arena_printf(client->arena, "/jobs/%s", id);
            return true;
        }
        suggestion_offer(&suggestion, known);
    }
    error_set(error, ERROR_IO, "%s has no job \"%s\"", client->url, name);
    suggestion_hint(&suggestion, error);
    return false;
}
