/* Queries and their FROM clauses, which contain each other. */
#pragma once
#include "sql/bind/binder.h"
#include "sql/bind/scope.h"

/* What FROM gives: rows, and the names of their columns. */
typedef struct Source {
    Rel *rel;
    Scope scope;
} Source;

/* query.c */
MUST_CHECK bool bind_query(Binder *binder, const Query *query, Rel **rel);
/* The same columns under other names. An empty list changes nothing. */
MUST_CHECK bool rename_columns(const Planner *planner, const Type *row, const NameList *names,
                               const Type **renamed);
/* select.c: `query` is a SELECT, or a QUERY_SORT of one. */
MUST_CHECK bool bind_select(Binder *binder, const Query *query, Rel **rel);
/* combine.c */
MUST_CHECK bool bind_values(Binder *binder, const Query *query, Rel **rel);
MUST_CHECK bool bind_set_operation(Binder *binder, const Query *query, Rel **rel);
/* One row without columns. */
Rel *bind_single_row(Binder *binder);
/* from.c */
MUST_CHECK bool bind_from(Binder *binder, const From *from, Source *source);
/* The scope of one item of FROM, which has these columns before its aliases. */
MUST_CHECK bool bind_aliases(const Planner *planner, const From *from, const Type *row,
                             Scope *scope);
/* process.c: a call of a plug-in's operator. */
MUST_CHECK bool bind_process(Binder *binder, const TableCall *call, Rel **rel);
/* unnest.c: UNNEST or a table function, by itself, and to the right of `source`, which becomes the
 * result. */
MUST_CHECK bool bind_unnest(Binder *binder, const From *from, Source *source);
MUST_CHECK bool bind_unnest_join(Binder *binder, const Join *join, Source *source);
/* join.c: `source` is the left side at first, and then the result. */
MUST_CHECK bool bind_stream_join(Binder *binder, const From *from, const Source *right,
                                 Source *source);
/* lateral.c: the same, but it binds the right side itself. */
MUST_CHECK bool bind_lateral_join(Binder *binder, const From *from, Source *source);
/* temporal.c: the same, as of `time`, which is a column of the left side. */
MUST_CHECK bool bind_temporal_join(Binder *binder, const From *from, const Expr *time,
                                   Source *source);
/* pattern.c: replaces `source->rel` by its matches. */
MUST_CHECK bool bind_pattern(const Planner *planner, const PatternClause *clause, Source *source);
/* unpivot.c: replaces `source->rel` by a row for each of its rows and each group. */
MUST_CHECK bool bind_unpivot(const Planner *planner, const UnpivotClause *clause, Source *source);
/* lookup.c: `source` is the left side at first, and then the result. */
MUST_CHECK bool bind_lookup_join(Binder *binder, const From *from, Source *source);
