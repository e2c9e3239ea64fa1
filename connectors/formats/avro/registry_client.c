#include "connectors/formats/avro/registry_client.h"

#include "connectors/http_service.h"
#include "runtime/text/json_values.h"

#include <inttypes.h>

/* A worker waits for these, and so does a stop of the job. */
#define CONNECT_TIMEOUT_MS 5000
#define REQUEST_TIMEOUT_MS 10000
#define CONTENT_TYPE "application/vnd.schemaregistry.v1+json"
#define SCHEMA_NOT_FOUND 40403
#define MOST_REFERENCES 1000

typedef LIST(const char *) Texts;

struct RegistryClient {
    const RegistryOptions *options;
    Texts urls;
    size_t current_url;
    HttpServiceOptions http;
    HttpCaller caller;
    Arena arena;
};

/* One schema being put together from those that it refers to. */
typedef struct Assembly {
    RegistryClient *client;
    Arena *arena;
    AvroDefinitions definitions;
    Texts fetched_paths;
} Assembly;

static Texts split_urls(Arena *arena, const char *text) {
    Texts urls = {0};
    do {
        text += strspn(text, ", ");
        Slice url = {text, strcspn(text, ",")};
        text += url.length;
        while (slice_ends_with(url, SLICE("/")) || slice_ends_with(url, SLICE(" "))) {
            url.length--;
        }
        ARENA_PUSH(arena, &urls, arena_string(arena, url));
    } while (text[strspn(text, ", ")] != '\0');
    return urls;
}

static HttpServiceOptions http_options(Arena *arena, const RegistryOptions *options) {
    HttpServiceOptions http = {.ca_file = options->ca_file,
                               .connect_timeout_ms = CONNECT_TIMEOUT_MS,
                               .request_timeout_ms = REQUEST_TIMEOUT_MS};
    ARENA_PUSH(arena, &http.headers, (Property){"Accept", CONTENT_TYPE ", application/json"});
    ARENA_PUSH(arena, &http.headers, (Property){"Content-Type", CONTENT_TYPE});
    if (options->bearer_token != NULL) {
        const char *login = arena_printf(arena, "Bearer %s", options->bearer_token);
        ARENA_PUSH(arena, &http.headers, (Property){"Authorization", login});
    }
    const char *colon = options->user_info == NULL ? NULL : strchr(options->user_info, ':');
    if (colon != NULL) {
        http.username =
            arena_string(arena, (Slice){options->user_info, (size_t)(colon - options->user_info)});
        http.password = colon + 1;
    }
    return http;
}

bool registry_check_options(const RegistryOptions *options, Error *error) {
    if (options->user_info != NULL && strchr(options->user_info, ':') == NULL) {
        return error_set(error, ERROR_SQL, "'basic-auth.user-info' must be 'USER:PASSWORD'");
    }
    if (options->user_info != NULL && options->bearer_token != NULL) {
        return error_set(error, ERROR_SQL,
                         "'basic-auth.user-info' and 'bearer-auth.token' exclude each other");
    }
    Arena arena = {0};
    const Texts urls = split_urls(&arena, options->urls);
    const HttpServiceOptions http = http_options(&arena, options);
    bool is_sound = http_service_check_options(&http, error);
    for (size_t i = 0; is_sound && i < urls.count; i++) {
        is_sound = http_service_check_url("url", urls.items[i], error);
    }
    arena_free(&arena);
    return is_sound || error_context(error, "for the schema registry");
}

RegistryClient *registry_client_create(const RegistryOptions *options) {
    RegistryClient *client = MEMORY_NEW(RegistryClient, 1);
    client->options = options;
    client->urls = split_urls(&client->arena, options->urls);
    client->http = http_options(&client->arena, options);
    http_caller_open(&client->caller, &client->http);
    return client;
}

void registry_client_destroy(RegistryClient *client) {
    if (client != NULL) {
        http_caller_close(&client->caller);
        arena_free(&client->arena);
        free(client);
    }
}

/* Tries each server once, from the one that answered last. */
static bool send_to_any(RegistryClient *client, const char *path, Slice body, Error *error) {
    for (size_t tries = 0; tries < client->urls.count; tries++) {
        char *url = memory_printf("%s%s", client->urls.items[client->current_url], path);
        const HttpRequest request = {body.length == 0 ? "GET" : "POST", url, .body = body};
        const bool succeeded = http_caller_send(&client->caller, request, error);
        free(url);
        if (succeeded || error->code != ERROR_UNAVAILABLE) {
            return succeeded;
        }
        client->current_url = (client->current_url + 1) % client->urls.count;
    }
    return false;
}

/* NULL if it is not JSON. */
static json_t *last_reply(const RegistryClient *client) {
    const Buffer *body = &client->caller.reply.body;
    return json_loadb(body->data, body->length, 0, NULL);
}

