/* What ends in a table: INSERT, a printed query, and the tables that settings name. */
#include "runtime/io/sink.h"
#include "sql/bind/expression.h"
#include "sql/bind/query.h"
#include "sql/bind/table.h"
#include "sql/catalog/definition.h"
#include "sql/logical/final.h"
#include "sql/logical/kinds.h"
#include "sql/logical/rank.h"
#include "sql/logical/unique.h"

typedef struct Target {
    BoundTable table;
    const Type *columns; /* Those that take a value, in the order of their declaration. */
    SqlPosition position;
} Target;

static bool bind_target(Binder *binder, const TableDefinition *definition,
                        const TableReference *reference, Target *target) {
    LIST(Field) fields = {0};
    for (size_t i = 0; i < definition->columns.count; i++) {
        const ColumnDefinition *column = &definition->columns.items[i];
        if (column_is_written(column)) {
            ARENA_PUSH(binder->planner.arena, &fields, (Field){column->name.text, column->type});
        }
    }
    target->columns = type_row(binder->planner.arena, fields.items, fields.count);
    target->position = reference->name.position;
    return bind_table(binder, definition, reference, TABLE_SINK, &target->table);
}

static bool check_changelog(const Planner *planner, const Target *target, const Rel *input) {
    const Table *table = target->table.access.table;
    if (!input->is_updating || table->connector->sink->accepts_updates ||
        table->changelog != CHANGELOG_INSERTS) {
        return true;
    }
    error_at(planner->error, target->position,
             "the query updates its rows, and the %s table \"%s\" can only be appended to",
             table->connector->name, table->name);
    return error_hint(
        planner->error,
        "GROUP BY without a window, Top-N, outer joins and changelog sources change rows. "
        "Write to upsert-kafka with a PRIMARY KEY, or use a format such as 'debezium-json'. "
        "Or group by window_start and window_end, which makes rows final.");
}

/* Where several rows may have one key of the table, the newest that is still there stands for it.
 */
static Rel *with_one_row_per_key(const Planner *planner, const Table *table, Rel *rows) {
    if (!sink_takes_keyed_changes(table, rows) ||
        rel_is_unique_on(rows, table->primary_key, table->primary_key_count)) {
        return rows;
    }
    const RankDetails newest = {.ordering = {table->primary_key, table->primary_key_count},
                                .first_rank = 1,
                                .last_rank = 1,
                                .newest_wins = true};
    return rel_rank_hidden(planner, rows, &newest);
}

/* `values` has an expression over `input` for each of the target's columns. */
static bool write_target(const Planner *planner, const Target *target, Rel *input,
                         const Expr *const *values, Rel **sink) {
    input = rel_settled(planner, input);
    const TableAccess *access = &target->table.access;
    const Type *stored = table_access_row(planner->arena, access);
    const Expr **cast = ARENA_ARRAY(planner->arena, const Expr *, stored->field_count);
    const ExprBuilder builder = planner_at(planner, target->position);
    size_t next_physical = 0;
    size_t next_metadata = access->row->field_count;
    for (size_t i = 0; i < target->columns->field_count; i++) {
        const Field column = target->columns->fields[i];
        const bool is_physical = next_physical < access->row->field_count &&
                                 strcmp(stored->fields[next_physical].name, column.name) == 0;
        const size_t at = is_physical ? next_physical++ : next_metadata++;

        if (!expr_cast(&builder, values[i], column.type, CAST_IMPLICIT, &cast[at],
                       planner->error)) {
            return error_context(planner->error, "the column \"%s\" of \"%s\"", column.name,
                                 access->table->name);
        }
        TRY(is_physical || expr_cast(&builder, cast[at], stored->fields[at].type, CAST_EXPLICIT,
                                     &cast[at], planner->error));
    }
    Projection projection = {0};
    for (size_t i = 0; i < stored->field_count; i++) {
        projection_add(planner, &projection, stored->fields[i].name, cast[i]);
    }
    Rel *rows = rel_calc(planner, input, NULL, &projection);
    *sink = rel_sink(planner, with_one_row_per_key(planner, access->table, rows), access);
    return check_changelog(planner, target, input);
}

