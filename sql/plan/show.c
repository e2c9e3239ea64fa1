/* SHOW, DESCRIBE and EXPLAIN. Their rows are known when the script is compiled, and a job of their
 * own prints them in their turn. */
#include "operators/expr/text/like.h"
#include "sql/bind/expression.h"
#include "sql/bind/query.h"
#include "sql/catalog/definition.h"
#include "sql/catalog/definition_text.h"
#include "sql/logical/kinds.h"
#include "sql/plan/compiler.h"

#include <ctype.h>

typedef struct Report {
    Compiler *compiler;
    const Statement *statement;
    Binder binder;
    const LikePattern *pattern; /* May be NULL. */
    LIST(Field) columns;
    ExprList cells; /* Row after row. */
    Buffer text;    /* For the cell that is being written. */
} Report;

static void add_column(Report *report, const char *name, const Type *type) {
    ARENA_PUSH(report->compiler->arena, &report->columns, (Field){name, type});
}

static void add_text(Report *report, const char *text) {
    const Planner *planner = &report->binder.planner;
    ARENA_PUSH(planner->arena, &report->cells,
               text == NULL ? expr_null(PLANNER_BUILDER(planner), &type_string)
                            : expr_text(PLANNER_BUILDER(planner), slice_of(text)));
}

static void add_boolean(Report *report, bool value) {
    const Planner *planner = &report->binder.planner;
    ARENA_PUSH(planner->arena, &report->cells, expr_boolean(PLANNER_BUILDER(planner), value));
}

/* Adds what has been written to `text`, or NULL if that is nothing. */
static void add_written(Report *report) {
    add_text(report, report->text.length == 0 ? NULL : buffer_string(&report->text));
    report->text.length = 0;
}

static const char *lower_case(Arena *arena, const char *text) {
    char *lower = arena_strdup(arena, text);
    for (char *at = lower; *at != '\0'; at++) {
        *at = (char)tolower((unsigned char)*at);
    }
    return lower;
}

static Slice as_compared(const Report *report, const char *text) {
    return slice_of(report->statement->show.ignores_case ? lower_case(report->compiler->arena, text)
                                                         : text);
}

static bool is_wanted(const Report *report, const char *name) {
    return report->pattern == NULL || like_matches(report->pattern, as_compared(report, name)) !=
                                          report->statement->show.is_negated;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const Name *)a)->text, ((const Name *)b)->text);
}

static void list_names(Report *report, const char *column, NameList names) {
    add_column(report, column, &type_string);
    LIST_SORT(&names, compare_names);
    for (size_t i = 0; i < names.count; i++) {
        if ((i == 0 || compare_names(&names.items[i - 1], &names.items[i]) != 0) &&
            is_wanted(report, names.items[i].text)) {
            add_text(report, names.items[i].text);
        }
    }
}

static bool require(const Report *report, DatabaseName name) {
    const Statement *statement = report->statement;
    const SqlPosition position =
        statement->name.text != NULL ? statement->name.position : statement->text.first->position;
    return databases_require(&report->compiler->catalog.databases, name, position,
                             report->compiler->error);
}

static bool show_namespaces(Report *report) {
    const Databases *databases = &report->compiler->catalog.databases;
    const bool lists_catalogs = report->statement->show.kind == SHOW_CATALOGS;
    const char *catalog = report->statement->name.text;
    catalog = catalog != NULL ? catalog : databases->current.catalog;
    TRY(require(report, (DatabaseName){catalog}));
    NameList names = {0};
    for (size_t i = 0; i < databases->known.count; i++) {
        const DatabaseName name = databases->known.items[i].name;
        if (lists_catalogs || (name.database != NULL && strcmp(name.catalog, catalog) == 0)) {
            ARENA_PUSH(databases->arena, &names,
                       (Name){lists_catalogs ? name.catalog : name.database});
        }
    }
    list_names(report, lists_catalogs ? "catalog name" : "database name", names);
    return true;
}

static bool show_entries(Report *report) {
    const Catalog *catalog = &report->compiler->catalog;
    const Name *named = &report->statement->name;
    const bool lists_views = report->statement->show.kind == SHOW_VIEWS;
    const DatabaseName database =
        databases_qualify(&catalog->databases, named->text != NULL ? named : NULL);
    TRY(require(report, database));
    NameList names = {0};
    for (size_t i = 0; i < catalog->entries.count; i++) {
        const CatalogEntry *entry = catalog->entries.items[i];
        if (database_name_equal(entry->database, database) &&
            (!lists_views || entry->view != NULL)) {
            ARENA_PUSH(catalog->arena, &names, entry->name);
        }
    }
    list_names(report, lists_views ? "view name" : "table name", names);
    return true;
}

