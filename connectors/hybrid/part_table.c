/* Every part has the table's physical columns. Metadata of the last part that an earlier one lacks,
 * such as Kafka's offset, is one more physical column there, under the name that it is declared
 * with and in its place. So an archive that was written with SELECT * reads back. */
#include "connectors/hybrid/part_table.h"

#include "connectors/hybrid/kafka_sequel.h"

const MetadataField *metadata_find(const MetadataField *fields, const char *key) {
    for (; fields != NULL && fields->name != NULL; fields++) {
        if (strcmp(fields->name, key) == 0) {
            return fields;
        }
    }
    return NULL;
}

const HybridColumn *hybrid_metadata_column(const HybridConfig *config, const char *key) {
    for (size_t i = 0; i < config->columns.count; i++) {
        const HybridColumn *column = &config->columns.items[i];
        if (column->metadata_key != NULL && strcmp(column->metadata_key, key) == 0) {
            return column;
        }
    }
    return NULL;
}

static const Type *history_row(Arena *arena, const HybridConfig *config, const HybridPart *part) {
    const MetadataField *of_last = hybrid_last_part(config)->table.metadata;
    LIST(Field) fields = {0};
    for (size_t i = 0; i < config->columns.count; i++) {
        const HybridColumn *column = &config->columns.items[i];
        if (column->metadata_key == NULL) {
            ARENA_PUSH(arena, &fields, column->field);
            continue;
        }
        const MetadataField *stored = metadata_find(of_last, column->metadata_key);
        if (stored != NULL &&
            metadata_find(part->table.connector->metadata, column->metadata_key) == NULL) {
            ARENA_PUSH(arena, &fields, (Field){column->field.name, stored->type});
        }
    }
    return type_row(arena, fields.items, fields.count);
}

static const size_t *same_fields(Arena *arena, const Type *from, const size_t *fields, size_t count,
                                 const Type *to) {
    size_t *same = ARENA_NEW(arena, size_t, count);
    for (size_t i = 0; i < count; i++) {
        type_find_field(to, from->fields[fields[i]].name, &same[i]);
    }
    return same;
}

void hybrid_describe_part(Arena *arena, const Table *table, HybridPart *part) {
    HybridConfig *config = table->config;
    const bool is_last = part == hybrid_last_part(config);
    const Type *row = is_last ? table->row : history_row(arena, config, part);
    part->table = (Table){
        .name = table->name,
        .connector = part->table.connector,
        .row = row,
        .primary_key =
            same_fields(arena, table->row, table->primary_key, table->primary_key_count, row),
        .primary_key_count = table->primary_key_count,
        .position = table->position,
        .partition_keys =
            same_fields(arena, table->row, table->partition_keys, table->partition_key_count, row),
        .partition_key_count = table->partition_key_count,
    };
    if (is_last) {
        kafka_sequel_plan(arena, config);
    }
}
