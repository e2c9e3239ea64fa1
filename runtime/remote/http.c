#include "runtime/remote/http.h"

#include <ctype.h>
#include <curl/curl.h>
#include <pthread.h>
#include <strings.h>

/* A server that is not what we take it for must not fill the memory. */
#define MOST_REPLY_BYTES (64 * MIB)

struct HttpClient {
    const HttpConfig *config;
    pthread_mutex_t mutex;
    LIST(CURL *) idle_handles; /* Each has connections of its own. */
};

typedef struct Transfer {
    const HttpRequest *request;
    HttpReply *reply;
    size_t sent_bytes;
    char problem[CURL_ERROR_SIZE];
} Transfer;

static void start_library(void) {
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

HttpClient *http_client_create(const HttpConfig *config) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
    HttpClient *client = MEMORY_NEW(HttpClient, 1);
    *client = (HttpClient){.config = config, .mutex = PTHREAD_MUTEX_INITIALIZER};
    return client;
}

void http_client_destroy(HttpClient *client) {
    if (client == NULL) {
        return;
    }
    for (size_t i = 0; i < client->idle_handles.count; i++) {
        curl_easy_cleanup(client->idle_handles.items[i]);
    }
    free(client->idle_handles.items);
    free(client);
}

static CURL *take_handle(HttpClient *client) {
    pthread_mutex_lock(&client->mutex);
    CURL *handle = client->idle_handles.count > 0
                       ? client->idle_handles.items[--client->idle_handles.count]
                       : memory_checked(curl_easy_init());
    pthread_mutex_unlock(&client->mutex);
    return handle;
}

static void give_back_handle(HttpClient *client, CURL *handle) {
    curl_easy_reset(handle);
    pthread_mutex_lock(&client->mutex);
    LIST_PUSH(&client->idle_handles, handle);
    pthread_mutex_unlock(&client->mutex);
}

static size_t give_body(char *to, size_t size, size_t count, void *context) {
    Transfer *transfer = context;
    const Slice rest = slice_skip(transfer->request->body, transfer->sent_bytes);
    const size_t length = MIN(size * count, rest.length);
    bytes_copy(to, rest.data, length);
    transfer->sent_bytes += length;
    return length;
}

/* libcurl starts over when a connection that it had kept turns out to be closed. */
static int rewind_body(void *context, curl_off_t offset, int origin) {
    Transfer *transfer = context;
    transfer->sent_bytes = (size_t)offset;
    return CURL_SEEKFUNC_OK;
}

static size_t take_body(const char *bytes, size_t size, size_t count, void *context) {
    Buffer *body = &((Transfer *)context)->reply->body;
    if (body->length + size * count > MOST_REPLY_BYTES) {
        return 0;
    }
    buffer_append(body, bytes, size * count);
    return size * count;
}

static bool is_out_of_patience(const HttpRequest *request) {
    return request->patience != NULL && patience_has_ended(request->patience);
}

static int is_cancelled(void *context, curl_off_t to_receive, curl_off_t received,
                        curl_off_t to_send, curl_off_t sent) {
    const HttpRequest *request = ((const Transfer *)context)->request;
    return (request->is_cancelled != NULL && *request->is_cancelled) || is_out_of_patience(request);
}

static void set_config(CURL *handle, const HttpConfig *config) {
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(handle, CURLOPT_PROXY, config->skips_proxy ? "" : NULL);
    curl_easy_setopt(handle, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(handle, CURLOPT_USERAGENT, "weir/" WEIR_VERSION);
    curl_easy_setopt(handle, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT_MS,
                     (long)MIN(config->connect_timeout_ms, INT32_MAX));
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME,
                     (long)(MIN(config->stall_timeout_ms, INT32_MAX) + 999) / 1000);
    if (config->ca_file != NULL) {
        curl_easy_setopt(handle, CURLOPT_CAINFO, config->ca_file);
    }
    if (config->signing != NULL) {
        curl_easy_setopt(handle, CURLOPT_AWS_SIGV4, config->signing);
    }
}

