/* Looks up the names in statements, checks their types, and makes logical plans of them. One binder
 * serves one job, so that its statements share the nodes of the tables and views that they read. */
#pragma once
#include "sql/catalog/catalog.h"
#include "sql/logical/rel.h"

/* A table with its hint, or a view, and its node. */
typedef struct Bound {
    const CatalogEntry *entry;
    const PropertyList *hint;
    size_t generation; /* Of the catalog. */
    Rel *rel;
} Bound;

/* The entries of WITH that are in force, innermost first. */
typedef struct WithEntry {
    const char *name;
    Rel *rel;
    const struct WithEntry *outer;
} WithEntry;

typedef struct Binder {
    Planner planner;
    const Catalog *catalog;
    PropertyList *ignored;          /* As for options_bind(). */
    const Confinement *confinement; /* May be NULL. */
    /* The plan will not run, so the options of its tables are left alone. */
    bool is_only_checking;

    LIST(Bound) bound;
    Rel *single_row; /* What every SELECT without FROM reads. */
    const WithEntry *with;
    struct Correlation *correlation; /* Of the innermost sub-query in an expression, or NULL. */
    size_t subquery_depth;
    size_t depth;
} Binder;

/* Each of these gives a sink. */
MUST_CHECK bool bind_insert(Binder *binder, const Insert *insert, Rel **sink);
/* `style` is the print connector's. */
MUST_CHECK bool bind_printed_query(Binder *binder, const Query *query, const char *style,
                                   Rel **sink);
MUST_CHECK bool bind_printed_rows(Binder *binder, Rel *input, SqlPosition position,
                                  const char *style, Rel **sink);
/* The table takes any of the columns of `rows`, by name. `what` says what those are, in the plural.
 */
MUST_CHECK bool bind_table_by_names(Binder *binder, Rel *rows, const char *what, Name table,
                                    Rel **sink);

/* These check a declaration. */
MUST_CHECK bool bind_table_definition(Binder *binder, const TableDefinition *definition, Rel **rel);
MUST_CHECK bool bind_named_query(Binder *binder, const NamedQuery *named, Rel **rel);
MUST_CHECK bool bind_entry(Binder *binder, const CatalogEntry *entry, Rel **rel);
MUST_CHECK bool bind_view(Binder *binder, const CatalogEntry *view, Rel **rel);
