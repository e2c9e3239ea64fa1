/* Cuts a script into tokens. */
#pragma once
#include "runtime/base/arena.h"
#include "runtime/base/error.h"

typedef enum TokenKind {
    TOKEN_END,
    TOKEN_WORD,         /* A keyword or a bare name, in the case that it was written in. */
    TOKEN_SYMBOL,       /* Also the marks that open and close a hint. */
    TOKEN_QUOTED_NAME,  /* Without its backticks. */
    TOKEN_NUMBER,       /* Without a sign. */
    TOKEN_TEXT,         /* Without its quotes, and with '' made into '. */
    TOKEN_UNICODE_TEXT, /* U&'...', with its escapes still in it, since UESCAPE may follow. */
    TOKEN_ESCAPED_TEXT, /* E'...', likewise. */
    TOKEN_HEX,          /* The digits of X'...'. */
} TokenKind;

typedef struct Token {
    TokenKind kind;
    const char *text;
    SqlPosition position;
    const Error *fault; /* Set for a symbol that SQL does not have, which no production takes. */
    Slice source;       /* As it stands in the script. */
} Token;

typedef struct TokenRange {
    const Token *first;
    const Token *end;
} TokenRange;

MUST_CHECK bool lexer_check_encoding(Slice script, Error *error);
/* The last token is TOKEN_END. The script must be UTF-8 without a NUL. */
MUST_CHECK bool lexer_run(Arena *arena, Slice script, const Token **tokens, Error *error);
