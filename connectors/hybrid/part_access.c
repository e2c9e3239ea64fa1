#include "connectors/hybrid/part_access.h"

#include "connectors/hybrid/part_table.h"

static const MetadataField *wanted_metadata(const TableAccess *whole, size_t place) {
    return &whole->table->metadata[whole->metadata[place]];
}

static const char *metadata_column_name(const TableAccess *whole, size_t place) {
    const char *key = wanted_metadata(whole, place)->name;
    return hybrid_metadata_column(whole->table->config, key)->field.name;
}

static bool is_wanted_beside_row(const TableAccess *whole, const HybridPart *part,
                                 const char *name) {
    const HybridConfig *config = whole->table->config;
    bool is_wanted =
        config->offset_column != NULL && part != hybrid_last_part(config) &&
        (strcmp(name, config->offset_column) == 0 || strcmp(name, config->partition_column) == 0);
    for (size_t i = 0; i < whole->metadata_count; i++) {
        is_wanted |= strcmp(name, metadata_column_name(whole, i)) == 0;
    }
    return is_wanted;
}

static const Type *wanted_row(Arena *arena, const TableAccess *whole, const HybridPart *part) {
    LIST(Field) fields = {0};
    for (size_t i = 0; i < part->table.row->field_count; i++) {
        const Field *field = &part->table.row->fields[i];
        size_t index = 0;
        if (type_find_field(whole->row, field->name, &index)) {
            ARENA_PUSH(arena, &fields, whole->row->fields[index]);
        } else if (is_wanted_beside_row(whole, part, field->name)) {
            ARENA_PUSH(arena, &fields, *field);
        }
    }
    return type_row(arena, fields.items, fields.count);
}

static size_t column_named(const Type *row, const char *name) {
    size_t index = 0;
    return type_find_field(row, name, &index) ? index : SIZE_MAX;
}

PartAccess part_access_make(Arena *arena, const TableAccess *whole, const HybridPart *part) {
    const HybridConfig *config = whole->table->config;
    const size_t field_count = whole->row->field_count;
    size_t *columns = ARENA_ARRAY(arena, size_t, field_count + whole->metadata_count);
    size_t *metadata = ARENA_ARRAY(arena, size_t, whole->metadata_count);
    TableAccess access = {
        .table = &part->table,
        .row = wanted_row(arena, whole, part),
        .metadata = metadata,
        /* A file that is skipped may have the last offsets. */
        .partition_filter = config->offset_column == NULL ? whole->partition_filter : NULL,
    };
    for (size_t i = 0; i < field_count; i++) {
        columns[i] = column_named(access.row, whole->row->fields[i].name);
    }
    for (size_t i = 0; i < whole->metadata_count; i++) {
        const MetadataField *own =
            metadata_find(part->table.metadata, wanted_metadata(whole, i)->name);
        columns[field_count + i] = column_named(access.row, metadata_column_name(whole, i));
        if (own != NULL && columns[field_count + i] == SIZE_MAX) {
            columns[field_count + i] = access.row->field_count + access.metadata_count;
            metadata[access.metadata_count++] = (size_t)(own - part->table.metadata);
        }
    }
    return (PartAccess){access, whole, columns};
}

void part_access_widen(const PartAccess *part, Arena *arena, Batch *batch) {
    const size_t field_count = part->whole->row->field_count;
    const size_t count = field_count + part->whole->metadata_count;
    Vector *columns = ARENA_ARRAY(arena, Vector, count);
    for (size_t i = 0; i < count; i++) {
        columns[i] =
            part->columns[i] != SIZE_MAX
                ? batch->columns[part->columns[i]]
                : vector_all_null(arena, wanted_metadata(part->whole, i - field_count)->type,
                                  batch->row_count);
    }
    *batch = batch_with_columns(batch, columns, count);
}
