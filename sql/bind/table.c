#include "sql/bind/table.h"

#include "runtime/base/suggest.h"
#include "runtime/io/source.h"
#include "sql/bind/expression.h"
#include "sql/logical/kinds.h"
#include "sql/logical/rewrite.h"

bool column_is_written(const ColumnDefinition *column) {
    return column->kind != COLUMN_COMPUTED && !column->is_virtual;
}

static const size_t *find_fields(Arena *arena, const Type *row, const NameList *names) {
    size_t *fields = ARENA_NEW(arena, size_t, names->count);
    for (size_t i = 0; i < names->count; i++) {
        type_find_field(row, names->items[i].text, &fields[i]);
    }
    return fields;
}

static Table *describe_table(Arena *arena, const TableDefinition *definition) {
    LIST(Field) fields = {0};
    for (size_t i = 0; i < definition->columns.count; i++) {
        const ColumnDefinition *column = &definition->columns.items[i];
        if (column->kind == COLUMN_PHYSICAL) {
            ARENA_PUSH(arena, &fields, (Field){column->name.text, column->type});
        }
    }
    Table *table = ARENA_NEW(arena, Table, 1);
    table->name = definition->name.text;
    table->position = definition->name.position;
    table->row = type_row(arena, fields.items, fields.count);
    table->primary_key = find_fields(arena, table->row, &definition->primary_key);
    table->primary_key_count = definition->primary_key.count;
    table->partition_keys = find_fields(arena, table->row, &definition->partition_keys);
    table->partition_key_count = definition->partition_keys.count;
    return table;
}

/* For a table that is only checked: a connector that has just the metadata that is declared. */
static const Connector *assume_connector(Arena *arena, const TableDefinition *definition) {
    LIST(MetadataField) metadata = {0};
    for (size_t i = 0; i < definition->columns.count; i++) {
        const ColumnDefinition *column = &definition->columns.items[i];
        if (column->kind == COLUMN_METADATA) {
            ARENA_PUSH(arena, &metadata, (MetadataField){column->metadata_key, column->type});
        }
    }
    ARENA_PUSH(arena, &metadata, (MetadataField){0});
    Connector *connector = ARENA_NEW(arena, Connector, 1);
    connector->metadata = metadata.items;
    return connector;
}

static bool find_metadata(const Table *table, const ColumnDefinition *column, size_t *index,
                          Error *error) {
    Suggestion suggestion = {.typed = column->metadata_key};
    const MetadataField *known = table->metadata;
    for (*index = 0; known != NULL && known[*index].name != NULL; (*index)++) {
        if (strcmp(known[*index].name, column->metadata_key) == 0) {
            return true;
        }
        suggestion_offer(&suggestion, known[*index].name);
    }
    error_at(error, column->name.position, "the %s connector has no metadata '%s'",
             table->connector->name, column->metadata_key);
    if (!suggestion_hint(&suggestion, error)) {
        error_hint(error, "`weir reference` lists each connector's metadata.");
    }
    return false;
}

static bool bind_metadata(const Planner *planner, TableUse use, BoundTable *bound) {
    const Table *table = bound->access.table;
    LIST(size_t) metadata = {0};
    for (size_t i = 0; i < bound->definition->columns.count; i++) {
        const ColumnDefinition *column = &bound->definition->columns.items[i];
        if (column->kind != COLUMN_METADATA || (use == TABLE_SINK && column->is_virtual)) {
            continue;
        }
        size_t index = 0;
        TRY(find_metadata(table, column, &index, planner->error));
        if (use == TABLE_SINK && !table->metadata[index].is_writable) {
            error_at(planner->error, column->name.position, "the metadata '%s' cannot be written",
                     column->metadata_key);
            return error_hint(planner->error, "Declare the column as VIRTUAL.");
        }
        for (size_t earlier = 0; earlier < metadata.count; earlier++) {
            TRY(metadata.items[earlier] != index ||
                error_at(planner->error, column->name.position,
                         "two columns stand for the metadata '%s'", column->metadata_key));
        }
        ARENA_PUSH(planner->arena, &metadata, index);
    }
    bound->access.metadata = metadata.items;
    bound->access.metadata_count = metadata.count;
    return true;
}

