/* Adding intervals to dates and times, and measuring between them. */
#include "operators/expr/functions/families.h"
#include "operators/expr/time_unit.h"
#include "operators/expr/wall_clock.h"

#include <math.h>

/* No two dates are further apart. */
#define LONGEST_MILLIS (LATEST_MILLIS - EARLIEST_MILLIS)
#define LONGEST_MONTHS INT64_C(120000)

static int64_t add_months(int64_t millis, int64_t months) {
    return calendar_add_months(floor_divide(millis, MILLIS_PER_DAY), months) * MILLIS_PER_DAY +
           floor_modulo(millis, MILLIS_PER_DAY);
}

static bool is_reasonable(const Vector *intervals, size_t row) {
    const int64_t longest =
        intervals->type->kind == TYPE_INTERVAL_MONTHS ? LONGEST_MONTHS : LONGEST_MILLIS;
    return intervals->ints[row] >= -longest && intervals->ints[row] <= longest;
}

static bool shift_is_safe(const Expr *expr) {
    const Vector *interval = expr_value(expr->args[1]);
    return interval != NULL && is_reasonable(interval, 0);
}

static void shift_by_months(Call *call, int64_t sign) {
    /* Flink counts the months of an instant in UTC. */
    call->zone = time_zone_utc();
    const WallClocks clocks = wall_clocks_read(call, &call->args[0]);
    FOR_EACH_VALUE(call, row) {
        clocks.millis[row] = add_months(clocks.millis[row], sign * call->args[1].ints[row]);
    }
    wall_clocks_write(call, clocks);
}

VECTORIZED static void shift(Call *call, int64_t sign) {
    const Vector *points = &call->args[0];
    const int64_t *intervals = call->args[1].ints;
    if (!shift_is_safe(call->expr)) {
        FOR_EACH_VALUE(call, row) {
            if (!is_reasonable(&call->args[1], row)) {
                call_fail_overflow(call, row);
            }
        }
    }
    if (call->args[1].type->kind == TYPE_INTERVAL_MONTHS) {
        shift_by_months(call, sign);
    } else if (points->type->kind == TYPE_DATE) {
        FOR_EACH_VALUE(call, row) {
            call->result.ints[row] = points->ints[row] + sign * (intervals[row] / MILLIS_PER_DAY);
        }
    } else if (points->type->kind == TYPE_TIME) {
        FOR_EACH_VALUE(call, row) {
            call->result.ints[row] =
                floor_modulo(points->ints[row] + sign * intervals[row], MILLIS_PER_DAY);
        }
    } else if (type_layout(points->type) == LAYOUT_INT128) {
        FOR_EACH_VALUE(call, row) {
            call->result.wides[row] =
                points->wides[row] + (Int128)intervals[row] * (sign * NANOS_PER_MILLI);
        }
    } else {
        uint64_t *restrict result = call->result.values;
        for (size_t row = 0, count = call->row_count; row < count; row++) {
            const uint64_t interval = (uint64_t)intervals[row];
            result[row] = (uint64_t)points->ints[row] + (sign > 0 ? interval : -interval);
        }
    }
}

static void shift_forward(Call *call) {
    shift(call, 1);
}

static void shift_back(Call *call) {
    shift(call, -1);
}

static bool bind_swapped(Binding *binding) {
    const Expr *args[] = {binding->args[1], binding->args[0]};
    return binding_replace(binding, binding->function->name, args, 2);
}

static void set_interval(Call *call, size_t row, Int128 value) {
    if (value > type_integer_max(call->result.type->kind) || value < -INT64_MAX) {
        call_fail_overflow(call, row);
    } else {
        call->result.ints[row] = (int64_t)value;
    }
}

static void add_intervals(Call *call) {
    const int sign = expr_is_call(call->expr, "+") ? 1 : -1;
    FOR_EACH_VALUE(call, row) {
        set_interval(call, row, call->args[0].ints[row] + sign * (Int128)call->args[1].ints[row]);
    }
}

static bool bind_same_kind(Binding *binding) {
    return binding->args[0]->type->kind == binding->args[1]->type->kind ||
           binding_mismatch(binding);
}

static void multiply_interval(Call *call) {
    FOR_EACH_VALUE(call, row) {
        set_interval(call, row, (Int128)call->args[0].ints[row] * call->args[1].ints[row]);
    }
}

static void scale_interval(Call *call) {
    const bool divides = expr_is_call(call->expr, "/");
    FOR_EACH_VALUE(call, row) {
        const double interval = (double)call->args[0].ints[row];
        const double factor = call->args[1].doubles[row];
        const double scaled = divides ? interval / factor : interval * factor;
        if (fabs(scaled) < 0x1p63) {
            call->result.ints[row] = (int64_t)scaled;
        } else {
            call_fail_overflow(call, row);
        }
    }
}

