#include "connectors/formats/thrift/idl_lexer.h"

#include "connectors/formats/faults.h"
#include "runtime/text/utf8.h"

#include <ctype.h>
#include <errno.h>

static void advance_to(IdlLexer *lexer, const char *to) {
    for (; lexer->at < to; lexer->at++) {
        if (lexer->at[0] == '\n' || (lexer->at[0] == '\r' && lexer->at[1] != '\n')) {
            lexer->place.line++;
            lexer->place.column = 1;
        } else if (!utf8_is_continuation(*lexer->at)) {
            lexer->place.column++;
        }
    }
}

static bool skip_blanks(IdlLexer *lexer, Error *error) {
    while (true) {
        const char *at = lexer->at;
        if (isspace((unsigned char)*at)) {
            advance_to(lexer, at + 1);
        } else if (at[0] == '#' || (at[0] == '/' && at[1] == '/')) {
            advance_to(lexer, at + strcspn(at, "\r\n"));
        } else if (at[0] == '/' && at[1] == '*') {
            const char *close = memmem(at + 2, (size_t)(lexer->end - at - 2), "*/", 2);
            TRY(close != NULL || thrift_error_at(error, lexer->place, "this comment has no */"));
            advance_to(lexer, close + 2);
        } else {
            return true;
        }
    }
}

static bool is_word_character(char character) {
    return isalnum((unsigned char)character) || character == '_';
}

static void take_token(IdlLexer *lexer, IdlTokenKind kind, const char *end) {
    lexer->token.kind = kind;
    lexer->token.spelling.text =
        arena_string(lexer->arena, (Slice){lexer->at, (size_t)(end - lexer->at)});
    advance_to(lexer, end);
}

static void read_word(IdlLexer *lexer) {
    const char *end = lexer->at;
    while (is_word_character(end[0]) || (end[0] == '.' && is_word_character(end[1]))) {
        end++;
    }
    take_token(lexer, IDL_WORD, end);
}

static bool starts_number(const char *at) {
    at += *at == '+' || *at == '-';
    return isdigit((unsigned char)at[*at == '.']);
}

static bool read_number(IdlLexer *lexer, Error *error) {
    const char *digits = lexer->at + (*lexer->at == '+' || *lexer->at == '-');
    const bool is_hexadecimal = digits[0] == '0' && tolower((unsigned char)digits[1]) == 'x';
    char *real_end = NULL;
    char *integer_end = NULL;
    lexer->token.real = strtod(lexer->at, &real_end);
    errno = 0;
    lexer->token.integer = strtoll(lexer->at, &integer_end, is_hexadecimal ? 16 : 10);
    if (!is_hexadecimal && real_end > integer_end) {
        take_token(lexer, IDL_REAL, real_end);
        return true;
    }
    TRY(errno == 0 || thrift_error_at(error, lexer->place, "this integer does not fit 64 bits"));
    take_token(lexer, IDL_INTEGER, integer_end);
    return true;
}

static char unescaped(char letter) {
    static const char letters[] = "nrt\"'\\";
    static const char meanings[] = "\n\r\t\"'\\";
    const char *found = strchr(letters, letter);
    return found == NULL ? '\0' : meanings[found - letters];
}

static bool read_text(IdlLexer *lexer, Error *error) {
    const char *end = lexer->at + 1;
    for (; *end != *lexer->at; end += *end == '\\' ? 2 : 1) {
        if (*end == '\0' || *end == '\n') {
            return thrift_error_at(error, lexer->place, "this text has no closing quote");
        }
        if (*end == '\\' && unescaped(end[1]) == '\0') {
            advance_to(lexer, end);
            return thrift_error_at(error, lexer->place,
                                   "only n, r, t, a quote or a backslash may follow a backslash");
        }
    }
    char *text = arena_zeroed(lexer->arena, (size_t)(end - lexer->at));
    lexer->token.kind = IDL_TEXT;
    lexer->token.spelling.text = text;
    for (const char *from = lexer->at + 1; from < end; from++, text++) {
        *text = *from;
        if (*from == '\\') {
            *text = unescaped(*++from);
        }
    }
    advance_to(lexer, end + 1);
    return true;
}

bool idl_lexer_next(IdlLexer *lexer, Error *error) {
    TRY(skip_blanks(lexer, error));
    lexer->token = (IdlToken){IDL_END, {"", lexer->place}};
    const char first = *lexer->at;
    if (lexer->at == lexer->end) {
        return true;
    }
    if (starts_number(lexer->at)) {
        return read_number(lexer, error);
    }
    if (first == '"' || first == '\'') {
        return read_text(lexer, error);
    }
    if (is_word_character(first)) {
        read_word(lexer);
        return true;
    }
    if (first != '\0' && strchr(":;,{}()=<>[]*&", first) != NULL) {
        take_token(lexer, IDL_SYMBOL, lexer->at + 1);
        return true;
    }
    const Slice character = {lexer->at, MIN(utf8_width(first), (size_t)(lexer->end - lexer->at))};
    return thrift_error_at(error, lexer->place, "the character %s has no meaning here",
                           fault_quote(lexer->arena, character));
}

bool idl_lexer_start(IdlLexer *lexer, Arena *arena, const ThriftFile *file, Slice text,
                     Error *error) {
    const Slice byte_order_mark = SLICE("\xef\xbb\xbf");
    if (slice_starts_with(text, byte_order_mark)) {
        text = slice_skip(text, byte_order_mark.length);
    }
    *lexer = (IdlLexer){arena, text.data, text.data + text.length, {file, 1, 1}};
    const char *not_plain = fault_not_plain_text(text);
    TRY(not_plain == NULL || thrift_error_at(error, lexer->place, "%s", not_plain));
    return idl_lexer_next(lexer, error);
}
