/* Kafka reads forwards only, so a search backwards reads ever wider ranges, each before the last.
 */
#include "connectors/kafka/browser_parts.h"
#include "runtime/base/clock.h"

#define GROWTH 8
/* Of all partitions in one round. What a search has not read when its time is up then lies near
 * where it got to. */
#define MOST_ROUND_RECORDS 500000
#define CHECK_INTERVAL_MS 50

typedef struct Search {
    KafkaBrowser *browser;
    size_t count;
    KafkaPage *kept;
    int64_t *starts;      /* For each strand, the offset before which it is yet to be searched. */
    size_t *found_counts; /* For each strand. */
} Search;

/* Replaces `kept` with the last `count` of both pages. In a partition, all of `earlier` comes
 * before all of `kept`. */
static void keep_newest(KafkaPage *kept, const KafkaPage *earlier, size_t count) {
    size_t kept_left = kept->records.count;
    size_t earlier_left = earlier->records.count;
    const size_t total = MIN(count, kept_left + earlier_left);
    const KafkaRecord **chosen = MEMORY_NEW(const KafkaRecord *, total + 1);
    for (size_t place = total; place-- > 0;) {
        bool takes_earlier = kept_left == 0;
        if (kept_left > 0 && earlier_left > 0) {
            const KafkaRecord *rival = &earlier->records.items[earlier_left - 1];
            const KafkaRecord *last = &kept->records.items[kept_left - 1];
            takes_earlier =
                rival->partition != last->partition && rival->timestamp_ms > last->timestamp_ms;
        }
        chosen[place] = takes_earlier ? &earlier->records.items[--earlier_left]
                                      : &kept->records.items[--kept_left];
    }
    KafkaPage merged = {0};
    for (size_t i = 0; i < total; i++) {
        kafka_page_add(&merged, chosen[i]);
    }
    free(chosen);
    kafka_page_free(kept);
    *kept = merged;
}

static bool may_hold_newer(const Search *search, size_t index) {
    const KafkaStrand *strand = &search->browser->strands[index];
    const KafkaPage *kept = search->kept;
    return search->starts[index] > strand->partition->low &&
           search->found_counts[index] < search->count &&
           (kept->records.count < search->count ||
            strand->earliest_ms > kept->records.items[0].timestamp_ms);
}

/* Returns whether there is anything to read. */
static bool aim_round(Search *search, int64_t width) {
    bool has_ranges = false;
    for (size_t i = 0; i < search->browser->partitions.count; i++) {
        KafkaStrand *strand = &search->browser->strands[i];
        const int64_t end = search->starts[i];
        const int64_t low = strand->partition->low;
        const bool is_read = may_hold_newer(search, i);
        search->starts[i] = is_read ? MAX(end - width, low) : low;
        kafka_strand_aim(strand, is_read ? search->starts[i] : end, end, false);
        has_ranges |= is_read;
    }
    return has_ranges;
}

static bool read_round(Search *search, const Patience *patience, Error *error) {
    KafkaBrowser *browser = search->browser;
    KafkaPage round = {0};
    bool succeeded = true;
    while (succeeded && !kafka_browser_is_at_end(browser) && !patience_has_ended(patience)) {
        const KafkaRecord *record = NULL;
        succeeded =
            kafka_browser_next(browser, clock_steady_ms() + CHECK_INTERVAL_MS, &record, error);
        if (succeeded && record != NULL) {
            search->found_counts[record->partition - browser->partitions.items[0].number]++;
            kafka_page_add(&round, record);
        }
        if (round.records.count / 2 > search->count) {
            keep_newest(&round, &(KafkaPage){0}, search->count);
        }
    }
    keep_newest(search->kept, &round, search->count);
    kafka_page_free(&round);
    return succeeded;
}

bool kafka_browser_newest(KafkaBrowser *browser, size_t count, const Patience *patience,
                          KafkaPage *page, Error *error) {
    const size_t strand_count = browser->partitions.count;
    Search search = {browser, count, page, ARENA_NEW(&browser->arena, int64_t, strand_count),
                     ARENA_NEW(&browser->arena, size_t, strand_count)};
    for (size_t i = 0; i < strand_count; i++) {
        search.starts[i] = browser->partitions.items[i].high;
    }
    const size_t most_width = MOST_ROUND_RECORDS / MAX(strand_count, 1) + 1;
    size_t width = MIN(count, most_width);
    while (!patience_has_ended(patience) && aim_round(&search, (int64_t)width)) {
        TRY(read_round(&search, patience, error));
        width = MIN(width * GROWTH, most_width);
    }
    for (size_t i = 0; i < strand_count; i++) {
        kafka_browser_seek(browser, i, browser->partitions.items[i].high);
    }
    return true;
}
