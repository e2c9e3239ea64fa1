/* Dates and times to and from text and seconds since 1970. */
#include "operators/expr/casts/casts.h"
#include "operators/expr/functions/families.h"
#include "operators/expr/wall_clock.h"
#include "runtime/text/trim.h"
#include "runtime/types/date_pattern.h"
#include "runtime/types/time_text.h"

#define DEFAULT_PATTERN "yyyy-MM-dd HH:mm:ss"

/* Java still takes these abbreviations, each for one zone with its daylight saving. */
static const char *expand_abbreviation(const char *name) {
    static const char *const zones[][2] = {
        {"ACT", "Australia/Darwin"},
        {"AET", "Australia/Sydney"},
        {"AGT", "America/Argentina/Buenos_Aires"},
        {"ART", "Africa/Cairo"},
        {"AST", "America/Anchorage"},
        {"BET", "America/Sao_Paulo"},
        {"BST", "Asia/Dhaka"},
        {"CAT", "Africa/Harare"},
        {"CNT", "America/St_Johns"},
        {"CST", "America/Chicago"},
        {"CTT", "Asia/Shanghai"},
        {"EAT", "Africa/Addis_Ababa"},
        {"ECT", "Europe/Paris"},
        {"EST", "GMT-05:00"},
        {"HST", "GMT-10:00"},
        {"IET", "America/Indiana/Indianapolis"},
        {"IST", "Asia/Kolkata"},
        {"JST", "Asia/Tokyo"},
        {"MIT", "Pacific/Apia"},
        {"MST", "GMT-07:00"},
        {"NET", "Asia/Yerevan"},
        {"NST", "Pacific/Auckland"},
        {"PLT", "Asia/Karachi"},
        {"PNT", "America/Phoenix"},
        {"PRT", "America/Puerto_Rico"},
        {"PST", "America/Los_Angeles"},
        {"SST", "Pacific/Guadalcanal"},
        {"VST", "Asia/Ho_Chi_Minh"},
    };
    for (size_t i = 0; i < COUNT_OF(zones); i++) {
        if (strcmp(name, zones[i][0]) == 0) {
            return zones[i][1];
        }
    }
    return name;
}

static bool compile_zone(Arena *arena, Slice text, void **compiled, Error *error) {
    const TimeZone *zone = NULL;
    TRY(time_zone_load(arena, expand_abbreviation(arena_string(arena, text)), &zone, error));
    *compiled = (void *)zone;
    return true;
}

static const PatternSyntax zone_syntax = {.compile = compile_zone};
static const PatternSyntax date_pattern_syntax = {.compile = date_pattern_compile};
static const PatternSyntax simple_date_pattern_syntax = {.compile = date_pattern_compile_simple};

/* The latest text written. Rows come roughly in order of time, so it is often the next one too. */
typedef struct Written {
    Slice text;
    int64_t from_millis;
    int64_t until_millis;
    int64_t offset_millis;
} Written;

/* By the pattern in the second argument. */
static inline void write_time(Call *call, size_t row, const ZonedTime *time, Written *written) {
    const int64_t millis = time->local.millis;
    if (millis >= written->from_millis && millis < written->until_millis &&
        time->offset_millis == written->offset_millis) {
        call->result.strings[row] = written->text;
        return;
    }
    const DatePattern *pattern = call_pattern(call, 1, row);
    if (pattern == NULL) {
        return;
    }
    date_pattern_write(pattern, time, call->scratch);
    call_take_scratch(call, row);
    if (call_is_constant(call, 1) && pattern->grain_millis > 0) {
        const int64_t from = millis - floor_modulo(millis, pattern->grain_millis);
        *written = (Written){call->result.strings[row], from, from + pattern->grain_millis,
                             time->offset_millis};
    }
}

static ZonedTime zoned(const TimeZone *zone, Timestamp instant) {
    const int64_t local = time_zone_to_local(zone, instant.millis);
    return (ZonedTime){{local, instant.nanos}, zone, local - instant.millis};
}

