/* Writes rows so that a lookup finds them again.
 *
 * SET, DEL and PEXPIRE take a key of any type, and would harm one that is not the table's. So each
 * key is probed first, with a command that only reads. */
#include "connectors/redis/redis_store.h"

#include "connectors/redis/redis_item.h"
#include "connectors/redis/redis_router.h"

/* Redis keeps no hash without fields. So a row that has only NULLs has this one, which is no
 * column's name. */
#define PLACEHOLDER SLICE("")

static ShipmentLimits redis_limits(const Table *table) {
    return (ShipmentLimits){.most_items = 1024, .most_bytes = MIB, .lane_count = 2};
}

static bool redis_open_client(const SinkContext *context, void **client, Error *error) {
    RedisRouter *router = MEMORY_NEW(RedisRouter, 1);
    *router = (RedisRouter){context->access->table->config, context->patience};
    *client = router;
    return redis_router_open(router, error);
}

static void redis_close_client(void *client) {
    redis_router_close(client);
    free(client);
}

static bool is_hash(const RedisConfig *config, const ShippedItem *item) {
    return item->is_deletion ? config->format.format == NULL
                             : item->value.data[0] == REDIS_ITEM_HASH;
}

static void refuse(const RedisConfig *config, ShippedItem *item) {
    item->fate = ITEM_REFUSED;
    item->reason = is_hash(config, item) ? "WRONGTYPE: the Redis key exists, and is not a hash"
                                         : "WRONGTYPE: the Redis key exists, and is not a string";
}

/* For a user who may only write, nothing is refused, and any hash may have the placeholder. */
static bool probe(RedisRouter *router, Shipment *shipment, bool *has_placeholder, Error *error) {
    redis_router_clear(router);
    for (size_t i = 0; i < shipment->count; i++) {
        const ShippedItem *item = &shipment->items[i];
        if (is_hash(router->config, item)) {
            redis_command_write(&router->commands,
                                (Slice[]){SLICE("HEXISTS"), item->key, PLACEHOLDER}, 3);
        } else {
            redis_command_write(&router->commands, (Slice[]){SLICE("STRLEN"), item->key}, 2);
        }
        redis_router_add(router, item->key, 1);
    }
    TRY(redis_router_run(router, true, error));
    for (size_t i = 0; i < shipment->count; i++) {
        const redisReply *reply = redis_router_reply(router, i);
        has_placeholder[i] = reply->type != REDIS_REPLY_INTEGER || reply->integer != 0;
        if (redis_reply_is_error(reply, "WRONGTYPE")) {
            refuse(router->config, &shipment->items[i]);
        }
    }
    return true;
}

static void begin_command(Buffer *commands, Slice name, Slice key, size_t more_count) {
    redis_command_begin(commands, 2 + more_count);
    redis_command_add_word(commands, name);
    redis_command_add_word(commands, key);
}

static void write_string(Buffer *commands, Slice key, Slice string, int64_t ttl_ms) {
    begin_command(commands, SLICE("SET"), key, ttl_ms > 0 ? 3 : 1);
    redis_command_add_word(commands, string);
    if (ttl_ms > 0) {
        redis_command_add_word(commands, SLICE("PX"));
        redis_command_add_number(commands, ttl_ms);
    }
}

static void write_values(Buffer *commands, Slice key, Slice fields, size_t value_count) {
    begin_command(commands, SLICE("HSET"), key, 2 * MAX(value_count, 1));
    if (value_count == 0) {
        redis_command_add_word(commands, PLACEHOLDER);
        redis_command_add_word(commands, SLICE(""));
    }
    WireReader reader = {fields};
    for (HashField field; redis_item_next_field(&reader, &field);) {
        if (!field.is_null) {
            redis_command_add_word(commands, field.name);
            redis_command_add_word(commands, field.text);
        }
    }
}

static void write_nulls(Buffer *commands, Slice key, Slice fields, size_t null_count,
                        bool drops_placeholder) {
    begin_command(commands, SLICE("HDEL"), key, null_count + drops_placeholder);
    if (drops_placeholder) {
        redis_command_add_word(commands, PLACEHOLDER);
    }
    WireReader reader = {fields};
    for (HashField field; redis_item_next_field(&reader, &field);) {
        if (field.is_null) {
            redis_command_add_word(commands, field.name);
        }
    }
}

/* Fields that are not the table's stay. Returns the number of commands. */
static size_t write_hash(Buffer *commands, Slice key, Slice fields, bool has_placeholder,
                         int64_t ttl_ms) {
    size_t value_count = 0;
    size_t null_count = 0;
    WireReader reader = {fields};
    for (HashField field; redis_item_next_field(&reader, &field);) {
        value_count += !field.is_null;
        null_count += field.is_null;
    }
    write_values(commands, key, fields, value_count);
    size_t command_count = 1;
    const bool drops_placeholder = has_placeholder && value_count > 0;
    if (null_count > 0 || drops_placeholder) {
        write_nulls(commands, key, fields, null_count, drops_placeholder);
        command_count++;
    }
    if (ttl_ms > 0) {
        begin_command(commands, SLICE("PEXPIRE"), key, 1);
        redis_command_add_number(commands, ttl_ms);
        command_count++;
    }
    return command_count;
}

static void add_write(RedisRouter *router, const ShippedItem *item, bool has_placeholder) {
    const int64_t ttl_ms = router->config->ttl_ms;
    size_t command_count = 1;
    if (item->is_deletion) {
        begin_command(&router->commands, SLICE("DEL"), item->key, 0);
    } else if (is_hash(router->config, item)) {
        command_count = write_hash(&router->commands, item->key, slice_skip(item->value, 1),
                                   has_placeholder, ttl_ms);
    } else {
        write_string(&router->commands, item->key, slice_skip(item->value, 1), ttl_ms);
    }
    redis_router_add(router, item->key, command_count);
}

static bool redis_deliver(void *client, Shipment *shipment, Error *error) {
    RedisRouter *router = client;
    bool *has_placeholder = ARENA_ARRAY(shipment->arena, bool, shipment->count);
    TRY(probe(router, shipment, has_placeholder, error));
    ShippedItem **written = ARENA_ARRAY(shipment->arena, ShippedItem *, shipment->count);
    size_t count = 0;
    redis_router_clear(router);
    for (size_t i = 0; i < shipment->count; i++) {
        if (shipment->items[i].fate != ITEM_REFUSED) {
            written[count++] = &shipment->items[i];
            add_write(router, &shipment->items[i], has_placeholder[i]);
        }
    }
    TRY(redis_router_run(router, false, error));
    for (size_t i = 0; i < count; i++) {
        if (redis_reply_is_error(redis_router_reply(router, i), "WRONGTYPE")) {
            refuse(router->config, written[i]);
        }
    }
    return true;
}

const StoreType redis_store = {
    .limits = redis_limits,
    .open_encoder = redis_item_open_encoder,
    .encode = redis_item_encode,
    .close_encoder = redis_item_close_encoder,
    .open_client = redis_open_client,
    .deliver = redis_deliver,
    .describe = redis_item_describe,
    .close_client = redis_close_client,
};
