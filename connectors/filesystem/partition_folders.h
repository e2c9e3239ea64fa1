/* PARTITIONED BY: a row's partition columns are in the names of its folders, as in dt=2024-01-01/
 * hr=9/, and not in its record. Names and values are escaped as Hive and Flink do it. */
#pragma once
#include "runtime/data/vector.h"
#include "runtime/io/connector.h"

/* Refuses, with ERROR_SQL, partition columns that no folder can name. */
MUST_CHECK bool partitions_check(const Table *table, Error *error);
/* Whether the column is a partition key, and which. */
bool partitions_find_key(const Table *table, const char *column, size_t *key);
/* `row`, which has some of the table's columns, less the partition keys. */
const Type *partitions_stored_row(Arena *arena, const Table *table, const Type *row);

/* Appends the folders of a row of all the table's columns, each with a slash after it. */
void partition_folder_write(const Table *table, const Vector *columns, size_t row, Buffer *folder);
/* The same for the first keys, as far as a PARTITION clause gives them. Returns whether that is
 * all. */
bool partition_folder_write_named(const Table *table, const Overwrite *overwrite, Buffer *folder);

/* Whether the folders of a file name every partition key. */
bool partition_path_is_complete(const Table *table, const char *path);
/* For such a file: the text of one key's value. False if that is NULL. */
bool partition_path_value(Arena *arena, const Table *table, const char *path, size_t key,
                          Slice *text);
/* For such a file: a vector of one row per partition key. */
MUST_CHECK bool partition_path_read(Arena *arena, const Table *table, const char *path,
                                    const Vector **values, Error *error);
