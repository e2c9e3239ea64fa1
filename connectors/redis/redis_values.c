#include "connectors/redis/redis_values.h"

bool redis_values_open(RedisValues *values, Arena *arena, const RedisConfig *config,
                       const Patience *patience, const Type *row, Error *error) {
    *values = (RedisValues){
        .router = {config, patience}, .row = row, .hashes = found_rows_open(arena, row)};
    const FormatChoice *choice = &config->format;
    if (choice->format != NULL) {
        values->decoder =
            choice->format->decoder->open(choice->format, choice->config, config->value_row, row);
    }
    return redis_router_open(&values->router, error);
}

void redis_values_close(RedisValues *values) {
    if (values->decoder != NULL) {
        values->router.config->format.format->decoder->close(values->decoder);
    }
    found_rows_close(&values->hashes);
    redis_router_close(&values->router);
}

static bool read_keys(RedisRouter *router, Slice command, const Slice *keys, size_t key_count,
                      Error *error) {
    redis_router_clear(router);
    for (size_t key = 0; key < key_count; key++) {
        const Slice words[] = {command, keys[key]};
        redis_command_write(&router->commands, words, COUNT_OF(words));
        redis_router_add(router, keys[key], 1);
    }
    return redis_router_run(router, false, error);
}

static bool is_hash(const redisReply *reply) {
    bool is_well_formed = reply->type == REDIS_REPLY_ARRAY && reply->elements % 2 == 0;
    for (size_t i = 0; is_well_formed && i < reply->elements; i++) {
        is_well_formed = reply->element[i]->type == REDIS_REPLY_STRING;
    }
    return is_well_formed;
}

/* `names` are those of the columns. */
static void add_hash(FoundRows *rows, const Slice *names, size_t key, const redisReply *hash) {
    found_rows_add(rows, key);
    for (size_t i = 0; i < hash->elements; i += 2) {
        const Slice name = redis_reply_text(hash->element[i]);
        for (size_t column = 0; column < rows->row->field_count; column++) {
            if (slice_equal(name, names[column])) {
                found_rows_set(rows, column, redis_reply_text(hash->element[i + 1]));
            }
        }
    }
}

/* HMGET would not tell a missing key from a hash that has none of the wanted fields. */
static bool fetch_hashes(RedisValues *values, Arena *arena, const Slice *keys, size_t key_count,
                         Decoded *found, Error *error) {
    Slice *names = ARENA_ARRAY(arena, Slice, values->row->field_count);
    for (size_t column = 0; column < values->row->field_count; column++) {
        names[column] = slice_of(values->row->fields[column].name);
    }
    found_rows_start(&values->hashes, arena, key_count);
    TRY(read_keys(&values->router, SLICE("HGETALL"), keys, key_count, error));
    for (size_t key = 0; key < key_count; key++) {
        const redisReply *reply = redis_router_reply(&values->router, key);
        if (reply->type == REDIS_REPLY_ERROR) {
            faults_add(&values->hashes.faults, key, NULL,
                       "the Redis key is not a hash (a string is read with 'format')");
        } else if (!is_hash(reply)) {
            return redis_router_fail_on_reply(&values->router, key, error);
        } else if (reply->elements > 0) {
            add_hash(&values->hashes, names, key, reply);
        }
    }
    found_rows_finish(&values->hashes, found);
    return true;
}

/* The strings that were found. */
typedef struct Records {
    Slice *bytes;
    uint32_t *keys;
    size_t count;
    Faults faults; /* By key. */
} Records;

static void add_record(Arena *arena, Records *records, size_t key, const redisReply *reply) {
    if (reply->type == REDIS_REPLY_ERROR) {
        faults_add(&records->faults, key, NULL,
                   "the Redis key is not a string (a hash is read without 'format')");
    } else if (reply->type == REDIS_REPLY_STRING && reply->len > RECORD_MOST_BYTES) {
        faults_add(&records->faults, key, NULL, "the value is too large");
    } else if (reply->type == REDIS_REPLY_STRING) {
        records->bytes[records->count] =
            arena_slice_padded(arena, redis_reply_text(reply), RECORD_PADDING_BYTES);
        records->keys[records->count++] = (uint32_t)key;
    }
}

/* Numbers the decoder's records by key, and merges its faults with those found before. */
static void renumber(Arena *arena, Records *records, Decoded *found) {
    uint32_t *key_of_row = ARENA_ARRAY(arena, uint32_t, found->batch.row_count);
    for (size_t row = 0; row < found->batch.row_count; row++) {
        key_of_row[row] = records->keys[origin_record(&found->batch.origin, row)];
    }
    found->batch.origin.record_of_row = key_of_row;
    for (size_t i = 0; i < found->bad.count; i++) {
        const BadRecord *bad = &found->bad.items[i];
        faults_add(&records->faults, records->keys[bad->record], bad->field, bad->reason);
    }
    found->bad.count = 0;
    faults_report(&records->faults, found);
}

/* MGET would answer for a key of another type as for a missing one. */
static bool fetch_strings(RedisValues *values, Arena *arena, const Slice *keys, size_t key_count,
                          Decoded *found, Error *error) {
    Records records = {.bytes = ARENA_ARRAY(arena, Slice, key_count),
                       .keys = ARENA_ARRAY(arena, uint32_t, key_count),
                       .faults = {.arena = arena, .record_count = key_count}};
    TRY(read_keys(&values->router, SLICE("GET"), keys, key_count, error));
    for (size_t key = 0; key < key_count; key++) {
        const redisReply *reply = redis_router_reply(&values->router, key);
        if (reply->type != REDIS_REPLY_STRING && reply->type != REDIS_REPLY_NIL &&
            reply->type != REDIS_REPLY_ERROR) {
            return redis_router_fail_on_reply(&values->router, key, error);
        }
        add_record(arena, &records, key, reply);
    }
    *found = (Decoded){0};
    if (records.count > 0) {
        const DecoderType *type = values->router.config->format.format->decoder;
        TRY(decoder_prepare(type, values->decoder, records.bytes, records.count, error));
        type->decode(values->decoder, arena, records.bytes, records.count, found);
    }
    renumber(arena, &records, found);
    return true;
}

bool redis_values_fetch(RedisValues *values, Arena *arena, const Slice *keys, size_t key_count,
                        Decoded *found, Error *error) {
    return values->decoder == NULL ? fetch_hashes(values, arena, keys, key_count, found, error)
                                   : fetch_strings(values, arena, keys, key_count, found, error);
}
