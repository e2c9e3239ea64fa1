/* Statements as they were written, and the parser's entry: a script's text in, its statements out.
 */
#pragma once
#include "sql/parse/function.h"
#include "sql/parse/lexer.h"
#include "sql/parse/variables.h"

#define SCRIPT_MOST_BYTES (4 * MIB)
/* Names are found by comparing, so the time to bind a row grows with the square of this. */
#define ROW_MOST_COLUMNS 10000
/* Beyond this many, a script's errors are not looked for. */
#define SCRIPT_MOST_ERRORS 100

typedef LIST(Error) ErrorList;

typedef enum ColumnKind {
    COLUMN_PHYSICAL,
    COLUMN_METADATA,
    COLUMN_COMPUTED,
} ColumnKind;

typedef struct ColumnDefinition {
    ColumnKind kind;
    Name name;
    const Type *type; /* NULL for a computed column. */
    const Ast *value; /* Of a computed column. */
    TokenRange value_text;
    const char *metadata_key;
    bool names_key; /* METADATA FROM */
    bool is_virtual;
    const char *comment; /* May be NULL. */
    /* Where ALTER TABLE puts it. */
    bool goes_first;
    Name goes_after;
} ColumnDefinition;

/* DISTRIBUTED BY, which is kept for SHOW CREATE TABLE and changes nothing. */
typedef struct Distribution {
    const char *algorithm; /* "HASH", "RANGE" or NULL. */
    NameList keys;
    int32_t bucket_count; /* 0 if it is not given. */
} Distribution;

typedef struct TableDefinition {
    Name name;
    LIST(ColumnDefinition) columns;
    NameList primary_key;
    const char *primary_key_name; /* May be NULL. */
    Name time_column;
    const Ast *watermark; /* May be NULL. */
    TokenRange watermark_text;
    NameList partition_keys;
    const Distribution *distribution; /* May be NULL. */
    PropertyList options;
} TableDefinition;

typedef enum LikePart {
    LIKE_CONSTRAINTS,
    LIKE_GENERATED,
    LIKE_METADATA,
    LIKE_OPTIONS,
    LIKE_WATERMARKS,
    LIKE_PARTITIONS,
    LIKE_DISTRIBUTION,
    LIKE_PART_COUNT,
} LikePart;

typedef enum LikeMode {
    LIKE_INCLUDING,
    LIKE_EXCLUDING,
    LIKE_OVERWRITING,
} LikeMode;

typedef struct LikeClause {
    Name source;
    LikeMode modes[LIKE_PART_COUNT];
} LikeClause;

/* One `column = literal` of a PARTITION clause. */
typedef struct StaticPartition {
    Name column;
    const Ast *value;
} StaticPartition;

typedef struct Insert {
    TableReference target;
    /* The table that CREATE TABLE AS is about to declare. NULL for the target's own. */
    const TableDefinition *definition;
    bool overwrites;
    LIST(StaticPartition) partition;
    NameList columns;
    const Query *query;
} Insert;

typedef LIST(Insert) InsertList;

/* Each is followed by the members of the statement that it uses. */
typedef enum Alteration {
    ALTER_ADD,              /* table */
    ALTER_MODIFY,           /* table */
    ALTER_DROP_COLUMNS,     /* columns */
    ALTER_DROP_PRIMARY_KEY, /* new_name, for the constraint's name if it is given */
    ALTER_DROP_WATERMARK,
    ALTER_DROP_DISTRIBUTION,
    ALTER_RENAME_COLUMN, /* columns, new_name */
    ALTER_RENAME,        /* new_name */
    ALTER_SET,           /* options */
    ALTER_RESET,         /* options, without values */
    ALTER_COMMENT,       /* comment */
    ALTER_QUERY,         /* view */
} Alteration;

typedef enum ShowKind {
    SHOW_CATALOGS,
    SHOW_DATABASES,
    SHOW_TABLES,
    SHOW_VIEWS,
    SHOW_COLUMNS, /* Also DESCRIBE. */
    SHOW_FUNCTIONS,
    SHOW_USER_FUNCTIONS,
    SHOW_MODULES,
    SHOW_FULL_MODULES,
    SHOW_JARS,
    SHOW_CURRENT_CATALOG,
    SHOW_CURRENT_DATABASE,
    SHOW_CREATE_TABLE,
    SHOW_CREATE_VIEW,
    SHOW_CREATE_CATALOG,
    SHOW_CATALOG, /* DESCRIBE CATALOG */
    SHOW_CATALOG_EXTENDED,
} ShowKind;

typedef struct Show {
    ShowKind kind;
    const char *pattern; /* Of LIKE. May be NULL. */
    bool is_negated;
    bool ignores_case;
} Show;

typedef enum ObjectKind {
    OBJECT_TABLE,
    OBJECT_VIEW,
    OBJECT_DATABASE,
    OBJECT_CATALOG,
    OBJECT_FUNCTION,
} ObjectKind;

/* What CREATE does if the name is taken, or is not. */
typedef enum Replacement {
    REPLACE_NEVER,
    REPLACE_IF_EXISTS,
    REPLACE_ALWAYS,
} Replacement;

typedef enum StatementKind {
    STATEMENT_UNKNOWN, /* Only in a statement with an error. */
    STATEMENT_CREATE, /* object, name; table, like, query and columns; view; function; or options */
    STATEMENT_ALTER,  /* object, name, alteration */
    STATEMENT_DROP,   /* object, name */
    STATEMENT_USE,    /* object, name */
    STATEMENT_SET,    /* setting */
    STATEMENT_RESET,  /* setting, whose key is NULL for all */
    STATEMENT_INSERT, /* inserts: one, or those of a statement set */
    STATEMENT_QUERY,  /* query */
    STATEMENT_SHOW,   /* show, name */
} StatementKind;

typedef struct Statement {
    StatementKind kind;
    SqlPosition position;
    ObjectKind object;
    bool is_explained; /* EXPLAIN stands before it, so it is planned and not carried out. */
    bool is_temporary;
    bool is_conditional; /* IF EXISTS or IF NOT EXISTS */
    bool is_cascading;
    Replacement replacement;
    Alteration alteration;
    Name name;
    Name new_name;
    const char *comment; /* May be NULL. */
    NameList columns;
    PropertyList options;
    TableDefinition table;
    LikeClause like;
    NamedQuery view;
    TokenRange view_text;
    FunctionSource function;
    Property setting;
    InsertList inserts;
    const Query *query;
    Show show;

    /* With any of these, the members above hold what was read up to the error. */
    ErrorList syntax_errors;
    /* So that one error need not hide the others. */
    TokenRange text;
    AstList calls;
    LIST(TableReference) named_tables;
} Statement;

typedef LIST(const Statement *) StatementList;

/* Fails only if the text is too long, or cannot be cut into tokens, as when a quote is never
 * closed. After a syntax error it goes on with the next statement. */
MUST_CHECK bool parse_script(Arena *arena, Slice text, Variables *variables,
                             StatementList *statements, Error *error);
