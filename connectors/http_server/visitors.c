#include "connectors/http_server/visitors.h"

#define NEW_ID_DIGITS 32
#define LONGEST_WORD 128
#define MOST_ATTRIBUTE_BYTES 1024

static bool is_plain_word(const char *text) {
    const size_t length =
        strspn(text, "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_.");
    return length > 0 && length <= LONGEST_WORD && text[length] == '\0';
}

bool visitors_check_cookie_name(const Property *property, Error *error) {
    return is_plain_word(property->value) ||
           error_at(error, property->position,
                    "'cookie' takes a name of letters, digits, '-', '_' and '.'");
}

bool visitors_check_cookie_attributes(const Property *property, Error *error) {
    for (const char *at = property->value; *at != '\0'; at++) {
        if ((uint8_t)*at < ' ' || (uint8_t)*at > '~' ||
            at - property->value >= MOST_ATTRIBUTE_BYTES) {
            return error_at(
                error, property->position,
                "'cookie.attributes' takes one line of printable ASCII, of up to %d bytes",
                MOST_ATTRIBUTE_BYTES);
        }
    }
    return true;
}

static char *write_new_id(Visitors *visitors, char *to) {
    if (visitors->random_count < NEW_ID_DIGITS / 2) {
        visitors->random_count = sizeof(visitors->random);
        arc4random_buf(visitors->random, visitors->random_count);
    }
    for (size_t i = 0; i < NEW_ID_DIGITS / 2; i++) {
        const uint8_t byte = visitors->random[--visitors->random_count];
        *to++ = "0123456789abcdef"[byte >> 4];
        *to++ = "0123456789abcdef"[byte & 0xf];
    }
    return to;
}

Slice visitors_identify(Visitors *visitors, const CollectorConfig *config, HttpCall *call) {
    if (config->cookie == NULL) {
        return (Slice){0};
    }
    const char *known = http_call_cookie(call, config->cookie);
    if (known != NULL && is_plain_word(known)) {
        return slice_of(known);
    }
    char *cookie = arena_bytes(&call->arena, strlen(config->cookie) + NEW_ID_DIGITS +
                                                 strlen(config->cookie_attributes) + sizeof("=; "));
    char *id = stpcpy(stpcpy(cookie, config->cookie), "=");
    stpcpy(stpcpy(write_new_id(visitors, id), "; "), config->cookie_attributes);
    ARENA_PUSH(&call->arena, &call->headers, (Property){"Set-Cookie", cookie});
    return (Slice){id, NEW_ID_DIGITS};
}
