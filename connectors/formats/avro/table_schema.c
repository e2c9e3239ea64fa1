#include "connectors/formats/avro/avro.h"

bool avro_is_bare(const AvroSchema *schema, const Type *record) {
    return record->field_count == 1 && avro_record_of(schema) == NULL;
}

bool avro_table_schema(Arena *arena, const AvroConfig *config, const Type *record,
                       AvroTableSchema *table, Error *error) {
    table->text = config->schema;
    TRY(table->text != NULL ||
        avro_schema_of_row(arena, record, config->has_legacy_timestamps, &table->text, error));
    if (!avro_schema_parse(arena, table->text, &(AvroDefinitions){0}, &table->schema, error)) {
        error->code = ERROR_SQL;
        return error_context(error, "the table's Avro schema is not valid");
    }
    table->is_bare = avro_is_bare(table->schema, record);
    return true;
}
