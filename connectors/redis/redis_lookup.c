/* Makes a table's rows from the keys that were asked for and the values that Redis holds. */
#include "connectors/redis/redis_key.h"
#include "connectors/redis/redis_values.h"

typedef struct RedisLookup {
    const LookupContext *context;
    const Table *table;
    RedisValues values;
    Arena arena;
} RedisLookup;

/* Finds a field of the table among the columns of a request. */
static bool find_key(const LookupContext *context, const char *name, size_t *key) {
    const Field *fields = context->access->table->row->fields;
    for (*key = 0; *key < context->key_count; (*key)++) {
        if (strcmp(fields[context->key_fields[*key]].name, name) == 0) {
            return true;
        }
    }
    return false;
}

static const char *primary_key_name(const Table *table, size_t part) {
    return table->row->fields[table->primary_key[part]].name;
}

static bool redis_check_keys(const LookupContext *context, Error *error) {
    const Table *table = context->access->table;
    for (size_t part = 0; part < table->primary_key_count; part++) {
        size_t key = 0;
        if (!find_key(context, primary_key_name(table, part), &key)) {
            error_at(error, table->position,
                     "the redis table %s can only be looked up by its whole primary key",
                     table->name);
            return error_hint(error, "Add an equality for \"%s\" to ON.",
                              primary_key_name(table, part));
        }
    }
    return true;
}

static LookupPolicy redis_policy(const Table *table) {
    return lookup_options_policy(&((const RedisConfig *)table->config)->lookup);
}

/* The columns outside the primary key that the job reads, or that ON equates with something. */
static const Type *wanted_values(Arena *arena, const LookupContext *context, const Type *declared) {
    Field *fields = ARENA_ARRAY(arena, Field, declared->field_count);
    size_t count = 0;
    for (size_t i = 0; i < declared->field_count; i++) {
        size_t index = 0;
        if (find_key(context, declared->fields[i].name, &index)) {
            fields[count++] = declared->fields[i];
        } else if (type_find_field(context->access->row, declared->fields[i].name, &index)) {
            fields[count++] = context->access->row->fields[index];
        }
    }
    return type_row(arena, fields, count);
}

static bool redis_open(const LookupContext *context, const Patience *patience, void **client,
                       Error *error) {
    RedisLookup *lookup = MEMORY_NEW(RedisLookup, 1);
    *client = lookup;
    lookup->context = context;
    lookup->table = context->access->table;
    const RedisConfig *config = lookup->table->config;
    const Type *wanted = wanted_values(&lookup->arena, context, config->value_row);
    return redis_values_open(&lookup->values, &lookup->arena, config, patience, wanted, error);
}

static void redis_close(void *client) {
    RedisLookup *lookup = client;
    redis_values_close(&lookup->values);
    arena_free(&lookup->arena);
    free(lookup);
}

static const Slice *encode_keys(const RedisLookup *lookup, Arena *arena, const Batch *keys) {
    const Table *table = lookup->table;
    Vector *parts = ARENA_ARRAY(arena, Vector, table->primary_key_count);
    for (size_t part = 0; part < table->primary_key_count; part++) {
        size_t key = 0;
        find_key(lookup->context, primary_key_name(table, part), &key);
        parts[part] = keys->columns[key];
    }
    return redis_keys_encode(arena, table->config, parts, table->primary_key_count,
                             keys->row_count);
}

/* Redis has matched the primary key. This applies the equalities on other columns. */
static void drop_unequal(const RedisLookup *lookup, Arena *arena, const Batch *keys,
                         Batch *values) {
    const Type *row_type = lookup->values.row;
    uint32_t *rows = ARENA_ARRAY(arena, uint32_t, values->row_count);
    uint32_t *key_of_row = ARENA_ARRAY(arena, uint32_t, values->row_count);
    for (size_t column = 0; column < row_type->field_count; column++) {
        size_t key = 0;
        if (!find_key(lookup->context, row_type->fields[column].name, &key)) {
            continue;
        }
        size_t count = 0;
        for (size_t row = 0; row < values->row_count; row++) {
            const size_t asked = origin_record(&values->origin, row);
            if (vector_compare(&values->columns[column], row, &keys->columns[key], asked) == 0) {
                rows[count] = (uint32_t)row;
                key_of_row[count++] = (uint32_t)asked;
            }
        }
        *values = batch_gather(arena, values, rows, count);
        values->origin.record_of_row = key_of_row;
    }
}

static void add_key_columns(const RedisLookup *lookup, Arena *arena, const Batch *keys,
                            Batch *values) {
    const Type *row = lookup->context->access->row;
    Vector *columns = ARENA_ARRAY(arena, Vector, row->field_count);
    for (size_t i = 0; i < row->field_count; i++) {
        size_t index = 0;
        if (type_find_field(lookup->values.row, row->fields[i].name, &index)) {
            columns[i] = values->columns[index];
        } else {
            find_key(lookup->context, row->fields[i].name, &index);
            const uint32_t *key_of_row = values->origin.record_of_row;
            columns[i] = key_of_row == NULL ? keys->columns[index]
                                            : vector_gather(arena, &keys->columns[index],
                                                            key_of_row, values->row_count);
        }
    }
    *values = batch_with_columns(values, columns, row->field_count);
}

static bool redis_fetch(void *client, Arena *arena, const Batch *keys, Decoded *found,
                        Error *error) {
    RedisLookup *lookup = client;
    TRY(redis_values_fetch(&lookup->values, arena, encode_keys(lookup, arena, keys),
                           keys->row_count, found, error));
    if (found->batch.row_count > 0) {
        drop_unequal(lookup, arena, keys, &found->batch);
        add_key_columns(lookup, arena, keys, &found->batch);
    }
    return true;
}

const LookupType redis_lookup = {
    .check_keys = redis_check_keys,
    .policy = redis_policy,
    .open = redis_open,
    .fetch = redis_fetch,
    .close = redis_close,
};
