/* The tables, views and functions that a script has declared so far. They are kept as they were
 * written, and bound anew for each job, under its settings. */
#pragma once
#include "sql/catalog/databases.h"
#include "sql/catalog/functions.h"

/* It never changes, so its address stands for what it says. At most one of `table` and `view` is
 * set. With neither it is broken: its declaration had an error, and to use it is ERROR_CANCELLED.
 */
typedef struct CatalogEntry {
    Name name;
    bool is_temporary; /* It hides a permanent entry of the same name. */
    const TableDefinition *table;
    const NamedQuery *view;
    const char *comment; /* May be NULL. */
    /* Of a view: the statement that gave it its query, and the database that was in use there. */
    const Statement *source;
    DatabaseName context;
    DatabaseName database; /* Set by the catalog, from the name. */
} CatalogEntry;

typedef struct Catalog {
    Arena *arena;
    Databases databases;
    LIST(const CatalogEntry *) entries;
    UserFunctions functions;
    size_t generation; /* Grows whenever a name stops meaning what it did. */
} Catalog;

Catalog catalog_new(Arena *arena);
/* The catalog as the query of this view sees it. The result is for reading only. */
Catalog catalog_seen_by(const Catalog *catalog, const CatalogEntry *view);

/* NULL if there is none. */
const CatalogEntry *catalog_find(const Catalog *catalog, Name name);
/* The same, but an unknown name is an error. */
MUST_CHECK bool catalog_resolve(const Catalog *catalog, Name name, const CatalogEntry **entry,
                                Error *error);
/* The same, but so is a view. */
MUST_CHECK bool catalog_resolve_table(const Catalog *catalog, Name name,
                                      const TableDefinition **table, Error *error);
/* The same, for an entry that must be this kind of object. */
MUST_CHECK bool catalog_resolve_as(const Catalog *catalog, Name name, ObjectKind object,
                                   const CatalogEntry **entry, Error *error);

/* Copies the entry. With `may_exist`, one of the same name stays as it is. */
MUST_CHECK bool catalog_add(Catalog *catalog, CatalogEntry entry, bool may_exist, Error *error);
void catalog_remove(Catalog *catalog, const CatalogEntry *entry);
/* Makes the name that of a broken entry, whatever it was before. */
void catalog_break(Catalog *catalog, Name name, bool is_temporary);
/* For DROP TABLE and DROP VIEW. */
MUST_CHECK bool catalog_drop(Catalog *catalog, const Statement *statement, Error *error);
/* For any statement about a catalog or a database. */
MUST_CHECK bool catalog_apply_to_databases(Catalog *catalog, const Statement *statement,
                                           Error *error);
