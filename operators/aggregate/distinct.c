/* Remembers in which windows each value of a group counts already, and emits it for the others. So
 * overlapping windows never merge sets, and a repeated value changes no state.
 *
 * Windows are taken in blocks. A block is a scope, named by its last window's end and dropped when
 * that closes. A value's record in a block says for each filter where it counts, in one of four
 * ways. */
#include "operators/aggregate/distinct_values.h"
#include "operators/aggregate/stored_tables.h"
#include "operators/aggregate/window_clock.h"
#include "operators/aggregate/window_grid.h"
#include "runtime/data/row_codec.h"
#include "runtime/exec/expiry.h"

#define WORD_BITS 64
#define MOST_WINDOWS_PER_BLOCK 1024

typedef enum Coverage {
    /* Where a row is in one window at most, and is never retracted: a bit per filter. */
    COVERAGE_ONCE,
    /* With retractions, a block is one window, and a word counts the value's rows in it. */
    COVERAGE_COUNT,
    /* For HOP, a bit per window of the block. */
    COVERAGE_BITS,
    /* Otherwise slices end with their block, and a word says how far back the longest reaches. */
    COVERAGE_REACH,
} Coverage;

/* A value that begins or ceases to count in a range of windows. */
typedef struct News {
    uint32_t *rows;
    int64_t *firsts;
    int64_t *lasts;
    uint8_t *changes;
    uint64_t *masks; /* For COVERAGE_ONCE, the filters for which it does. */
    size_t count;
} News;

typedef struct Distinct {
    Operator base;
    const DistinctPlan *plan;
    const WindowSpec *window;
    Coverage coverage;
    int64_t slide_ms;
    int64_t windows_per_block; /* For COVERAGE_BITS. */
    size_t words_per_filter;
    StateCodec codec;
    StateTable *table;
    WindowClock clock;
    Arena chunk_arena;
    Arena emit_arena;
    /* While a batch is processed. */
    const Batch *batch;
    size_t filter;
    News news;
} Distinct;

/* A row in one block. */
typedef struct Visit {
    StateScope *scope;
    void *record;
    uint64_t *words; /* Of the current filter. */
    uint32_t row;
    int64_t first;
    int64_t last;
} Visit;

static void encode_words(void *context, const void *record, Buffer *value) {
    const Distinct *self = context;
    for (size_t i = 0; i < self->codec.record_size / sizeof(uint64_t); i++) {
        wire_put_varint(value, ((const uint64_t *)record)[i]);
    }
}

static void decode_words(void *context, WireReader *value, void *record) {
    const Distinct *self = context;
    for (size_t i = 0; i < self->codec.record_size / sizeof(uint64_t); i++) {
        ((uint64_t *)record)[i] = wire_get_varint(value);
    }
}

static void expire_value(Operator *base, StateScope *scope, void *record) {
    state_remove(scope, record);
}

