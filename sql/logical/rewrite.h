/* Taking expressions apart and putting them together. */
#pragma once
#include "sql/logical/planner.h"

/* Puts columns[i] in the place of column i. Fields are found again by name, so a ROW may have lost
 * those that `expr` does not read. Gives NULL for NULL. */
const Expr *rewrite_columns(const Planner *planner, const Expr *expr, const Expr *const *columns);
/* An expression for each column of the row. */
ExprList row_columns(const Planner *planner, const Type *row);
/* The same, where the row's columns are those from `first` on of a wider one. */
ExprList row_columns_from(const Planner *planner, const Type *row, size_t first);

/* Adds the operands of AND, however they are nested. `condition` may be NULL. */
void split_conjuncts(const Planner *planner, const Expr *condition, ExprList *conjuncts);
/* Their AND, or NULL if there are none. */
MUST_CHECK bool join_conjuncts(const Planner *planner, const ExprList *conjuncts,
                               const Expr **condition);

/* Adds to counts[i] how often column i is read. `expr` may be NULL. */
void count_column_reads(const Expr *expr, size_t *counts);
/* Whether it reads a column from `first` up to but not including `end`. `expr` may be NULL. */
bool reads_columns(const Expr *expr, size_t first, size_t end);
/* Whether it is a constant, a column or a field of one, and so costs nothing to repeat. */
bool is_free_to_repeat(const Expr *expr);
/* Takes the number of its nodes from *budget, and is false as soon as that runs out. */
bool fits_budget(const Expr *expr, size_t *budget);

/* Fails if the condition of a join calls CURRENT_WATERMARK. It may be NULL. */
MUST_CHECK bool refuse_watermark_in_on(const Planner *planner, const Expr *condition);

/* The binder's stand-in for a sub-query, which has to become a join before the plan can run. */
#define SUBQUERY_CALL_NAME "$SUBQUERY"
#define SUBQUERY_HINT "Compute it as a column of a sub-query in FROM."
/* The first, or NULL. `expr` may be NULL. */
const Expr *find_subquery(const Expr *expr);
