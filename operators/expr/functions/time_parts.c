/* Taking dates and times apart, and rounding them. */
#include "operators/expr/functions/families.h"
#include "operators/expr/time_unit.h"
#include "operators/expr/wall_clock.h"

static int64_t iso_thursday(int64_t days) {
    return days + 4 - calendar_weekday(days);
}

static int64_t day_of_year(int64_t days) {
    return days - calendar_days((CivilDate){calendar_date(days).year, 1, 1}) + 1;
}

static int64_t part_of_date(UnitKind kind, int64_t days) {
    const CivilDate date = calendar_date(days);
    switch (kind) {
    case UNIT_DAY:
        return date.day;
    case UNIT_DOW:
        return calendar_weekday(days) % 7 + 1;
    case UNIT_ISODOW:
        return calendar_weekday(days);
    case UNIT_DOY:
        return day_of_year(days);
    case UNIT_WEEK:
        return (day_of_year(iso_thursday(days)) + 6) / 7;
    case UNIT_MONTH:
        return date.month;
    case UNIT_QUARTER:
        return (date.month + 2) / 3;
    case UNIT_ISOYEAR:
        return calendar_date(iso_thursday(days)).year;
    case UNIT_DECADE:
        return date.year / 10;
    case UNIT_CENTURY:
        return (date.year + 99) / 100;
    case UNIT_MILLENNIUM:
        return (date.year + 999) / 1000;
    default:
        return date.year;
    }
}

/* Rows come roughly in order of time, so the calendar is asked only when the day changes. */
static void extract_from_days(Call *call, UnitKind kind, const int64_t *millis) {
    int64_t known_day = INT64_MIN;
    int64_t part = 0;
    FOR_EACH_VALUE(call, row) {
        const int64_t day = floor_divide(millis[row], MILLIS_PER_DAY);
        if (day != known_day) {
            known_day = day;
            part = part_of_date(kind, day);
        }
        call->result.ints[row] = part;
    }
}

/* How many times `unit` has passed since `period` last did. Inlined, it divides by constants. */
ALWAYS_INLINE void count_within(Call *call, const int64_t *millis, int64_t unit, int64_t period) {
    FOR_EACH_VALUE(call, row) {
        call->result.ints[row] = floor_modulo(millis[row], period) / unit;
    }
}

static void extract_fraction(Call *call, WallClocks clocks, int64_t unit_nanos) {
    FOR_EACH_VALUE(call, row) {
        const Timestamp time = wall_clock_at(clocks, row);
        const int64_t nanos = floor_modulo(time.millis, 1000) * NANOS_PER_MILLI + time.nanos;
        call->result.ints[row] = nanos / unit_nanos;
    }
}

static void extract(Call *call) {
    const UnitKind kind = time_unit_of(call, 0)->kind;
    const WallClocks clocks = wall_clocks_read(call, &call->args[1]);
    if (kind == UNIT_HOUR) {
        count_within(call, clocks.millis, MILLIS_PER_HOUR, MILLIS_PER_DAY);
    } else if (kind == UNIT_MINUTE) {
        count_within(call, clocks.millis, MILLIS_PER_MINUTE, MILLIS_PER_HOUR);
    } else if (kind == UNIT_SECOND) {
        count_within(call, clocks.millis, MILLIS_PER_SECOND, MILLIS_PER_MINUTE);
    } else if (kind == UNIT_MILLISECOND) {
        count_within(call, clocks.millis, 1, MILLIS_PER_SECOND);
    } else if (kind == UNIT_EPOCH) {
        FOR_EACH_VALUE(call, row) {
            call->result.ints[row] = clocks.millis[row] / MILLIS_PER_SECOND;
        }
    } else if (kind < UNIT_MILLISECOND) {
        extract_fraction(call, clocks, kind == UNIT_MICROSECOND ? 1000 : 1);
    } else {
        extract_from_days(call, kind, clocks.millis);
    }
}

static void extract_from_interval(Call *call) {
    static const int64_t periods[UNIT_MILLENNIUM + 1] = {[UNIT_MILLISECOND] = MILLIS_PER_SECOND,
                                                         [UNIT_SECOND] = MILLIS_PER_MINUTE,
                                                         [UNIT_MINUTE] = MILLIS_PER_HOUR,
                                                         [UNIT_HOUR] = MILLIS_PER_DAY,
                                                         [UNIT_MONTH] = 12,
                                                         [UNIT_QUARTER] = 12};
    const TimeUnit *unit = time_unit_of(call, 0);
    const int64_t period = periods[unit->kind];
    FOR_EACH_VALUE(call, row) {
        const int64_t value = call->args[1].ints[row];
        call->result.ints[row] =
            (period == 0 ? value : value % period) / (unit->millis + unit->months);
    }
}

static bool bind_unit_of(Binding *binding, size_t unit_index, bool needs_length) {
    const TimeUnit *unit = NULL;
    TRY(time_unit_bind(binding, unit_index, needs_length, &unit));
    const TypeKind kind = binding->args[1 - unit_index]->type->kind;
    if ((kind == TYPE_TIME && unit->kind > UNIT_EPOCH) ||
        (kind == TYPE_INTERVAL_MONTHS && unit->months == 0) ||
        (kind == TYPE_INTERVAL_MILLIS && unit->millis == 0)) {
        return error_at(binding->error, binding->builder->position, "a value of type %s has no %s",
                        type_kind_name(kind), unit->name);
    }
    return true;
}

