#include "sql/logical/join.h"

#include "sql/logical/calc.h"
#include "sql/logical/rewrite.h"
#include "sql/logical/shape.h"

#define MARK_NAME "$has_match"

static Rel *join_with_outputs(const Planner *planner, Rel *left, Rel *right,
                              const JoinDetails *details, size_t output_count);

static size_t mark_column(const JoinDetails *details) {
    return details->joined->field_count - 1;
}

static Side side_of_column(const JoinDetails *details, size_t column) {
    return column < details->left_width ? SIDE_LEFT : SIDE_RIGHT;
}

bool join_reads_only(const JoinDetails *details, Side side, const Expr *expr) {
    if (side == SIDE_LEFT) {
        return !reads_columns(expr, details->left_width, SIZE_MAX);
    }
    return !reads_columns(expr, 0, details->left_width) &&
           !reads_columns(expr, mark_column(details), SIZE_MAX);
}

const Expr *join_rewrite_for_side(const Planner *planner, const JoinDetails *details, Side side,
                                  const Expr *expr) {
    const size_t first = join_first_column(details, side);
    const Expr **columns = ARENA_NEW(planner->arena, const Expr *, details->joined->field_count);
    for (size_t i = first; i < details->joined->field_count; i++) {
        columns[i] =
            expr_column(PLANNER_BUILDER(planner), i - first, details->joined->fields[i].type);
    }
    return rewrite_columns(planner, expr, columns);
}

bool join_pads_side(JoinType type, Side side) {
    return join_type_has_pairs(type) && join_type_keeps_unmatched(type, side_other(side));
}

/* A version that is filtered out would leave the one before it in force. */
bool join_can_filter_side(const JoinDetails *details, Side side) {
    return details->timing.method != JOIN_TEMPORAL || side == SIDE_LEFT;
}

static const Type *joined_row(const Planner *planner, const Type *left, const Type *right) {
    const Field mark = {MARK_NAME, type_with_not_null(planner->arena, &type_boolean, true)};
    return row_concat(planner->arena, row_concat(planner->arena, left, right),
                      type_row(planner->arena, &mark, 1));
}

Identity join_name_columns(const Planner *planner, const JoinDetails *details,
                           const char *const *names) {
    const size_t width = details->joined->field_count;
    Field *fields = ARENA_ARRAY(planner->arena, Field, width);
    for (size_t i = 0; i < width; i++) {
        fields[i] = (Field){names[i], details->joined->fields[i].type};
    }
    return (Identity){.columns = type_row(planner->arena, fields, width)};
}

/* Each names its side, since the two may be the same table. */
static const char **column_identities(const Planner *planner, const Rel *rel) {
    const JoinDetails *details = rel->details;
    const char **names = ARENA_ARRAY(planner->arena, const char *, details->joined->field_count);
    for (size_t i = 0; i < mark_column(details); i++) {
        const Side side = side_of_column(details, i);
        const Type *input = rel->inputs.items[side]->notes.identity.columns;
        Buffer text = {0};
        buffer_printf(&text, "%s.%s", side == SIDE_LEFT ? "left" : "right",
                      input->fields[i - join_first_column(details, side)].name);
        names[i] = identity_finish(planner, &text);
    }
    names[mark_column(details)] = MARK_NAME;
    return names;
}

static void write_timing(const JoinTiming *timing, const Identity *joined, Buffer *text) {
    static const char *const methods[] = {
        [JOIN_INTERVAL] = "INTERVAL", [JOIN_WINDOW] = "WINDOW", [JOIN_TEMPORAL] = "VERSION"};
    const Field *columns = joined->columns->fields;
    buffer_printf(text, " BY %s(%s, %s)", methods[timing->method],
                  columns[timing->columns[SIDE_LEFT]].name,
                  columns[timing->columns[SIDE_RIGHT]].name);
}

static Identity join_identify(const Planner *planner, const Rel *rel) {
    const JoinDetails *details = rel->details;
    const Identity joined = join_name_columns(planner, details, column_identities(planner, rel));
    Buffer text = {0};
    buffer_printf(&text, "%s JOIN", join_type_name(details->type));
    if (details->timing.method != JOIN_REGULAR) {
        write_timing(&details->timing, &joined, &text);
    }
    if (details->condition != NULL) {
        buffer_append_text(&text, " ON ");
        identity_write_expr(planner, &joined, details->condition, &text);
    }
    buffer_printf(&text, " OF (%s) AND (%s)", rel->inputs.items[SIDE_LEFT]->notes.identity.rows,
                  rel->inputs.items[SIDE_RIGHT]->notes.identity.rows);
    Field *columns = ARENA_ARRAY(planner->arena, Field, rel_width(rel));
    for (size_t i = 0; i < rel_width(rel); i++) {
        columns[i] = joined.columns->fields[details->outputs[i]];
    }
    return (Identity){identity_finish(planner, &text),
                      type_row(planner->arena, columns, rel_width(rel))};
}

