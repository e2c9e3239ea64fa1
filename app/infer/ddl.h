/* Writes SQL in which any name and any value stays text. All must be UTF-8 without a NUL. */
#pragma once
#include "app/infer/infer.h"

/* In backticks. */
const char *ddl_name(Arena *arena, const char *name);
/* An option's value in which nothing is a variable. It is not yet in quotes. */
const char *ddl_literal_value(Arena *arena, const char *value);
/* A name of letters, digits and underscores that resembles `text`, which may be any bytes. */
const char *ddl_plain_name(Arena *arena, Slice text);

/* Appends the notes as comments, and CREATE TABLE. The options of `connector` come before the
 * table's own, and ${NAME} in their values is left to be a variable. */
void ddl_write(Buffer *sql, const char *name, const InferredTable *table,
               const PropertyList *connector);
