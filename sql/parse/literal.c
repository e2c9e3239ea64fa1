/* Literals, and the escapes in those that are text. */
#include "sql/parse/grammar.h"

#include <ctype.h>
#include <utf8proc.h>

/* Reads exactly `digit_count` digits, and moves *text past them. */
static bool read_digits(const char **text, size_t digit_count, int base, int32_t *value) {
    static const char digits[] = "0123456789abcdef";
    int64_t number = 0;
    for (size_t i = 0; i < digit_count; i++) {
        const char *digit = memchr(digits, tolower((unsigned char)(*text)[i]), (size_t)base);
        TRY(digit != NULL);
        number = number * base + (digit - digits);
    }
    TRY(number <= INT32_MAX);
    *text += digit_count;
    *value = (int32_t)number;
    return true;
}

/* Four digits. A character beyond them is written as in UTF-16: two halves, with `marker` between.
 */
static bool read_utf16(const char **text, const char *marker, int32_t *character) {
    TRY(read_digits(text, 4, 16, character));
    if (*character < 0xD800 || *character > 0xDBFF) {
        return true;
    }
    int32_t low = 0;
    TRY(strncmp(*text, marker, strlen(marker)) == 0);
    *text += strlen(marker);
    TRY(read_digits(text, 4, 16, &low) && low >= 0xDC00 && low <= 0xDFFF);
    *character = 0x10000 + ((*character - 0xD800) << 10) + (low - 0xDC00);
    return true;
}

static bool read_unicode_escape(const char **text, const char *marker, int32_t *character) {
    if (**text == marker[0]) {
        *character = (unsigned char)*(*text)++;
        return true;
    }
    if (**text == '+') {
        (*text)++;
        return read_digits(text, 6, 16, character);
    }
    return read_utf16(text, marker, character);
}

static bool read_c_escape(const char **text, int32_t *character) {
    static const char letters[] = "bfnrt";
    static const char controls[] = "\b\f\n\r\t";
    if (read_digits(text, 3, 8, character) || read_digits(text, 2, 8, character) ||
        read_digits(text, 1, 8, character)) {
        return true;
    }
    const char letter = *(*text)++;
    switch (letter) {
    case 'x':
        return read_digits(text, 2, 16, character) || read_digits(text, 1, 16, character);
    case 'u':
        return read_utf16(text, "\\u", character);
    case 'U':
        return read_digits(text, 8, 16, character);
    default: {
        const char *known = strchr(letters, letter);
        *character = known != NULL ? controls[known - letters] : letter;
        return *character > 0;
    }
    }
}

/* No escape is shorter than what it stands for, so the result fits in the room of the token. */
static bool parse_escaped_text(Parser *parser, Slice *text) {
    const Token *token = parser_take(parser);
    const char *marker = "\\";
    if (token->kind == TOKEN_UNICODE_TEXT && parser_accept(parser, "UESCAPE")) {
        TRY(parse_string(parser, "the escape character", &marker));
        if (strlen(marker) != 1 || isxdigit((unsigned char)marker[0]) || marker[0] == '+') {
            return error_at(parser->error, token->position,
                            "UESCAPE takes one character, other than + or a hexadecimal digit");
        }
    }
    char *result = arena_alloc(parser->arena, strlen(token->text));
    size_t length = 0;
    for (const char *rest = token->text; *rest != '\0';) {
        if (*rest++ != marker[0]) {
            result[length++] = rest[-1];
            continue;
        }
        int32_t character = 0;
        const bool is_read = token->kind == TOKEN_UNICODE_TEXT
                                 ? read_unicode_escape(&rest, marker, &character)
                                 : read_c_escape(&rest, &character);
        if (!is_read || !utf8proc_codepoint_valid(character)) {
            return error_at(parser->error, token->position, "this string has a malformed escape");
        }
        length += (size_t)utf8proc_encode_char(character, (uint8_t *)result + length);
    }
    *text = (Slice){result, length};
    return true;
}

static bool parse_hex(Parser *parser, Slice *bytes) {
    const Token *token = parser_take(parser);
    char *result = arena_alloc(parser->arena, strlen(token->text) / 2);
    size_t length = 0;
    for (const char *rest = token->text; *rest != '\0';) {
        int32_t byte = 0;
        if (!read_digits(&rest, 2, 16, &byte)) {
            return error_at(parser->error, token->position,
                            "a binary literal takes pairs of hexadecimal digits");
        }
        result[length++] = (char)byte;
    }
    *bytes = (Slice){result, length};
    return true;
}