static bool bind_static_partition(const Planner *planner, const StaticPartition *partition,
                                  const Target *target, const Expr **values) {
    const Name name = partition->column;
    size_t column = 0;
    TRY(resolve_column(planner, target->columns, name, &column));
    if (!names_contain(&target->table.definition->partition_keys, name.text)) {
        error_at(planner->error, name.position, "\"%s\" is not a partition column", name.text);
        return error_hint(planner->error, "PARTITION takes the columns of PARTITIONED BY.");
    }
    TRY(values[column] == NULL ||
        error_at(planner->error, name.position, "PARTITION has \"%s\" twice", name.text));
    const Scope nothing = scope_of(planner, type_row(planner->arena, NULL, 0), NULL, "PARTITION");
    const ExprBuilder builder = planner_at(planner, partition->value->position);
    return bind_expression(planner, &nothing, partition->value, &values[column]) &&
           expr_cast(&builder, values[column], target->columns->fields[column].type, CAST_EXPLICIT,
                     &values[column], planner->error);
}

/* `values` has those of the PARTITION clause already. */
static bool match_columns(const Planner *planner, const Insert *insert, const Target *target,
                          const Rel *input, const Expr **values) {
    const bool has_list = insert->columns.count > 0;
    const size_t wanted =
        has_list ? insert->columns.count : target->columns->field_count - insert->partition.count;
    if (rel_width(input) != wanted) {
        error_at(planner->error, target->position,
                 "the query has %zu columns, and INSERT INTO \"%s\" takes %zu", rel_width(input),
                 insert->target.name.text, wanted);
        return error_hint(planner->error, "Columns are matched by position. The table has %s.",
                          type_text(planner->arena, target->columns) + strlen("ROW"));
    }
    size_t at = 0;
    for (size_t i = 0; i < wanted; i++) {
        while (!has_list && values[at] != NULL) {
            at++;
        }
        if (has_list) {
            const Name name = insert->columns.items[i];
            TRY(resolve_column(planner, target->columns, name, &at));
            TRY(values[at] == NULL ||
                error_at(planner->error, name.position, "\"%s\" is given twice", name.text));
        }
        values[at] = rel_column(planner, input, i);
    }
    for (size_t i = 0; i < target->columns->field_count; i++) {
        const Field column = target->columns->fields[i];
        if (values[i] == NULL && column.type->not_null) {
            return error_at(planner->error, target->position,
                            "the column \"%s\" is NOT NULL, so the list must have it", column.name);
        }
        values[i] =
            values[i] != NULL ? values[i] : expr_null(PLANNER_BUILDER(planner), column.type);
    }
    return true;
}

/* `values` has those of the PARTITION clause alone. */
static bool bind_overwrite(const Planner *planner, const Expr *const *values, Target *target) {
    const Table *table = target->table.access.table;
    const SinkType *sink = table->connector->sink;
    /* A script that is only being checked has no connectors. */
    if (sink != NULL && sink->overwritten_location == NULL) {
        error_at(planner->error, target->position,
                 "\"%s\" is a %s table, which cannot be overwritten", table->name,
                 table->connector->name);
        return error_hint(planner->error, "Use INSERT INTO.");
    }
    const Vector **partition =
        ARENA_NEW(planner->arena, const Vector *, table->partition_key_count);
    for (size_t key = 0; key < table->partition_key_count; key++) {
        const char *name = table->row->fields[table->partition_keys[key]].name;
        size_t column = 0;
        if (type_find_field(target->columns, name, &column) && values[column] != NULL) {
            TRY(values[column]->kind == EXPR_CONSTANT ||
                error_at(planner->error, target->position,
                         "the partition to overwrite needs a constant of the type of \"%s\"",
                         name));
            partition[key] = values[column]->constant;
        }
    }
    target->table.access.overwrite =
        arena_copy(planner->arena, &(Overwrite){partition}, sizeof(Overwrite));
    return true;
}

