/* An operator: finds the visits that look like a crawler's. A visit is a client's requests until it
 * has been quiet for a while. It is reported then, if it has covered many different pages.
 *
 * There is no code here for checkpoints, for memory limits or for threads. */
#include <weir/plugin.h>

#define BURST_MS 1000

enum {
    INPUT,
    MIN_PAGES,
    QUIET
}; /* As in `.parameters`. */

enum {
    REQUESTS,
    PAGES,
    BUSIEST_SECOND,
    FIRST_PAGE
}; /* As in `.returns`. */

enum {
    FIRST_PAGE_SLOT,  /* A value. */
    SEEN_PAGES_SLOT,  /* A map, of whose entries only the keys matter. */
    RECENT_TIMES_SLOT /* A list of the requests of the last second. */
};

enum {
    END_OF_VISIT_TIMER
};

typedef struct Visit {
    int64_t requests;
    int64_t pages;
    int64_t busiest_second;
} Visit;

/* How many requests the client has made in the second up to this one. */
static int64_t count_burst(WeirCall *call, size_t row) {
    const int64_t time = call->times[row];
    weir_list_add(call, row, RECENT_TIMES_SLOT, weir_bytes(&time, sizeof(time)));
    while (*(const int64_t *)weir_list_get(call, row, RECENT_TIMES_SLOT, 0).data <=
           time - BURST_MS) {
        weir_list_drop(call, row, RECENT_TIMES_SLOT, 1);
    }
    return (int64_t)weir_list_size(call, row, RECENT_TIMES_SLOT);
}

static void note_requests(WeirCall *call) {
    const WeirColumn *pages = &call->args[INPUT].fields[0];
    for (size_t row = 0; row < call->count; row++) {
        if (weir_is_null(pages, row)) {
            weir_fail(call, row, "the page is NULL");
            continue;
        }
        Visit *visit = call->states[row];
        const WeirBytes page = pages->bytes[row];
        if (visit->requests++ == 0) {
            weir_value_set(call, row, FIRST_PAGE_SLOT, page);
        }
        if (weir_map_get(call, row, SEEN_PAGES_SLOT, page).data == NULL) {
            weir_map_put(call, row, SEEN_PAGES_SLOT, page, weir_text(""));
            visit->pages++;
        }
        const int64_t burst = count_burst(call, row);
        visit->busiest_second = burst > visit->busiest_second ? burst : visit->busiest_second;
        weir_set_timer(call, row, WEIR_EVENT_TIME, END_OF_VISIT_TIMER,
                       call->times[row] + call->args[QUIET].ints[row]);
    }
}

static void end_visits(WeirCall *call, WeirClock clock) {
    (void)clock;
    for (size_t row = 0; row < call->count; row++) {
        Visit *visit = call->states[row];
        if (visit->pages >= call->args[MIN_PAGES].ints[row]) {
            const size_t at = weir_emit(call, row);
            call->result[REQUESTS].ints[at] = visit->requests;
            call->result[PAGES].ints[at] = visit->pages;
            call->result[BUSIEST_SECOND].ints[at] = visit->busiest_second;
            weir_set_bytes(call, &call->result[FIRST_PAGE], at,
                           weir_value_get(call, row, FIRST_PAGE_SLOT));
            call->counters[0]++;
        }
        /* With its struct zeroed and its slots empty, the client takes no more room. */
        *visit = (Visit){0};
        weir_clear(call, row, FIRST_PAGE_SLOT);
        weir_clear(call, row, SEEN_PAGES_SLOT);
        weir_clear(call, row, RECENT_TIMES_SLOT);
    }
}

WEIR_EXPORT const WeirFunction crawler_detector = {
    .abi = WEIR_ABI,
    .kind = WEIR_OPERATOR,
    .flags = WEIR_IN_TIME_ORDER,
    .parameters = "input TABLE(page STRING), min_pages INT DEFAULT 50, "
                  "quiet INTERVAL SECOND DEFAULT INTERVAL '30' SECOND",
    .returns = "requests BIGINT, pages BIGINT, busiest_second BIGINT, first_page STRING",
    .counters = "crawls",
    .state_size = sizeof(Visit),
    .state_version = 1,
    .process = note_requests,
    .on_timer = end_visits,
};