/* A string goes on in another that begins on a later line. */
static Slice parse_plain_text(Parser *parser) {
    Buffer text = {0};
    const Token *part = NULL;
    do {
        part = parser_take(parser);
        buffer_append_text(&text, part->text);
    } while (parser->token->kind == TOKEN_TEXT &&
             parser->token->position.line > part->position.line);
    const Slice whole = arena_slice(parser->arena, buffer_slice(&text));
    buffer_free(&text);
    return whole;
}

bool parse_temporal(Parser *parser, const Type *type, SqlPosition position, const Ast **literal) {
    if (parser->token->kind != TOKEN_TEXT) {
        return parser_expected(parser, "a date or a time in quotes");
    }
    Ast *node = ast_new(parser, AST_TEMPORAL, position, NULL);
    node->type = type;
    node->text = slice_of(parser_take(parser)->text);
    *literal = node;
    return true;
}

/* DECIMAL '1.50' is the number 1.50. */
static bool parse_quoted_number(Parser *parser, SqlPosition position, const Ast **literal) {
    static const char digits[] = "0123456789";
    const char *text = parser_take(parser)->text;
    const char *rest = text + (*text == '-' || *text == '+');
    rest += strspn(rest, digits);
    rest += *rest == '.';
    if (rest[strspn(rest, digits)] != '\0' || strpbrk(text, digits) == NULL) {
        return error_at(parser->error, position, "\"%.200s\" is not a valid DECIMAL", text);
    }
    Ast *number = ast_new(parser, AST_NUMBER, position, NULL);
    number->text = slice_of(text);
    *literal = number;
    return true;
}

static bool parse_keyword_literal(Parser *parser, const Ast **literal) {
    static const Type *const temporal_types[] = {&type_date, &type_time, &type_timestamp};
    const SqlPosition position = parser->token->position;
    if (parser_accept(parser, "INTERVAL")) {
        return parse_interval(parser, position, literal);
    }
    if (parser_accept(parser, "TIMESTAMP WITH LOCAL TIME ZONE")) {
        return parse_temporal(parser, &type_timestamp_ltz, position, literal);
    }
    if (parser_peek(parser, 1)->kind == TOKEN_TEXT && parser_accept(parser, "DECIMAL")) {
        return parse_quoted_number(parser, position, literal);
    }
    Ast *node = NULL;
    if (parser_at(parser, "TRUE") || parser_at(parser, "FALSE")) {
        node = ast_new(parser, AST_BOOLEAN, position, NULL);
        node->number = token_is(parser_take(parser), "TRUE");
    } else if (parser_accept(parser, "NULL")) {
        node = ast_new(parser, AST_NULL, position, NULL);
    } else if (parser_accept(parser, "UNKNOWN")) {
        node = ast_new(parser, AST_CAST, position, ast_new(parser, AST_NULL, position, NULL));
        node->type = &type_boolean;
    }
    for (size_t i = 0; node == NULL && i < COUNT_OF(temporal_types); i++) {
        if (parser_peek(parser, 1)->kind == TOKEN_TEXT &&
            parser_accept(parser, type_kind_name(temporal_types[i]->kind))) {
            return parse_temporal(parser, temporal_types[i], position, literal);
        }
    }
    *literal = node;
    return true;
}

bool parse_literal(Parser *parser, const Ast **literal) {
    const TokenKind kind = parser->token->kind;
    if (kind < TOKEN_NUMBER) {
        return parse_keyword_literal(parser, literal);
    }
    Ast *node = ast_new(parser, AST_TEXT, parser->token->position, NULL);
    *literal = node;
    switch (kind) {
    case TOKEN_NUMBER:
        node->kind = AST_NUMBER;
        node->text = slice_of(parser_take(parser)->text);
        return true;
    case TOKEN_TEXT:
        node->text = parse_plain_text(parser);
        return true;
    case TOKEN_HEX:
        node->kind = AST_BYTES;
        return parse_hex(parser, &node->text);
    default:
        return parse_escaped_text(parser, &node->text);
    }
}