static bool distinct_open(Operator *base, Error *error) {
    Distinct *self = (Distinct *)base;
    self->plan = base->node->plan;
    const AggregatePlan *aggregate = self->plan->aggregate;
    self->window = &aggregate->spec.window;
    self->slide_ms = window_slide(self->window);
    self->clock = window_clock_new(self->window, aggregate->zone);
    self->coverage = aggregate->has_retractions ? COVERAGE_COUNT : COVERAGE_REACH;
    self->words_per_filter = 1;
    if (self->coverage == COVERAGE_REACH &&
        (self->window->kind == WINDOW_NONE || self->window->kind == WINDOW_TUMBLE)) {
        self->coverage = COVERAGE_ONCE;
    }
    if (self->window->kind == WINDOW_HOP && !aggregate->splits_slices) {
        const int64_t windows_per_row = (self->window->size_ms - 1) / self->slide_ms + 1;
        self->coverage = COVERAGE_BITS;
        self->windows_per_block = MIN(windows_per_row, MOST_WINDOWS_PER_BLOCK);
        self->words_per_filter = (size_t)(self->windows_per_block - 1) / WORD_BITS + 1;
    }
    const size_t word_count = self->coverage == COVERAGE_ONCE
                                  ? distinct_mask_count(self->plan)
                                  : self->plan->filters.count * self->words_per_filter;
    self->codec = (StateCodec){word_count * sizeof(uint64_t), encode_words, decode_words};
    self->table = operator_open_table(base, "values", &self->codec, self);
    state_table_allow_cold(self->table, (ColdRules){0});
    operator_expire_table(base, self->table, aggregate->spec.state_ttl_ms, expire_value);
    self->news = (News){.rows = MEMORY_NEW(uint32_t, BATCH_MOST_ROWS),
                        .firsts = MEMORY_NEW(int64_t, BATCH_MOST_ROWS),
                        .lasts = MEMORY_NEW(int64_t, BATCH_MOST_ROWS),
                        .changes = MEMORY_NEW(uint8_t, BATCH_MOST_ROWS),
                        .masks = MEMORY_NEW(uint64_t, BATCH_MOST_ROWS)};
    return true;
}

/* Per item of the news, whether it is news for this filter. */
static uint8_t *concerns_filter(const Distinct *self, Arena *arena, const News *news,
                                size_t filter) {
    const size_t count = news->count;
    uint8_t *restrict concerns = (uint8_t *)arena_bytes(arena, count);
    if (self->coverage != COVERAGE_ONCE ||
        filter / FILTERS_PER_MASK != self->filter / FILTERS_PER_MASK) {
        return memset(concerns, filter == self->filter, count);
    }
    const uint64_t *masks = news->masks;
    for (size_t i = 0; i < count; i++) {
        concerns[i] = (masks[i] >> (filter % FILTERS_PER_MASK)) & 1;
    }
    return concerns;
}

static bool emit_news(Distinct *self, Error *error) {
    const News news = self->news;
    const Vector *given = self->batch->columns;
    Arena *arena = &self->emit_arena;
    arena_reset(arena);
    self->news.count = 0;

    Slice *group_keys = ARENA_ARRAY(arena, Slice, news.count);
    Slice *args = ARENA_ARRAY(arena, Slice, news.count);
    uint64_t *hashes = ARENA_ARRAY(arena, uint64_t, news.count);
    for (size_t i = 0; i < news.count; i++) {
        const Slice key = given[KEYED_KEY].strings[news.rows[i]];
        group_keys[i] = (Slice){key.data, (size_t)given[VALUES_GROUP_LENGTH].ints[news.rows[i]]};
        args[i] = slice_skip(key, group_keys[i].length);
        hashes[i] = (uint64_t)given[VALUES_GROUP_HASH].ints[news.rows[i]];
    }
    Batch result =
        keyed_batch_new(arena, self->base.node->row, &(KeyBatch){news.count, group_keys, hashes},
                        news.firsts, news.lasts);
    result.changes = self->coverage == COVERAGE_COUNT ? news.changes : NULL;
    Vector *filters = result.columns + KEYED_HEAD_COUNT;
    for (size_t i = 0; i < self->plan->filters.count; i++) {
        filters[i].bools = concerns_filter(self, arena, &news, i);
    }
    TRY(!self->plan->emits_args ||
        rows_decode(arena, self->plan->arg_fields, self->plan->arg_count, args, news.count,
                    filters + self->plan->filters.count, error));
    return operator_emit(&self->base, &result, error);
}

ALWAYS_INLINE void add_news(News *news, uint32_t row, int64_t first, int64_t last, Change change) {
    news->rows[news->count] = row;
    news->firsts[news->count] = first;
    news->lasts[news->count] = last;
    news->changes[news->count++] = change;
}