bool bind_table(Binder *binder, const TableDefinition *definition, const TableReference *reference,
                TableUse use, BoundTable *table) {
    const Planner *planner = &binder->planner;
    Table *described = describe_table(planner->arena, definition);
    *table = (BoundTable){.definition = definition, .access = {described, described->row}};
    if (binder->is_only_checking) {
        described->connector = assume_connector(planner->arena, definition);
        described->metadata = described->connector->metadata;
        return bind_metadata(planner, use, table);
    }
    PropertyList options = {0};
    properties_append(planner->arena, &options, &definition->options);
    properties_append(planner->arena, &options, &reference->options);
    const ConnectionRequest request = {use,
                                       reference->name.position,
                                       &options,
                                       planner->settings,
                                       binder->ignored,
                                       binder->confinement,
                                       definition};
    TRY(connection_bind(planner->arena, &request, described, &table->watermark_options,
                        planner->error) ||
        planner_locate_error(planner, described->position));
    return bind_metadata(planner, use, table);
}

/* The physical and metadata columns, which are all that a computed column can name. */
static bool bind_stored_columns(const Planner *planner, const BoundTable *table,
                                Projection *stored) {
    const ExprList raw = row_columns(planner, table_access_row(planner->arena, &table->access));
    size_t next_physical = 0;
    size_t next_metadata = table->access.row->field_count;
    for (size_t i = 0; i < table->definition->columns.count; i++) {
        const ColumnDefinition *column = &table->definition->columns.items[i];
        if (column->kind == COLUMN_PHYSICAL) {
            projection_add(planner, stored, column->name.text, raw.items[next_physical++]);
        } else if (column->kind == COLUMN_METADATA) {
            const ExprBuilder builder = planner_at(planner, column->name.position);
            const Expr *value = NULL;
            TRY(expr_cast(&builder, raw.items[next_metadata++], column->type, CAST_EXPLICIT, &value,
                          planner->error) ||
                error_context(planner->error, "the metadata '%s'", column->metadata_key));
            projection_add(planner, stored, column->name.text, value);
        }
    }
    return true;
}

bool bind_declared_columns(const Planner *planner, const BoundTable *table, Projection *columns) {
    Projection stored = {0};
    TRY(bind_stored_columns(planner, table, &stored));
    const Scope scope = scope_of(planner, projection_row(planner, &stored), NULL, "a column");
    size_t next_stored = 0;
    for (size_t i = 0; i < table->definition->columns.count; i++) {
        const ColumnDefinition *column = &table->definition->columns.items[i];
        const Expr *value = NULL;
        if (column->kind == COLUMN_COMPUTED) {
            TRY(bind_expression(planner, &scope, column->value, &value));
            value = rewrite_columns(planner, value, stored.exprs.items);
        } else {
            /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): `stored` has this column. */
            value = stored.exprs.items[next_stored++];
        }
        projection_add(planner, columns, column->name.text, value);
    }
    return true;
}

static bool check_event_time(const Planner *planner, const Rel *input, Name name, size_t column) {
    const Type *type = input->row->fields[column].type;
    if (input->times[column].role == ROLE_PROCESSING_TIME) {
        return error_at(planner->error, name.position,
                        "\"%s\" is a processing time, which takes no watermark", name.text);
    }
    if (!type_is_timestamp(type) || type->precision > 3) {
        error_at(planner->error, name.position,
                 "a watermark needs a TIMESTAMP or TIMESTAMP_LTZ of precision 0 to 3, and \"%s\" "
                 "is %s",
                 name.text, type_text(planner->arena, type));
        return error_hint(planner->error,
                          "Declare it as TIMESTAMP(3), or add a computed column with "
                          "TO_TIMESTAMP(text) or TO_TIMESTAMP_LTZ(milliseconds, 3).");
    }
    return true;
}

/* Takes a constant delay off the end of the expression, if it has one. */
static const Ast *split_delay(const Ast *watermark, int64_t *delay_ms) {
    if (!ast_is_call(watermark, "-") || watermark->args.count != 2) {
        return watermark;
    }
    const Ast *delay = watermark->args.items[1];
    if (delay->kind != AST_INTERVAL || delay->type->kind != TYPE_INTERVAL_MILLIS) {
        return watermark;
    }
    *delay_ms = delay->number;
    return watermark->args.items[0];
}