static bool bind_extract(Binding *binding) {
    return bind_unit_of(binding, 0, false);
}

static bool bind_short_form(Binding *binding) {
    static const char *const units[][2] = {
        {"DAYOFMONTH", "DAY"}, {"DAYOFWEEK", "DOW"}, {"DAYOFYEAR", "DOY"}};
    const Type *type = binding->args[0]->type;
    if (!type_is_point(type) && !type_is_interval(type)) {
        return binding_mismatch(binding);
    }
    const char *unit = binding->function->name;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        unit = strcmp(unit, units[i][0]) == 0 ? units[i][1] : unit;
    }
    const Expr *args[] = {expr_text(binding->builder, slice_of(unit)), binding->args[0]};
    return binding_replace(binding, "EXTRACT", args, 2);
}

/* The start of the unit that `millis` is in, and of the next. A week starts on Sunday, and a
 * century with its year 1. */
static void find_span(const TimeUnit *unit, int64_t millis, int64_t *start, int64_t *end) {
    if (unit->months == 0) {
        const int64_t origin = unit->kind == UNIT_WEEK ? 3 * MILLIS_PER_DAY : 0;
        *start = millis - floor_modulo(millis - origin, unit->millis);
        *end = *start + unit->millis;
        return;
    }
    const CivilDate date = calendar_date(floor_divide(millis, MILLIS_PER_DAY));
    const int64_t origin = unit->kind >= UNIT_CENTURY ? 12 : 0;
    const int64_t months_in =
        floor_modulo(date.year * INT64_C(12) + date.month - 1 - origin, unit->months);
    const int64_t month_start = calendar_days((CivilDate){date.year, date.month, 1});
    *start = calendar_add_months(month_start, -months_in) * MILLIS_PER_DAY;
    *end = calendar_add_months(month_start, unit->months - months_in) * MILLIS_PER_DAY;
}

static void round_time(Call *call, bool is_upward) {
    const TimeUnit *unit = time_unit_of(call, 1);
    const WallClocks clocks = wall_clocks_read(call, &call->args[0]);
    int64_t start = 0;
    int64_t end = 0;
    FOR_EACH_VALUE(call, row) {
        const Timestamp time = wall_clock_at(clocks, row);
        if (time.millis < start || time.millis >= end) {
            find_span(unit, time.millis, &start, &end);
        }
        clocks.millis[row] = is_upward && (time.millis > start || time.nanos > 0) ? end : start;
    }
    wall_clocks_write(call, (WallClocks){.millis = clocks.millis});
}

static void floor_time(Call *call) {
    round_time(call, false);
}

static void ceil_time(Call *call) {
    round_time(call, true);
}

static bool bind_rounding(Binding *binding) {
    return bind_unit_of(binding, 1, true);
}

#define SHORT_FORM NULL, {ARG_ANY}, .bind = bind_short_form

const ScalarFunction time_part_functions[] = {
    {"EXTRACT",
     extract,
     {ARG_TEXT, ARG_POINT},
     &type_bigint,
     .bind = bind_extract,
     .syntax = "EXTRACT(unit FROM time or interval)",
     .help =
         "One part: NANOSECOND, MICROSECOND, MILLISECOND, SECOND, MINUTE, HOUR, DAY, DOW, "
         "ISODOW, DOY, WEEK, MONTH, QUARTER, YEAR, ISOYEAR, DECADE, CENTURY, MILLENNIUM or EPOCH. "
         "As in Flink, even EPOCH is read off the clock in the job's time zone."},
    {"EXTRACT",
     extract_from_interval,
     {ARG_TEXT, ARG_INTERVAL},
     &type_bigint,
     .bind = bind_extract},
    {"YEAR", SHORT_FORM, .syntax = "YEAR(date), QUARTER(date), MONTH(date), WEEK(date)",
     .help = "That part of the date. The week is ISO's."},
    {"QUARTER", SHORT_FORM},
    {"MONTH", SHORT_FORM},
    {"WEEK", SHORT_FORM},
    {"DAYOFYEAR", SHORT_FORM, .syntax = "DAYOFYEAR(date), DAYOFMONTH(date), DAYOFWEEK(date)",
     .help = "The day's number, from 1. The week starts on Sunday."},
    {"DAYOFMONTH", SHORT_FORM},
    {"DAYOFWEEK", SHORT_FORM},
    {"HOUR", SHORT_FORM, .syntax = "HOUR(time), MINUTE(time), SECOND(time)",
     .help = "That part of the time of day."},
    {"MINUTE", SHORT_FORM},
    {"SECOND", SHORT_FORM},
    {"FLOOR",
     floor_time,
     {ARG_POINT, ARG_TEXT},
     .bind = bind_rounding,
     .syntax = "FLOOR(time TO unit)",
     .help = "Rounds down to a unit. A week starts on Sunday."},
    {"CEIL",
     ceil_time,
     {ARG_POINT, ARG_TEXT},
     .bind = bind_rounding,
     .syntax = "CEIL(time TO unit)",
     .help = "Rounds up to a unit."},
    {"CEILING", ceil_time, {ARG_POINT, ARG_TEXT}, .bind = bind_rounding},
    {0},
};