static bool bind_timestamp_add(Binding *binding) {
    const ExprBuilder *builder = binding->builder;
    const TimeUnit *unit = NULL;
    TRY(time_unit_bind(binding, 0, true, &unit));
    if (binding->args[2]->type->kind == TYPE_DATE && unit->months == 0 &&
        unit->millis < MILLIS_PER_DAY) {
        TRY(binding_cast(binding, 2, type_new(builder->arena, TYPE_TIMESTAMP, 6, 0)));
    }
    const Expr *one = unit->months != 0
                          ? expr_integer(builder, &type_interval_months, unit->months)
                          : expr_integer(builder, &type_interval_millis, unit->millis);
    const Expr *sum[] = {binding->args[2], NULL};
    TRY(expr_call(builder, "*", (const Expr *[]){one, binding->args[1]}, 2, &sum[1],
                  binding->error));
    return binding_replace(binding, "+", sum, 2);
}

/* Whole months. */
static int64_t months_between(int64_t from, int64_t to) {
    if (from > to) {
        return -months_between(to, from);
    }
    const CivilDate first = calendar_date(floor_divide(from, MILLIS_PER_DAY));
    const CivilDate last = calendar_date(floor_divide(to, MILLIS_PER_DAY));
    const int64_t months = (last.year - first.year) * INT64_C(12) + last.month - first.month;
    return months - (add_months(from, months) > to);
}

static int64_t units_between(const TimeUnit *unit, Timestamp from, Timestamp to) {
    if (unit->kind == UNIT_MICROSECOND) {
        const Int128 nanos = (Int128)(to.millis - from.millis) * NANOS_PER_MILLI;
        return (int64_t)((nanos + to.nanos - from.nanos) / 1000);
    }
    return unit->months == 0 ? (to.millis - from.millis) / unit->millis
                             : months_between(from.millis, to.millis) / unit->months;
}

static void timestamp_diff(Call *call) {
    const TimeUnit *unit = time_unit_of(call, 0);
    call->zone = time_zone_utc();
    const WallClocks from = wall_clocks_read(call, &call->args[1]);
    const WallClocks to = wall_clocks_read(call, &call->args[2]);
    FOR_EACH_VALUE(call, row) {
        const int64_t count = units_between(unit, wall_clock_at(from, row), wall_clock_at(to, row));
        call->result.ints[row] = count;
        if (UNLIKELY(count != (int32_t)count)) {
            call_fail_overflow(call, row);
        }
    }
}

static bool bind_timestamp_diff(Binding *binding) {
    const TimeUnit *unit = NULL;
    const Type *common = NULL;
    TRY(time_unit_bind(binding, 0, false, &unit));
    TRY(unit->kind == UNIT_MICROSECOND || time_unit_bind(binding, 0, true, &unit));
    return binding_unify(binding, 1, 1, &common);
}

static void difference(Call *call) {
    const bool is_in_months = call->result.type->kind == TYPE_INTERVAL_MONTHS;
    call->zone = time_zone_utc();
    const int64_t *to = wall_clocks_read(call, &call->args[0]).millis;
    const int64_t *from = wall_clocks_read(call, &call->args[1]).millis;
    FOR_EACH_VALUE(call, row) {
        call->result.ints[row] =
            is_in_months ? months_between(from[row], to[row]) : to[row] - from[row];
    }
}

static bool bind_difference(Binding *binding) {
    const Type *common = NULL;
    return binding_unify(binding, 0, 1, &common);
}

static void format_difference(const Expr *expr, const Type *input, Buffer *text) {
    buffer_append_text(text, "((");
    expr_format(expr->args[0], input, text);
    buffer_append_text(text, ") - (");
    expr_format(expr->args[1], input, text);
    buffer_append_text(text, expr->type->kind == TYPE_INTERVAL_MONTHS ? ")) MONTH" : ")) SECOND");
}

typedef struct Period {
    const Expr *start;
    const Expr *end;
} Period;

static bool call_with(Binding *binding, const char *name, const Expr *a, const Expr *b,
                      const Expr **result) {
    const Expr *args[] = {a, b};
    return expr_call(binding->builder, name, args, COUNT_OF(args), result, binding->error);
}

