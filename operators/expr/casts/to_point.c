/* Casts to DATE, TIME and the timestamps. */
#include "operators/expr/casts/casts.h"
#include "operators/expr/wall_clock.h"
#include "runtime/text/trim.h"
#include "runtime/types/time_text.h"

static void change_kind(Call *call) {
    wall_clocks_write(call, wall_clocks_read(call, &call->args[0]));
}

/* An instant must not pass through the wall clock, which shows some times twice. */
static void change_precision(Call *call) {
    const int32_t precision = call->result.type->precision;
    FOR_EACH_VALUE(call, row) {
        const Timestamp timestamp = vector_timestamp(&call->args[0], row);
        vector_set_timestamp(&call->result, row, timestamp_truncate(timestamp, precision));
    }
}

static bool parse_point(Slice text, TypeKind kind, Timestamp *point) {
    return kind == TYPE_TIME ? time_parse_lenient(text, &point->millis)
                             : timestamp_parse_lenient(text, point);
}

/* A DATE may lack its day and its month, and a TIME its minutes. */
static bool parse_partial_point(Slice text, TypeKind kind, Timestamp *point) {
    TRY((kind == TYPE_DATE || kind == TYPE_TIME) && text.length > 0 &&
        text.length <= strlen("yyyy-MM"));
    const char *date_rest = memchr(text.data, '-', text.length) != NULL ? "-1" : "-1-1";
    char whole[TIME_TEXT_BYTES];
    memcpy(whole, text.data, text.length);
    const char *end = stpcpy(whole + text.length, kind == TYPE_TIME ? ":0" : date_rest);
    return parse_point((Slice){whole, (size_t)(end - whole)}, kind, point);
}

static void text_to_point(Call *call) {
    const TypeKind kind = call->result.type->kind;
    const WallClocks clocks = wall_clocks_new(call);
    FOR_EACH_VALUE(call, row) {
        const Slice text = text_trim(call->args[0].strings[row]);
        Timestamp point = {0};
        if (parse_point(text, kind, &point) || parse_partial_point(text, kind, &point)) {
            wall_clock_set(clocks, row, point);
        } else {
            cast_fail_malformed(call, row);
        }
    }
    wall_clocks_write(call, clocks);
}

Kernel *cast_kernel_to_point(const Type *from, const Type *to) {
    if (from->kind == to->kind) {
        const bool widens = from->precision <= to->precision && to->precision <= 3;
        return widens ? cast_unchanged : change_precision;
    }
    if (type_is_point(from)) {
        return type_is_timestamp(from) || type_is_timestamp(to) ? change_kind : NULL;
    }
    return type_is_text(from) ? text_to_point : NULL;
}
