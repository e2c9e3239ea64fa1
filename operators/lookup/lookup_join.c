#include "operators/lookup/lookup_join.h"

#include "operators/lookup/matches.h"
#include "runtime/base/log.h"
#include "runtime/data/value_text.h"
#include "runtime/exec/worker.h"

#include <inttypes.h>

#define FIRST_PAUSE_MS 1000
#define LONGEST_PAUSE_MS 8000
/* All the caches of a job may hold one part in so many of the memory limit. */
#define MEMORY_PARTS 12

_Static_assert(BATCH_MOST_ROWS < UINT16_MAX, "an entry's flags can number a batch's keys");

typedef struct LookupJoinPlan {
    LookupJoinSpec spec;
    const Table *table;
    const LookupType *store;
    LookupContext context;
    LookupPolicy policy;
} LookupJoinPlan;

typedef struct LookupJoin {
    Operator base;
    const LookupJoinPlan *plan;
    void *client;
    Evaluator *condition;
    LookupCache cache;
    const Patience *patience;
    bool has_warned_of_memory;
} LookupJoin;

static const char *key_name(const LookupJoinPlan *plan, size_t key) {
    return plan->table->row->fields[plan->spec.key_fields[key]].name;
}

static void describe_cache(const LookupPolicy *policy, Buffer *text) {
    buffer_append_text(text, policy->cache_max_rows == 0 ? "; no cache" : "; cache");
    if (policy->cache_max_rows != 0 && policy->cache_max_rows != INT64_MAX) {
        buffer_printf(text, " of %" PRId64 " keys per worker", policy->cache_max_rows);
    }
    if (policy->expire_after_write_ms != 0) {
        buffer_printf(text, ", expiring %" PRId64 " ms after write", policy->expire_after_write_ms);
    }
    if (policy->expire_after_access_ms != 0) {
        buffer_printf(text, ", expiring %" PRId64 " ms after access",
                      policy->expire_after_access_ms);
    }
}

static void lookup_join_describe(const Node *node, Buffer *text) {
    const LookupJoinPlan *plan = node->plan;
    buffer_printf(text, "%s %s by ", plan->spec.is_left ? "left" : "inner", plan->table->name);
    for (size_t key = 0; key < plan->spec.key_count; key++) {
        buffer_printf(text, "%s%s = %s", key == 0 ? "" : ", ", key_name(plan, key),
                      node->row->fields[plan->spec.key_columns[key]].name);
    }
    if (plan->spec.condition != NULL) {
        buffer_append_text(text, " where ");
        expr_format(plan->spec.condition, node->row, text);
    }
    describe_cache(&plan->policy, text);
    if (plan->spec.miss_retries > 0) {
        buffer_printf(text, "; %" PRId64 " retries on a miss, %" PRId64 " ms apart",
                      plan->spec.miss_retries, plan->spec.miss_delay_ms);
    }
}

static size_t cache_share_bytes(const Operator *self) {
    const Workplace *workplace = self->worker->workplace;
    size_t cache_count = 0;
    for (size_t id = 0; id < workplace->graph->nodes.count; id++) {
        const Node *node = workplace->graph->nodes.items[id];
        if (node->type == self->node->type &&
            ((const LookupJoinPlan *)node->plan)->policy.cache_max_rows > 0) {
            cache_count += workplace->worker_count;
        }
    }
    return (size_t)self->settings->memory_limit_bytes / MEMORY_PARTS / MAX(cache_count, 1);
}

static bool lookup_join_open(Operator *self, Error *error) {
    LookupJoin *join = (LookupJoin *)self;
    const LookupJoinPlan *plan = self->node->plan;
    join->plan = plan;
    join->cache = lookup_cache_new(plan->policy, cache_share_bytes(self), plan->spec.access->row);
    join->patience = &self->worker->workplace->patience;
    if (plan->spec.condition != NULL) {
        join->condition = evaluator_create(&plan->spec.condition, 1, self->settings);
    }
    return plan->store->open(&plan->context, join->patience, &join->client, error) ||
           error_context(error, "lookup table %s", plan->table->name);
}

static void lookup_join_close(Operator *self) {
    LookupJoin *join = (LookupJoin *)self;
    if (join->client != NULL) {
        join->plan->store->close(join->client);
    }
    evaluator_destroy(join->condition);
    lookup_cache_free(&join->cache);
}

/* Completes `error`. The step cannot end without its answers, so no checkpoint can follow it. */
static bool give_up_for_stop(const LookupJoin *join, Error *error) {
    error_context(error, "stopped without a last checkpoint, while waiting for lookup table %s",
                  join->plan->table->name);
    return error_hint(error, "Nothing is lost: the job resumes from the checkpoint before.");
}

