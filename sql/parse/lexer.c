#include "sql/parse/lexer.h"

#include <ctype.h>
#include <strings.h>
#include <utf8proc.h>

/* A file with more is no script. */
#define MOST_FAULTS 1000

typedef struct Lexer {
    Arena *arena;
    Error *error;
    Slice rest;
    SqlPosition position;
    bool is_in_hint;
    size_t fault_count;
    LIST(Token) tokens;
} Lexer;

/* NUL past the end. */
static unsigned char peek(const Lexer *lexer, size_t ahead) {
    return ahead < lexer->rest.length ? (unsigned char)lexer->rest.data[ahead] : 0;
}

static bool looks_at(const Lexer *lexer, const char *text) {
    return slice_starts_with(lexer->rest, slice_of(text));
}

static void advance(Lexer *lexer, size_t byte_count) {
    for (size_t i = 0; i < byte_count; i++) {
        const unsigned char byte = peek(lexer, i);
        if (byte == '\n') {
            lexer->position = (SqlPosition){lexer->position.line + 1, 1};
        } else if ((byte & 0xC0) != 0x80) {
            lexer->position.column++;
        }
    }
    lexer->rest = slice_skip(lexer->rest, byte_count);
}

/* The length in bytes of the character that far ahead, or less than 1 if there is none. */
static utf8proc_ssize_t decode(const Lexer *lexer, size_t ahead, int32_t *character) {
    return utf8proc_iterate((const uint8_t *)lexer->rest.data + ahead,
                            (utf8proc_ssize_t)(lexer->rest.length - ahead), character);
}

bool lexer_check_encoding(Slice script, Error *error) {
    Lexer lexer = {.error = error, .rest = script, .position = {1, 1}};
    while (lexer.rest.length > 0) {
        int32_t character = 0;
        const utf8proc_ssize_t length = decode(&lexer, 0, &character);
        if (length < 1 || character == 0) {
            error_at(lexer.error, lexer.position, "the script is not UTF-8 text");
            return error_hint(lexer.error, "Save the file with the encoding UTF-8.");
        }
        advance(&lexer, (size_t)length);
    }
    return true;
}

static void take(Lexer *lexer, TokenKind kind, size_t length) {
    const char *text = arena_string(lexer->arena, (Slice){lexer->rest.data, length});
    ARENA_PUSH(lexer->arena, &lexer->tokens,
               (Token){kind, text, lexer->position, .source = {lexer->rest.data, length}});
    advance(lexer, length);
}

static size_t word_length(const Lexer *lexer) {
    size_t length = 0;
    while (length < lexer->rest.length) {
        int32_t character = 0;
        const size_t width = (size_t)decode(lexer, length, &character);
        const utf8proc_category_t category = utf8proc_category(character);
        const bool is_letter_or_digit =
            category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_ND;
        if (!is_letter_or_digit && character != '_' && character != '$') {
            break;
        }
        length += width;
    }
    return length;
}

static size_t skip_digits(const Lexer *lexer, size_t at) {
    while (isdigit(peek(lexer, at))) {
        at++;
    }
    return at;
}

static size_t number_length(const Lexer *lexer) {
    size_t length = skip_digits(lexer, 0);
    if (peek(lexer, length) == '.') {
        length = skip_digits(lexer, length + 1);
    }
    if (toupper(peek(lexer, length)) == 'E') {
        const unsigned char sign = peek(lexer, length + 1);
        const size_t exponent = length + 1 + (sign == '+' || sign == '-');
        if (isdigit(peek(lexer, exponent))) {
            length = skip_digits(lexer, exponent);
        }
    }
    return length;
}

/* The opening quote is `prefix_length` ahead. A doubled quote stands for one. */
static bool take_quoted(Lexer *lexer, TokenKind kind, size_t prefix_length) {
    const unsigned char quote = peek(lexer, prefix_length);
    LIST(char) text = {0};
    size_t at = prefix_length + 1;
    for (; peek(lexer, at) != quote || peek(lexer, at + 1) == quote; at++) {
        if (at >= lexer->rest.length) {
            return error_at(lexer->error, lexer->position, "this %s is never closed",
                            kind == TOKEN_QUOTED_NAME ? "backtick" : "string");
        }
        if (kind == TOKEN_ESCAPED_TEXT && peek(lexer, at) == '\\') {
            ARENA_PUSH(lexer->arena, &text, '\\');
            at++;
        } else if (peek(lexer, at) == quote) {
            at++;
        }
        ARENA_PUSH(lexer->arena, &text, (char)peek(lexer, at));
    }
    ARENA_PUSH(lexer->arena, &text, '\0');
    ARENA_PUSH(lexer->arena, &lexer->tokens,
               (Token){kind, text.items, lexer->position, .source = {lexer->rest.data, at + 1}});
    advance(lexer, at + 1);
    return true;
}