static void cover_by_count(Distinct *self, const Visit *visit) {
    const bool adds = change_adds(batch_change(self->batch, visit->row));
    const int64_t old_count = (int64_t)*visit->words;
    if (!adds && old_count == 0 && aggregate_forgets_rows(self->plan->aggregate)) {
        return;
    }
    *visit->words = (uint64_t)(old_count + (adds ? 1 : -1));
    state_touch(visit->scope, visit->record);
    if (old_count == (adds ? 0 : 1)) {
        add_news(&self->news, visit->row, visit->last, visit->last,
                 adds ? CHANGE_INSERT : CHANGE_DELETE);
    }
}

ALWAYS_INLINE void cover_by_reach(Distinct *self, const Visit *visit) {
    const int64_t last_uncovered = visit->last - (int64_t)*visit->words;
    if (visit->first <= last_uncovered) {
        *visit->words = (uint64_t)(visit->last - visit->first + self->slide_ms);
        state_touch(visit->scope, visit->record);
        add_news(&self->news, visit->row, visit->first, last_uncovered, CHANGE_INSERT);
    }
}

/* Joins the range to the row's previous one if they touch, which makes for fewer slices. */
static void add_range(Distinct *self, uint32_t row, int64_t first, int64_t last) {
    News *news = &self->news;
    const size_t previous = news->count - 1;
    if (news->count > 0 && news->rows[previous] == row &&
        news->lasts[previous] + self->slide_ms == first) {
        news->lasts[previous] = last;
    } else {
        add_news(news, row, first, last, CHANGE_INSERT);
    }
}

/* The bits from `low` to `high`, which may lie outside the word as long as they overlap it. */
static uint64_t bits_between(int64_t low, int64_t high) {
    return (UINT64_MAX << MAX(low, 0)) & (UINT64_MAX >> (WORD_BITS - 1 - MIN(high, WORD_BITS - 1)));
}

static void cover_by_bits(Distinct *self, const Visit *visit) {
    const int64_t slide_ms = self->slide_ms;
    const int64_t block_first =
        state_scope_id(visit->scope).major - (self->windows_per_block - 1) * slide_ms;
    const int64_t low = MAX(visit->first - block_first, 0) / slide_ms;
    const int64_t high = MIN((visit->last - block_first) / slide_ms, self->windows_per_block - 1);
    for (int64_t base = low - low % WORD_BITS; base <= high; base += WORD_BITS) {
        uint64_t *word = &visit->words[base / WORD_BITS];
        uint64_t fresh = bits_between(low - base, high - base) & ~*word;
        if (fresh != 0) {
            *word |= fresh;
            state_touch(visit->scope, visit->record);
        }
        while (fresh != 0) {
            const uint64_t later = fresh & (fresh + (fresh & -fresh)); /* Less its lowest run. */
            const uint64_t run = fresh ^ later;
            add_range(self, visit->row, block_first + (base + __builtin_ctzll(run)) * slide_ms,
                      block_first + (base + WORD_BITS - 1 - __builtin_clzll(run)) * slide_ms);
            fresh = later;
        }
    }
}

static const uint64_t *current_masks(const Distinct *self) {
    return self->batch->columns[VALUES_FIRST_MASK + self->filter / FILTERS_PER_MASK].values;
}

/* Takes all filters of the current one's mask. Whether a value is new cannot be foreseen, so the
 * first loop does not branch on it. */
static bool cover_once(Distinct *self, void *const *records, Error *error) {
    const uint64_t *masks = current_masks(self);
    const size_t word = self->filter / FILTERS_PER_MASK;
    const News news = self->news;
    size_t count = 0;
    for (size_t row = 0, row_count = self->batch->row_count; row < row_count; row++) {
        uint64_t *covered = (uint64_t *)records[row] + word;
        const uint64_t fresh = masks[row] & ~*covered;
        *covered |= fresh;
        news.rows[count] = (uint32_t)row;
        news.masks[count] = fresh;
        count += fresh != 0;
    }
    const int64_t *ends = self->batch->columns[KEYED_LAST_END].ints;
    StateScope *scope = NULL;
    for (size_t i = 0; i < count; i++) {
        const int64_t end = news.firsts[i] = news.lasts[i] = ends[news.rows[i]];
        if (i == 0 || end != news.lasts[i - 1]) {
            scope = state_table_scope(self->table, (ScopeId){end, end});
        }
        state_touch(scope, records[news.rows[i]]);
    }
    self->news.count = count;
    return emit_news(self, error);
}