/* The caller owns *reply, which is an object with that member. */
static bool call(RegistryClient *client, const char *path, Slice body, const char *member,
                 json_t **reply, Error *error) {
    if (!send_to_any(client, path, body, error)) {
        error->code = error->code == ERROR_DATA ? ERROR_REFUSED : error->code;
        return false;
    }
    *reply = last_reply(client);
    const json_t *value = json_object_get(*reply, member);
    if (body.length == 0 ? json_is_string(value) : json_is_integer(value)) {
        return true;
    }
    json_decref(*reply);
    error_set(error, ERROR_REFUSED, "the answer to %s has no \"%s\"", path, member);
    return error_hint(error, "Check that the format's 'url' is that of a schema registry.");
}

static const char *subject_path(Arena *arena, const char *subject, const char *ending) {
    Buffer escaped = {0};
    http_escape(&escaped, subject, "");
    const char *path = arena_printf(arena, "/subjects/%s%s", buffer_string(&escaped), ending);
    buffer_free(&escaped);
    return path;
}

static bool fetch(Assembly *assembly, const char *path, const AvroSchema **schema, Error *error);

static bool fetch_reference(Assembly *assembly, const json_t *reference, Error *error) {
    const char *subject = json_text_at(reference, "subject");
    const char *ending =
        arena_printf(assembly->arena, "/versions/%lld", json_integer_at(reference, "version"));
    const char *path = subject_path(assembly->arena, subject == NULL ? "" : subject, ending);
    for (size_t i = 0; i < assembly->fetched_paths.count; i++) {
        if (strcmp(assembly->fetched_paths.items[i], path) == 0) {
            return true;
        }
    }
    if (assembly->fetched_paths.count == MOST_REFERENCES) {
        return error_set(error, ERROR_DATA, "it refers to more than %d others", MOST_REFERENCES);
    }
    ARENA_PUSH(assembly->arena, &assembly->fetched_paths, path);
    const AvroSchema *unused = NULL;
    return fetch(assembly, path, &unused, error);
}

static bool parse_reply(Assembly *assembly, const json_t *reply, const AvroSchema **schema,
                        Error *error) {
    const char *language = json_text_at(reply, "schemaType");
    if (language != NULL && strcmp(language, "AVRO") != 0) {
        return error_set(error, ERROR_DATA, "it is for %s, and not for Avro", language);
    }
    const json_t *references = json_object_get(reply, "references");
    for (size_t i = 0; i < json_array_size(references); i++) {
        TRY(fetch_reference(assembly, json_array_get(references, i), error));
    }
    return avro_schema_parse(assembly->arena, json_text_at(reply, "schema"), &assembly->definitions,
                             schema, error);
}

static bool fetch(Assembly *assembly, const char *path, const AvroSchema **schema, Error *error) {
    json_t *reply = NULL;
    TRY(call(assembly->client, path, (Slice){0}, "schema", &reply, error));
    const bool succeeded = parse_reply(assembly, reply, schema, error);
    json_decref(reply);
    return succeeded;
}

/* A proxy, or a wrong path, gives a 404 too. */
static bool says_not_found(const RegistryClient *client) {
    TRY(client->caller.reply.status == 404);
    json_t *reply = last_reply(client);
    const bool is_not_found = json_integer_at(reply, "error_code") == SCHEMA_NOT_FOUND;
    json_decref(reply);
    return is_not_found;
}

bool registry_fetch_schema(RegistryClient *client, Arena *arena, uint32_t id,
                           const AvroSchema **schema, Error *error) {
    Assembly assembly = {client, arena};
    /* Its ids are Java's int, and it takes a larger number for a wrong path. */
    const bool can_exist = id <= INT32_MAX;
    if (can_exist &&
        fetch(&assembly, arena_printf(arena, "/schemas/ids/%" PRIu32, id), schema, error)) {
        return true;
    }
    if (!can_exist || (assembly.fetched_paths.count == 0 && says_not_found(client))) {
        return error_set(error, ERROR_DATA, "the schema registry has no schema %" PRIu32, id);
    }
    return error_context(error, "cannot get schema %" PRIu32 " from the schema registry", id);
}

bool registry_find_id(RegistryClient *client, const char *schema, uint32_t *id, Error *error) {
    const RegistryOptions *options = client->options;
    const bool registers = options->registers_schemas;
    const char *path = subject_path(&client->arena, options->subject, registers ? "/versions" : "");
    json_t *request = json_pack("{s:o}", "schema", json_text(schema));
    Buffer body = {0};
    json_append(&body, request);
    json_decref(request);
    json_t *reply = NULL;
    const bool succeeded = call(client, path, buffer_slice(&body), "id", &reply, error);
    buffer_free(&body);
    if (!succeeded) {
        if (client->caller.reply.status == 409) {
            error_hint(error, "The subject's earlier versions rule this schema out. A column that "
                              "is added must be nullable.");
        }
        return error_context(error, "cannot %s the table's schema under the subject \"%s\"",
                             registers ? "register" : "find", options->subject);
    }
    *id = (uint32_t)json_integer_at(reply, "id");
    json_decref(reply);
    return true;
}
