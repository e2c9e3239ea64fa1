#include "app/topics/topic_start.h"

#include "app/infer/moment.h"
#include "runtime/base/clock.h"
#include "runtime/types/number_text.h"
#include "runtime/types/time_text.h"
#include "runtime/types/time_zone.h"

static bool parse_age(const char *since, int64_t *time_ms) {
    int64_t age_ms = 0;
    Error ignored;
    TRY(option_parse(&(Option){.type = OPTION_DURATION}, &(Property){"since", since}, &age_ms,
                     &ignored));
    *time_ms = clock_wall_ms() - age_ms;
    return true;
}

/* A small number alone is refused, since it might be meant as seconds, minutes or an offset. */
static bool parse_instant(const char *since, int64_t *time_ms) {
    int64_t number = 0;
    if (integer_parse(slice_of(since), &number)) {
        const int64_t per_second = epoch_units_per_second((double)number);
        TRY(per_second == 1 || per_second == MILLIS_PER_SECOND);
        *time_ms = number * (MILLIS_PER_SECOND / per_second);
        return true;
    }
    Moment moment;
    if (moment_parse(slice_of(since), &moment) && moment.zone != MOMENT_LOCAL) {
        *time_ms = moment.millis;
        return true;
    }
    return parse_age(since, time_ms);
}

bool topic_start_parse(Arena *arena, const char *since, TopicStart *start, Error *error) {
    if (strcmp(since, "earliest") == 0 || strcmp(since, "latest") == 0) {
        *start = (TopicStart){since[0] == 'e' ? TOPIC_START_OFFSET : TOPIC_START_LATEST};
        return true;
    }
    start->kind = TOPIC_START_TIME;
    Timestamp local;
    if (timestamp_parse_lenient(slice_of(since), &local)) {
        const TimeZone *zone = NULL;
        TRY(time_zone_load(arena, NULL, &zone, error));
        start->value = time_zone_to_epoch(zone, local.millis);
        return true;
    }
    if (parse_instant(since, &start->value)) {
        return true;
    }
    error_set(error, ERROR_SQL, "\"%.100s\" is neither an age nor a time", since);
    return error_hint(error,
                      "Write earliest, latest, an age such as 10min or 2h, or a time such as "
                      "2024-05-13 08:30 or 2024-05-13T08:30:00Z.");
}

bool topic_start_seek(KafkaBrowser *browser, TopicStart start, Error *error) {
    if (start.kind == TOPIC_START_TIME) {
        return kafka_browser_seek_time(browser, start.value, error);
    }
    for (size_t i = 0; i < kafka_browser_place_count(browser); i++) {
        const int64_t high = kafka_browser_place(browser, i).high;
        kafka_browser_seek(browser, i, start.kind == TOPIC_START_LATEST ? high : start.value);
    }
    return true;
}
