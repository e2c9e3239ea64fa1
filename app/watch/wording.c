#include "app/watch/wording.h"

#include "runtime/types/calendar.h"

#include <inttypes.h>

typedef struct Unit {
    int64_t length_ms;
    const char *word;
    const char *keyword;
} Unit;

static const Unit units[] = {
    {MILLIS_PER_SECOND, "s", "SECOND"},
    {MILLIS_PER_MINUTE, "min", "MINUTE"},
    {MILLIS_PER_HOUR, "h", "HOUR"},
    {MILLIS_PER_DAY, "days", "DAY"},
};

/* SQL's default precision allows two digits. */
#define MOST_OF_A_UNIT 99

static const Unit *unit_for(double duration_ms) {
    size_t unit = 0;
    while (unit + 1 < COUNT_OF(units) &&
           duration_ms > (double)(MOST_OF_A_UNIT * units[unit].length_ms)) {
        unit++;
    }
    return &units[unit];
}

void wording_append_quantity(Buffer *text, double quantity) {
    static const char *const prefixes[] = {"", "k", "M", "G", "T"};
    size_t prefix = 0;
    for (; quantity >= 999.5 && prefix + 1 < COUNT_OF(prefixes); prefix++) {
        quantity /= 1000;
    }
    buffer_printf(text, "%.*f%s", prefix > 0 && quantity < 99.5, quantity, prefixes[prefix]);
}

const char *wording_count(Arena *arena, double count, const char *noun) {
    Buffer text = {0};
    wording_append_quantity(&text, count);
    const char *number = buffer_string(&text);
    const char *words =
        arena_printf(arena, "%s %s%s", number, noun, strcmp(number, "1") == 0 ? "" : "s");
    buffer_free(&text);
    return words;
}

const char *wording_duration(Arena *arena, double duration_ms) {
    if (duration_ms < MILLIS_PER_SECOND) {
        return arena_printf(arena, "%.*f ms", duration_ms < 10, duration_ms);
    }
    const Unit *unit = unit_for(duration_ms);
    return arena_printf(arena, "%.0f %s", duration_ms / (double)unit->length_ms, unit->word);
}

const char *wording_share(Arena *arena, double share) {
    return arena_printf(arena, "%.*f %%", share < 0.0995, MIN(share, 1) * 100);
}

const char *wording_interval(Arena *arena, int64_t duration_ms) {
    const Unit *unit = unit_for((double)duration_ms);
    const int64_t count = (MAX(duration_ms, 1) - 1) / unit->length_ms + 1;
    return arena_printf(arena, "INTERVAL '%" PRId64 "' %s", count, unit->keyword);
}
