/* Expressions and queries as they were written. No name in them has been looked up yet. */
#pragma once
#include "runtime/config/options.h"
#include "runtime/types/type.h"

#include <strings.h>

/* `text` is NULL for an optional name that is absent. */
typedef struct Name {
    const char *text;
    SqlPosition position;
    /* What stands before its dot, if anything: a table's database, or a database's catalog. */
    const struct Name *qualifier;
} Name;

typedef LIST(Name) NameList;

/* Negative if `a` comes first in the script. */
static inline int position_compare(SqlPosition a, SqlPosition b) {
    const bool is_same_line = a.line == b.line;
    const uint32_t first = is_same_line ? a.column : a.line;
    const uint32_t second = is_same_line ? b.column : b.line;
    return (first > second) - (first < second);
}

typedef enum AstKind {
    AST_NAME,  /* path: a column, with its table before it or its fields after it */
    AST_STAR,  /* path: what stands before `.*`, or nothing */
    AST_FIELD, /* args[0].name, where args[0] is not a name */
    AST_NULL,
    AST_BOOLEAN,  /* number */
    AST_NUMBER,   /* text */
    AST_TEXT,     /* text */
    AST_BYTES,    /* text */
    AST_TEMPORAL, /* type, text */
    AST_INTERVAL, /* type, number */
    AST_CALL,     /* name, args: also an operator, under the name that expr_call() has for it */
    AST_CAST,     /* args[0], type */
    AST_TRY_CAST,
    AST_BETWEEN,     /* args: value, low, high */
    AST_SIMPLE_CASE, /* args: value, a node whose args are candidates, result, ..., otherwise */
    AST_SOME_OF,     /* name: a comparison; args: value, candidate, ... */
    AST_SUBQUERY,    /* subquery, query; for SOME also name, the comparison, and args[0] */
} AstKind;

/* IN and ALL are spelt out with SOME. */
typedef enum SubqueryKind {
    SUBQUERY_SCALAR,
    SUBQUERY_EXISTS,
    SUBQUERY_SOME,
} SubqueryKind;

typedef enum NullTreatment {
    NULLS_UNSAID,
    NULLS_IGNORED,   /* Also ABSENT ON NULL. */
    NULLS_RESPECTED, /* Also NULL ON NULL. */
} NullTreatment;

/* The elements of GROUP BY that are no keys are calls of these names. */
#define GROUPING_SETS "GROUPING SETS ("
#define GROUPING_ROLLUP "ROLLUP ("
#define GROUPING_CUBE "CUBE ("
#define GROUPING_LIST "("
#define GROUPING_DISTINCT "GROUP BY DISTINCT"

typedef struct Ast Ast;
typedef struct Query Query;
typedef LIST(const Ast *) AstList;

typedef struct OrderItem {
    const Ast *value;
    bool is_descending;
    bool nulls_first; /* Unless it is written, NULL is the least value. */
} OrderItem;

typedef LIST(OrderItem) OrderItemList;

typedef enum FrameEdgeKind {
    EDGE_PRECEDING,
    EDGE_CURRENT_ROW,
    EDGE_FOLLOWING,
} FrameEdgeKind;

typedef struct FrameEdge {
    FrameEdgeKind kind;
    const Ast *distance; /* NULL for UNBOUNDED and CURRENT ROW. */
    SqlPosition position;
} FrameEdge;

/* What follows OVER, or one entry of WINDOW. Any part may be absent. */
typedef struct OverClause {
    Name base; /* The entry of WINDOW that it adds to. */
    AstList partition;
    OrderItemList order;
    bool has_frame;
    bool is_rows; /* Or else RANGE. */
    FrameEdge start;
    FrameEdge end;
    SqlPosition position;
} OverClause;

typedef struct NamedWindow {
    Name name;
    OverClause window;
} NamedWindow;

typedef LIST(NamedWindow) NamedWindowList;

/* An expression. */
struct Ast {
    AstKind kind;
    SqlPosition position;
    size_t height; /* Limited, so that passes may recurse. */
    const char *name;
    NameList path;
    Slice text;
    int64_t number;
    const Type *type;
    AstList args;
    SubqueryKind subquery;
    const Query *query;
    bool is_symmetric; /* Of BETWEEN. */
    bool is_bare;      /* A call without parentheses, such as CURRENT_DATE. */
    bool is_distinct;  /* Of an aggregate. */
    const Ast *filter; /* Of an aggregate. May be NULL. */
    NullTreatment null_treatment;
    OrderItemList order; /* Of ARRAY_AGG. */

    const OverClause *over; /* Of a call. May be NULL. */
};

static inline bool ast_is_call(const Ast *ast, const char *name) {
    return ast->kind == AST_CALL && strcasecmp(ast->name, name) == 0;
}

/* Whether a call of it has keywords between its arguments. */
bool has_special_syntax(const char *function);

typedef struct From From;

/* A table or a view by name, with the options of its OPTIONS hint. */
typedef struct TableReference {
    Name name;
    PropertyList options;
} TableReference;

typedef struct WindowArgument {
    Name name;
    const Ast *value;
} WindowArgument;

