#include "connectors/jdbc/missing_keys.h"

#include "connectors/jdbc/jdbc.h"
#include "connectors/jdbc/sent_values.h"
#include "connectors/jdbc/write_statement.h"
#include "runtime/base/log.h"

typedef struct NewKey {
    Slice packed;
    const char **refusal;
} NewKey;

typedef struct Insertion {
    MysqlConnection *connection;
    Arena *arena;
    WriteTarget target;
    WriteStatement statement;
} Insertion;

bool missing_keys_check(const Table *declared, const LookupTarget *target, Error *error) {
    if (!stored_table_is_unique_by(&target->table, &target->key)) {
        error_set(error, ERROR_REFUSED,
                  "the database's table %s has no unique index on the lookup's key, so two workers "
                  "could both insert one",
                  target->table.name);
        return error_hint(error, "'lookup.insert-if-not-exists' needs such an index.");
    }
    const JdbcConfig *config = declared->config;
    for (size_t i = 0; i < target->key.count; i++) {
        const StoredColumn *column = target->key.items[i];
        if (column->collation != NULL &&
            slice_ends_with(slice_of(column->collation), SLICE("_ci")) &&
            !atomic_exchange(config->has_warned_of_collation, true)) {
            log_warning(
                "lookup table %s: column \"%s\" has the collation %s, so keys that differ only "
                "in case share a row; VARBINARY keeps them apart",
                declared->name, column->name, column->collation);
        }
    }
    return true;
}

/* Halves the keys until it has found those that are refused. */
static bool insert(Insertion *insertion, const NewKey *keys, size_t count, Error *error) {
    write_statement_begin(&insertion->statement, &insertion->target, WRITE_INSERT_IF_ABSENT);
    for (size_t i = 0; i < count; i++) {
        *keys[i].refusal =
            write_statement_add(&insertion->statement, keys[i].packed, insertion->arena);
    }
    if (write_statement_run(&insertion->statement, insertion->connection, error)) {
        return true;
    }
    TRY(error->code == ERROR_DATA);
    if (count == 1) {
        *keys->refusal = arena_strdup(insertion->arena, error->message);
        return true;
    }
    const size_t half = count / 2;
    return insert(insertion, keys, half, error) &&
           insert(insertion, keys + half, count - half, error);
}

static int compare_keys(const void *a, const void *b) {
    return slice_compare(((const NewKey *)a)->packed, ((const NewKey *)b)->packed);
}

/* All workers take their locks in one order, and so seldom deadlock. */
static NewKey *pack_in_order(Arena *arena, const Batch *keys, const char **refusals) {
    NewKey *new_keys = ARENA_ARRAY(arena, NewKey, keys->row_count);
    Buffer packed = {0};
    for (size_t row = 0; row < keys->row_count; row++) {
        packed.length = 0;
        for (size_t i = 0; i < keys->column_count; i++) {
            sent_value_pack(&packed, &keys->columns[i], row);
        }
        new_keys[row] = (NewKey){arena_slice(arena, buffer_slice(&packed)), &refusals[row]};
    }
    buffer_free(&packed);
    qsort(new_keys, keys->row_count, sizeof(NewKey), compare_keys);
    return new_keys;
}

bool missing_keys_insert(MysqlConnection *connection, const LookupTarget *target, Arena *arena,
                         const Batch *keys, const char **refusals, Error *error) {
    Insertion insertion = {
        connection, arena, {&target->table, target->key, target->key, target->rows->zone}};
    const bool succeeded =
        insert(&insertion, pack_in_order(arena, keys, refusals), keys->row_count, error);
    write_statement_free(&insertion.statement);
    return succeeded;
}