static Demand join_demand(const Rel *rel) {
    const JoinTiming *timing = &rel_as_join(rel)->timing;
    Demand demand = rel->notes.demand;
    demand.needs_watermark = timing->method != JOIN_REGULAR && !timing->is_processing_time;
    /* A retraction that comes a step before its row is lost. */
    demand.needs_order |=
        rel->inputs.items[SIDE_LEFT]->is_updating || rel->inputs.items[SIDE_RIGHT]->is_updating;
    return demand;
}

static const char *filter_text(const Planner *planner, const JoinDetails *details,
                               const Expr *filter) {
    const Identity joined = join_name_columns(planner, details, details->column_identities);
    Buffer text = {0};
    identity_write_expr(planner, &joined, filter, &text);
    return identity_finish(planner, &text);
}

static void note_taken_filter(const Planner *planner, JoinDetails *details, const char *filter) {
    Buffer text = {0};
    buffer_printf(&text, "%s WHERE %s",
                  details->taken_filters == NULL ? "" : details->taken_filters, filter);
    details->taken_filters = identity_finish(planner, &text);
}

static bool filter_one_side(const Planner *planner, Rel *rel, const Expr *filter) {
    const JoinDetails *details = rel->details;
    for (Side side = SIDE_LEFT; side < SIDE_COUNT; side++) {
        if (join_reads_only(details, side, filter) && !join_pads_side(details->type, side) &&
            join_can_filter_side(details, side) && !expr_can_fail(filter)) {
            rel->inputs.items[side] =
                rel_filter(planner, rel->inputs.items[side],
                           join_rewrite_for_side(planner, details, side, filter));
            return true;
        }
    }
    return false;
}

static bool join_take_filter(const Planner *planner, Rel *rel, const Expr *conjunct,
                             bool *is_taken) {
    JoinDetails *details = arena_copy(planner->arena, rel->details, sizeof(JoinDetails));
    const ExprList joined = row_columns(planner, details->joined);
    const Expr **origins = ARENA_ARRAY(planner->arena, const Expr *, rel_width(rel));
    for (size_t i = 0; i < rel_width(rel); i++) {
        origins[i] = joined.items[details->outputs[i]];
    }
    const Expr *filter = rewrite_columns(planner, conjunct, origins);
    const char *text = filter_text(planner, details, filter);
    if (!shape_allows_filter(rel, text)) {
        return true;
    }
    *is_taken = filter_one_side(planner, rel, filter);
    if (!*is_taken && details->type == JOIN_TYPE_INNER && !expr_can_fail(filter)) {
        ExprList conjuncts = {0};
        split_conjuncts(planner, details->condition, &conjuncts);
        ARENA_PUSH(planner->arena, &conjuncts, filter);
        TRY(join_conjuncts(planner, &conjuncts, &details->condition));
        *is_taken = true;
    }
    if (*is_taken) {
        note_taken_filter(planner, details, text);
        shape_note_filter(planner, rel, text);
        rel->details = details;
    }
    return true;
}

static void join_require(const Planner *planner, Rel *rel) {
    const JoinDetails *details = rel->details;
    Arena *arena = planner->arena;
    const Type *joined = details->joined;
    Usage usage = {0};
    usage_add_expr(arena, &usage, joined, details->condition, NULL);
    for (Side side = SIDE_LEFT; details->timing.method != JOIN_REGULAR && side < SIDE_COUNT;
         side++) {
        usage_field(arena, &usage, joined, details->timing.columns[side])->is_whole = true;
    }
    for (size_t i = 0; i < rel_width(rel); i++) {
        usage_add(arena, usage_field(arena, &usage, joined, details->outputs[i]),
                  rel_usage(planner, rel, i), rel->row->fields[i].type);
    }
    for (size_t i = 0; i < mark_column(details); i++) {
        const Side side = side_of_column(details, i);
        Rel *input = rel->inputs.items[side];
        usage_add(arena, rel_usage(planner, input, i - join_first_column(details, side)),
                  usage_field(arena, &usage, joined, i), joined->fields[i].type);
    }
}

/* Where each column of the joined row is in `pruned`, which gets their identities. */
static const Expr **move_joined_columns(const Planner *planner, const Rel *rel,
                                        JoinDetails *pruned) {
    const JoinDetails *details = rel->details;
    const char *const *old_names = details->column_identities != NULL
                                       ? details->column_identities
                                       : column_identities(planner, rel);
    const char **names = ARENA_ARRAY(planner->arena, const char *, pruned->joined->field_count);
    for (size_t i = 0; i < pruned->joined->field_count; i++) {
        names[i] = pruned->joined->fields[i].name;
    }
    const ExprList columns = row_columns(planner, pruned->joined);
    const Expr **moved = ARENA_NEW(planner->arena, const Expr *, details->joined->field_count);
    for (size_t i = 0; i < mark_column(details); i++) {
        const Side side = side_of_column(details, i);
        const Expr *survivor =
            rel->inputs.items[side]->notes.survivors[i - join_first_column(details, side)];
        if (survivor != NULL) {
            moved[i] = columns.items[join_first_column(pruned, side) + survivor->index];
            names[moved[i]->index] = old_names[i];
        }
    }
    moved[mark_column(details)] = columns.items[mark_column(pruned)];
    pruned->column_identities = names;
    return moved;
}

