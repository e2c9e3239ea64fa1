#include "sql/logical/rank.h"

#include "sql/logical/kinds.h"
#include "sql/logical/unique.h"

#include <inttypes.h>

/* What is settled while the input has its watermark, which the optimizer may drop. */
typedef struct RankNode {
    RankDetails details;
    RankTiming timing;
    bool keeps_last_by_time;
    const Windowing *windowing; /* For RANK_PER_WINDOW. */
    size_t window_end;          /* Its place in the partition. */
    bool has_rank;              /* Until that column is pruned. */
    const Type *kept;           /* See rel_kept_columns(). */
} RankNode;

static Rel *build(const Planner *planner, Rel *input, const RankNode *node);

static Identity rank_identify(const Planner *planner, const Rel *rel) {
    static const char *const timings[] = {"", " ON ARRIVAL", " ON WATERMARK", " PER WINDOW",
                                          " AT END"};
    const RankNode *node = rel->details;
    const RankDetails *details = &node->details;
    const Identity *input = &rel_input(rel)->notes.identity;
    Buffer text = {0};
    buffer_printf(&text, "rank %s %" PRId64 " TO %" PRId64 " ",
                  rank_function_name(details->function), details->first_rank, details->last_rank);
    ordering_write(&details->ordering, input->columns, &text);
    buffer_printf(&text, "%s%s FROM (%s)", details->newest_wins ? " NEWEST" : "",
                  timings[node->timing], input->rows);
    const char *rows = identity_finish(planner, &text);
    const Field rank = {arena_printf(planner->arena, "(%s)", rows), &type_bigint};
    return (Identity){
        rows, row_concat(planner->arena, input->columns, type_row(planner->arena, &rank, 1))};
}

static Demand rank_demand(const Rel *rel) {
    const RankNode *node = rel->details;
    Demand demand = rel->notes.demand;
    demand.needs_row_watermarks |= demand.needs_watermark && node->keeps_last_by_time;
    demand.needs_order = true; /* It decides between rows that tie. */
    demand.needs_watermark |=
        node->timing == RANK_ON_WATERMARK ||
        (node->windowing != NULL && !node->windowing->spec.is_processing_time);
    return demand;
}

static void rank_require(const Planner *planner, Rel *rel) {
    const RankNode *node = rel->details;
    rel_pass_usage(planner, rel, rel_width(rel) - node->has_rank);
    ordering_require(planner, &node->details.ordering, rel_input(rel));
}

static Rel *rank_prune(const Planner *planner, Rel *rel) {
    RankNode node = *(const RankNode *)rel->details;
    Rel *input = rel_input(rel);
    rel_pass_survivors(rel, rel_width(rel) - node.has_rank);
    node.details.ordering = ordering_prune(planner, &node.details.ordering, input);
    node.kept = rel_kept_columns(planner, input, node.kept);
    node.has_rank = node.has_rank && usage_is_used(rel_usage(planner, rel, rel_width(rel) - 1));
    Rel *pruned = build(planner, input, &node);
    rel_keep_last(planner, rel, pruned, node.has_rank);
    return pruned;
}

static bool rank_lower(const Planner *planner, Graph *graph, Rel *rel) {
    const RankNode *node = rel->details;
    const Ordering *ordering = &node->details.ordering;
    const Demand demand = rel->notes.demand;
    const bool is_small = ordering->partition_count == 0 && !rel_input(rel)->is_updating;
    RankSpec spec = {
        .partition = ordering->partition,
        .partition_count = ordering->partition_count,
        .keys = ordering->keys,
        .key_count = ordering->key_count,
        .newest_wins = node->details.newest_wins,
        .function = node->details.function,
        .first_rank = node->details.first_rank,
        .last_rank = node->details.last_rank,
        .timing = node->timing,
        .window_zone = time_zone_utc(),
        /* Whatever follows the watermark downstream tells one version of a row from the next. */
        .emits_every_change = demand.needs_watermark && node->keeps_last_by_time,
        .may_emit_per_checkpoint = !demand.is_seen_at_once && !demand.needs_watermark,
        .ttl_ms = is_small || node->timing == RANK_AT_END ? 0 : planner->settings->state_ttl_ms,
        .row = rel->row,
        .state_name = node->timing == RANK_ON_ARRIVAL ? rel->notes.identity.rows
                                                      : rel_name_keeping(planner, rel, node->kept),
    };
    if (node->windowing != NULL) {
        spec.window_end_column = ordering->partition[node->window_end];
        spec.is_processing_time = node->windowing->spec.is_processing_time;
        if (node->windowing->time_type->kind == TYPE_TIMESTAMP_LTZ) {
            spec.window_zone = planner->settings->time_zone;
        }
    }
    rel->notes.node = rank_add(graph, rel_input(rel)->notes.node, &spec);
    return true;
}

static const RelRules rank_rules = {
    .stores_rows = true,
    .identify = rank_identify,
    .demand = rank_demand,
    .require = rank_require,
    .prune = rank_prune,
    .lower = rank_lower,
};

static void derive_keys(const Planner *planner, const RankNode *node, Rel *rel) {
    const RankDetails *details = &node->details;
    const bool is_single = details->first_rank >= details->last_rank;
    if (details->function == RANK_ROW_NUMBER && (is_single || node->has_rank)) {
        const size_t count = details->ordering.partition_count;
        size_t *columns = arena_grow(planner->arena, details->ordering.partition,
                                     count * sizeof(size_t), (count + 1) * sizeof(size_t));
        columns[count] = rel_width(rel) - 1;
        rel_add_key(planner, rel, columns, is_single ? count : count + 1);
    }
    rel_pass_keys(planner, rel);
}