/* `rows` are those of the batch that `records` belong to, or NULL for all. */
static bool cover_filter(Distinct *self, const int64_t *blocks, void *const *records,
                         const uint32_t *rows, size_t count, Error *error) {
    const Vector *columns = self->batch->columns;
    const uint64_t *masks = current_masks(self);
    const uint64_t bit = UINT64_C(1) << (self->filter % FILTERS_PER_MASK);
    const int64_t *firsts = columns[KEYED_FIRST_END].ints;
    const int64_t *lasts = columns[KEYED_LAST_END].ints;
    const size_t first_word = self->filter * self->words_per_filter;
    StateScope *scope = NULL;
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || blocks[i] != blocks[i - 1]) {
            scope = state_table_scope(self->table, (ScopeId){blocks[i], blocks[i]});
        }
        const uint32_t row = rows == NULL ? (uint32_t)i : rows[i];
        if ((masks[row] & bit) == 0) {
            continue;
        }
        const Visit visit = {scope, records[i],  (uint64_t *)records[i] + first_word,
                             row,   firsts[row], lasts[row]};
        if (self->coverage == COVERAGE_REACH) {
            cover_by_reach(self, &visit);
        } else if (self->coverage == COVERAGE_BITS) {
            cover_by_bits(self, &visit);
        } else {
            cover_by_count(self, &visit);
        }
        TRY(self->news.count < BATCH_MOST_ROWS - MOST_WINDOWS_PER_BLOCK || emit_news(self, error));
    }
    return emit_news(self, error);
}

static bool is_all_zero(const uint64_t *words, size_t count) {
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++) {
        bits |= words[i];
    }
    return bits == 0;
}

