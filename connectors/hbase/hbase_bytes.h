/* Values as the bytes that Flink stores in HBase, which are those of HBase's class Bytes. */
#pragma once
#include "runtime/data/vector.h"

/* Room for any value but text and bytes. */
#define HBASE_SCALAR_BYTES 20

bool hbase_bytes_can_hold(const Type *type);
/* For a value that is not NULL. The result borrows from the vector or from `room`. */
Slice hbase_bytes_write(const Vector *vector, size_t row, char room[HBASE_SCALAR_BYTES]);
/* Sets the value, which may borrow `bytes`, but not its null flag. Returns why the bytes are not of
 * the vector's type, or NULL. */
const char *hbase_bytes_read(Arena *arena, Slice bytes, Vector *vector, size_t row);
