#include "operators/rank/top_list.h"

#include "runtime/data/row_codec.h"

struct HeldRow {
    uint32_t order_length;
    uint32_t row_length;
    bool is_lent;
    char bytes[];
};

static Slice order_of(const HeldRow *held) {
    return (Slice){held->bytes, held->order_length};
}

static Slice row_of(const HeldRow *held) {
    return (Slice){held->bytes + held->order_length, held->row_length};
}

static HeldRow *hold(TopLists *lists, Slice order, Slice row) {
    HeldRow *held = pool_take(&lists->pool, sizeof(HeldRow) + order.length + row.length);
    *held = (HeldRow){(uint32_t)order.length, (uint32_t)row.length};
    bytes_copy(bytes_copy(held->bytes, order.data, order.length), row.data, row.length);
    return held;
}

static void free_row(TopLists *lists, HeldRow *held) {
    pool_give_back(&lists->pool, held, sizeof(HeldRow) + held->order_length + held->row_length);
}

static void free_array(TopLists *lists, const TopList *list) {
    if (list->capacity > 1) {
        pool_give_back(&lists->pool, list->rows, list->capacity * sizeof(HeldRow *));
    }
}

static void append(TopLists *lists, TopList *list, HeldRow *held) {
    if (list->capacity == 0) {
        list->rows = &list->only_row;
        list->capacity = 1;
    } else if (list->count == list->capacity) {
        const uint32_t capacity = MAX(list->capacity * 2, 5);
        HeldRow **rows = pool_take(&lists->pool, capacity * sizeof(HeldRow *));
        memcpy(rows, list->rows, list->count * sizeof(HeldRow *));
        free_array(lists, list);
        list->rows = rows;
        list->capacity = capacity;
    }
    list->rows[list->count++] = held;
}

void top_list_prefetch(const void *record) {
    const TopList *list = record;
    if (list->count == 1) {
        slice_prefetch((Slice){(const char *)list->rows[0], 128});
    } else {
        __builtin_prefetch(list->rows);
    }
}

static void encode_list(void *context, const void *record, Buffer *value) {
    const TopList *list = record;
    buffer_append_char(value, (char)list->is_full);
    wire_put_varint(value, list->count);
    wire_put_varint(value, list->sorted_count);
    for (size_t i = 0; i < list->count; i++) {
        wire_put_slice(value, order_of(list->rows[i]));
        wire_put_slice(value, row_of(list->rows[i]));
    }
}

static void decode_list(void *context, WireReader *value, void *record) {
    TopLists *lists = context;
    TopList *list = record;
    list->is_full = wire_get_byte(value) != 0;
    const uint64_t count = wire_get_varint(value);
    const uint64_t sorted_count = wire_get_varint(value);
    while (list->count < count && !value->failed) {
        const Slice order = wire_get_slice(value);
        append(lists, list, hold(lists, order, wire_get_slice(value)));
    }
    list->sorted_count = (uint32_t)MIN(sorted_count, list->count);
}

static void release_list(void *context, void *record) {
    TopList *list = record;
    for (size_t i = 0; i < list->count; i++) {
        free_row(context, list->rows[i]);
    }
    free_array(context, list);
}

const StateCodec top_list_codec = {.record_size = sizeof(TopList),
                                   .encode = encode_list,
                                   .decode = decode_list,
                                   .release = release_list,
                                   .is_pooled = true,
                                   .prefetch = top_list_prefetch};

static void drop(TopLists *lists, HeldRow *held) {
    if (held->is_lent) {
        LIST_PUSH(&lists->lent, held);
    } else {
        free_row(lists, held);
    }
}

/* Merges two sorted runs, of which the second holds the later rows. */
static void merge(TopLists *lists, HeldRow **rows, size_t middle, size_t count) {
    lists->spare.count = 0;
    for (size_t i = 0; i < middle; i++) {
        LIST_PUSH(&lists->spare, rows[i]);
    }
    HeldRow *const *earlier = lists->spare.items;
    for (size_t left = 0, right = middle; left < middle;) {
        const bool takes_later =
            right < count && slice_compare(order_of(rows[right]), order_of(earlier[left])) <
                                 (lists->spec->newest_wins ? 1 : 0);
        const size_t to = left + right - middle;
        rows[to] = takes_later ? rows[right++] : earlier[left++];
    }
}

