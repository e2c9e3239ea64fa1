#include "sql/catalog/databases.h"

#include "runtime/base/suggest.h"

#define IN_MEMORY "generic_in_memory"

static bool text_equal(const char *a, const char *b) {
    return a == NULL || b == NULL ? a == b : strcmp(a, b) == 0;
}

bool database_name_equal(DatabaseName a, DatabaseName b) {
    return text_equal(a.catalog, b.catalog) && text_equal(a.database, b.database);
}

static DatabaseName default_database_of(const Namespace *catalog) {
    const Property *named = property_find(&catalog->options, "default-database");
    return (DatabaseName){catalog->name.catalog, named != NULL ? named->value : "default"};
}

/* A catalog comes with its default database. */
static void add(Databases *databases, Namespace added) {
    ARENA_PUSH(databases->arena, &databases->known, added);
    if (added.name.database == NULL) {
        ARENA_PUSH(databases->arena, &databases->known, (Namespace){default_database_of(&added)});
    }
}

Databases databases_new(Arena *arena) {
    Databases databases = {.arena = arena};
    Namespace catalog = {.name = {"default_catalog"}};
    ARENA_PUSH(arena, &catalog.options, (Property){"type", IN_MEMORY});
    ARENA_PUSH(arena, &catalog.options, (Property){"default-database", "default_database"});
    add(&databases, catalog);
    databases.current = default_database_of(&catalog);
    return databases;
}

DatabaseName databases_qualify(const Databases *databases, const Name *name) {
    if (name == NULL) {
        return databases->current;
    }
    return (DatabaseName){
        name->qualifier != NULL ? name->qualifier->text : databases->current.catalog, name->text};
}

DatabaseName databases_named_by(const Databases *databases, const Statement *statement) {
    return statement->object == OBJECT_CATALOG ? (DatabaseName){statement->name.text}
                                               : databases_qualify(databases, &statement->name);
}

Namespace *databases_find(const Databases *databases, DatabaseName name) {
    for (size_t i = 0; i < databases->known.count; i++) {
        if (database_name_equal(databases->known.items[i].name, name)) {
            return &databases->known.items[i];
        }
    }
    return NULL;
}

bool databases_is_broken(const Databases *databases, DatabaseName name) {
    const Namespace *catalog = databases_find(databases, (DatabaseName){name.catalog});
    const Namespace *own = databases_find(databases, name);
    return (catalog != NULL && catalog->is_broken) || (own != NULL && own->is_broken);
}

static const char *noun_of(DatabaseName name) {
    return name.database == NULL ? "catalog" : "database";
}

static const char *last_part(DatabaseName name) {
    return name.database == NULL ? name.catalog : name.database;
}

bool databases_require(const Databases *databases, DatabaseName name, SqlPosition position,
                       Error *error) {
    if (databases_find(databases, name) != NULL) {
        return true;
    }
    if (databases_is_broken(databases, name)) {
        return error_set(error, ERROR_CANCELLED, "the catalog \"%s\" has an error", name.catalog);
    }
    if (databases_find(databases, (DatabaseName){name.catalog}) == NULL) {
        name.database = NULL;
    }
    Suggestion suggestion = {.typed = last_part(name)};
    for (size_t i = 0; i < databases->known.count; i++) {
        const DatabaseName known = databases->known.items[i].name;
        if ((known.database == NULL) == (name.database == NULL)) {
            suggestion_offer(&suggestion, last_part(known));
        }
    }
    error_at(error, position, "unknown %s \"%s\"", noun_of(name), last_part(name));
    if (!suggestion_hint(&suggestion, error)) {
        error_hint(error, "Declare it with CREATE %s before it is used.",
                   name.database == NULL ? "CATALOG" : "DATABASE");
    }
    return false;
}