static Rel *join_prune(const Planner *planner, Rel *rel) {
    const JoinDetails *details = rel->details;
    Rel *left = rel->inputs.items[SIDE_LEFT];
    Rel *right = rel->inputs.items[SIDE_RIGHT];
    JoinDetails pruned = *details;
    pruned.joined = joined_row(planner, left->row, right->row);
    pruned.left_width = rel_width(left);
    const Expr *const *moved = move_joined_columns(planner, rel, &pruned);
    pruned.condition = rewrite_columns(planner, details->condition, moved);
    for (Side side = SIDE_LEFT; details->timing.method != JOIN_REGULAR && side < SIDE_COUNT;
         side++) {
        pruned.timing.columns[side] = moved[details->timing.columns[side]]->index;
    }

    size_t *outputs = ARENA_ARRAY(planner->arena, size_t, rel_width(rel));
    size_t count = 0;
    for (size_t i = 0; i < rel_width(rel); i++) {
        if (usage_is_used(rel_usage(planner, rel, i))) {
            outputs[count++] = moved[details->outputs[i]]->index;
        }
    }
    pruned.outputs = outputs;
    Rel *result = join_with_outputs(planner, left, right, &pruned, count);
    for (size_t i = 0, kept = 0; i < rel_width(rel); i++) {
        if (usage_is_used(rel_usage(planner, rel, i))) {
            rel->notes.survivors[i] = rel_column(planner, result, kept++);
        }
    }
    return result;
}

static const RelRules join_rules = {
    .stores_rows = true,
    .identify = join_identify,
    .demand = join_demand,
    .take_filter = join_take_filter,
    .require = join_require,
    .prune = join_prune,
    .lower = join_lower,
};

static TimeAttribute output_time(const Rel *rel, size_t column) {
    const JoinDetails *details = rel->details;
    if (column == mark_column(details)) {
        return (TimeAttribute){0};
    }
    const Side side = side_of_column(details, column);
    return join_output_time(
        details, side, rel->inputs.items[side]->times[column - join_first_column(details, side)]);
}

static Rel *join_with_outputs(const Planner *planner, Rel *left, Rel *right,
                              const JoinDetails *details, size_t output_count) {
    Field *fields = ARENA_ARRAY(planner->arena, Field, output_count);
    for (size_t i = 0; i < output_count; i++) {
        fields[i] = details->joined->fields[details->outputs[i]];
        if (join_pads_side(details->type, side_of_column(details, details->outputs[i]))) {
            fields[i].type = type_with_not_null(planner->arena, fields[i].type, false);
        }
    }
    Rel *rel = rel_new(planner, &join_rules, details, sizeof(*details), left,
                       type_row(planner->arena, fields, output_count));
    rel_add_input(planner, rel, right);
    rel->is_updating = join_is_updating(details, rel->inputs.items);
    for (size_t i = 0; i < output_count; i++) {
        rel->times[i] = output_time(rel, details->outputs[i]);
    }
    join_derive_keys(planner, rel);
    return rel;
}

JoinDetails join_details_of(const Planner *planner, JoinType type, const Expr *condition,
                            SqlPosition position) {
    const int64_t ttl_ms = planner->settings->state_ttl_ms;
    return (JoinDetails){type, condition, {ttl_ms, ttl_ms}, position};
}

Rel *rel_join(const Planner *planner, Rel *left, Rel *right, const JoinDetails *details) {
    JoinDetails own = *details;
    own.joined = joined_row(planner, left->row, right->row);
    own.left_width = rel_width(left);
    if (own.timing.method != JOIN_TEMPORAL) {
        own.timing = join_find_timing(planner, &own, (Rel *const[]){left, right});
    }
    size_t *outputs = ARENA_ARRAY(planner->arena, size_t, own.joined->field_count);
    size_t count = join_type_has_pairs(own.type) ? mark_column(&own) : own.left_width;
    for (size_t i = 0; i < count; i++) {
        outputs[i] = i;
    }
    if (own.type == JOIN_TYPE_MARK) {
        outputs[count++] = mark_column(&own);
    }
    own.outputs = outputs;
    return join_with_outputs(planner, left, right, &own, count);
}

const JoinDetails *rel_as_join(const Rel *rel) {
    return rel->rules == &join_rules ? rel->details : NULL;
}