static void write_key(const TableDefinition *table, const char *column, Buffer *text) {
    if (names_contain(&table->primary_key, column)) {
        for (size_t i = 0; i < table->primary_key.count; i++) {
            buffer_printf(text, "%s%s", i == 0 ? "PRI(" : ", ", table->primary_key.items[i].text);
        }
        buffer_append_char(text, ')');
    }
}

/* The key, the extras and the watermark. */
static void add_declared(Report *report, const TableDefinition *table, size_t index) {
    const ColumnDefinition *column = &table->columns.items[index];
    write_key(table, column->name.text, &report->text);
    add_written(report);
    write_column_origin(table, column, &report->text);
    add_written(report);
    if (table->watermark != NULL && strcmp(table->time_column.text, column->name.text) == 0) {
        write_tokens(table->watermark_text, table, &report->text);
    }
    add_written(report);
}

static void add_column_row(Report *report, const TableDefinition *table, const Rel *rel,
                           size_t index) {
    const Field field = rel->row->fields[index];
    const TimeRole role = rel->times[index].role;
    add_text(report, field.name);
    write_type(field.type, false, &report->text);
    buffer_append_text(&report->text, role == ROLE_EVENT_TIME ? " *ROWTIME*" : "");
    buffer_append_text(&report->text, role == ROLE_PROCESSING_TIME ? " *PROCTIME*" : "");
    add_written(report);
    add_boolean(report, !field.type->not_null);
    if (table != NULL) {
        add_declared(report, table, index);
    }
    while (table == NULL && report->cells.count % report->columns.count != 0) {
        add_text(report, NULL);
    }
}

static bool show_columns(Report *report) {
    static const Field columns[] = {{"name", &type_string},   {"type", &type_string},
                                    {"null", &type_boolean},  {"key", &type_string},
                                    {"extras", &type_string}, {"watermark", &type_string}};
    const CatalogEntry *entry = NULL;
    Rel *rel = NULL;
    TRY(catalog_resolve(report->binder.catalog, report->statement->name, &entry,
                        report->compiler->error) &&
        bind_entry(&report->binder, entry, &rel));
    const TableDefinition *table = entry->table;
    bool has_comments = false;
    for (size_t i = 0; table != NULL && i < table->columns.count; i++) {
        has_comments |= table->columns.items[i].comment != NULL;
    }
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        add_column(report, columns[i].name, columns[i].type);
    }
    if (has_comments) {
        add_column(report, "comment", &type_string);
    }
    for (size_t i = 0; i < rel_width(rel); i++) {
        if (!is_wanted(report, rel->row->fields[i].name)) {
            continue;
        }
        add_column_row(report, table, rel, i);
        if (has_comments) {
            add_text(report, table->columns.items[i].comment);
        }
    }
    return true;
}

static bool show_create(Report *report, ObjectKind object) {
    const CatalogEntry *entry = NULL;
    Rel *rel = NULL;
    TRY(catalog_resolve_as(report->binder.catalog, report->statement->name, object, &entry,
                           report->compiler->error) &&
        bind_entry(&report->binder, entry, &rel));
    if (object == OBJECT_TABLE) {
        write_create_table(report->compiler->arena, entry, &report->text);
    } else {
        write_create_view(entry, rel->row, &report->text);
    }
    add_column(report, "result", &type_string);
    add_written(report);
    return true;
}

static void add_pair(Report *report, const char *name, const char *value) {
    add_text(report, name);
    add_text(report, value);
}

static bool show_catalog(Report *report) {
    Arena *arena = report->compiler->arena;
    const ShowKind kind = report->statement->show.kind;
    const DatabaseName name = {report->statement->name.text};
    TRY(require(report, name));
    const Namespace *catalog = databases_find(&report->compiler->catalog.databases, name);
    if (kind == SHOW_CREATE_CATALOG) {
        write_create_catalog(arena, catalog, &report->text);
        add_column(report, "result", &type_string);
        add_written(report);
        return true;
    }
    const Property *type = property_find(&catalog->options, "type");
    add_column(report, "info name", &type_string);
    add_column(report, "info value", &type_string);
    add_pair(report, "name", name.catalog);
    add_pair(report, "type", type == NULL ? NULL : type->value);
    add_pair(report, "comment", catalog->comment);
    for (size_t i = 0; kind == SHOW_CATALOG_EXTENDED && i < catalog->options.count; i++) {
        const Property *option = &catalog->options.items[i];
        if (strcmp(option->key, "type") != 0) {
            add_pair(report, arena_printf(arena, "option:%s", option->key),
                     option_shown(&catalog->options, option));
        }
    }
    return true;
}

