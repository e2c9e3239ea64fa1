#include "runtime/data/timed_items.h"

#define MOST_TO_INSERT 32
#define MOST_DIGIT_BITS 11

static void sort_by_insertion(TimedItem *items, size_t count) {
    for (size_t i = 1; i < count; i++) {
        const TimedItem moved = items[i];
        size_t at = i;
        for (; at > 0 && items[at - 1].time > moved.time; at--) {
            items[at] = items[at - 1];
        }
        items[at] = moved;
    }
}

/* Some bits of the distance from the earliest time. */
typedef struct Digit {
    uint64_t earliest;
    unsigned shift;
    unsigned bits;
} Digit;

static size_t digit_of(Digit digit, int64_t time) {
    return (((uint64_t)time - digit.earliest) >> digit.shift) & (((size_t)1 << digit.bits) - 1);
}

static void sort_by_digit(const TimedItem *from, TimedItem *to, size_t count, Digit digit) {
    const size_t value_count = (size_t)1 << digit.bits;
    size_t places[1 << MOST_DIGIT_BITS];
    memset(places, 0, value_count * sizeof(size_t));
    for (size_t i = 0; i < count; i++) {
        places[digit_of(digit, from[i].time)]++;
    }
    for (size_t value = 0, place = 0; value < value_count; value++) {
        const size_t item_count = places[value];
        places[value] = place;
        place += item_count;
    }
    for (size_t i = 0; i < count; i++) {
        to[places[digit_of(digit, from[i].time)]++] = from[i];
    }
}

static unsigned bit_count_of(uint64_t number) {
    return 64 - (unsigned)__builtin_clzll(number | 1);
}

void timed_items_sort(TimedItem *items, TimedItem *spare, size_t count) {
    if (count <= MOST_TO_INSERT) {
        sort_by_insertion(items, count);
        return;
    }
    int64_t earliest = items[0].time;
    int64_t latest = items[0].time;
    bool are_in_order = true;
    for (size_t i = 1; i < count; i++) {
        are_in_order &= items[i].time >= latest;
        earliest = MIN(earliest, items[i].time);
        latest = MAX(latest, items[i].time);
    }
    if (are_in_order) {
        return;
    }
    const unsigned span_bits = bit_count_of((uint64_t)latest - (uint64_t)earliest);
    const unsigned widest = MIN(bit_count_of(count), MOST_DIGIT_BITS);
    const unsigned pass_count = (span_bits - 1) / widest + 1;
    Digit digit = {.earliest = (uint64_t)earliest, .bits = (span_bits - 1) / pass_count + 1};
    TimedItem *from = items;
    for (; digit.shift < span_bits; digit.shift += digit.bits) {
        TimedItem *to = from == items ? spare : items;
        sort_by_digit(from, to, count, digit);
        from = to;
    }
    if (from != items) {
        memcpy(items, from, count * sizeof(TimedItem));
    }
}