static void set_transfer(CURL *handle, Transfer *transfer) {
    const HttpRequest *request = transfer->request;
    curl_easy_setopt(handle, CURLOPT_URL, request->url);
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(handle, CURLOPT_USERNAME, request->user);
    curl_easy_setopt(handle, CURLOPT_PASSWORD, request->password);
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, transfer->problem);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, is_cancelled);
    curl_easy_setopt(handle, CURLOPT_XFERINFODATA, transfer);
    if (strcmp(request->method, "PUT") == 0 || strcmp(request->method, "POST") == 0) {
        curl_easy_setopt(handle, CURLOPT_UPLOAD, 1L);
        curl_easy_setopt(handle, CURLOPT_INFILESIZE_LARGE, (curl_off_t)request->body.length);
        curl_easy_setopt(handle, CURLOPT_READFUNCTION, give_body);
        curl_easy_setopt(handle, CURLOPT_READDATA, transfer);
        curl_easy_setopt(handle, CURLOPT_SEEKFUNCTION, rewind_body);
        curl_easy_setopt(handle, CURLOPT_SEEKDATA, transfer);
    }
}

static bool list_headers(const PropertyList *headers, struct curl_slist **lines, Error *error) {
    for (size_t i = 0; i < headers->count; i++) {
        const Property *header = &headers->items[i];
        char *line = memory_printf("%s: %s", header->key, header->value);
        const bool is_one_line = strpbrk(line, "\r\n") == NULL;
        *lines = memory_checked(curl_slist_append(*lines, line));
        free(line);
        TRY(is_one_line ||
            error_set(error, ERROR_REFUSED, "the header %s holds a line break", header->key));
    }
    return true;
}

static void take_head(CURL *handle, HttpReply *reply) {
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &reply->status);
    struct curl_header *header = NULL;
    while ((header = curl_easy_nextheader(handle, CURLH_HEADER, -1, header)) != NULL) {
        const Property copy = {arena_strdup(&reply->arena, header->name),
                               arena_strdup(&reply->arena, header->value)};
        ARENA_PUSH(&reply->arena, &reply->headers, copy);
    }
}

static bool report_failure(CURLcode code, const char *problem, Error *error) {
    const char *cause = problem[0] != '\0' ? problem : curl_easy_strerror(code);
    switch (code) {
    case CURLE_ABORTED_BY_CALLBACK:
        return error_set(error, ERROR_CANCELLED, "the job is ending");
    case CURLE_WRITE_ERROR:
        return error_set(error, ERROR_REFUSED, "the reply is longer than %d MiB",
                         (int)(MOST_REPLY_BYTES / MIB));
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_URL_MALFORMAT:
        return error_set(error, ERROR_REFUSED, "%s", cause);
    default:
        return error_set(error, ERROR_UNAVAILABLE, "%s", cause);
    }
}

static bool perform(HttpClient *client, Transfer *transfer, const struct curl_slist *headers,
                    Error *error) {
    CURL *handle = take_handle(client);
    set_config(handle, client->config);
    set_transfer(handle, transfer);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
    const CURLcode code = curl_easy_perform(handle);
    take_head(handle, transfer->reply);
    give_back_handle(client, handle);
    if (code == CURLE_ABORTED_BY_CALLBACK && is_out_of_patience(transfer->request)) {
        return error_set(error, ERROR_UNAVAILABLE, "no answer came before the job had to end");
    }
    return code == CURLE_OK || report_failure(code, transfer->problem, error);
}

bool http_send(HttpClient *client, const HttpRequest *request, HttpReply *reply, Error *error) {
    arena_reset(&reply->arena);
    reply->headers = (PropertyList){0};
    reply->body.length = 0;
    Transfer transfer = {request, reply};
    struct curl_slist *headers = NULL;
    const bool succeeded = list_headers(&request->headers, &headers, error) &&
                           perform(client, &transfer, headers, error);
    curl_slist_free_all(headers);
    return succeeded;
}

const char *http_reply_header(const HttpReply *reply, const char *name) {
    for (size_t i = 0; i < reply->headers.count; i++) {
        if (strcasecmp(reply->headers.items[i].key, name) == 0) {
            return reply->headers.items[i].value;
        }
    }
    return NULL;
}

void http_reply_free(HttpReply *reply) {
    buffer_free(&reply->body);
    arena_free(&reply->arena);
    *reply = (HttpReply){0};
}

void http_escape(Buffer *url, const char *text, const char *kept) {
    for (; *text != '\0'; text++) {
        if (isalnum((uint8_t)*text) || strchr("-._~", *text) != NULL ||
            strchr(kept, *text) != NULL) {
            buffer_append_char(url, *text);
        } else {
            buffer_printf(url, "%%%02X", (uint8_t)*text);
        }
    }
}