static void show_one(Report *report, const char *column, const char *value) {
    add_column(report, column, &type_string);
    add_text(report, value);
}

static NameList with_user_functions(const Report *report, NameList names) {
    const UserFunctions *functions = &report->compiler->catalog.functions;
    for (size_t i = 0; i < functions->count; i++) {
        ARENA_PUSH(report->compiler->arena, &names, functions->items[i]->name);
    }
    return names;
}

/* Those that cannot fail. */
static void show_fixed(Report *report) {
    const DatabaseName current = report->compiler->catalog.databases.current;
    switch (report->statement->show.kind) {
    case SHOW_CURRENT_CATALOG:
        show_one(report, "current catalog name", current.catalog);
        break;
    case SHOW_CURRENT_DATABASE:
        show_one(report, "current database name", current.database);
        break;
    case SHOW_FUNCTIONS:
        list_names(report, "function name",
                   with_user_functions(report, function_names(report->compiler->arena)));
        break;
    case SHOW_USER_FUNCTIONS:
        list_names(report, "function name", with_user_functions(report, (NameList){0}));
        break;
    case SHOW_JARS:
        add_column(report, "jars", &type_string);
        break;
    default:
        show_one(report, "module name", "core");
        if (report->statement->show.kind == SHOW_FULL_MODULES) {
            add_column(report, "used", &type_boolean);
            add_boolean(report, true);
        }
    }
}

static bool fill_show(Report *report) {
    const Show *show = &report->statement->show;
    if (show->pattern != NULL) {
        void *compiled = NULL;
        TRY(like_syntax.compile(report->compiler->arena, as_compared(report, show->pattern),
                                &compiled, report->compiler->error) ||
            planner_locate_error(&report->binder.planner, report->statement->position));
        report->pattern = compiled;
    }
    switch (show->kind) {
    case SHOW_CATALOGS:
    case SHOW_DATABASES:
        return show_namespaces(report);
    case SHOW_TABLES:
    case SHOW_VIEWS:
        return show_entries(report);
    case SHOW_COLUMNS:
        return show_columns(report);
    case SHOW_CREATE_TABLE:
        return show_create(report, OBJECT_TABLE);
    case SHOW_CREATE_VIEW:
        return show_create(report, OBJECT_VIEW);
    case SHOW_CREATE_CATALOG:
    case SHOW_CATALOG:
    case SHOW_CATALOG_EXTENDED:
        return show_catalog(report);
    default:
        show_fixed(report);
        return true;
    }
}

static bool fill_explain(Report *report) {
    const Statement *statement = report->statement;
    InsertList inserts = statement->inserts;
    const Graph *graph = NULL;
    TRY(statement->kind != STATEMENT_CREATE ||
        plan_create_as(report->compiler, statement, &inserts));
    TRY(plan_apart(report->compiler, statement->kind == STATEMENT_QUERY ? statement->query : NULL,
                   &inserts, &graph));
    script_explain(graph, &report->text);
    add_column(report, "result", &type_string);
    add_written(report);
    return true;
}

static Rel *report_rows(Report *report) {
    const Planner *planner = &report->binder.planner;
    const size_t width = report->columns.count;
    const Type *row = type_row(planner->arena, report->columns.items, width);
    if (report->cells.count > 0) {
        return rel_values(planner, row, report->cells.items, report->cells.count / width);
    }
    Projection nulls = {0};
    for (size_t i = 0; i < width; i++) {
        projection_add(planner, &nulls, row->fields[i].name,
                       expr_null(PLANNER_BUILDER(planner), row->fields[i].type));
    }
    return rel_calc(planner, bind_single_row(&report->binder),
                    expr_boolean(PLANNER_BUILDER(planner), false), &nulls);
}

static bool compile_with(Compiler *compiler, const Statement *statement, bool (*fill)(Report *)) {
    Report report = {compiler, statement, compiler_checker(compiler)};
    const bool succeeded =
        fill(&report) && compile_report(compiler, statement, report_rows(&report));
    buffer_free(&report.text);
    return succeeded;
}

bool compile_show(Compiler *compiler, const Statement *statement) {
    return compile_with(compiler, statement, fill_show);
}

bool compile_explain(Compiler *compiler, const Statement *statement) {
    return compile_with(compiler, statement, fill_explain);
}
