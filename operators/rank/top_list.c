#include "operators/rank/top_list.h"

#include "runtime/data/row_codec.h"

/* Up to this length, a row is put in its place at once. */
#define SHORT_LIST_ROWS 32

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
    if (list->capacity_bits > 0) {
        pool_give_back(&lists->pool, list->rows, sizeof(HeldRow *) << list->capacity_bits);
    }
}

static void append(TopLists *lists, TopList *list, HeldRow *held) {
    if (list->rows == NULL) {
        list->rows = &list->only_row;
    } else if (list->count == (size_t)1 << list->capacity_bits) {
        const uint8_t capacity_bits = (uint8_t)MAX(list->capacity_bits + 1, 2);
        HeldRow **rows = pool_take(&lists->pool, sizeof(HeldRow *) << capacity_bits);
        memcpy(rows, list->rows, list->count * sizeof(HeldRow *));
        free_array(lists, list);
        list->rows = rows;
        list->capacity_bits = capacity_bits;
    }
    list->rows[list->count++] = held;
}

/* GCC drops calls to a function that does nothing but prefetch, unless it has some effect. */
static void fetch(const void *address) {
    __builtin_prefetch(address);
    __asm__ volatile("");
}

void top_list_prefetch(const void *record) {
    const TopList *list = record;
    fetch(list->rows);
    fetch(list->only_row);
}

static void prefetch_rows(const TopList *list, size_t first, size_t end) {
    for (size_t i = first; i < MIN(end, list->count); i++) {
        fetch(list->rows[i]);
    }
}

void top_list_prefetch_rows(const TopList *list) {
    prefetch_rows(list, 0, SHORT_LIST_ROWS);
}

static void encode_list(void *context, const void *record, Buffer *value) {
    const TopList *list = record;
    buffer_append_char(value, (char)list->is_full);
    wire_put_varint(value, list->count);
    wire_put_varint(value, list->sorted_count);
    top_list_prefetch_rows(list);
    for (size_t i = 0; i < list->count; i++) {
        slice_prefetch(row_of(list->rows[MIN(i + 2, list->count - 1)]));
        prefetch_rows(list, i + SHORT_LIST_ROWS, i + SHORT_LIST_ROWS + 1);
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

/* How many of the sorted rows rank before a later one. */
static size_t place_of(const TopLists *lists, HeldRow *const *rows, size_t count, Slice order) {
    size_t low = 0;
    while (low < count) {
        const size_t middle = (low + count) / 2;
        if (slice_compare(order, order_of(rows[middle])) < lists->spec->newest_wins) {
            count = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

/* Merges two sorted runs, of which the second holds the later rows. It looks at few of the first
 * if the second is short. */
static void merge(TopLists *lists, HeldRow **rows, size_t middle, size_t count) {
    lists->spare.count = 0;
    for (size_t i = middle; i < count; i++) {
        LIST_PUSH(&lists->spare, rows[i]);
    }
    for (size_t left = middle, right = lists->spare.count; right > 0; right--) {
        HeldRow *later = lists->spare.items[right - 1];
        /* Its place is most likely within this many rows of the end. */
        const size_t stride = left <= right ? 1 : left / right;
        size_t end = left;
        while (end > stride && place_of(lists, rows + end - stride, 1, order_of(later)) == 0) {
            end -= stride;
        }
        const size_t first = end > stride ? end - stride + 1 : 0;
        const size_t place = first + place_of(lists, rows + first, end - first, order_of(later));
        memmove(rows + place + right, rows + place, (left - place) * sizeof(HeldRow *));
        rows[place + right - 1] = later;
        left = place;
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
    uint32_t kept =
        spec->function == RANK_ROW_NUMBER ? (uint32_t)MIN(list->count, spec->last_rank) : 0;
    while (spec->function != RANK_ROW_NUMBER && kept < list->count &&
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

static bool keeps_one_row(const RankSpec *spec) {
    return spec->last_rank == 1 && spec->function == RANK_ROW_NUMBER;
}

void top_list_add(TopLists *lists, TopList *list, Slice order, Slice row) {
    if (keeps_one_row(lists->spec)) {
        if (list->count > 0) {
            drop(lists, list->rows[--list->count]);
        }
        append(lists, list, hold(lists, order, row));
        list->sorted_count = 1;
        list->is_full = true;
        return;
    }
    append(lists, list, hold(lists, order, row));
    if (list->count <= SHORT_LIST_ROWS || list->count >= list->sorted_count * 2) {
        settle(lists, list);
    }
}

/* Leaves each list only its best candidate, which saves encoding the others. */
static void keep_best(const TopLists *lists, Candidates *candidates, void *const *records) {
    const size_t count = candidates->count;
    for (size_t i = 0; i < count; i++) {
        TopList *list = records[candidates->places[i]];
        if (list->candidate == 0 ||
            slice_compare(candidates->orders[i], candidates->orders[list->candidate - 1]) <
                lists->spec->newest_wins) {
            list->candidate = (uint32_t)i + 1;
        }
    }
    candidates->count = 0;
    for (size_t i = 0; i < count; i++) {
        TopList *list = records[candidates->places[i]];
        const bool is_best = list->candidate == i + 1;
        list->candidate = is_best ? 0 : list->candidate;
        candidates->orders[candidates->count] = candidates->orders[i];
        candidates->places[candidates->count] = candidates->places[i];
        candidates->count += is_best;
    }
}

Candidates top_lists_select(const TopLists *lists, Arena *arena, const Batch *batch,
                            void *const *records) {
    const RankSpec *spec = lists->spec;
    Candidates candidates = {
        .places = ARENA_ARRAY(arena, uint32_t, batch->row_count),
        .orders = sort_keys_encode(arena, batch, spec->keys, spec->key_count),
    };
    for (uint32_t row = 0; row < batch->row_count; row++) {
        top_list_prefetch(records[MIN(row + PREFETCH_DISTANCE, batch->row_count - 1)]);
        candidates.orders[candidates.count] = candidates.orders[row];
        candidates.places[candidates.count] = row;
        candidates.count += top_list_admits(lists, records[row], candidates.orders[row]);
    }
    if (keeps_one_row(spec) && !spec->emits_every_change) {
        keep_best(lists, &candidates, records);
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
    top_list_prefetch_rows(list);
    for (size_t i = 0; i < list->count; i++) {
        prefetch_rows(list, i + SHORT_LIST_ROWS, i + SHORT_LIST_ROWS + 1);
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
