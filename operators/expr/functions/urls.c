/* Taking URLs apart as java.net.URL does, and the encoding of HTML forms. */
#include "operators/expr/functions/families.h"
#include "operators/expr/text/hex.h"
#include "operators/expr/text/search.h"
#include "runtime/data/value_text.h"
#include "runtime/types/number_text.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <strings.h>

typedef enum UrlPart {
    URL_HOST,
    URL_PATH,
    URL_QUERY,
    URL_REF,
    URL_PROTOCOL,
    URL_FILE,
    URL_AUTHORITY,
    URL_USERINFO,
    URL_PART_COUNT,
} UrlPart;

/* A part that the URL lacks has no data, unlike one that is empty. */
typedef struct Url {
    Slice parts[URL_PART_COUNT];
} Url;

/* Cuts `text` before the first `separator`, and returns what followed that, if there was one. */
static Slice cut_at(Slice *text, char separator) {
    size_t offset = 0;
    if (!text_find_byte(*text, separator, &offset)) {
        return (Slice){0};
    }
    const Slice rest = slice_skip(*text, offset + 1);
    text->length = offset;
    return rest;
}

static bool accept_prefix(Slice *text, Slice prefix) {
    TRY(text->length >= prefix.length && strncasecmp(text->data, prefix.data, prefix.length) == 0);
    *text = slice_skip(*text, prefix.length);
    return true;
}

/* Java refuses a URL unless it could open it. */
static bool parse_protocol(Slice *text, Url *url) {
    static const char *const protocols[] = {
        "https:", "http:", "ftp:", "file:", "mailto:", "jar:", "jrt:", "jmod:"};
    accept_prefix(text, SLICE("url:"));
    for (size_t i = 0; i < COUNT_OF(protocols); i++) {
        const Slice protocol = slice_of(protocols[i]);
        if (accept_prefix(text, protocol)) {
            url->parts[URL_PROTOCOL] = (Slice){protocol.data, protocol.length - 1};
            return true;
        }
    }
    return false;
}

static bool is_ipv6_address(Slice address) {
    char text[INET6_ADDRSTRLEN] = {0};
    struct in6_addr unused;
    cut_at(&address, '%');
    TRY(address.length < sizeof(text));
    bytes_copy(text, address.data, address.length);
    return inet_pton(AF_INET6, text, &unused) == 1;
}

static bool parse_host(Slice host, Url *url) {
    Slice port = {0};
    if (slice_starts_with(host, SLICE("["))) {
        port = cut_at(&host, ']');
        TRY(port.data != NULL && is_ipv6_address(slice_skip(host, 1)));
        TRY(port.length == 0 || accept_prefix(&port, SLICE(":")));
        host.length++;
    } else {
        port = cut_at(&host, ':');
    }
    url->parts[URL_HOST] = host;
    int64_t number = 0;
    return port.length == 0 ||
           (integer_parse(port, &number) && number >= -1 && number <= INT32_MAX);
}

static bool parse_authority(Slice authority, Url *url) {
    url->parts[URL_AUTHORITY] = authority;
    Slice user = authority;
    const Slice host = cut_at(&user, '@');
    size_t offset = 0;
    if (host.data == NULL) {
        return parse_host(authority, url);
    }
    if (text_find_byte(host, '@', &offset)) {
        return true;
    }
    url->parts[URL_USERINFO] = user;
    return parse_host(host, url);
}

static bool parse_url(Slice text, Url *url);

/* What follows jar: is the URL of an archive that lies in no other, then !/ and an entry. */
static bool is_archive_entry(Slice text) {
    size_t length = text.length;
    while (length > 0 && !slice_starts_with(slice_skip(text, length), SLICE("!/"))) {
        length--;
    }
    const Slice archive = {text.data, length};
    Slice rest = text_without_blanks(archive);
    Url url;
    return parse_protocol(&rest, &url) && !slice_equal(url.parts[URL_PROTOCOL], SLICE("jar")) &&
           parse_url(archive, &url);
}

static bool parse_url(Slice text, Url *url) {
    *url = (Url){.parts[URL_HOST] = SLICE("")};
    text = text_without_blanks(text);
    TRY(parse_protocol(&text, url));
    url->parts[URL_REF] = cut_at(&text, '#');
    TRY(!slice_equal(url->parts[URL_PROTOCOL], SLICE("jar")) || is_archive_entry(text));
    if (slice_equal(url->parts[URL_PROTOCOL], SLICE("mailto"))) {
        url->parts[URL_REF] = (Slice){0};
    }
    const char *file_end = text.data + text.length;
    url->parts[URL_QUERY] = cut_at(&text, '?');
    if (!slice_starts_with(text, SLICE("////")) && accept_prefix(&text, SLICE("//"))) {
        Slice authority = text;
        cut_at(&authority, '/');
        TRY(parse_authority(authority, url));
        text = slice_skip(text, authority.length);
    }
    url->parts[URL_PATH] = text;
    url->parts[URL_FILE] = (Slice){text.data, (size_t)(file_end - text.data)};
    return true;
}