static bool fetch_with_retries(LookupJoin *join, const Batch *keys, Decoded *found, Error *error) {
    const LookupJoinPlan *plan = join->plan;
    /* The first retry is at once: mostly the server has only closed an idle connection. */
    int64_t pause_ms = 0;
    for (int64_t attempt = 1;; attempt++) {
        *found = (Decoded){0};
        join->base.counters[COUNTER_LOOKUP_REQUESTS]++;
        if (plan->store->fetch(join->client, &join->base.arena, keys, found, error)) {
            return true;
        }
        if (error->code != ERROR_UNAVAILABLE) {
            return error_context(error, "lookup table %s", plan->table->name);
        }
        if (patience_has_ended(join->patience)) {
            return give_up_for_stop(join, error);
        }
        if (attempt > plan->policy.max_retries) {
            error_context(error, "lookup table %s, attempt %" PRId64 " of %" PRId64,
                          plan->table->name, attempt, attempt);
            return error_hint(error, "Run the job again once the service answers. A higher "
                                     "'lookup.max-retries' waits out longer outages.");
        }
        log_warning("lookup table %s: %s; trying again", plan->table->name, error->message);
        join->base.counters[COUNTER_LOOKUP_RETRIES]++;
        TRY(patience_sleep(join->patience, pause_ms) || give_up_for_stop(join, error));
        pause_ms = pause_ms == 0 ? FIRST_PAUSE_MS : MIN(2 * pause_ms, LONGEST_PAUSE_MS);
    }
}

static bool has_miss(Arena *arena, const Decoded *found, size_t key_count) {
    uint8_t *is_answered = arena_zeroed(arena, key_count);
    for (size_t row = 0; row < found->batch.row_count; row++) {
        is_answered[origin_record(&found->batch.origin, row)] = true;
    }
    for (size_t i = 0; i < found->bad.count; i++) {
        is_answered[found->bad.items[i].record] = true;
    }
    return memchr(is_answered, 0, key_count) != NULL;
}

/* All keys of a batch wait together, and are asked for again together. */
static bool fetch_until_found(LookupJoin *join, const Batch *keys, Decoded *found, Error *error) {
    const LookupJoinSpec *spec = &join->plan->spec;
    TRY(fetch_with_retries(join, keys, found, error));
    for (int64_t retry = 0;
         retry < spec->miss_retries && has_miss(&join->base.arena, found, keys->row_count);
         retry++) {
        join->base.counters[COUNTER_LOOKUP_RETRIES]++;
        if (!patience_sleep(join->patience, spec->miss_delay_ms)) {
            error_set(error, ERROR_UNAVAILABLE, "a key has no row yet");
            return give_up_for_stop(join, error);
        }
        TRY(fetch_with_retries(join, keys, found, error));
    }
    return true;
}

static bool has_null_key(const LookupJoinSpec *spec, const Batch *input, size_t row) {
    bool is_null = false;
    for (size_t key = 0; key < spec->key_count; key++) {
        is_null |= vector_is_null(&input->columns[spec->key_columns[key]], row);
    }
    return is_null;
}

/* A key with a NULL matches nothing, so it is neither asked for nor given room in the cache. */
static void skip_null_keys(LookupJoin *join, const Batch *input, CacheProbe *probe) {
    size_t kept_count = 0;
    for (size_t i = 0; i < probe->missing_count; i++) {
        const uint32_t row = probe->missing[i];
        if (has_null_key(&join->plan->spec, input, row)) {
            lookup_cache_discard(&join->cache, probe->entries[row]);
        } else {
            probe->missing[kept_count++] = row;
        }
    }
    probe->missing_count = kept_count;
}

static bool fetch_missing(LookupJoin *join, const Batch *input, const CacheProbe *probe,
                          Decoded *found, Error *error) {
    const LookupJoinSpec *spec = &join->plan->spec;
    Arena *arena = &join->base.arena;
    const Batch keys = {.row_count = probe->missing_count,
                        .column_count = spec->key_count,
                        .columns = ARENA_ARRAY(arena, Vector, spec->key_count)};
    for (size_t key = 0; key < spec->key_count; key++) {
        keys.columns[key] = vector_gather(arena, &input->columns[spec->key_columns[key]],
                                          probe->missing, probe->missing_count);
    }
    stopwatch_start(&join->base.meter->blocked);
    const bool is_fetched = fetch_until_found(join, &keys, found, error);
    stopwatch_stop(&join->base.meter->blocked);
    TRY(is_fetched);
    join->base.counters[COUNTER_IGNORED_RECORDS] += found->ignored_count;
    lookup_cache_fill(&join->cache, arena, probe, found);
    return true;
}

static bool reject_row(LookupJoin *join, const Batch *input, size_t row, const BadRecord *bad,
                       Error *error) {
    const LookupJoinPlan *plan = join->plan;
    Buffer reason = {0};
    Buffer value = {0};
    buffer_printf(&reason, "lookup table %s", plan->table->name);
    for (size_t key = 0; key < plan->spec.key_count; key++) {
        value.length = 0;
        value_display(&input->columns[plan->spec.key_columns[key]], row,
                      join->base.settings->time_zone, &value);
        buffer_printf(&reason, ", %s = '%.*s'", key_name(plan, key),
                      SLICE_SHOWN(buffer_slice(&value)));
    }
    buffer_printf(&reason, ": %s", bad->reason);
    const bool succeeded =
        operator_reject(&join->base, input, row, bad->field, buffer_string(&reason), error);
    buffer_free(&value);
    buffer_free(&reason);
    return succeeded;
}

