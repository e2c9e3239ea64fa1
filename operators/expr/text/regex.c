#include "operators/expr/text/regex.h"

#include "operators/expr/text/regex_dialect.h"

static bool compile_translated(Arena *arena, Slice text, void (*translate)(Slice, Buffer *),
                               void **compiled, Error *error) {
    Buffer translated = {0};
    translate(text, &translated);
    Regex *regex = NULL;
    RegexFlaw flaw;
    const bool is_sound =
        regex_compile(arena, buffer_slice(&translated), REGEX_ANYWHERE, &regex, &flaw);
    buffer_free(&translated);
    *compiled = regex;
    return is_sound ||
           error_set(error, ERROR_DATA, "the regular expression \"%.*s\" is malformed: %s",
                     SLICE_SHOWN(text), flaw.cause);
}

static bool compile_java(Arena *arena, Slice text, void **compiled, Error *error) {
    return compile_translated(arena, text, regex_from_java, compiled, error);
}

static bool compile_similar(Arena *arena, Slice text, void **compiled, Error *error) {
    return compile_translated(arena, text, regex_from_similar, compiled, error);
}

static void release(void *compiled) {
    regex_release(compiled);
}

const PatternSyntax regex_syntax = {compile_java, release};
const PatternSyntax similar_syntax = {compile_similar, release};
