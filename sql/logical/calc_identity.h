/* The identity of a calc, which is that of the whole chain of calcs that it ends. */
#pragma once
#include "sql/logical/rel.h"

Identity calc_identify(const Planner *planner, const Rel *rel);
/* Whether these two columns of a calc are sure to hold the same value. */
bool calc_columns_agree(const Identity *calc, size_t a, size_t b);
/* Whether two calcs are sure to give the same rows. */
bool calcs_agree(const Identity *a, const Identity *b);
