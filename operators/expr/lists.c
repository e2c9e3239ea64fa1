#include "operators/expr/lists.h"

#include "operators/expr/function.h"
#include "runtime/base/hash.h"
#include "runtime/data/row_codec.h"

/* Up to here, comparing with every member costs less than hashing. */
#define MOST_SEARCHED 12
#define MOST_JOINED_ELEMENTS 4000000

const Type type_array_of_strings = {
    .kind = TYPE_ARRAY, .field_count = 1, .fields = &(const Field){"element", &type_string}};

Vector list_texts(const ListBuilder *lists, size_t child) {
    Arena *arena = lists->call->arena;
    Vector texts = vector_new(arena, lists->call->result.type->fields[child].type, 0);
    if (lists->texts.count > 0) {
        texts.strings = lists->texts.items;
    }
    for (size_t i = 0; i < lists->null_texts.count; i++) {
        vector_ensure_nulls(arena, &texts, lists->texts.count)[lists->null_texts.items[i]] = 1;
    }
    return texts;
}

Vector list_picks(const ListBuilder *lists, const Vector *source) {
    Arena *arena = lists->call->arena;
    return lists->picks.count == 0
               ? vector_new(arena, source->type, 0)
               : vector_gather(arena, source, lists->picks.items, lists->picks.count);
}

void call_take_elements(Call *call, const Vector *elements, uint32_t *chosen) {
    const size_t row_count = call->row_count;
    const uint8_t *absent = call_nulls_of(call, &call->result);
    const uint8_t *present = memchr(absent, 0, row_count);
    if (present == NULL) {
        call->result = vector_all_null(call->arena, call->result.type, row_count);
        return;
    }
    const uint32_t any_element = chosen[present - absent];
    for (size_t row = 0; row < row_count; row++) {
        chosen[row] = absent[row] ? any_element : chosen[row];
    }
    call->result = vector_gather(call->arena, elements, chosen, row_count);
    uint8_t *nulls = vector_ensure_nulls(call->arena, &call->result, row_count);
    for (size_t row = 0; row < row_count; row++) {
        nulls[row] |= absent[row];
    }
}

/* How many rows of a list's children its first `row_count` rows reach to. */
static size_t list_extent(const Vector *list, size_t row_count) {
    size_t extent = 0;
    for (size_t row = 0; row < row_count; row++) {
        const ListRange range = list->lists[row];
        extent = range.length > 0 ? MAX(extent, (size_t)range.start + range.length) : extent;
    }
    return extent;
}

ListPool list_pool(const Call *call) {
    ListPool pool = {.args = call->args};
    pool.starts = ARENA_ARRAY(call->arena, size_t, call->arg_count);
    size_t *counts = ARENA_ARRAY(call->arena, size_t, call->arg_count);
    for (size_t i = 0; i < call->arg_count; i++) {
        pool.starts[i] = pool.element_count;
        counts[i] = list_extent(&call->args[i], call->row_count);
        pool.element_count += counts[i];
    }
    Vector *parts = ARENA_ARRAY(call->arena, Vector, call->arg_count);
    for (size_t child = 0; child < call->result.type->field_count; child++) {
        for (size_t i = 0; i < call->arg_count; i++) {
            parts[i] = call->args[i].children[child];
        }
        pool.children[child] = vector_concat(call->arena, parts, counts, call->arg_count);
    }
    return pool;
}

static void refuse_long_lists(Call *call) {
    FOR_EACH_VALUE(call, row) {
        size_t length = 0;
        for (size_t i = 0; i < call->arg_count; i++) {
            length += call->args[i].lists[row].length;
        }
        if (length > MOST_JOINED_ELEMENTS) {
            call_fail(call, row, "%s would join %zu elements, and the limit is %d",
                      call->expr->function->name, length, MOST_JOINED_ELEMENTS);
        }
    }
}

void lists_concat(Call *call) {
    refuse_long_lists(call);
    const ListPool pool = list_pool(call);
    ListBuilder lists = {.call = call};
    FOR_EACH_VALUE(call, row) {
        for (size_t i = 0; i < call->arg_count; i++) {
            list_pick_range(&lists, list_in_pool(&pool, i, row));
        }
        list_end_row(&lists, row);
    }
    for (size_t child = 0; child < call->result.type->field_count; child++) {
        call->result.children[child] = list_picks(&lists, &pool.children[child]);
    }
}

ElementSet element_set_new(Arena *arena, const Vector *elements, size_t element_count) {
    return (ElementSet){.arena = arena, .elements = elements, .element_count = element_count};
}

void element_set_start(ElementSet *set, size_t most) {
    set->members.count = 0;
    set->slots = NULL;
    if (most <= MOST_SEARCHED) {
        return;
    }
    if (set->encoded == NULL) {
        set->encoded = rows_encode(set->arena, set->elements, 1, set->element_count);
    }
    const size_t slot_count = (size_t)4 << (63 - __builtin_clzll(most));
    set->slots = ARENA_NEW(set->arena, uint32_t, slot_count);
    set->slot_mask = slot_count - 1;
}

/* The slot of an equal member, or else the empty one where the element belongs. */
static uint32_t *slot_of(const ElementSet *set, uint32_t element) {
    const Slice sought = set->encoded[element];
    size_t at = hash_bytes(sought) & set->slot_mask;
    while (set->slots[at] != 0 && !slice_equal(set->encoded[set->slots[at] - 1], sought)) {
        at = (at + 1) & set->slot_mask;
    }
    return &set->slots[at];
}

bool element_set_has(const ElementSet *set, uint32_t element) {
    if (set->slots != NULL) {
        return *slot_of(set, element) != 0;
    }
    for (size_t i = 0; i < set->members.count; i++) {
        if (vector_compare(set->elements, set->members.items[i], set->elements, element) == 0) {
            return true;
        }
    }
    return false;
}

bool element_set_add(ElementSet *set, uint32_t element) {
    if (set->slots != NULL) {
        uint32_t *slot = slot_of(set, element);
        TRY(*slot == 0);
        *slot = element + 1;
        return true;
    }
    TRY(!element_set_has(set, element));
    ARENA_PUSH(set->arena, &set->members, element);
    return true;
}

void maps_drop_repeated_keys(Call *call) {
    Vector *maps = &call->result;
    const size_t extent = list_extent(maps, call->row_count);
    ElementSet keys = element_set_new(call->arena, &maps->children[0], extent);
    uint8_t *is_kept = arena_alloc(call->arena, extent);
    ListBuilder kept = {.call = call};
    for (size_t row = 0; row < call->row_count; row++) {
        const ListRange map = maps->lists[row];
        element_set_start(&keys, map.length);
        for (uint32_t entry = map.start + map.length; entry-- > map.start;) {
            is_kept[entry] = element_set_add(&keys, entry);
        }
        for (uint32_t entry = map.start; entry < map.start + map.length; entry++) {
            if (is_kept[entry]) {
                list_pick(&kept, entry);
            }
        }
        list_end_row(&kept, row);
    }
    for (size_t i = 0; i < 2; i++) {
        maps->children[i] = list_picks(&kept, &maps->children[i]);
    }
}
