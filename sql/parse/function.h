/* CREATE FUNCTION, and the SQL in which a plug-in declares its parameters and its result. */
#pragma once
#include "sql/parse/ast.h"

typedef struct FunctionSource {
    const char *symbol;
    const char *path;
    SqlPosition symbol_position;
    SqlPosition path_position;
} FunctionSource;

typedef enum ParameterKind {
    PARAMETER_VALUE,       /* n INT */
    PARAMETER_TABLE,       /* input TABLE, or input TABLE(page STRING) */
    PARAMETER_DESCRIPTOR,  /* metric DESCRIPTOR(DOUBLE) */
    PARAMETER_DESCRIPTORS, /* dimensions DESCRIPTORS(STRING) */
} ParameterKind;

typedef struct Parameter {
    const char *name;
    ParameterKind kind;
    const Type *type;         /* NULL for ANY, and for a table with all its columns. */
    const Ast *default_value; /* May be NULL. */
} Parameter;

typedef LIST(Parameter) ParameterList;

/* The positions of their errors are within the text. */
MUST_CHECK bool parse_parameters_text(Arena *arena, const char *text, ParameterList *parameters,
                                      Error *error);
/* Gives NULL for ANY. */
MUST_CHECK bool parse_type_text(Arena *arena, const char *text, const Type **type, Error *error);
/* Gives a ROW. */
MUST_CHECK bool parse_columns_text(Arena *arena, const char *text, const Type **row, Error *error);
MUST_CHECK bool parse_names_text(Arena *arena, const char *text, NameList *names, Error *error);
