#include "connectors/http_service.h"

#include "runtime/base/secrets.h"
#include "runtime/data/value_text.h"
#include "runtime/types/number_text.h"

#include <ctype.h>
#include <strings.h>

#define DEFAULT_CONNECT_TIMEOUT_MS 10000
#define DEFAULT_REQUEST_TIMEOUT_MS 30000
#define SHOWN_BODY_BYTES 300
/* Far more than is shown, so that no secret is cut in two before it is hidden. */
#define SEARCHED_BODY_BYTES (64 * KIB)
/* A shorter part of a URL or of a header is a word rather than a token. */
#define SHORTEST_TOKEN_BYTES 8

static size_t scheme_length(const char *url) {
    if (strncasecmp(url, "http://", strlen("http://")) == 0) {
        return strlen("http://");
    }
    return strncasecmp(url, "https://", strlen("https://")) == 0 ? strlen("https://") : 0;
}

bool http_service_check_url(const char *option, const char *url, Error *error) {
    const size_t start = scheme_length(url);
    bool is_sound = start > 0 && strcspn(url + start, "/?#") > 0;
    for (const char *at = url; *at != '\0'; at++) {
        is_sound &= (uint8_t)*at > ' ' && *at != 0x7f;
    }
    return is_sound || error_set(error, ERROR_SQL,
                                 "'%s' must be an http:// or https:// URL, without spaces", option);
}

bool http_service_check_options(const HttpServiceOptions *options, Error *error) {
    for (size_t i = 0; i < options->headers.count; i++) {
        const Property *header = &options->headers.items[i];
        size_t length = 0;
        while (isalnum((uint8_t)header->key[length]) || header->key[length] == '-' ||
               header->key[length] == '_') {
            length++;
        }
        TRY((length > 0 && header->key[length] == '\0') ||
            error_at(error, header->position, "\"%s\" cannot be a header's name", header->key));
        TRY(strpbrk(header->value, "\r\n") == NULL ||
            error_at(error, header->position, "the header %s holds a line break", header->key));
    }
    return options->password == NULL || options->username != NULL ||
           error_set(error, ERROR_SQL, "there is a password, but no user name");
}

const char *http_service_shown_url(Arena *arena, const char *url) {
    const size_t start = scheme_length(url);
    const char *login_end = memrchr(url + start, '@', strcspn(url + start, "/?#"));
    const char *host = login_end == NULL ? url + start : login_end + 1;
    return arena_printf(arena, "%.*s%.*s", (int)start, url, (int)strcspn(host, "/?#"), host);
}

void http_caller_open(HttpCaller *caller, const HttpServiceOptions *options) {
    *caller = (HttpCaller){
        options,
        {options->connect_timeout_ms > 0 ? options->connect_timeout_ms : DEFAULT_CONNECT_TIMEOUT_MS,
         options->request_timeout_ms > 0 ? options->request_timeout_ms : DEFAULT_REQUEST_TIMEOUT_MS,
         options->ca_file}};
    caller->client = http_client_create(&caller->config);
}

void http_caller_close(HttpCaller *caller) {
    http_client_destroy(caller->client);
    http_reply_free(&caller->reply);
}

static ErrorCode code_of_status(long status) {
    if (status == 408 || status == 425 || status == 429 || status >= 500) {
        return ERROR_UNAVAILABLE;
    }
    return status == 400 || status == 409 || status == 413 || status == 422 ? ERROR_DATA
                                                                            : ERROR_REFUSED;
}

static void add_tokens(Arena *arena, SecretList *secrets, const char *text,
                       const char *separators) {
    while (*text != '\0') {
        const Slice token = {text, strcspn(text, separators)};
        if (token.length >= SHORTEST_TOKEN_BYTES) {
            ARENA_PUSH(arena, secrets, token);
        }
        text += MAX(token.length, 1);
    }
}

static SecretList secrets_of(Arena *arena, const HttpServiceOptions *options, const char *url) {
    SecretList secrets = {0};
    if (options->password != NULL) {
        ARENA_PUSH(arena, &secrets, slice_of(options->password));
    }
    for (size_t i = 0; i < options->headers.count; i++) {
        add_tokens(arena, &secrets, options->headers.items[i].value, " ");
    }
    if (options->has_secret_url) {
        const char *target = url + scheme_length(url);
        target += strcspn(target, "/?#");
        ARENA_PUSH(arena, &secrets, slice_of(target));
        ARENA_PUSH(arena, &secrets, (Slice){target, strcspn(target, "?#")});
        add_tokens(arena, &secrets, target, "/?#&=");
    }
    return secrets;
}

/* Servers often repeat the path or the token that they turn down. */
static const char *shown_body(HttpCaller *caller, const char *url) {
    HttpReply *reply = &caller->reply;
    Buffer body = {0};
    buffer_append(&body, reply->body.data, MIN(reply->body.length, SEARCHED_BODY_BYTES));
    while (body.length > 0 && isspace((uint8_t)body.data[body.length - 1])) {
        body.length--;
    }
    secrets_star_out_listed(secrets_of(&reply->arena, caller->options, url), &body);
    const char *shown = value_excerpt(&reply->arena, buffer_slice(&body), SHOWN_BODY_BYTES);
    buffer_free(&body);
    return shown;
}

static bool judge_reply(HttpCaller *caller, const char *url, Error *error) {
    HttpReply *reply = &caller->reply;
    if (reply->status >= 200 && reply->status < 300) {
        return true;
    }
    const char *asked = http_reply_header(reply, "Retry-After");
    int64_t seconds = 0;
    if (asked != NULL && integer_parse(slice_of(asked), &seconds)) {
        caller->retry_after_ms = MIN(MAX(seconds, 0), INT32_MAX) * 1000;
    }
    const char *body = shown_body(caller, url);
    return error_set(error, code_of_status(reply->status), "status %ld%s%s", reply->status,
                     body[0] == '\0' ? "" : ": ", body);
}

bool http_caller_send(HttpCaller *caller, HttpRequest request, Error *error) {
    const HttpServiceOptions *options = caller->options;
    Arena arena = {0};
    PropertyList headers = {0};
    properties_append(&arena, &headers, &options->headers);
    for (size_t i = 0; i < request.headers.count; i++) {
        bool is_replaced = false;
        for (size_t own = 0; own < options->headers.count; own++) {
            is_replaced |=
                strcasecmp(options->headers.items[own].key, request.headers.items[i].key) == 0;
        }
        if (!is_replaced) {
            ARENA_PUSH(&arena, &headers, request.headers.items[i]);
        }
    }
    /* Or else libcurl waits for leave to send each body. */
    ARENA_PUSH(&arena, &headers, (Property){"Expect", ""});
    request.headers = headers;
    request.user = options->username;
    request.password = options->password;
    caller->retry_after_ms = 0;
    const bool is_answered = http_send(caller->client, &request, &caller->reply, error);
    caller->reply.status = is_answered ? caller->reply.status : 0;
    const bool succeeded = (is_answered && judge_reply(caller, request.url, error)) ||
                           error_context(error, "%s", http_service_shown_url(&arena, request.url));
    arena_free(&arena);
    return succeeded;
}
