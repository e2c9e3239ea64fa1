#include "connectors/outbox/courier.h"

#include "connectors/outbox/entry.h"
#include "runtime/base/clock.h"
#include "runtime/base/log.h"
#include "runtime/base/random.h"
#include "runtime/base/thread.h"

#define FIRST_PAUSE_MS 50
#define LONGEST_PAUSE_MS 5000
/* Less than what an open Kafka transaction has to spare. */
#define GIVE_UP_AFTER_MS 30000
#define LONGEST_ASKED_PAUSE_MS (10 * 60 * 1000)
#define WARNING_INTERVAL_MS 60000
/* So many consecutive refusals point to the table's options rather than to its rows. */
#define SUSPECT_REFUSAL_COUNT 100

typedef struct Lane {
    Courier *courier;
    void *client; /* NULL while there is none. */
    Thread thread;
    Arena arena;
    LIST(ShippedItem) items;
    int fruitless_count; /* Attempts since the store last took or refused an item. */
    int64_t stuck_since_ms;
} Lane;

struct Courier {
    const SinkContext *context;
    const StoreType *type;
    ShipmentLimits limits;
    Lane *lanes;
    _Atomic int64_t warn_at_ms;
    atomic_size_t refusal_streak; /* Items refused since the store last took one. */
    Shipment common;              /* What all shipments of the entry have. */

    pthread_mutex_t mutex; /* Guards the rest. */
    EntryReader reader;
    bool ships_deletions; /* The lanes stop at the first item of the other kind. */
    Error failure;
};

static void close_client(Lane *lane) {
    if (lane->client != NULL) {
        lane->courier->type->close_client(lane->client);
        lane->client = NULL;
    }
}

static bool open_client(Lane *lane, Error *error) {
    const Courier *courier = lane->courier;
    return lane->client != NULL ||
           courier->type->open_client(courier->context, &lane->client, error);
}

bool courier_open(const SinkContext *context, const StoreType *type, Courier **result,
                  Error *error) {
    Courier *courier = *result = MEMORY_NEW(Courier, 1);
    *courier = (Courier){context, type, type->limits(context->access->table),
                         .mutex = PTHREAD_MUTEX_INITIALIZER};
    courier->limits.lane_count = MAX(courier->limits.lane_count, 1);
    courier->lanes = MEMORY_NEW(Lane, courier->limits.lane_count);
    for (size_t i = 0; i < courier->limits.lane_count; i++) {
        courier->lanes[i].courier = courier;
    }
    return open_client(&courier->lanes[0], error);
}

void courier_close(Courier *courier) {
    for (size_t i = 0; i < courier->limits.lane_count; i++) {
        close_client(&courier->lanes[i]);
        arena_free(&courier->lanes[i].arena);
        free(courier->lanes[i].items.items);
    }
    free(courier->lanes);
    free(courier);
}

static bool refuse(Courier *courier, const ShippedItem *item, const char *reason, Error *error) {
    const SinkContext *context = courier->context;
    Buffer text = {0};
    if (courier->type->describe != NULL) {
        courier->type->describe(item, &text);
    } else {
        buffer_append_slice(&text, item->key);
        buffer_append_text(&text, item->key.length > 0 && item->value.length > 0 ? " " : "");
        buffer_append_slice(&text, item->value);
    }
    /* The reason may be the error's own message. */
    char *copy = memory_strdup(reason == NULL ? "no reason was given" : reason);
    /* Metrics and events have no table for such rows, and must not stop for one. */
    if (context->is_side) {
        log_warning("table %s: a row is dropped: %s", context->access->table->name, copy);
    } else if (++courier->refusal_streak == SUSPECT_REFUSAL_COUNT) {
        log_warning("table %s: the store has refused %d consecutive rows, now dead letters. Check "
                    "the table's columns and options. The last reason: %s",
                    context->access->table->name, SUSPECT_REFUSAL_COUNT, copy);
    }
    const bool succeeded =
        context->is_side || refused_rows_add(context->refused, buffer_slice(&text), copy, error);
    free(copy);
    buffer_free(&text);
    return succeeded;
}

static void warn_of_delay(Courier *courier, const Error *cause) {
    const int64_t now_ms = clock_steady_ms();
    if (now_ms >= courier->warn_at_ms) {
        courier->warn_at_ms = now_ms + WARNING_INTERVAL_MS;
        log_warning("table %s: %s; trying again", courier->context->access->table->name,
                    cause->message);
    }
}

/* The first retry comes at once, since a connection that was left idle may simply have been closed.
 * `cause` stays the error if it is time to give up. */
static bool pause_for_retry(Lane *lane, int64_t asked_ms, const Error *cause) {
    const int64_t now_ms = clock_steady_ms();
    const int attempt = lane->fruitless_count++;
    lane->stuck_since_ms = attempt == 0 ? now_ms : lane->stuck_since_ms;
    TRY(now_ms - lane->stuck_since_ms < GIVE_UP_AFTER_MS);
    if (attempt > 0) {
        warn_of_delay(lane->courier, cause);
    }
    const int64_t usual_ms =
        attempt == 0 ? 0 : MIN(FIRST_PAUSE_MS << MIN(attempt - 1, 10), LONGEST_PAUSE_MS);
    const int64_t varied_ms = (int64_t)((double)usual_ms * (0.5 + random_fraction() / 2));
    return patience_sleep(lane->courier->context->patience,
                          MAX(varied_ms, MIN(asked_ms, LONGEST_ASKED_PAUSE_MS)));
}

