#include "app/rest/tokens.h"

#include "runtime/base/files.h"
#include "runtime/base/log.h"
#include "runtime/base/random.h"

#include <ctype.h>
#include <inttypes.h>
#include <openssl/crypto.h>
#include <strings.h>
#include <sys/stat.h>

#define SCHEME "Bearer "
#define MOST_TOKEN_BYTES (4 * KIB)

bool token_check(const char *token, const char *origin, Error *error) {
    size_t length = 0;
    while (token[length] > ' ' && token[length] < 0x7f) {
        length++;
    }
    return (length > 0 && length <= MOST_TOKEN_BYTES && token[length] == '\0') ||
           error_set(error, ERROR_SQL, "the token in %s must be one word of ASCII characters",
                     origin);
}

bool token_read_file(Arena *arena, const char *path, const char **token, Error *error) {
    Buffer text = {0};
    const bool is_read = file_read_past(path, MOST_TOKEN_BYTES, &text, error);
    while (text.length > 0 && isspace((unsigned char)text.data[text.length - 1])) {
        text.length--;
    }
    const char *start = buffer_string(&text);
    start += slice_starts_with(buffer_slice(&text), SLICE("\xef\xbb\xbf")) ? 3 : 0;
    *token = arena_strdup(arena, start + strspn(start, " \t\r\n"));
    buffer_free(&text);
    return is_read && token_check(*token, path, error);
}

static bool generate(Arena *arena, const char *folder, const char *name, Error *error) {
    const char *line = arena_printf(arena, "%016" PRIx64 "%016" PRIx64 "%016" PRIx64 "\n",
                                    random_u64(), random_u64(), random_u64());
    const mode_t usual = umask(0077);
    const bool succeeded = file_replace(folder, name, slice_of(line), error);
    umask(usual);
    return succeeded;
}

static bool settle(Arena *arena, const char *variable, const char *folder, const char *name,
                   const char **token, Error *error) {
    *token = getenv(variable);
    if (*token != NULL && **token != '\0') {
        return token_check(*token, variable, error);
    }
    const char *path = arena_printf(arena, "%s/%s", folder, name);
    struct stat status;
    if (stat(path, &status) != 0) {
        TRY(generate(arena, folder, name, error));
    } else if ((status.st_mode & 0077) != 0) {
        error_set(error, ERROR_SQL, "others than its owner have access to %s", path);
        return error_hint(error, "Delete it to get a new token, or give it the mode 600.");
    }
    log_notice("the %s is in %s", name, path);
    return token_read_file(arena, path, token, error);
}

bool tokens_settle(Arena *arena, const char *folder, Tokens *tokens, Error *error) {
    TRY(settle(arena, "WEIR_TOKEN", folder, "token", &tokens->full, error) &&
        settle(arena, "WEIR_READ_TOKEN", folder, "read-token", &tokens->read_only, error));
    return strcmp(tokens->full, tokens->read_only) != 0 ||
           error_set(error, ERROR_SQL, "the read-only token must differ from the other");
}

/* In a time that does not tell how much of it is right. */
static bool is_token(const char *given, const char *token) {
    return strlen(given) == strlen(token) && CRYPTO_memcmp(given, token, strlen(token)) == 0;
}

Access tokens_judge(const Tokens *tokens, const char *authorization) {
    if (authorization == NULL || strncasecmp(authorization, SCHEME, strlen(SCHEME)) != 0) {
        return ACCESS_ANYONE;
    }
    const char *given = authorization + strlen(SCHEME);
    given += strspn(given, " ");
    if (is_token(given, tokens->full)) {
        return ACCESS_FULL;
    }
    return is_token(given, tokens->read_only) ? ACCESS_MONITOR : ACCESS_ANYONE;
}
