#include "operators/rank/standings.h"

typedef struct Span {
    Standing *items;
    size_t count;
} Span;

static int compare_rows(const void *a, const void *b) {
    return slice_compare(((const Standing *)a)->row, ((const Standing *)b)->row);
}

static int compare_ranked_rows(const void *a, const void *b) {
    const int order = ORDER_OF(((const Standing *)a)->rank, ((const Standing *)b)->rank);
    return order != 0 ? order : compare_rows(a, b);
}

static bool is_unchanged(const Standing *a, const Standing *b, bool has_ranks) {
    return (!has_ranks || a->rank == b->rank) &&
           (a->row.data == b->row.data || slice_equal(a->row, b->row));
}

/* Most changes leave the best rows or the last ones as they were, and those need no sorting. */
static void drop_shared_ends(Span *before, Span *after, bool has_ranks) {
    while (before->count > 0 && after->count > 0 &&
           is_unchanged(before->items, after->items, has_ranks)) {
        *before = (Span){before->items + 1, before->count - 1};
        *after = (Span){after->items + 1, after->count - 1};
    }
    while (before->count > 0 && after->count > 0 &&
           is_unchanged(&before->items[before->count - 1], &after->items[after->count - 1],
                        has_ranks)) {
        before->count--;
        after->count--;
    }
}

/* Rows that stay keep their order and their address. So where rows only enter, and push others out
 * at the end, one pass finds them all. */
static void drop_staying_rows(Span *before, Span *after) {
    const Span new = *after;
    after->count = 0;
    for (size_t i = 0; i < new.count; i++) {
        if (before->count > 0 && before->items->row.data == new.items[i].row.data) {
            *before = (Span){before->items + 1, before->count - 1};
        } else {
            after->items[after->count++] = new.items[i];
        }
    }
}

typedef int (*StandingOrder)(const void *a, const void *b);

static void sort_span(Span span, StandingOrder compare) {
    for (size_t i = 1; i < span.count; i++) {
        if (compare(&span.items[i - 1], &span.items[i]) > 0) {
            qsort(span.items, span.count, sizeof(Standing), compare);
            return;
        }
    }
}

static void drop_shared_rows(Span *before, Span *after, bool has_ranks) {
    const StandingOrder compare = has_ranks ? compare_ranked_rows : compare_rows;
    sort_span(*before, compare);
    sort_span(*after, compare);
    const Span old = *before;
    const Span new = *after;
    before->count = 0;
    after->count = 0;
    for (size_t at_old = 0, at_new = 0; at_old < old.count || at_new < new.count;) {
        const int order = at_old == old.count || at_new == new.count
                              ? ORDER_OF(at_old == old.count, at_new == new.count)
                              : compare(&old.items[at_old], &new.items[at_new]);
        if (order < 0) {
            before->items[before->count++] = old.items[at_old];
        } else if (order > 0) {
            after->items[after->count++] = new.items[at_new];
        }
        at_old += order <= 0;
        at_new += order >= 0;
    }
}

static Span span_of(const Standings *standings, size_t first, size_t count) {
    return (Span){count == 0 ? NULL : standings->items + first, count};
}

bool standings_emit_changes(StandingsLog *log, const ChangedPartition *changed, RowOutput *output,
                            Error *error) {
    const Node *node = output->owner->node;
    const bool has_ranks = node->row->field_count > node->inputs.items[0]->row->field_count;
    Span before = span_of(&log->before, changed->first_standing, changed->standing_count);
    Span after = span_of(&log->after, 0, log->after.count);
    log->after.count = 0;
    drop_shared_ends(&before, &after, has_ranks);
    if (!has_ranks) {
        drop_staying_rows(&before, &after);
    }
    if (before.count > 0 && after.count > 0 && before.count + after.count > 2) {
        drop_shared_rows(&before, &after, has_ranks);
    }
    for (size_t i = 0; i < before.count; i++) {
        TRY(row_output_add(output, i < after.count ? CHANGE_UPDATE_BEFORE : CHANGE_DELETE,
                           before.items[i].row, before.items[i].rank, error));
    }
    for (size_t i = 0; i < after.count; i++) {
        TRY(row_output_add(output, i < before.count ? CHANGE_UPDATE_AFTER : CHANGE_INSERT,
                           after.items[i].row, after.items[i].rank, error));
    }
    return true;
}

void standings_log_clear(StandingsLog *log) {
    log->changed.count = 0;
    log->before.count = 0;
}

void standings_log_free(StandingsLog *log) {
    free(log->changed.items);
    free(log->before.items);
    free(log->after.items);
}