static void format_timestamp(Call *call) {
    const bool is_instant = call->args[0].type->kind == TYPE_TIMESTAMP_LTZ;
    const TimeZone *utc = time_zone_utc();
    Written written = {0};
    FOR_EACH_VALUE(call, row) {
        const Timestamp timestamp = vector_timestamp(&call->args[0], row);
        const ZonedTime time =
            is_instant ? zoned(call->zone, timestamp) : (ZonedTime){timestamp, utc};
        write_time(call, row, &time, &written);
    }
}

static bool bind_timestamp(Binding *binding) {
    return type_is_timestamp(binding->args[0]->type) || binding_cast(binding, 0, &type_timestamp);
}

static void format_text(Call *call) {
    Written written = {0};
    FOR_EACH_VALUE(call, row) {
        ZonedTime time = {.zone = time_zone_utc()};
        if (timestamp_parse_lenient(call->args[0].strings[row], &time.local)) {
            time.local.millis -= floor_modulo(time.local.millis, MILLIS_PER_SECOND);
            write_time(call, row, &time, &written);
        } else {
            call_set_null(call, row);
        }
    }
}

static void from_unixtime(Call *call) {
    Written written = {0};
    FOR_EACH_VALUE(call, row) {
        const int64_t seconds = call->args[0].ints[row];
        /* Milliseconds given by mistake show as a far year, as in Flink. */
        if (seconds < EARLIEST_MILLIS || seconds > LATEST_MILLIS) {
            call_set_null(call, row);
            continue;
        }
        const ZonedTime time = zoned(call->zone, (Timestamp){seconds * MILLIS_PER_SECOND});
        write_time(call, row, &time, &written);
    }
}

static bool bind_default_pattern(Binding *binding) {
    if (binding->arg_count == 2) {
        return true;
    }
    const Expr *args[] = {binding->args[0], expr_text(binding->builder, SLICE(DEFAULT_PATTERN))};
    return binding_replace(binding, binding->function->name, args, 2);
}

static bool bind_from_unixtime(Binding *binding) {
    TRY(type_is_integer(binding->args[0]->type) || binding_cast(binding, 0, &type_bigint));
    return bind_default_pattern(binding);
}

static void unix_timestamp(Call *call) {
    FOR_EACH_VALUE(call, row) {
        const DatePattern *pattern = call_pattern(call, 1, row);
        ZonedTime time;
        call->result.ints[row] = INT64_MIN;
        if (pattern != NULL && date_pattern_read(pattern, call->args[0].strings[row], &time)) {
            const int64_t millis = time.zone != NULL
                                       ? time.local.millis - time.offset_millis
                                       : time_zone_to_epoch(call->zone, time.local.millis);
            call->result.ints[row] = millis / MILLIS_PER_SECOND;
        }
    }
}

/* Text that does not fit the pattern is still taken if CAST would take it, as in Flink. */
static WallClocks read_times(Call *call) {
    const WallClocks clocks = wall_clocks_new(call);
    const bool has_pattern = call->arg_count >= 2;
    FOR_EACH_VALUE(call, row) {
        const Slice text = call->args[0].strings[row];
        const DatePattern *pattern = has_pattern ? call_pattern(call, 1, row) : NULL;
        ZonedTime time;
        if ((pattern != NULL && date_pattern_read(pattern, text, &time)) ||
            timestamp_parse_lenient(text_trim(text), &time.local)) {
            wall_clock_set(clocks, row, time.local);
        } else {
            call_set_null(call, row);
        }
    }
    return clocks;
}

static void text_to_time(Call *call) {
    wall_clocks_write(call, read_times(call));
}

static bool bind_plain_date(Binding *binding) {
    return expr_cast(binding->builder, binding->args[0], &type_date, CAST_TRY,
                     &binding->replacement, binding->error);
}

static void text_to_instant(Call *call) {
    const WallClocks clocks = read_times(call);
    FOR_EACH_VALUE(call, row) {
        const TimeZone *zone = call->arg_count == 3 ? call_pattern(call, 2, row) : call->zone;
        if (zone != NULL) {
            call->result.ints[row] = time_zone_to_epoch(zone, clocks.millis[row]);
        }
    }
}