bool bind_insert(Binder *binder, const Insert *insert, Rel **sink) {
    const Planner *planner = &binder->planner;
    const TableDefinition *definition = insert->definition;
    Target target = {0};
    Rel *input = NULL;
    TRY(definition != NULL ||
        catalog_resolve_table(binder->catalog, insert->target.name, &definition, planner->error));
    TRY(bind_target(binder, definition, &insert->target, &target));
    TRY(bind_query(binder, insert->query, &input));
    const Expr **values = ARENA_NEW(planner->arena, const Expr *, target.columns->field_count);
    for (size_t i = 0; i < insert->partition.count; i++) {
        TRY(bind_static_partition(planner, &insert->partition.items[i], &target, values));
    }
    TRY(!insert->overwrites || bind_overwrite(planner, values, &target));
    if (insert->overwrites && input->is_updating) {
        /* Nothing is seen before the end, so only the final rows matter. */
        input = rel_final(planner, input, &(Ordering){0});
    }
    return match_columns(planner, insert, &target, input, values) &&
           write_target(planner, &target, input, values, sink);
}

bool bind_printed_query(Binder *binder, const Query *query, const char *style, Rel **sink) {
    Rel *input = NULL;
    return bind_query(binder, query, &input) &&
           bind_printed_rows(binder, input, query->position, style, sink);
}

bool bind_printed_rows(Binder *binder, Rel *input, SqlPosition position, const char *style,
                       Rel **sink) {
    const Planner *planner = &binder->planner;
    TableDefinition definition = {.name = {"result", position}};
    ARENA_PUSH(planner->arena, &definition.options, (Property){"connector", "print"});
    if (style != NULL) {
        ARENA_PUSH(planner->arena, &definition.options, (Property){"style", style});
    }
    for (size_t i = 0; i < rel_width(input); i++) {
        const Field field = input->row->fields[i];
        if (field.type->kind == TYPE_NULL) {
            error_at(planner->error, position, "the column \"%s\" is a NULL of no type",
                     field.name);
            return error_hint(planner->error, "Write for example CAST(NULL AS STRING).");
        }
        /* A derived NOT NULL is not a constraint for the sink to enforce. */
        const Type *type = type_with_not_null(planner->arena, field.type, false);
        ARENA_PUSH(planner->arena, &definition.columns,
                   (ColumnDefinition){COLUMN_PHYSICAL, {field.name}, type});
    }
    Target target = {0};
    TRY(bind_target(binder, &definition, &(TableReference){definition.name}, &target));
    const Projection values = projection_of(planner, input, rel_width(input));
    return write_target(planner, &target, input, values.exprs.items, sink);
}

bool bind_table_by_names(Binder *binder, Rel *rows, const char *what, Name table, Rel **sink) {
    const Planner *planner = &binder->planner;
    const TableDefinition *definition = NULL;
    Target target = {0};
    TRY(catalog_resolve_table(binder->catalog, table, &definition, planner->error));
    TRY(bind_target(binder, definition, &(TableReference){table}, &target));
    const Expr **values = ARENA_NEW(planner->arena, const Expr *, definition->columns.count);
    size_t value_count = 0;
    for (size_t i = 0; i < definition->columns.count; i++) {
        const Name name = definition->columns.items[i].name;
        size_t column = 0;
        if (!column_is_written(&definition->columns.items[i])) {
            continue;
        }
        if (!type_find_field(rows->row, name.text, &column)) {
            error_at(planner->error, name.position, "\"%s\" takes %s, which have no column \"%s\"",
                     table.text, what, name.text);
            return error_hint(planner->error, "Declare any of %s.",
                              type_text(planner->arena, rows->row) + strlen("ROW"));
        }
        values[value_count++] = rel_column(planner, rows, column);
    }
    return write_target(planner, &target, rows, values, sink);
}
