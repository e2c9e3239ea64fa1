#include "runtime/remote/s3_login.h"

#include "runtime/base/files.h"

#include <strings.h>

#define BLANKS " \t"

static const char *unless_empty(const char *text) {
    return text == NULL || text[0] == '\0' ? NULL : text;
}

static char *trimmed(char *text) {
    size_t length = strlen(text);
    while (length > 0 && strchr(BLANKS, text[length - 1]) != NULL) {
        length--;
    }
    text[length] = '\0';
    return text + strspn(text, BLANKS);
}

static void take_entry(S3Login *login, const char *key, const char *value) {
    if (strcasecmp(key, "aws_access_key_id") == 0) {
        login->access_key = value;
    } else if (strcasecmp(key, "aws_secret_access_key") == 0) {
        login->secret_key = value;
    } else if (strcasecmp(key, "aws_session_token") == 0) {
        login->session_token = value;
    }
}

/* The file has lines of [PROFILE] and of KEY = VALUE. The login points into `text`. */
static void read_profile(char *text, S3Login *login) {
    bool is_in_profile = false;
    for (char *line; (line = strsep(&text, "\r\n")) != NULL;) {
        line = trimmed(line);
        if (line[0] == '[') {
            line++;
            is_in_profile = strcmp(trimmed(strsep(&line, "]")), login->profile) == 0;
        } else if (is_in_profile && strchr(line, '=') != NULL) {
            const char *key = trimmed(strsep(&line, "="));
            take_entry(login, key, unless_empty(trimmed(line)));
        }
    }
}

static bool has_keys(const S3Login *login) {
    return login->access_key != NULL && login->secret_key != NULL;
}

bool s3_login_renew(Arena *arena, S3Login *login, Error *error) {
    if (login->file == NULL) {
        return true;
    }
    *login = (S3Login){.file = login->file, .profile = login->profile};
    Buffer text = {0};
    const bool is_read = file_read_all(login->file, &text, error);
    read_profile(arena_strdup(arena, buffer_string(&text)), login);
    buffer_free(&text);
    if (!is_read) {
        error->code = ERROR_UNAVAILABLE;
        return false;
    }
    return has_keys(login) ||
           error_set(error, ERROR_UNAVAILABLE,
                     "%s has no aws_access_key_id and aws_secret_access_key under [%s]",
                     login->file, login->profile);
}

/* A login comes whole from one place, so that a token is never paired with other keys. */
static S3Login choose_source(const S3Settings *settings) {
    const S3Login sources[] = {
        {unless_empty(settings->access_key), unless_empty(settings->secret_key),
         unless_empty(settings->session_token)},
        {unless_empty(getenv("AWS_ACCESS_KEY_ID")), unless_empty(getenv("AWS_SECRET_ACCESS_KEY")),
         unless_empty(getenv("AWS_SESSION_TOKEN"))},
    };
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        if (sources[i].access_key != NULL || sources[i].secret_key != NULL) {
            return sources[i];
        }
    }
    const char *profile = unless_empty(getenv("AWS_PROFILE"));
    return (S3Login){.file = unless_empty(getenv("AWS_SHARED_CREDENTIALS_FILE")),
                     .profile = profile == NULL ? "default" : profile};
}

bool s3_login_find(Arena *arena, const S3Settings *settings, const char *uri, S3Login *login,
                   Error *error) {
    *login = choose_source(settings);
    if (!s3_login_renew(arena, login, error)) {
        error->code = ERROR_SQL;
        return false;
    }
    if (!has_keys(login)) {
        error_set(error, ERROR_SQL, "%s needs an access key and a secret key", uri);
        return error_hint(error, "Set 's3.access-key' and 's3.secret-key', or AWS_ACCESS_KEY_ID "
                                 "and AWS_SECRET_ACCESS_KEY, or AWS_SHARED_CREDENTIALS_FILE.");
    }
    const char *const parts[] = {login->access_key, login->secret_key, login->session_token};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        TRY(parts[i] == NULL || strpbrk(parts[i], "\r\n") == NULL ||
            error_set(error, ERROR_SQL, "the login for %s holds a line break", uri));
    }
    return true;
}
