#include "runtime/base/secrets.h"

#include "runtime/base/suggest.h"

#include <ctype.h>
#include <strings.h>

#define SHORTEST_HIDDEN_BYTES 5

static SecretList registered;

/* Misspelt too, since that may be the very error. */
static bool is_secret_word(Slice word) {
    static const char *const words[] = {"password", "secret",      "jaas",
                                        "token",    "credentials", "pem"};
    char *typed = memory_printf("%.*s", SLICE_SHOWN(word));
    Suggestion suggestion = {.typed = typed};
    bool is_within = false;
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        is_within |= strcasestr(typed, words[i]) != NULL;
        suggestion_offer(&suggestion, words[i]);
    }
    free(typed);
    return is_within || suggestion.nearest != NULL;
}

bool text_mentions_secret(Slice text) {
    while (text.length > 0) {
        Slice word = {text.data, 0};
        while (word.length < text.length && isalpha((unsigned char)text.data[word.length])) {
            word.length++;
        }
        /* An at sign follows the password in a URL. */
        if (text.data[0] == '@' || (word.length > 0 && is_secret_word(word))) {
            return true;
        }
        text = slice_skip(text, MAX(word.length, 1));
    }
    return false;
}

static bool names_password(const char *key) {
    static const char *const endings[] = {
        "password",     "passwd",     "pwd",       "secret",        "token",   "credentials",
        "secret-key",   "secret.key", "api-key",   "api.key",       "api_key", "key.pem",
        "keystore.key", "user-info",  "user.info", "authorization",
    };
    const size_t length = strlen(key);
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        const size_t ending_length = strlen(endings[i]);
        if (length >= ending_length && strcasecmp(key + length - ending_length, endings[i]) == 0) {
            return true;
        }
    }
    return false;
}

/* As in a JAAS login, or a parameter of a URL. `at` follows the equals sign. */
static Slice assigned_value(const char *at) {
    at += strspn(at, " \t\r\n");
    if (*at != '"' && *at != '\'') {
        return (Slice){at, strcspn(at, "&")};
    }
    size_t length = 0;
    while (at[length + 1] != '\0' && at[length + 1] != *at) {
        length += at[length + 1] == '\\' && at[length + 2] != '\0' ? 2 : 1;
    }
    return (Slice){at + 1, length};
}

static Slice find_assigned_password(const char *value) {
    for (const char *at = value; (at = strcasestr(at, "password")) != NULL;) {
        at += strlen("password");
        at += strspn(at, " \t\r\n");
        if (*at == '=' && assigned_value(at + 1).length > 0) {
            return assigned_value(at + 1);
        }
    }
    return (Slice){0};
}

static Slice find_password_of_user(Slice url) {
    const char *scheme_end = memmem(url.data, url.length, "://", 3);
    const char *end = memrchr(url.data, '@', url.length);
    if (scheme_end == NULL || end == NULL || end < scheme_end) {
        return (Slice){0};
    }
    const char *user = scheme_end + 3;
    const char *colon = memchr(user, ':', (size_t)(end - user));
    return colon == NULL ? (Slice){0} : (Slice){colon + 1, (size_t)(end - colon - 1)};
}

Slice password_find(const char *key, const char *value) {
    /* Flink's form with all parameters in one value, as in 'user:ann,password:x'. */
    const bool is_map = strcmp(key, "pipeline.global-job-parameters") == 0;
    if (names_password(key) || (is_map && text_mentions_secret(slice_of(value)))) {
        return slice_of(value);
    }
    const Slice assigned = find_assigned_password(value);
    const Slice of_user = find_password_of_user(
        assigned.length == 0 ? slice_of(value) : (Slice){value, (size_t)(assigned.data - value)});
    return of_user.length > 0 ? of_user : assigned;
}

Slice password_find_in_variable(const char *name, const char *value) {
    return strcasestr(name, "secret") != NULL ? slice_of(value) : password_find(name, value);
}

void secrets_register(Slice secret) {
    if (secret.length >= SHORTEST_HIDDEN_BYTES) {
        LIST_PUSH(&registered,
                  (Slice){memory_printf("%.*s", (int)secret.length, secret.data), secret.length});
    }
}

static size_t secret_length_at(SecretList secrets, Slice text) {
    size_t longest = 0;
    for (size_t i = 0; i < secrets.count; i++) {
        if (slice_starts_with(text, secrets.items[i])) {
            longest = MAX(longest, secrets.items[i].length);
        }
    }
    return longest >= SHORTEST_HIDDEN_BYTES ? longest : 0;
}

bool secrets_star_out(Buffer *text) {
    return secrets_star_out_listed(registered, text);
}

bool secrets_star_out_listed(SecretList secrets, Buffer *text) {
    TRY(secrets.count > 0);
    Buffer starred = {0};
    bool has_any = false;
    for (Slice rest = buffer_slice(text); rest.length > 0;) {
        const size_t length = secret_length_at(secrets, rest);
        has_any |= length > 0;
        buffer_append_slice(&starred, length > 0 ? SLICE(SECRET_STARS) : (Slice){rest.data, 1});
        rest = slice_skip(rest, MAX(length, 1));
    }
    buffer_free(text);
    *text = starred;
    return has_any;
}