/* A window's rows come behind all event times but the window's own, and updates behind that too. */
static void derive_times(const RankNode *node, Rel *rel) {
    rel_pass_times(rel);
    for (size_t i = 0; i < rel_width(rel); i++) {
        const TimeAttribute time = rel->times[i];
        const bool is_overtaken = time.window == NULL
                                      ? node->windowing != NULL && time.role == ROLE_EVENT_TIME
                                      : rel->is_updating && !node->keeps_last_by_time;
        rel->times[i] = is_overtaken ? (TimeAttribute){0} : time;
    }
}

static Rel *build(const Planner *planner, Rel *input, const RankNode *node) {
    const Field rank = {"rank", type_with_not_null(planner->arena, &type_bigint, true)};
    const Type *row =
        row_concat(planner->arena, input->row, type_row(planner->arena, &rank, node->has_rank));
    Rel *rel = rel_new(planner, &rank_rules, node, sizeof(*node), input, row);
    rel->is_updating = node->timing == RANK_CONTINUOUS;
    derive_times(node, rel);
    derive_keys(planner, node, rel);
    return rel;
}

/* Processing time stands for the order of arrival, in which no two rows tie. */
static void replace_processing_time(RankDetails *details, const Rel *input) {
    for (size_t i = 0; i < details->ordering.key_count; i++) {
        const SortKey key = details->ordering.keys[i];
        if (input->times[key.column].role == ROLE_PROCESSING_TIME) {
            details->ordering.key_count = i;
            details->newest_wins = key.is_descending;
            details->function = RANK_ROW_NUMBER;
        }
    }
}

static bool find_window(RankNode *node, const Rel *input) {
    const Ordering *ordering = &node->details.ordering;
    for (size_t end = 0; end < ordering->partition_count; end++) {
        const TimeAttribute of_end = input->times[ordering->partition[end]];
        for (size_t i = 0; of_end.role == ROLE_WINDOW_END && i < ordering->partition_count; i++) {
            if (input->times[ordering->partition[i]].role == ROLE_WINDOW_START) {
                node->windowing = of_end.window;
                node->window_end = end;
                return true;
            }
        }
    }
    return false;
}

static RankTiming choose_timing(const Planner *planner, RankNode *node, const Rel *input) {
    const RankDetails *details = &node->details;
    const bool is_batch = planner_is_batch(planner);
    if (input->is_updating) {
        return is_batch ? RANK_AT_END : RANK_CONTINUOUS;
    }
    if (!is_batch && find_window(node, input)) {
        return RANK_PER_WINDOW;
    }
    if (details->ordering.key_count == 0 && !details->newest_wins) {
        return RANK_ON_ARRIVAL;
    }
    return is_batch ? RANK_AT_END : RANK_CONTINUOUS;
}

/* The first or the last row by a time has rules of its own, as in Flink. */
static void refine_deduplication(RankNode *node, const Rel *input) {
    RankDetails *details = &node->details;
    if (input->is_updating || details->is_limit || details->function != RANK_ROW_NUMBER ||
        details->first_rank != 1 || details->last_rank != 1 || details->ordering.key_count != 1) {
        return;
    }
    const SortKey key = details->ordering.keys[0];
    /* A window takes the role of event time from the column that it cuts. */
    const bool is_event_time = node->windowing != NULL
                                   ? type_is_timestamp(input->row->fields[key.column].type)
                                   : input->times[key.column].role == ROLE_EVENT_TIME;
    details->newest_wins |= is_event_time && key.is_descending;
    if (is_event_time && node->timing == RANK_CONTINUOUS) {
        node->keeps_last_by_time = key.is_descending;
        node->timing = details->newest_wins ? RANK_CONTINUOUS : RANK_ON_WATERMARK;
    }
}

/* A retraction has another processing time than its row, so none may be stored with the row. */
static Rel *with_fresh_processing_times(const Planner *planner, Rel *rel) {
    Projection columns = projection_of(planner, rel, rel_width(rel));
    for (size_t i = 0; i < rel_width(rel); i++) {
        const Expr *now = NULL;
        if (rel->times[i].role == ROLE_PROCESSING_TIME &&
            expr_call(PLANNER_BUILDER(planner), "PROCTIME", NULL, 0, &now, planner->error)) {
            columns.exprs.items[i] = now;
        }
    }
    return rel_calc(planner, rel, NULL, &columns);
}

Rel *rel_rank(const Planner *planner, Rel *input, const RankDetails *details) {
    input = rel_with_repeatable_rows(planner, input);
    RankNode node = {*details, .has_rank = true};
    replace_processing_time(&node.details, input);
    node.timing = choose_timing(planner, &node, input);
    refine_deduplication(&node, input);
    Rel *rel = build(planner, input, &node);
    return input->is_updating ? with_fresh_processing_times(planner, rel) : rel;
}

Rel *rel_rank_hidden(const Planner *planner, Rel *input, const RankDetails *details) {
    Rel *ranked = rel_rank(planner, input, details);
    const Projection columns = projection_of(planner, ranked, rel_width(input));
    return rel_calc(planner, ranked, NULL, &columns);
}

const RankDetails *rel_as_rank(const Rel *rel) {
    return rel->rules == &rank_rules ? &((const RankNode *)rel->details)->details : NULL;
}
