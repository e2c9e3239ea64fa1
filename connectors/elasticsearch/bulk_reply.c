/* What the server says of each item of a bulk request. */
#include "connectors/elasticsearch/elasticsearch.h"
#include "connectors/formats/faults.h"
#include "runtime/text/json_values.h"

typedef struct Outcome {
    int64_t status;
    const char *type; /* Of its error. These two are empty without one. */
    const char *reason;
} Outcome;

static const char *text_or_empty(const json_t *object, const char *key) {
    const char *text = json_text_at(object, key);
    return text == NULL ? "" : text;
}

static bool has_type(const Outcome *outcome, const char *type) {
    return strcmp(outcome->type, type) == 0;
}

static bool is_done(const ShippedItem *item, const Outcome *outcome) {
    if (item->is_deletion && outcome->status == 404) {
        return true;
    }
    /* An earlier attempt has created it. */
    if (outcome->status == 409 && slice_starts_with(item->key, SLICE(ACTION_CREATE))) {
        return true;
    }
    return outcome->status >= 200 && outcome->status < 300;
}

/* Some states of an index come with the status of a bad document, though they pass or can be
 * mended: it is read-only or closed, the cluster has no shard left, or an alias is being moved. */
static bool may_pass(const Outcome *outcome) {
    return outcome->status == 409 || outcome->status == 429 || outcome->status >= 500 ||
           has_type(outcome, "cluster_block_exception") ||
           has_type(outcome, "index_closed_exception") ||
           has_type(outcome, "validation_exception") ||
           slice_starts_with(slice_of(outcome->reason), SLICE("no write index is defined"));
}

static bool judge_item(const ElasticsearchConfig *config, json_t *entry, Arena *arena,
                       ShippedItem *item, Error *error) {
    const json_t *result = json_object_iter_value(json_object_iter(entry));
    const json_t *fault = json_object_get(result, "error");
    const Outcome outcome = {json_integer_at(result, "status"), text_or_empty(fault, "type"),
                             text_or_empty(fault, "reason")};
    if (is_done(item, &outcome)) {
        return true;
    }
    const char *cause = text_or_empty(json_object_get(fault, "caused_by"), "reason");
    item->reason = arena_printf(arena, "status %d, %s: %s%s%s", (int)outcome.status, outcome.type,
                                outcome.reason, cause[0] == '\0' ? "" : ": ", cause);
    if (may_pass(&outcome)) {
        item->fate = ITEM_TO_RETRY;
        return true;
    }
    item->fate = ITEM_REFUSED;
    /* If all rows go to one index, then no row is to blame that it is missing or forbidden. */
    const bool is_about_index = outcome.status == 403 || outcome.status == 404 ||
                                has_type(&outcome, "invalid_index_name_exception");
    const bool stops_all = outcome.status < 400 || outcome.status == 401 ||
                           (is_about_index && config->index_pattern.is_fixed);
    return !stops_all || error_set(error, ERROR_REFUSED, "%s", item->reason);
}

/* A document may then have several items, and a retried one must not undo those that follow it. */
static void retry_in_order(Shipment *shipment) {
    bool follows_retry = false;
    for (size_t i = 0; i < shipment->count; i++) {
        ShippedItem *item = &shipment->items[i];
        if (follows_retry && item->fate == ITEM_TAKEN) {
            item->fate = ITEM_TO_RETRY;
        }
        follows_retry |= item->fate == ITEM_TO_RETRY;
    }
}

bool bulk_reply_read(const ElasticsearchConfig *config, Slice reply, Shipment *shipment,
                     Error *error) {
    if (slice_starts_with(reply, SLICE("{\"errors\":false,"))) {
        return true;
    }
    json_t *parsed = json_loadb(reply.data, reply.length, JSON_ALLOW_NUL, NULL);
    const json_t *entries = json_object_get(parsed, "items");
    bool succeeded = json_array_size(entries) == shipment->count ||
                     error_set(error, ERROR_REFUSED, "this is no reply to a bulk request: %s",
                               fault_quote(shipment->arena, reply));
    for (size_t i = 0; succeeded && i < shipment->count; i++) {
        succeeded = judge_item(config, json_array_get(entries, i), shipment->arena,
                               &shipment->items[i], error);
    }
    json_decref(parsed);
    if (config->keeps_earlier_values) {
        retry_in_order(shipment);
    }
    return succeeded;
}
