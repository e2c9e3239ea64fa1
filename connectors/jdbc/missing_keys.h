/* 'lookup.insert-if-not-exists'. A key is inserted in a transaction of its own, before its row is
 * read. The table's unique index settles a race, so all workers and runs read the same row. */
#pragma once
#include "connectors/jdbc/lookup_statement.h"

/* Refuses a key without a unique index. */
MUST_CHECK bool missing_keys_check(const Table *declared, const LookupTarget *target, Error *error);

/* Inserts each key unless it has a row by now. For one that the table cannot take, it sets the
 * entry of `refusals`, to text in `arena`. */
MUST_CHECK bool missing_keys_insert(MysqlConnection *connection, const LookupTarget *target,
                                    Arena *arena, const Batch *keys, const char **refusals,
                                    Error *error);