/* Rejects the rows whose keys have bad stored values, and leaves them out of `input` and `probe`.
 */
static bool reject_bad_keys(LookupJoin *join, Batch *input, CacheProbe *probe, const Decoded *found,
                            Error *error) {
    Arena *arena = &join->base.arena;
    /* The entries are about to leave the cache, so their flags are free to number the records. */
    for (size_t i = 0; i < found->bad.count; i++) {
        const CacheEntry *entry = probe->entries[probe->missing[found->bad.items[i].record]];
        record_head(entry)->flags = (uint16_t)(i + 1);
    }
    uint8_t *dropped = arena_zeroed(arena, input->row_count);
    size_t kept_count = 0;
    for (size_t row = 0; row < input->row_count; row++) {
        const size_t bad_number = record_head(probe->entries[row])->flags;
        if (bad_number == 0) {
            probe->entries[kept_count++] = probe->entries[row];
        } else {
            dropped[row] = true;
            TRY(reject_row(join, input, row, &found->bad.items[bad_number - 1], error));
        }
    }
    *input = batch_without(arena, input, dropped);
    return true;
}

/* A key that is one text column, as most are, serves as it is and needs no encoding. */
static KeyBatch cache_keys(Arena *arena, const LookupJoinSpec *spec, const Batch *batch) {
    if (spec->key_count != 1 || !type_is_text(batch->columns[spec->key_columns[0]].type)) {
        return keys_of_columns(arena, batch, spec->key_columns, spec->key_count);
    }
    const Vector *column = &batch->columns[spec->key_columns[0]];
    Slice *texts = column->strings;
    if (column->nulls != NULL) {
        texts = ARENA_ARRAY(arena, Slice, batch->row_count);
        for (size_t row = 0; row < batch->row_count; row++) {
            /* Text is valid UTF-8, so none equals what stands for NULL. */
            texts[row] = column->nulls[row] ? SLICE("\xff") : column->strings[row];
        }
    }
    return keys_of_slices(arena, texts, batch->row_count);
}

static void warn_of_memory(LookupJoin *join) {
    if (join->cache.was_short_of_memory && !join->has_warned_of_memory) {
        join->has_warned_of_memory = true;
        log_warning("lookup table %s: the cache has filled its share of 'memory.limit', so the "
                    "least recently used keys leave it early",
                    join->plan->table->name);
    }
}

static bool lookup_join_process(Operator *self, size_t input, const Batch *batch, Error *error) {
    LookupJoin *join = (LookupJoin *)self;
    const LookupJoinSpec *spec = &join->plan->spec;
    const KeyBatch keys = cache_keys(&self->arena, spec, batch);
    CacheProbe probe = lookup_cache_probe(&join->cache, &self->arena, &keys, self->step->now_ms);
    skip_null_keys(join, batch, &probe);
    self->counters[COUNTER_LOOKUP_MISSES] += probe.missing_count;
    self->counters[COUNTER_LOOKUP_HITS] += batch->row_count - probe.missing_count;

    Decoded found = {0};
    if (probe.missing_count > 0) {
        TRY(fetch_missing(join, batch, &probe, &found, error));
    }
    Batch good = *batch;
    if (found.bad.count > 0) {
        TRY(reject_bad_keys(join, &good, &probe, &found, error));
    }
    const Matches matches = {.input = &good,
                             .entries = probe.entries,
                             .store = &join->cache.store,
                             .condition = join->condition,
                             .is_left = spec->is_left};
    TRY(matches_emit(self, &matches, error));
    lookup_cache_trim(&join->cache, &self->arena, self->step->now_ms);
    warn_of_memory(join);
    return true;
}

static const OperatorType lookup_join_type = {
    .name = "lookup-join",
    .size = sizeof(LookupJoin),
    .describe = lookup_join_describe,
    .open = lookup_join_open,
    .process = lookup_join_process,
    .close = lookup_join_close,
};

bool lookup_join_add(Graph *graph, Node *input, const LookupJoinSpec *spec, Node **output,
                     Error *error) {
    const Table *table = spec->access->table;
    const LookupType *store = table->connector->lookup;
    if (store == NULL) {
        return error_at(error, table->position, "the %s connector cannot look up table %s",
                        table->connector->name, table->name);
    }
    LookupJoinPlan *plan = ARENA_NEW(graph->arena, LookupJoinPlan, 1);
    *plan = (LookupJoinPlan){
        .spec = *spec,
        .table = table,
        .store = store,
        .context = {spec->access, graph->settings, spec->key_fields, spec->key_count},
        .policy = store->policy(table),
    };
    /* A cached miss would never be asked for again. */
    plan->policy.caches_missing_keys &= spec->miss_retries == 0;
    TRY(store->check_keys == NULL || store->check_keys(&plan->context, error));
    const Node node = {.type = &lookup_join_type,
                       .plan = plan,
                       .row = spec->row,
                       .is_updating = input->is_updating,
                       .table = table};
    *output = graph_add(graph, node, &input, 1);
    return true;
}