static void remove_uncounted(Distinct *self, const int64_t *blocks, void **records, size_t count) {
    /* A record may be listed more than once, so its first mention claims it by making it nonzero.
     */
    for (size_t i = 0; i < count; i++) {
        if (is_all_zero(records[i], self->plan->filters.count)) {
            *(uint64_t *)records[i] = 1;
        } else {
            records[i] = NULL;
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (records[i] != NULL) {
            state_remove(state_table_scope(self->table, (ScopeId){blocks[i], blocks[i]}),
                         records[i]);
        }
    }
}

static bool cover(Distinct *self, const KeyBatch *keys, const int64_t *blocks, const uint32_t *rows,
                  Error *error) {
    void **records = keyed_rows_look_up(self->table, state_find_or_insert, &self->chunk_arena, keys,
                                        blocks, blocks);
    const bool is_once = self->coverage == COVERAGE_ONCE;
    for (self->filter = 0; self->filter < self->plan->filters.count;
         self->filter += is_once ? FILTERS_PER_MASK : 1) {
        TRY(is_once ? cover_once(self, records, error)
                    : cover_filter(self, blocks, records, rows, keys->count, error));
    }
    if (self->coverage == COVERAGE_COUNT) {
        remove_uncounted(self, blocks, records, keys->count);
    }
    arena_reset(&self->chunk_arena);
    return true;
}

/* The ends of the blocks that a column of window ends lie in. */
static const int64_t *block_ends(Distinct *self, size_t column) {
    const int64_t block_ms = self->windows_per_block * self->slide_ms;
    const int64_t some_end = window_end_after(self->window, 0);
    const int64_t *ends = self->batch->columns[column].ints;
    int64_t *blocks = ARENA_ARRAY(&self->base.arena, int64_t, self->batch->row_count);
    for (size_t row = 0; row < self->batch->row_count; row++) {
        blocks[row] = row > 0 && ends[row] == ends[row - 1]
                          ? blocks[row - 1]
                          : ends[row] + floor_modulo(some_end - ends[row], block_ms);
    }
    return blocks;
}

static bool distinct_process(Operator *base, size_t input, const Batch *batch, Error *error) {
    Distinct *self = (Distinct *)base;
    const KeyBatch keys = keyed_batch_keys(batch);
    self->batch = batch;
    if (self->coverage != COVERAGE_BITS) {
        return cover(self, &keys, batch->columns[KEYED_LAST_END].ints, NULL, error);
    }
    WindowWalk blocks = {.firsts = block_ends(self, KEYED_FIRST_END),
                         .lasts = block_ends(self, KEYED_LAST_END),
                         .row_count = batch->row_count,
                         .slide_ms = self->windows_per_block * self->slide_ms};
    while (window_walk_next(&blocks, &self->chunk_arena)) {
        const KeyBatch visitors = keys_gather(&self->chunk_arena, &keys, blocks.rows, blocks.count);
        TRY(cover(self, &visitors, blocks.ends, blocks.rows, error));
    }
    return true;
}

static bool distinct_end_step(Operator *base, Error *error) {
    Distinct *self = (Distinct *)base;
    if (self->window->kind == WINDOW_NONE) {
        return true;
    }
    const int64_t horizon = window_clock_step_horizon(&self->clock, base);
    while (state_table_scope_count(self->table) > 0) {
        StateScope *oldest = state_table_scope_at(self->table, 0);
        if (state_scope_id(oldest).major > horizon) {
            window_clock_wake_for(&self->clock, base, state_scope_id(oldest).major);
            break;
        }
        state_scope_drop(oldest);
    }
    return true;
}

static void distinct_close(Operator *base) {
    Distinct *self = (Distinct *)base;
    free(self->news.rows);
    free(self->news.firsts);
    free(self->news.lasts);
    free(self->news.changes);
    free(self->news.masks);
    arena_free(&self->chunk_arena);
    arena_free(&self->emit_arena);
}

static void distinct_describe_state(const Node *node, Buffer *text) {
    const AggregatePlan *plan = ((const DistinctPlan *)node->plan)->aggregate;
    buffer_append_text(text, "an entry per group and value, ");
    if (plan->spec.window.kind != WINDOW_NONE) {
        buffer_append_text(text, "until its windows have closed");
    } else {
        aggregate_describe_lifetime(plan, text);
    }
}

static const OperatorType distinct_type = {
    .name = "distinct",
    .size = sizeof(Distinct),
    .describe = distinct_describe,
    .describe_state = distinct_describe_state,
    .describe_table = distinct_describe_table,
    .open = distinct_open,
    .process = distinct_process,
    .end_step = distinct_end_step,
    .close = distinct_close,
};

Node *distinct_add(Graph *graph, Node *input, const DistinctPlan *plan, const char *state_name) {
    Node *values = graph_add_exchange_by_hash(graph, distinct_values_add(graph, input, plan),
                                              KEYED_HASH, KEYED_KEY, NULL);
    LIST(Field) rest = {0};
    for (size_t i = 0; i < plan->filters.count; i++) {
        ARENA_PUSH(graph->arena, &rest, (Field){"is_news", &type_boolean});
    }
    for (size_t i = 0; plan->emits_args && i < plan->arg_count; i++) {
        ARENA_PUSH(graph->arena, &rest, plan->arg_fields[i]);
    }
    return graph_add(graph,
                     (Node){.type = &distinct_type,
                            .plan = plan,
                            .row = keyed_row_type(graph->arena, rest.items, rest.count),
                            .is_updating = input->is_updating,
                            .state_name = state_name},
                     &values, 1);
}