static bool skip_block_comment(Lexer *lexer) {
    const char *end = memmem(lexer->rest.data + 2, lexer->rest.length - 2, "*/", 2);
    if (end == NULL) {
        return error_at(lexer->error, lexer->position, "this comment is never closed");
    }
    advance(lexer, (size_t)(end - lexer->rest.data) + 2);
    return true;
}

static void skip_line(Lexer *lexer) {
    const char *end = memchr(lexer->rest.data, '\n', lexer->rest.length);
    advance(lexer, end == NULL ? lexer->rest.length : (size_t)(end - lexer->rest.data));
}

/* The parser reports it on reaching it, so it hides no error of another statement. */
static bool take_faulty(Lexer *lexer, size_t length) {
    take(lexer, TOKEN_SYMBOL, length);
    lexer->tokens.items[lexer->tokens.count - 1].fault =
        arena_copy(lexer->arena, lexer->error, sizeof(Error));
    return ++lexer->fault_count < MOST_FAULTS;
}

static bool refuse_character(Lexer *lexer) {
    int32_t character = 0;
    const int width = (int)decode(lexer, 0, &character);
    error_at(lexer->error, lexer->position, "unexpected character %.*s (U+%04X)",
             character < ' ' ? 0 : width, lexer->rest.data, (unsigned)character);
    if (character == '"') {
        error_hint(lexer->error, "Put text in 'single quotes' and names in `backticks`.");
    }
    return take_faulty(lexer, (size_t)width);
}

static bool take_symbol(Lexer *lexer) {
    static const char *const pairs[] = {"<>", "!=", "<=", ">=", "||", "=>"};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        if (looks_at(lexer, pairs[i])) {
            take(lexer, TOKEN_SYMBOL, 2);
            return true;
        }
    }
    if (strchr("()[]{}<>=+-*/%,.:;?^|", peek(lexer, 0)) == NULL) {
        return refuse_character(lexer);
    }
    take(lexer, TOKEN_SYMBOL, 1);
    return true;
}

static bool token_back_is(const Lexer *lexer, size_t back, TokenKind kind, const char *text) {
    TRY(lexer->tokens.count >= back);
    const Token *token = &lexer->tokens.items[lexer->tokens.count - back];
    return token->kind == kind && strcasecmp(token->text, text) == 0;
}

static bool is_in_setting(const Lexer *lexer, size_t tokens_since) {
    return (token_back_is(lexer, tokens_since, TOKEN_WORD, "SET") ||
            token_back_is(lexer, tokens_since, TOKEN_WORD, "RESET")) &&
           (lexer->tokens.count == tokens_since ||
            token_back_is(lexer, tokens_since + 1, TOKEN_SYMBOL, ";"));
}

/* Flink's SQL client takes SET key=value without quotes. Gives 0 where neither comes next. */
static size_t bare_setting_length(const Lexer *lexer) {
    const bool is_key = is_in_setting(lexer, 1);
    if (!is_key && !(is_in_setting(lexer, 3) && token_back_is(lexer, 1, TOKEN_SYMBOL, "="))) {
        return 0;
    }
    size_t length = 0;
    /* The NUL past the end is found too. */
    while (!isspace(peek(lexer, length)) &&
           strchr(is_key ? "'\"`;=" : "'\"`;", peek(lexer, length)) == NULL) {
        length++;
    }
    return length;
}

/* The length of what stands before the quote in _UTF16'...', or 0 if no such string comes next. */
static size_t charset_prefix_length(const Lexer *lexer) {
    if (peek(lexer, 0) != '_' || !isalpha(peek(lexer, 1))) {
        return 0;
    }
    size_t length = 2;
    while (isalnum(peek(lexer, length)) || peek(lexer, length) == '-') {
        length++;
    }
    return peek(lexer, length) == '\'' && peek(lexer, length - 1) != '-' ? length : 0;
}

