#include "runtime/remote/s3_address.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <strings.h>

#define DEFAULT_REGION "us-east-1"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."

static bool is_given(const char *text) {
    return text != NULL && text[0] != '\0';
}

/* The setting, or else the variable, or else NULL. */
static const char *or_variable(const char *setting, const char *variable) {
    const char *value = is_given(setting) ? setting : getenv(variable);
    return is_given(value) ? value : NULL;
}

static bool is_plain_name(const char *text) {
    return text[0] != '\0' && text[0] != '.' && text[strspn(text, NAME_CHARACTERS)] == '\0';
}

bool s3_is_uri(const char *text) {
    return strncasecmp(text, "s3://", 5) == 0 || strncasecmp(text, "s3a://", 6) == 0 ||
           strncasecmp(text, "s3p://", 6) == 0;
}

S3Address s3_address_below(Arena *arena, const S3Address *address, const char *folder) {
    S3Address below = *address;
    below.uri = arena_printf(arena, "%s/%s", address->uri, folder);
    below.prefix = arena_printf(arena, "%s%s/", address->prefix, folder);
    return below;
}

static bool read_uri(Arena *arena, const char *uri, const char **bucket, S3Address *address,
                     Error *error) {
    char *rest = arena_strdup(arena, strstr(uri, "://") + 3);
    *bucket = strsep(&rest, "/");
    if (!is_plain_name(*bucket)) {
        /* It is not shown, since it may hold a login. */
        error_set(error, ERROR_SQL, "the s3:// URI does not begin with the name of a bucket");
        return error_hint(error, "Write s3://BUCKET/PATH. The server goes in 's3.endpoint', and "
                                 "the login in 's3.access-key' and 's3.secret-key'.");
    }
    address->uri = arena_printf(arena, "s3://%s", *bucket);
    address->prefix = "";
    for (const char *folder; (folder = strsep(&rest, "/")) != NULL;) {
        /* Servers and proxies differ in whether they resolve these. */
        if (strcmp(folder, ".") == 0 || strcmp(folder, "..") == 0) {
            return error_set(error, ERROR_SQL, "an s3:// URI may not have \"%s\" as a folder",
                             folder);
        }
        if (folder[0] != '\0') {
            *address = s3_address_below(arena, address, folder);
        }
    }
    return true;
}

/* NULL if the URL lacks it. */
static const char *url_part(Arena *arena, CURLU *url, CURLUPart part) {
    char *text = NULL;
    const char *copy =
        curl_url_get(url, part, &text, 0) == CURLUE_OK ? arena_strdup(arena, text) : NULL;
    curl_free(text);
    return copy;
}

/* A bucket cannot go before an address, and no certificate covers a name with more dots. */
static bool fits_in_host(const char *bucket, const char *host) {
    struct in_addr ip;
    return strpbrk(bucket, "._ABCDEFGHIJKLMNOPQRSTUVWXYZ") == NULL && strchr(host, '.') != NULL &&
           host[0] != '[' && inet_pton(AF_INET, host, &ip) != 1;
}

/* NULL if the endpoint is no plain HTTP address. */
static const char *bucket_url_at(Arena *arena, CURLU *endpoint, const S3Settings *settings,
                                 const char *bucket) {
    const char *scheme = url_part(arena, endpoint, CURLUPART_SCHEME);
    const char *host = url_part(arena, endpoint, CURLUPART_HOST);
    const char *port = url_part(arena, endpoint, CURLUPART_PORT);
    const char *path = url_part(arena, endpoint, CURLUPART_PATH);
    if (scheme == NULL || (strcmp(scheme, "http") != 0 && strcmp(scheme, "https") != 0) ||
        host == NULL || path == NULL || url_part(arena, endpoint, CURLUPART_QUERY) != NULL) {
        return NULL;
    }
    const int path_length = (int)strlen(path) - (path[strlen(path) - 1] == '/');
    const char *server = arena_printf(arena, "%s%s%s%.*s", host, port == NULL ? "" : ":",
                                      port == NULL ? "" : port, path_length, path);
    return settings->uses_path_style || !fits_in_host(bucket, host)
               ? arena_printf(arena, "%s://%s/%s", scheme, server, bucket)
               : arena_printf(arena, "%s://%s.%s", scheme, bucket, server);
}

static bool find_bucket_url(Arena *arena, const S3Settings *settings, const char *region,
                            const char *bucket, S3Address *address, Error *error) {
    const char *endpoint =
        or_variable(or_variable(settings->endpoint, "AWS_ENDPOINT_URL_S3"), "AWS_ENDPOINT_URL");
    if (endpoint == NULL) {
        endpoint = arena_printf(arena, "s3.%s.amazonaws.com%s", region,
                                strncmp(region, "cn-", 3) == 0 ? ".cn" : "");
    }
    if (strstr(endpoint, "://") == NULL) {
        endpoint = arena_printf(arena, "%s://%s", settings->uses_tls ? "https" : "http", endpoint);
    }
    CURLU *url = memory_checked(curl_url());
    if (curl_url_set(url, CURLUPART_URL, endpoint, CURLU_DISALLOW_USER) == CURLUE_OK) {
        address->bucket_url = bucket_url_at(arena, url, settings, bucket);
    }
    curl_url_cleanup(url);
    return address->bucket_url != NULL ||
           error_set(error, ERROR_SQL,
                     "the S3 endpoint must be of the form https://HOST:PORT, without a login");
}

bool s3_address_resolve(Arena *arena, const S3Settings *settings, const char *uri,
                        S3Address *address, Error *error) {
    const char *region =
        or_variable(or_variable(settings->region, "AWS_REGION"), "AWS_DEFAULT_REGION");
    region = region == NULL ? DEFAULT_REGION : region;
    if (!is_plain_name(region)) {
        return error_set(error, ERROR_SQL, "\"%s\" is not the name of an S3 region", region);
    }
    *address = (S3Address){.most_attempts = settings->most_attempts,
                           .http = {.connect_timeout_ms = settings->connect_timeout_ms,
                                    .stall_timeout_ms = settings->stall_timeout_ms,
                                    .ca_file = or_variable(NULL, "AWS_CA_BUNDLE"),
                                    .signing = arena_printf(arena, "aws:amz:%s:s3", region)}};
    const char *bucket = NULL;
    return read_uri(arena, uri, &bucket, address, error) &&
           s3_login_find(arena, settings, address->uri, &address->login, error) &&
           find_bucket_url(arena, settings, region, bucket, address, error);
}
