/* The regular expressions of SQL. Each syntax compiles to a Regex. */
#pragma once
#include "operators/expr/pattern_cache.h"
#include "runtime/text/regex.h"

/* As java.util.regex writes them. */
extern const PatternSyntax regex_syntax;
/* As SIMILAR TO writes them, with a backslash for the escape character. */
extern const PatternSyntax similar_syntax;
