/* Takes over what a plug-in has filled in. The engine relies on every value being one of its type,
 * so each is checked here, once. */
#pragma once
#include "operators/plugin/columns.h"

/* The vector borrows from the column. Gives per row why it is no value of the type, or NULL if all
 * are. Such a row is NULL in the vector. */
const char **column_finish(Arena *arena, const WeirColumn *column, size_t row_count,
                           Vector *vector);
