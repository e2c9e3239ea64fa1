/* Writes rows in Avro's binary encoding. Columns find their fields by name. */
#pragma once
#include "connectors/formats/avro/schema.h"
#include "runtime/data/vector.h"

typedef struct AvroWriter AvroWriter;

/* The writer lives in the arena. A type that the schema cannot hold is an ERROR_SQL. */
MUST_CHECK bool avro_writer_create(Arena *arena, const AvroSchema *schema, const Type *type,
                                   const AvroWriter **writer, Error *error);
/* A value that the schema cannot hold is an ERROR_DATA. */
MUST_CHECK bool avro_write(const AvroWriter *writer, const Vector *vector, size_t row,
                           Buffer *output, Error *error);