static bool attempt(Lane *lane, Shipment *shipment, Error *error) {
    arena_reset(&lane->arena);
    shipment->retry_after_ms = 0;
    for (size_t i = 0; i < shipment->count; i++) {
        shipment->items[i].fate = ITEM_TAKEN;
        shipment->items[i].reason = NULL;
    }
    return open_client(lane, error) && lane->courier->type->deliver(lane->client, shipment, error);
}

/* Leaves those that are to be retried in the shipment, and then says why in `error`. */
static bool sort_out(Lane *lane, Shipment *shipment, Error *error) {
    size_t left_count = 0;
    for (size_t i = 0; i < shipment->count; i++) {
        const ShippedItem item = shipment->items[i];
        TRY(item.fate != ITEM_REFUSED || refuse(lane->courier, &item, item.reason, error));
        if (item.fate == ITEM_TO_RETRY) {
            shipment->items[left_count++] = item;
        } else if (item.fate == ITEM_TAKEN && lane->courier->refusal_streak > 0) {
            lane->courier->refusal_streak = 0;
        }
    }
    if (left_count > 0) {
        const char *reason = shipment->items[0].reason;
        error_set(error, ERROR_UNAVAILABLE, "%s", reason == NULL ? "the store is busy" : reason);
    }
    /* A store that takes some is still asking for a slower pace, so the next retry has a pause. */
    if (left_count < shipment->count) {
        lane->fruitless_count = left_count > 0;
        lane->stuck_since_ms = clock_steady_ms();
    }
    shipment->count = left_count;
    return true;
}

static bool ship(Lane *lane, Shipment shipment, Error *error);

static bool ship_halves(Lane *lane, Shipment shipment, Error *error) {
    lane->fruitless_count = 0;
    if (shipment.count == 1) {
        return refuse(lane->courier, &shipment.items[0], error->message, error);
    }
    Shipment second = shipment;
    shipment.count /= 2;
    second.items += shipment.count;
    second.count -= shipment.count;
    return ship(lane, shipment, error) && ship(lane, second, error);
}

static bool ship(Lane *lane, Shipment shipment, Error *error) {
    for (;;) {
        if (attempt(lane, &shipment, error)) {
            TRY(sort_out(lane, &shipment, error));
        } else if (error->code == ERROR_DATA) {
            return ship_halves(lane, shipment, error);
        } else {
            close_client(lane);
            TRY(error->code == ERROR_UNAVAILABLE);
            shipment.may_repeat = true;
        }
        if (shipment.count == 0) {
            return true;
        }
        TRY(pause_for_retry(lane, shipment.retry_after_ms, error));
    }
}

/* Returns whether there were any items left for it. */
static bool load(Lane *lane) {
    Courier *courier = lane->courier;
    size_t bytes = 0;
    lane->items.count = 0;
    pthread_mutex_lock(&courier->mutex);
    EntryReader ahead = courier->reader;
    ShippedItem item;
    while (courier->failure.code == ERROR_NONE && lane->items.count < courier->limits.most_items &&
           entry_read_item(&ahead, &item) && item.is_deletion == courier->ships_deletions) {
        bytes += item.key.length + item.value.length;
        if (bytes > courier->limits.most_bytes && lane->items.count > 0) {
            break;
        }
        LIST_PUSH(&lane->items, item);
        courier->reader = ahead;
    }
    pthread_mutex_unlock(&courier->mutex);
    return lane->items.count > 0;
}

/* It has been loaded. */
static void run_lane(void *argument) {
    Lane *lane = argument;
    Courier *courier = lane->courier;
    do {
        Error error = {0};
        Shipment shipment = courier->common;
        shipment.items = lane->items.items;
        shipment.count = lane->items.count;
        shipment.arena = &lane->arena;
        if (!ship(lane, shipment, &error)) {
            pthread_mutex_lock(&courier->mutex);
            courier->failure = courier->failure.code == ERROR_NONE ? error : courier->failure;
            pthread_mutex_unlock(&courier->mutex);
        }
    } while (load(lane));
}

static void ship_all(Courier *courier, bool deletions) {
    courier->ships_deletions = deletions;
    if (!load(&courier->lanes[0])) {
        return;
    }
    for (size_t i = 1; i < courier->limits.lane_count && load(&courier->lanes[i]); i++) {
        thread_start(&courier->lanes[i].thread, "weir-courier", run_lane, &courier->lanes[i]);
    }
    run_lane(&courier->lanes[0]);
    for (size_t i = 1; i < courier->limits.lane_count; i++) {
        thread_join(&courier->lanes[i].thread);
    }
}

bool courier_deliver(Courier *courier, Slice entry, uint64_t instance_id, bool may_repeat,
                     Error *error) {
    courier->reader = entry_reader(entry);
    courier->common = (Shipment){.layout = courier->reader.layout,
                                 .instance_id = instance_id,
                                 .checkpoint = courier->reader.checkpoint,
                                 .may_repeat = may_repeat};
    ship_all(courier, true);
    ship_all(courier, false);
    if (courier->failure.code != ERROR_NONE) {
        *error = courier->failure;
        return false;
    }
    return (courier->reader.items.rest.length == 0 && !courier->reader.items.failed) ||
           error_set(error, ERROR_STATE, "its output in the last checkpoint is damaged");
}
