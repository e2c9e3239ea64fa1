/* Cuts the text of an IDL file into tokens, and passes over its comments. */
#pragma once
#include "connectors/formats/thrift/schema.h"

typedef enum IdlTokenKind {
    IDL_END,
    IDL_WORD, /* A name or a keyword. It may hold dots. */
    IDL_INTEGER,
    IDL_REAL,
    IDL_TEXT,
    IDL_SYMBOL,
} IdlTokenKind;

typedef struct IdlToken {
    IdlTokenKind kind;
    ThriftName spelling; /* Of a text, without its quotes and escapes. */
    int64_t integer;
    double real;
} IdlToken;

typedef struct IdlLexer {
    Arena *arena;
    const char *at;
    const char *end;
    ThriftPlace place; /* Of `at`. */
    IdlToken token;
} IdlLexer;

/* Reads the first token. A NUL must follow `text`. */
MUST_CHECK bool idl_lexer_start(IdlLexer *lexer, Arena *arena, const ThriftFile *file, Slice text,
                                Error *error);
MUST_CHECK bool idl_lexer_next(IdlLexer *lexer, Error *error);