/* How many milliseconds a unit of the first argument has, or 0 if the row has failed. */
static inline int64_t unit_millis(Call *call, size_t row) {
    const int64_t precision = call_integer_or(call, 1, row, 3);
    if (UNLIKELY(precision != 0 && precision != 3)) {
        call_fail(call, row, "the precision in %s must be 0 or 3", call_show_all(call, row));
        return 0;
    }
    return precision == 0 ? MILLIS_PER_SECOND : 1;
}

static bool precision_is_safe(const Expr *expr) {
    const Vector *precision = expr->arg_count == 2 ? expr_value(expr->args[1]) : NULL;
    return expr->arg_count == 1 ||
           (precision != NULL && (precision->ints[0] == 0 || precision->ints[0] == 3));
}

VECTORIZED static bool all_in_range(const int64_t *millis, size_t count) {
    uint64_t outside = 0;
    for (size_t row = 0; row < count; row++) {
        outside |= (millis[row] < EARLIEST_MILLIS) | (millis[row] > LATEST_MILLIS);
    }
    return outside == 0;
}

static void integer_to_instant(Call *call) {
    int64_t *counts = call->args[0].ints;
    if (precision_is_safe(call->expr) && unit_millis(call, 0) == 1 &&
        all_in_range(counts, call->row_count)) {
        call->result.ints = counts;
        return;
    }
    FOR_EACH_VALUE(call, row) {
        const Int128 millis = (Int128)counts[row] * unit_millis(call, row);
        call->result.ints[row] = (int64_t)millis;
        if (millis < EARLIEST_MILLIS || millis > LATEST_MILLIS) {
            call_set_null(call, row);
        }
    }
}

static void double_to_instant(Call *call) {
    FOR_EACH_VALUE(call, row) {
        const double millis = call->args[0].doubles[row] * (double)unit_millis(call, row);
        if (millis >= (double)EARLIEST_MILLIS && millis <= (double)LATEST_MILLIS) {
            call->result.ints[row] = (int64_t)millis;
        } else {
            call_set_null(call, row);
        }
    }
}

/* Scales a DECIMAL before it becomes a DOUBLE, in which 1.001 seconds are 1000.99 milliseconds. */
static bool bind_fraction(Binding *binding) {
    const ExprBuilder *builder = binding->builder;
    const Vector *precision = binding->arg_count == 2 ? expr_value(binding->args[1]) : NULL;
    if (binding->args[0]->type->kind == TYPE_DECIMAL && precision != NULL &&
        precision->ints[0] == 0) {
        const Expr *factors[] = {binding->args[0], expr_integer(builder, &type_smallint, 1000)};
        TRY(expr_call(builder, "*", factors, 2, &binding->args[0], binding->error));
        binding->arg_count = 1;
    }
    return binding_cast(binding, 0, &type_double);
}

static void convert_zone(Call *call) {
    FOR_EACH_VALUE(call, row) {
        const TimeZone *from = call_pattern(call, 1, row);
        const TimeZone *to = call_pattern(call, 2, row);
        Timestamp time;
        if (from == NULL || to == NULL ||
            !timestamp_parse_lenient(call->args[0].strings[row], &time)) {
            call_set_null(call, row);
            continue;
        }
        time.millis = time_zone_to_local(to, time_zone_to_epoch(from, time.millis));
        char *room = buffer_reserve(call->scratch, TIME_TEXT_BYTES);
        buffer_commit(call->scratch, timestamp_write(room, time, ' ', 0));
        call_take_scratch(call, row);
    }
}

#define BY_PATTERN .traits = GIVES_NULLS, .patterns = {[1] = &date_pattern_syntax}
#define BY_SIMPLE_PATTERN .traits = GIVES_NULLS, .patterns = {[1] = &simple_date_pattern_syntax}
#define BY_PRECISION \
    .optional_count = 1, .traits = GIVES_NULLS | CAN_FAIL, .is_safe = precision_is_safe