/* (time, time) or (time, interval), with its ends in either order. */
static bool bind_period(Binding *binding, size_t index, Period *period) {
    const Expr *pair = binding->args[index];
    TRY((pair->type->kind == TYPE_ROW && pair->type->field_count == 2 &&
         type_is_point(pair->type->fields[0].type)) ||
        binding_mismatch(binding));
    const Expr *first = expr_field(binding->builder, pair, 0);
    const Expr *second = expr_field(binding->builder, pair, 1);
    TRY(!type_is_interval(second->type) || call_with(binding, "+", first, second, &second));
    const Expr *is_in_order = NULL;
    TRY(call_with(binding, "<=", first, second, &is_in_order));
    const Expr *earlier[] = {is_in_order, first, second};
    const Expr *later[] = {is_in_order, second, first};
    return expr_call(binding->builder, "CASE", earlier, 3, &period->start, binding->error) &&
           expr_call(binding->builder, "CASE", later, 3, &period->end, binding->error);
}

static bool bind_overlaps(Binding *binding) {
    Period a;
    Period b;
    const Expr *a_reaches_b = NULL;
    const Expr *b_reaches_a = NULL;
    return bind_period(binding, 0, &a) && bind_period(binding, 1, &b) &&
           call_with(binding, ">=", a.end, b.start, &a_reaches_b) &&
           call_with(binding, ">=", b.end, a.start, &b_reaches_a) &&
           call_with(binding, "AND", a_reaches_b, b_reaches_a, &binding->replacement);
}

#define OPERATOR .traits = IS_INFIX | CAN_FAIL

const ScalarFunction time_arithmetic_functions[] = {
    {"+",
     shift_forward,
     {ARG_POINT, ARG_INTERVAL},
     OPERATOR,
     .is_safe = shift_is_safe,
     .syntax = "time + interval",
     .help = "A later date, time or timestamp. A day that the new month lacks becomes its last, a "
             "TIME goes round the clock, and a DATE moves by whole days."},
    {"+", NULL, {ARG_INTERVAL, ARG_POINT}, .bind = bind_swapped},
    {"-",
     shift_back,
     {ARG_POINT, ARG_INTERVAL},
     OPERATOR,
     .is_safe = shift_is_safe,
     .syntax = "time - interval",
     .help = "An earlier date, time or timestamp."},
    {"+",
     add_intervals,
     {ARG_INTERVAL, ARG_INTERVAL},
     OPERATOR,
     .bind = bind_same_kind,
     .syntax = "interval + interval",
     .help = "The sum of two intervals of one kind."},
    {"-",
     add_intervals,
     {ARG_INTERVAL, ARG_INTERVAL},
     OPERATOR,
     .bind = bind_same_kind,
     .syntax = "interval - interval",
     .help = "Their difference."},
    {"*",
     multiply_interval,
     {ARG_INTERVAL, ARG_INTEGER},
     OPERATOR,
     .syntax = "interval * number",
     .help = "A multiple, truncated to milliseconds or months."},
    {"*", scale_interval, {ARG_INTERVAL, ARG_DOUBLE}, OPERATOR},
    {"*", NULL, {ARG_NUMBER, ARG_INTERVAL}, .bind = bind_swapped},
    {"/",
     scale_interval,
     {ARG_INTERVAL, ARG_DOUBLE},
     OPERATOR,
     .syntax = "interval / number",
     .help = "A fraction, truncated to milliseconds or months."},
    {"TIME DIFFERENCE",
     difference,
     {ARG_POINT, ARG_POINT},
     &type_interval_millis,
     .bind = bind_difference,
     .format = format_difference,
     .syntax = "(time - time) DAY TO SECOND",
     .help = "The interval between them, to the millisecond, whichever units from WEEK to SECOND "
             "are named."},
    {"DIFFERENCE IN MONTHS",
     difference,
     {ARG_POINT, ARG_POINT},
     &type_interval_months,
     .bind = bind_difference,
     .format = format_difference,
     .syntax = "(time - time) YEAR TO MONTH",
     .help = "The interval between them in whole months, whichever of YEAR, QUARTER and MONTH is "
             "named."},
    {"TIMESTAMPADD",
     NULL,
     {ARG_TEXT, ARG_INTEGER, ARG_POINT},
     .bind = bind_timestamp_add,
     .syntax = "TIMESTAMPADD(unit, count, time)",
     .help = "Adds so many of a unit from MILLISECOND to YEAR."},
    {"TIMESTAMPDIFF",
     timestamp_diff,
     {ARG_TEXT, ARG_POINT, ARG_POINT},
     &type_int,
     .traits = CAN_FAIL,
     .bind = bind_timestamp_diff,
     .syntax = "TIMESTAMPDIFF(unit, from, to)",
     .help = "The number of whole units from one time to the other."},
    {"OVERLAPS",
     NULL,
     {ARG_ANY, ARG_ANY},
     .bind = bind_overlaps,
     .syntax = "(time, time or interval) OVERLAPS (time, time or interval)",
     .help = "Whether two periods share a moment. Both of a period's ends belong to it."},
    {0},
};