static bool bind_watermark(const Planner *planner, const BoundTable *table, Rel *input, Rel **rel) {
    const TableDefinition *definition = table->definition;
    WatermarkSpec spec = {.idle_timeout_ms = table->watermark_options.idle_timeout_ms,
                          .max_ahead_ms = table->watermark_options.max_ahead_ms,
                          .max_drift_ms = table->watermark_options.max_drift_ms};
    TRY(resolve_column(planner, input->row, definition->time_column, &spec.time_column));
    TRY(check_event_time(planner, input, definition->time_column, spec.time_column));

    const Scope scope = scope_of(planner, input->row, NULL, "a watermark");
    const Expr *base = NULL;
    TRY(bind_expression(planner, &scope, split_delay(definition->watermark, &spec.delay_ms),
                        &base));
    if (!type_is_timestamp(base->type)) {
        return error_at(planner->error, definition->watermark->position,
                        "a watermark must be a timestamp, not %s",
                        type_text(planner->arena, base->type));
    }
    if (base->kind == EXPR_COLUMN && base->index == spec.time_column) {
        spec.watermark_column = spec.time_column;
        *rel = rel_watermark(planner, input, &spec);
        return true;
    }
    const Type *millis = type_new(planner->arena, base->type->kind, 3, 0);
    const ExprBuilder builder = planner_at(planner, base->position);
    TRY(expr_cast(&builder, base, millis, CAST_EXPLICIT, &base, planner->error));
    Projection extended = projection_of(planner, input, rel_width(input));
    spec.watermark_column = projection_add(planner, &extended, "$watermark", base);
    Rel *marked = rel_watermark(planner, rel_calc(planner, input, NULL, &extended), &spec);
    const Projection declared = projection_of(planner, marked, rel_width(input));
    *rel = rel_calc(planner, marked, NULL, &declared);
    return true;
}

static bool check_bounded(const Planner *planner, const Table *table,
                          const TableReference *reference) {
    if (table->connector->source->is_bounded(table)) {
        return true;
    }
    error_at(planner->error, reference->name.position,
             "\"%s\" does not end, and batch mode needs input that does", table->name);
    return error_hint(planner->error,
                      "Bound it: 'scan.bounded.mode' for Kafka, 'number-of-rows' for datagen, or "
                      "no 'source.monitor-interval' for files. Or use streaming mode.");
}

static bool has_time_from_metadata(const TableDefinition *definition) {
    for (size_t i = 0; definition->watermark != NULL && i < definition->columns.count; i++) {
        const ColumnDefinition *column = &definition->columns.items[i];
        if (strcmp(column->name.text, definition->time_column.text) == 0) {
            return column->kind == COLUMN_METADATA;
        }
    }
    return false;
}

static bool bind_normalization(const Planner *planner, const BoundTable *bound, Rel **rel) {
    const Table *table = bound->access.table;
    const bool has_repeats =
        table->changelog == CHANGELOG_RETRACTIONS && planner->settings->has_repeated_changes;
    if (table->changelog != CHANGELOG_UPSERTS && !has_repeats) {
        return true;
    }
    const NameList *names = &bound->definition->primary_key;
    if (names->count == 0) {
        error_at(planner->error, table->position,
                 "'table.exec.source.cdc-events-duplicate' needs a primary key on \"%s\"",
                 table->name);
        return error_hint(planner->error, "Declare PRIMARY KEY (...) NOT ENFORCED.");
    }
    size_t *key = ARENA_ARRAY(planner->arena, size_t, names->count);
    for (size_t i = 0; i < names->count; i++) {
        TRY(resolve_column(planner, (*rel)->row, names->items[i], &key[i]));
    }
    *rel = rel_normalize(planner, *rel, key, names->count,
                         !has_repeats && has_time_from_metadata(bound->definition));
    return true;
}

bool bind_scan(Binder *binder, const TableDefinition *definition, const TableReference *reference,
               Rel **rel) {
    const Planner *planner = &binder->planner;
    BoundTable table = {0};
    Projection columns = {0};
    TRY(bind_table(binder, definition, reference, TABLE_SOURCE, &table));
    TRY(bind_declared_columns(planner, &table, &columns));
    *rel = rel_calc(planner, rel_scan(planner, &table.access), NULL, &columns);
    Rel *marked = *rel;
    TRY(definition->watermark == NULL || bind_watermark(planner, &table, *rel, &marked));
    if (planner_is_batch(planner)) {
        /* Time is an ordinary column then, and no row is late. */
        TRY(binder->is_only_checking || check_bounded(planner, table.access.table, reference));
    } else {
        *rel = marked;
    }
    return bind_normalization(planner, &table, rel);
}

bool bind_table_definition(Binder *binder, const TableDefinition *definition, Rel **rel) {
    return bind_scan(binder, definition, &(TableReference){definition->name}, rel);
}