const ScalarFunction time_conversion_functions[] = {
    {"DATE_FORMAT",
     format_timestamp,
     {ARG_POINT, ARG_TEXT},
     &type_string,
     BY_PATTERN,
     .bind = bind_timestamp,
     .syntax = "DATE_FORMAT(timestamp, pattern)",
     .help = "Writes a timestamp by a pattern of Java's DateTimeFormatter."},
    {"DATE_FORMAT",
     format_text,
     {ARG_TEXT, ARG_TEXT},
     &type_string,
     BY_SIMPLE_PATTERN,
     .syntax = "DATE_FORMAT(text, pattern)",
     .help =
         "Writes text of the form " DEFAULT_PATTERN " by a pattern of Java's SimpleDateFormat."},
    {"FROM_UNIXTIME",
     from_unixtime,
     {ARG_NUMBER, ARG_TEXT},
     &type_string,
     .optional_count = 1,
     BY_SIMPLE_PATTERN,
     .bind = bind_from_unixtime,
     .syntax = "FROM_UNIXTIME(seconds [, pattern])",
     .help = "Writes seconds since 1970 in the job's time zone, as " DEFAULT_PATTERN
             " or by a pattern of SimpleDateFormat."},
    {"UNIX_TIMESTAMP",
     unix_timestamp,
     {ARG_TEXT, ARG_TEXT},
     &type_bigint,
     .optional_count = 1,
     BY_SIMPLE_PATTERN,
     .bind = bind_default_pattern,
     .syntax = "UNIX_TIMESTAMP(text [, pattern])",
     .help = "The reverse of FROM_UNIXTIME. Text that does not fit gives the least BIGINT."},
    {"TO_DATE", NULL, {ARG_TEXT}, .bind = bind_plain_date},
    {"TO_DATE",
     text_to_time,
     {ARG_TEXT, ARG_TEXT},
     &type_date,
     BY_SIMPLE_PATTERN,
     .syntax = "TO_DATE(text [, pattern])",
     .help = "Reads a DATE, as CAST does or by a pattern of SimpleDateFormat. Text that does not "
             "fit gives NULL."},
    {"TO_TIMESTAMP",
     text_to_time,
     {ARG_TEXT, ARG_TEXT},
     &type_timestamp,
     .optional_count = 1,
     BY_PATTERN,
     .syntax = "TO_TIMESTAMP(text [, pattern])",
     .help = "Reads a TIMESTAMP(3). Text that does not fit gives NULL."},
    {"TO_TIMESTAMP_LTZ",
     integer_to_instant,
     {ARG_INTEGER, ARG_INTEGER},
     &type_timestamp_ltz,
     BY_PRECISION,
     .syntax = "TO_TIMESTAMP_LTZ(number [, precision])",
     .help = "The instant so many milliseconds after 1970, or seconds if the precision is 0. NULL "
             "outside the years 0 to 9999."},
    {"TO_TIMESTAMP_LTZ",
     double_to_instant,
     {ARG_NUMBER, ARG_INTEGER},
     &type_timestamp_ltz,
     BY_PRECISION,
     .bind = bind_fraction},
    {"TO_TIMESTAMP_LTZ",
     text_to_instant,
     {ARG_TEXT, ARG_TEXT, ARG_TEXT},
     &type_timestamp_ltz,
     .optional_count = 2,
     .traits = GIVES_NULLS,
     .patterns = {[1] = &date_pattern_syntax, [2] = &zone_syntax},
     .syntax = "TO_TIMESTAMP_LTZ(text [, pattern [, zone]])",
     .help = "Reads a wall-clock time in the given time zone, or else in the job's."},
    {"CONVERT_TZ",
     convert_zone,
     {ARG_TEXT, ARG_TEXT, ARG_TEXT},
     &type_string,
     .traits = GIVES_NULLS,
     .patterns = {[1] = &zone_syntax, [2] = &zone_syntax},
     .syntax = "CONVERT_TZ(text, from_zone, to_zone)",
     .help = "Moves text of the form " DEFAULT_PATTERN " to another time zone."},
    {0},
};