/* URL_PART_COUNT if there is none of that name. */
static UrlPart find_part(Slice name) {
    static const char *const names[] = {"HOST",     "PATH", "QUERY",     "REF",
                                        "PROTOCOL", "FILE", "AUTHORITY", "USERINFO"};
    UrlPart part = 0;
    while (part < URL_PART_COUNT && !slice_equal(name, slice_of(names[part]))) {
        part++;
    }
    return part;
}

static Slice find_parameter(Slice query, Slice key) {
    while (query.data != NULL) {
        Slice parameter = query;
        query = cut_at(&parameter, '&');
        if (parameter.length > key.length && parameter.data[key.length] == '=' &&
            slice_starts_with(parameter, key)) {
            return slice_skip(parameter, key.length + 1);
        }
    }
    return (Slice){0};
}

static void url_part(Call *call) {
    const bool has_one_part = call_is_constant(call, 1);
    const UrlPart first_part = find_part(call->args[1].strings[0]);
    FOR_EACH_VALUE(call, row) {
        const UrlPart part = has_one_part ? first_part : find_part(call->args[1].strings[row]);
        Slice found = {0};
        Url url;
        if (part < URL_PART_COUNT && parse_url(call->args[0].strings[row], &url)) {
            found = url.parts[part];
        }
        if (call->arg_count == 3) {
            found =
                find_parameter(part == URL_QUERY ? found : (Slice){0}, call->args[2].strings[row]);
        }
        call->result.strings[row] = found;
        if (found.data == NULL) {
            call_set_null(call, row);
        }
    }
}

static void url_encode(Call *call) {
    FOR_EACH_VALUE(call, row) {
        const Slice text = call->args[0].strings[row];
        char *to = buffer_reserve(call->scratch, text.length * strlen("%FF"));
        for (size_t at = 0; at < text.length; at++) {
            const char byte = text.data[at];
            if (isalnum((uint8_t)byte) || byte == '-' || byte == '_' || byte == '.' ||
                byte == '*') {
                *to++ = byte;
            } else if (byte == ' ') {
                *to++ = '+';
            } else {
                *to++ = '%';
                to = hex_write(to, (Slice){&byte, 1}, HEX_UPPER);
            }
        }
        buffer_commit(call->scratch, to);
        call_take_scratch(call, row);
    }
}

static bool decode_form(Slice text, Buffer *bytes) {
    char *to = buffer_reserve(bytes, text.length);
    for (size_t at = 0; at < text.length; at++) {
        if (text.data[at] == '%') {
            TRY(at + 2 < text.length && hex_read_byte(text.data + at + 1, to++));
            at += 2;
        } else {
            *to++ = (char)(text.data[at] == '+' ? ' ' : text.data[at]);
        }
    }
    buffer_commit(bytes, to);
    return true;
}

static void url_decode(Call *call) {
    FOR_EACH_VALUE(call, row) {
        if (decode_form(call->args[0].strings[row], call->scratch)) {
            call->result.strings[row] =
                value_bytes_as_text(call->arena, buffer_slice(call->scratch));
            call->scratch->length = 0;
        } else {
            call_set_null(call, row);
        }
    }
}

const ScalarFunction url_functions[] = {
    {"PARSE_URL",
     url_part,
     {ARG_TEXT, ARG_TEXT, ARG_TEXT},
     &type_string,
     .optional_count = 1,
     .traits = GIVES_NULLS,
     .syntax = "PARSE_URL(url, part), PARSE_URL(url, 'QUERY', key)",
     .help = "The 'PROTOCOL', 'AUTHORITY', 'USERINFO', 'HOST', 'FILE', 'PATH', 'QUERY' or 'REF', "
             "or a key's first value, not decoded. NULL unless the protocol is http, https, ftp, "
             "file, mailto, jar, jrt or jmod."},
    {"URL_ENCODE",
     url_encode,
     {ARG_TEXT},
     &type_string,
     .syntax = "URL_ENCODE(text)",
     .help = "As an HTML form sends it, with + for a space."},
    {"URL_DECODE",
     url_decode,
     {ARG_TEXT},
     &type_string,
     .traits = GIVES_NULLS,
     .syntax = "URL_DECODE(text)",
     .help = "The reverse. NULL if a % lacks its two digits."},
    {0},
};