static void sort(TopLists *lists, HeldRow **rows, size_t count) {
    if (count > 1) {
        sort(lists, rows, count / 2);
        sort(lists, rows + count / 2, count - count / 2);
        merge(lists, rows, count / 2, count);
    }
}

static void settle(TopLists *lists, TopList *list) {
    const RankSpec *spec = lists->spec;
    if (list->sorted_count == list->count) {
        return;
    }
    sort(lists, list->rows + list->sorted_count, list->count - list->sorted_count);
    merge(lists, list->rows, list->sorted_count, list->count);
    RankCounter counter = {spec->function};
    uint32_t kept = 0;
    while (kept < list->count &&
           rank_counter_next(&counter, order_of(list->rows[kept])) <= spec->last_rank) {
        kept++;
    }
    list->is_full = (spec->function == RANK_DENSE_RANK ? counter.rank : kept) >= spec->last_rank;
    while (list->count > kept) {
        drop(lists, list->rows[--list->count]);
    }
    list->sorted_count = kept;
}

bool top_list_admits(const TopLists *lists, const TopList *list, Slice order) {
    const RankSpec *spec = lists->spec;
    if (!list->is_full || list->sorted_count == 0) {
        return spec->last_rank > 0;
    }
    const bool admits_equal = spec->newest_wins || spec->function != RANK_ROW_NUMBER;
    return slice_compare(order, order_of(list->rows[list->sorted_count - 1])) < admits_equal;
}

void top_list_add(TopLists *lists, TopList *list, Slice order, Slice row) {
    if (lists->spec->last_rank == 1 && lists->spec->function == RANK_ROW_NUMBER) {
        if (list->count > 0) {
            drop(lists, list->rows[--list->count]);
        }
        append(lists, list, hold(lists, order, row));
        list->sorted_count = 1;
        list->is_full = true;
        return;
    }
    append(lists, list, hold(lists, order, row));
    if (list->count >= list->sorted_count * 2) {
        settle(lists, list);
    }
}

Candidates top_lists_select(const TopLists *lists, Arena *arena, const Batch *batch,
                            void *const *records) {
    Candidates candidates = {
        .places = ARENA_ARRAY(arena, uint32_t, batch->row_count),
        .orders = sort_keys_encode(arena, batch, lists->spec->keys, lists->spec->key_count),
    };
    for (uint32_t row = 0; row < batch->row_count; row++) {
        top_list_prefetch(records[MIN(row + 8, batch->row_count - 1)]);
        if (top_list_admits(lists, records[row], candidates.orders[row])) {
            candidates.orders[candidates.count] = candidates.orders[row];
            candidates.places[candidates.count++] = row;
        }
    }
    const Batch chosen = candidates.count == batch->row_count
                             ? *batch
                             : batch_gather(arena, batch, candidates.places, candidates.count);
    candidates.rows = rows_pack(arena, NULL, chosen.columns, chosen.column_count, chosen.row_count);
    return candidates;
}

void top_list_stand(TopLists *lists, TopList *list, Standings *standings) {
    settle(lists, list);
    RankCounter counter = {lists->spec->function};
    for (size_t i = 0; i < list->count; i++) {
        const int64_t rank = rank_counter_next(&counter, order_of(list->rows[i]));
        if (rank >= lists->spec->first_rank) {
            list->rows[i]->is_lent = true;
            LIST_PUSH(standings, (Standing){row_of(list->rows[i]), rank});
        }
    }
}

void top_lists_release(TopLists *lists) {
    while (lists->lent.count > 0) {
        free_row(lists, lists->lent.items[--lists->lent.count]);
    }
}

void top_lists_free(TopLists *lists) {
    pool_free(&lists->pool);
    free(lists->lent.items);
    free(lists->spare.items);
}