/* The script is UTF-8 whichever character set a string names, so the name changes nothing. */
static bool take_text_with_charset(Lexer *lexer, size_t prefix_length) {
    static const char *const charsets[] = {"UTF8",     "UTF-8",    "UTF16",  "UTF-16",
                                           "UTF-16BE", "UTF-16LE", "LATIN1", "ISO-8859-1",
                                           "GBK",      "GB2312",   "BIG5"};
    const char *name = arena_string(lexer->arena, (Slice){lexer->rest.data + 1, prefix_length - 1});
    for (size_t i = 0; i < COUNT_OF(charsets); i++) {
        if (strcasecmp(name, charsets[i]) == 0) {
            return take_quoted(lexer, TOKEN_TEXT, prefix_length);
        }
    }
    error_at(lexer->error, lexer->position, "unknown character set \"%.200s\"", name);
    error_hint(lexer->error, "Leave it out: a string can hold any character.");
    return take_faulty(lexer, prefix_length);
}

static bool take_token(Lexer *lexer) {
    static const struct {
        const char *opening;
        TokenKind kind;
    } quoted[] = {
        {"'", TOKEN_TEXT},           {"`", TOKEN_QUOTED_NAME},    {"X'", TOKEN_HEX},
        {"x'", TOKEN_HEX},           {"E'", TOKEN_ESCAPED_TEXT},  {"e'", TOKEN_ESCAPED_TEXT},
        {"U&'", TOKEN_UNICODE_TEXT}, {"u&'", TOKEN_UNICODE_TEXT}, {"N'", TOKEN_TEXT},
        {"n'", TOKEN_TEXT},
    };
    const size_t bare_length = bare_setting_length(lexer);
    if (bare_length > 0) {
        take(lexer, TOKEN_TEXT, bare_length);
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(quoted); i++) {
        if (looks_at(lexer, quoted[i].opening)) {
            return take_quoted(lexer, quoted[i].kind, strlen(quoted[i].opening) - 1);
        }
    }
    const size_t prefix_length = charset_prefix_length(lexer);
    if (prefix_length > 0) {
        return take_text_with_charset(lexer, prefix_length);
    }
    if (looks_at(lexer, "${")) {
        error_at(lexer->error, lexer->position, "a variable cannot stand here");
        error_hint(lexer->error,
                   "Variables are filled in only inside the quoted values of options and of SET.");
        return take_faulty(lexer, 2);
    }
    if (isdigit(peek(lexer, peek(lexer, 0) == '.'))) {
        take(lexer, TOKEN_NUMBER, number_length(lexer));
        return true;
    }
    const size_t length = word_length(lexer);
    if (length == 0) {
        return take_symbol(lexer);
    }
    take(lexer, TOKEN_WORD, length);
    return true;
}

bool lexer_run(Arena *arena, Slice script, const Token **tokens, Error *error) {
    const Slice byte_order_mark = SLICE("\xEF\xBB\xBF");
    if (slice_starts_with(script, byte_order_mark)) {
        script = slice_skip(script, byte_order_mark.length);
    }
    Lexer lexer = {.arena = arena, .error = error, .rest = script, .position = {1, 1}};
    TRY(lexer_check_encoding(script, error));
    while (lexer.rest.length > 0) {
        if (isspace(peek(&lexer, 0))) {
            advance(&lexer, 1);
        } else if (looks_at(&lexer, "--") || looks_at(&lexer, "//")) {
            skip_line(&lexer);
        } else if (looks_at(&lexer, lexer.is_in_hint ? "*/" : "/*+")) {
            take(&lexer, TOKEN_SYMBOL, lexer.is_in_hint ? 2 : 3);
            lexer.is_in_hint = !lexer.is_in_hint;
        } else if (looks_at(&lexer, "/*")) {
            TRY(skip_block_comment(&lexer));
        } else {
            TRY(take_token(&lexer));
        }
    }
    take(&lexer, TOKEN_END, 0);
    *tokens = lexer.tokens.items;
    return true;
}