typedef struct WindowCall {
    Name function;
    const From *data;
    NameList partition;
    Name time_column;
    LIST(WindowArgument) intervals;
} WindowCall;

bool is_window_function_name(const char *name);

typedef enum ArgumentKind {
    ARGUMENT_DEFAULT,
    ARGUMENT_VALUE,      /* value */
    ARGUMENT_TABLE,      /* table; columns, of PARTITION BY; order; value, if it may be one too */
    ARGUMENT_DESCRIPTOR, /* columns */
} ArgumentKind;

typedef struct CallArgument {
    Name name; /* One without a name still has a position. */
    ArgumentKind kind;
    const Ast *value;
    const From *table;
    NameList columns;
    NameList order;
} CallArgument;

/* Of a plug-in's table function or operator. */
typedef struct TableCall {
    Name function;
    LIST(CallArgument) arguments;
} TableCall;

typedef enum JoinKind {
    JOIN_INNER,
    JOIN_LEFT,
    JOIN_RIGHT,
    JOIN_FULL,
    JOIN_CROSS,
} JoinKind;

typedef struct Join {
    JoinKind kind;
    const From *left;
    const From *right;
    const Ast *condition; /* May be NULL. */
    NameList using;
    bool is_natural;
} Join;

typedef struct UnnestCall {
    const Ast *collection;
    bool has_ordinality;
} UnnestCall;

#define NO_MOST_ROWS INT32_MAX

typedef struct PatternItem {
    Name variable;
    int32_t fewest_rows;
    int32_t most_rows;
    bool is_reluctant;
} PatternItem;

typedef struct NamedExpression {
    Name name;
    const Ast *value;
} NamedExpression;

/* MATCH_RECOGNIZE */
typedef struct PatternClause {
    const From *input;
    AstList partition;
    OrderItemList order;
    LIST(NamedExpression) measures;
    bool skips_past_last_row;
    bool skips_to_first;
    Name skip_target;
    LIST(PatternItem) items;
    const Ast *within; /* May be NULL. */
    LIST(NamedExpression) definitions;
    SqlPosition position;
} PatternClause;

/* The columns that become one row, and the values that label it. */
typedef struct UnpivotGroup {
    NameList columns;
    AstList labels;
} UnpivotGroup;

typedef struct UnpivotClause {
    const From *input;
    bool keeps_nulls; /* A row whose measures are all NULL. */
    NameList measures;
    NameList labels;
    LIST(UnpivotGroup) groups;
    SqlPosition position;
} UnpivotClause;

typedef enum FromKind {
    FROM_TABLE,
    FROM_QUERY,
    FROM_WINDOW,
    FROM_CALL,
    FROM_PATTERN,
    FROM_UNPIVOT,
    FROM_UNNEST,
    FROM_JOIN,
} FromKind;

/* What the hints of its SELECT say about an item of FROM. */
typedef struct ItemHints {
    bool has_state_ttl;
    int64_t state_ttl_ms;
    int64_t miss_retries; /* Of LOOKUP. */
    int64_t miss_delay_ms;
} ItemHints;

struct From {
    FromKind kind;
    SqlPosition position;
    Name alias;
    NameList column_aliases;
    ItemHints hints;
    const Ast *as_of; /* FOR SYSTEM_TIME AS OF, on a table. May be NULL. */
    bool is_lateral;
    union {
        TableReference table;
        const Query *query;
        WindowCall window;
        TableCall call;
        const PatternClause *pattern;
        const UnpivotClause *unpivot;
        UnnestCall unnest;
        Join join;
    };
};

typedef struct SelectItem {
    const Ast *value;
    Name alias;
} SelectItem;

/* Any clause but the items may be absent. */
typedef struct Select {
    bool is_distinct;
    LIST(SelectItem) items;
    const From *from;
    const Ast *where;
    bool has_group_by;
    AstList group_by;
    const Ast *having;
    NamedWindowList windows;
    const Ast *qualify;
} Select;

#define NO_LIMIT INT64_MAX

/* ORDER BY, LIMIT, OFFSET and FETCH. */
typedef struct SortClause {
    const Query *body;
    OrderItemList order;
    int64_t offset;
    int64_t limit;
} SortClause;

/* A view, or one entry of WITH. */
typedef struct NamedQuery {
    Name name;
    NameList columns;
    const Query *query;
} NamedQuery;

typedef enum QueryKind {
    QUERY_SELECT,
    QUERY_VALUES,
    QUERY_SET,
    QUERY_WITH,
    QUERY_SORT,
} QueryKind;

typedef enum SetOperator {
    SET_UNION,
    SET_INTERSECT,
    SET_EXCEPT,
} SetOperator;

static inline const char *set_operator_name(SetOperator kind) {
    return kind == SET_UNION ? "UNION" : kind == SET_INTERSECT ? "INTERSECT" : "EXCEPT";
}

struct Query {
    QueryKind kind;
    SqlPosition position;
    union {
        Select select;
        SortClause sort;
        AstList rows; /* Each is a call of ROW. */
        struct {
            SetOperator kind;
            LIST(const Query *) operands;
            bool is_distinct;
        } set;
        struct {
            LIST(NamedQuery) entries;
            const Query *body;
        } with;
    };
};
