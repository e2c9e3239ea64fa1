/* An aggregate whose struct owns memory: the bag of its rows' products, shown in ascending order.
 */
#include <weir/plugin.h>

#include <stdlib.h>

typedef struct Item {
    int64_t value;
    int64_t count;
} Item;

typedef struct Bag {
    Item *items;
    size_t count;
} Bag;

static void change(Bag *bag, Item item) {
    size_t at = 0;
    while (at < bag->count && bag->items[at].value < item.value) {
        at++;
    }
    if (at == bag->count || bag->items[at].value != item.value) {
        Item *grown = realloc(bag->items, ++bag->count * sizeof(Item));
        bag->items = grown;
        memmove(bag->items + at + 1, bag->items + at, (bag->count - 1 - at) * sizeof(Item));
        bag->items[at] = (Item){item.value, 0};
    }
    bag->items[at].count += item.count;
    if (bag->items[at].count == 0) {
        memmove(bag->items + at, bag->items + at + 1, (--bag->count - at) * sizeof(Item));
    }
}

static void apply(WeirCall *call, int64_t count) {
    for (size_t row = 0; row < call->count; row++) {
        const int64_t product = call->args[0].ints[row] * call->args[1].ints[row];
        if (product < 0) {
            weir_fail(call, row, "a product is negative");
        } else {
            change(call->states[row], (Item){product, count});
        }
    }
}

static void add(WeirCall *call) {
    apply(call, 1);
}

static void retract(WeirCall *call) {
    apply(call, -1);
}

static void merge(WeirCall *call, void *const *from) {
    for (size_t row = 0; row < call->count; row++) {
        const Bag *other = from[row];
        for (size_t i = 0; i < other->count; i++) {
            change(call->states[row], other->items[i]);
        }
    }
}

static void finish(WeirCall *call) {
    for (size_t row = 0; row < call->count; row++) {
        const Bag *bag = call->states[row];
        size_t total = 0;
        for (size_t i = 0; i < bag->count; i++) {
            total += bag->items[i].count > 0 ? (size_t)bag->items[i].count : 0;
        }
        size_t at = weir_add_elements(call, call->result, row, total);
        for (size_t i = 0; i < bag->count; i++) {
            for (int64_t copy = 0; copy < bag->items[i].count; copy++) {
                call->result->fields[0].ints[at++] = bag->items[i].value;
            }
        }
        call->result->nulls[row] = total == 0;
    }
}

static void save(WeirCall *call, const void *state) {
    const Bag *bag = state;
    weir_write(call, bag->items, bag->count * sizeof(Item));
}

static void load(WeirCall *call, void *state, WeirBytes stored) {
    if ((uintptr_t)stored.data % _Alignof(max_align_t) != 0) {
        abort();
    }
    (void)call;
    Bag *bag = state;
    bag->count = stored.length / sizeof(Item);
    bag->items = memcpy(malloc(stored.length + 1), stored.data, stored.length);
}

static void release(void *state) {
    free(((Bag *)state)->items);
}

#define PRODUCTS                                                                             \
    .abi = WEIR_ABI, .kind = WEIR_AGGREGATE, .parameters = "a BIGINT, b BIGINT",             \
    .returns = "ARRAY<BIGINT>", .state_size = sizeof(Bag), .process = add, .finish = finish, \
    .save = save, .load = load, .release = release

WEIR_EXPORT const WeirFunction products = {PRODUCTS, .retract = retract, .merge = merge};
WEIR_EXPORT const WeirFunction products_unmerged = {PRODUCTS, .retract = retract};
WEIR_EXPORT const WeirFunction products_add_only = {PRODUCTS};

/* The compiler would copy this struct with instructions that need more alignment than it gets. */
typedef struct Latest {
    WeirWide values[2];
} Latest;

static void shift_in(WeirCall *call) {
    for (size_t row = 0; row < call->count; row++) {
        Latest *latest = call->states[row];
        *latest = (Latest){{latest->values[1], call->args[0].wides[row]}};
    }
}

static void give_earlier(WeirCall *call) {
    for (size_t row = 0; row < call->count; row++) {
        call->result->wides[row] = ((const Latest *)call->states[row])->values[0];
    }
}

WEIR_EXPORT const WeirFunction last_but_one = {.abi = WEIR_ABI,
                                               .kind = WEIR_AGGREGATE,
                                               .parameters = "x DECIMAL(38, 0)",
                                               .returns = "DECIMAL(38, 0)",
                                               .state_size = sizeof(Latest),
                                               .process = shift_in,
                                               .finish = give_earlier};