static bool check_catalog_type(const PropertyList *options, Name name, Error *error) {
    const Property *type = property_find(options, "type");
    if (type == NULL) {
        error_at(error, name.position, "the catalog \"%s\" has no type", name.text);
        return error_hint(error, "Add WITH ('type' = '" IN_MEMORY "').");
    }
    if (strcmp(type->value, IN_MEMORY) != 0) {
        error_at(error, type->position, "a catalog of the type '%s' is not supported", type->value);
        return error_hint(error,
                          "Use 'type' = '" IN_MEMORY "', and declare its tables in the script.");
    }
    return true;
}

static bool create(Databases *databases, DatabaseName name, const Statement *statement,
                   Error *error) {
    const SqlPosition position = statement->name.position;
    if (databases_find(databases, name) != NULL) {
        return statement->is_conditional ||
               error_at(error, position, "the %s \"%s\" is already declared", noun_of(name),
                        last_part(name));
    }
    TRY(name.database == NULL
            ? check_catalog_type(&statement->options, statement->name, error)
            : databases_require(databases, (DatabaseName){name.catalog}, position, error));
    add(databases, (Namespace){name, statement->comment, statement->options});
    return true;
}

PropertyList options_altered(Arena *arena, const PropertyList *options,
                             const Statement *statement) {
    PropertyList altered = {0};
    for (size_t i = 0; i < options->count; i++) {
        if (property_find(&statement->options, options->items[i].key) == NULL) {
            ARENA_PUSH(arena, &altered, options->items[i]);
        }
    }
    if (statement->alteration == ALTER_SET) {
        properties_append(arena, &altered, &statement->options);
    }
    return altered;
}

static bool alter(Arena *arena, Namespace *altered, const Statement *statement, Error *error) {
    if (statement->alteration == ALTER_COMMENT) {
        altered->comment = statement->comment;
        return true;
    }
    altered->options = options_altered(arena, &altered->options, statement);
    return altered->name.database != NULL || altered->is_broken ||
           check_catalog_type(&altered->options, statement->name, error);
}

static bool contains(DatabaseName outer, DatabaseName inner) {
    return outer.database == NULL ? text_equal(outer.catalog, inner.catalog)
                                  : database_name_equal(outer, inner);
}

static bool drop(Databases *databases, DatabaseName name, SqlPosition position, Error *error) {
    if (contains(name, databases->current)) {
        error_at(error, position, "the %s \"%s\" is in use", noun_of(name), last_part(name));
        return error_hint(error, "USE another one first.");
    }
    for (size_t i = databases->known.count; i-- > 0;) {
        if (contains(name, databases->known.items[i].name)) {
            LIST_REMOVE(&databases->known, i);
        }
    }
    return true;
}

static void use(Databases *databases, const Namespace *used) {
    databases->current = used->name.database != NULL ? used->name : default_database_of(used);
}

bool databases_apply(Databases *databases, const Statement *statement, Error *error) {
    const DatabaseName name = databases_named_by(databases, statement);
    if (statement->kind == STATEMENT_CREATE) {
        return create(databases, name, statement, error);
    }
    Namespace *found = databases_find(databases, name);
    if (found == NULL) {
        return statement->is_conditional ||
               databases_require(databases, name, statement->name.position, error);
    }
    if (statement->kind == STATEMENT_USE) {
        use(databases, found);
        return true;
    }
    return statement->kind == STATEMENT_ALTER
               ? alter(databases->arena, found, statement, error)
               : drop(databases, name, statement->name.position, error);
}

void databases_assume(Databases *databases, const Statement *statement) {
    const DatabaseName name = databases_named_by(databases, statement);
    if (statement->kind == STATEMENT_DROP || databases_find(databases, name) != NULL) {
        return;
    }
    const DatabaseName catalog = {name.catalog};
    if (name.database != NULL && databases_find(databases, catalog) == NULL) {
        ARENA_PUSH(databases->arena, &databases->known, (Namespace){catalog, .is_broken = true});
    }
    add(databases, (Namespace){name, .options = statement->options, .is_broken = true});
    if (statement->kind == STATEMENT_USE) {
        use(databases, databases_find(databases, name));
    }
}
