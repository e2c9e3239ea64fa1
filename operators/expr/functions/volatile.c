/* The functions that read the clock or the watermark, or draw lots. */
#include "operators/expr/functions/families.h"
#include "operators/expr/wall_clock.h"
#include "runtime/metrics/job_status.h"

#define UUID_LENGTH 36

static void fill(Call *call, int64_t value) {
    int64_t *result = call->result.ints;
    for (size_t row = 0, count = call->row_count; row < count; row++) {
        result[row] = value;
    }
}

static void now(Call *call) {
    fill(call, call->now_ms);
}

static void now_in_seconds(Call *call) {
    fill(call, call->now_ms / MILLIS_PER_SECOND);
}

static void local_now(Call *call) {
    fill(call, time_zone_to_local(call->zone, call->now_ms));
    wall_clocks_write(call, (WallClocks){.millis = call->result.ints});
}

static void current_watermark(Call *call) {
    FOR_EACH_VALUE(call, row) {
        if (call->watermarks == NULL) {
            call_fail(call, row, "CURRENT_WATERMARK can stand only in SELECT and WHERE");
        } else if (call->watermarks[row] == WATERMARK_NONE) {
            call_set_null(call, row);
        } else {
            call->result.ints[row] = call->watermarks[row];
        }
    }
}

static bool bind_watermark(Binding *binding) {
    TRY(type_is_timestamp(binding->type) || binding_mismatch(binding));
    binding->type = binding->type->kind == TYPE_TIMESTAMP ? &type_timestamp : &type_timestamp_ltz;
    return true;
}

/* The generator of java.util.Random, so that a seed gives the numbers that it gives in Flink. */
typedef struct Generator {
    uint64_t bits;
    bool has_users_seed;
} Generator;

#define MULTIPLIER UINT64_C(0x5deece66d)

static uint32_t draw_bits(Generator *generator, int count) {
    generator->bits = (generator->bits * MULTIPLIER + 11) & ((UINT64_C(1) << 48) - 1);
    return (uint32_t)(generator->bits >> (48 - count));
}

static void *prepare_generator(Arena *arena, const Expr *expr) {
    Generator *generator = ARENA_NEW(arena, Generator, 1);
    arc4random_buf(&generator->bits, sizeof(generator->bits));
    return generator;
}

/* A constant seed starts one sequence. Any other starts a new one for each row. */
static Generator *generator_for(Call *call, size_t row, bool has_seed) {
    Generator *generator = call->state;
    if (has_seed && !(generator->has_users_seed && call_is_constant(call, 0))) {
        *generator = (Generator){(uint64_t)call->args[0].ints[row] ^ MULTIPLIER, true};
    }
    return generator;
}

static void random_fraction(Call *call) {
    FOR_EACH_VALUE(call, row) {
        Generator *generator = generator_for(call, row, call->arg_count == 1);
        const uint64_t high = draw_bits(generator, 26);
        call->result.doubles[row] = (double)(high << 27 | draw_bits(generator, 27)) * 0x1p-53;
    }
}

static int64_t draw_below(Generator *generator, int64_t bound) {
    int64_t bits = draw_bits(generator, 31);
    if ((bound & (bound - 1)) == 0) {
        return bound * bits >> 31;
    }
    while (bits - bits % bound + bound - 1 > INT32_MAX) {
        bits = draw_bits(generator, 31);
    }
    return bits % bound;
}

static void random_integer(Call *call) {
    FOR_EACH_VALUE(call, row) {
        const int64_t bound = call->args[call->arg_count - 1].ints[row];
        if (bound < 1 || bound > INT32_MAX) {
            call_fail(call, row, "the bound in %s must be a positive INT",
                      call_show_all(call, row));
            continue;
        }
        call->result.ints[row] = draw_below(generator_for(call, row, call->arg_count == 2), bound);
    }
}

static void random_uuid(Call *call) {
    static const char layout[] = "xxxxxxxx-xxxx-4xxx-vxxx-xxxxxxxxxxxx";
    char *texts = arena_bytes(call->arena, call->row_count * UUID_LENGTH);
    arc4random_buf(texts, call->row_count * UUID_LENGTH);
    FOR_EACH_VALUE(call, row) {
        char *text = texts + row * UUID_LENGTH;
        for (size_t at = 0; at < UUID_LENGTH; at++) {
            const int digit = layout[at] == 'v' ? 8 + (text[at] & 3) : text[at] & 15;
            text[at] = layout[at] >= 'v' ? "0123456789abcdef"[digit] : layout[at];
        }
        call->result.strings[row] = (Slice){text, UUID_LENGTH};
    }
}

static const Type uuid_type = {.kind = TYPE_CHAR, .precision = UUID_LENGTH};

#define CLOCK(type) {ARG_NONE}, &(type), .traits = IS_VOLATILE

const ScalarFunction volatile_functions[] = {
    {"PROCTIME", now, CLOCK(type_timestamp_ltz), .syntax = "PROCTIME()",
     .help = "The processing time. The clock is read once per step, here and below."},
    {"CURRENT_TIMESTAMP", now, CLOCK(type_timestamp_ltz),
     .syntax = "CURRENT_TIMESTAMP, NOW(), CURRENT_ROW_TIMESTAMP()",
     .help = "The present instant, as a TIMESTAMP_LTZ(3)."},
    {"NOW", now, CLOCK(type_timestamp_ltz)},
    {"CURRENT_ROW_TIMESTAMP", now, CLOCK(type_timestamp_ltz)},
    {"LOCALTIMESTAMP", local_now, CLOCK(type_timestamp), .syntax = "LOCALTIMESTAMP",
     .help = "The date and time in the job's time zone, as a TIMESTAMP(3)."},
    {"CURRENT_DATE", local_now, CLOCK(type_date), .syntax = "CURRENT_DATE",
     .help = "The date in the job's time zone."},
    {"CURRENT_TIME", local_now, CLOCK(type_time), .syntax = "CURRENT_TIME, LOCALTIME",
     .help = "The time of day in the job's time zone."},
    {"LOCALTIME", local_now, CLOCK(type_time)},
    {"UNIX_TIMESTAMP", now_in_seconds, CLOCK(type_bigint), .syntax = "UNIX_TIMESTAMP()",
     .help = "The seconds since 1970."},
    {"CURRENT_WATERMARK",
     current_watermark,
     {ARG_POINT},
     .traits = IS_VOLATILE | READS_WATERMARK | SEES_NULLS | GIVES_NULLS | CAN_FAIL,
     .bind = bind_watermark,
     .syntax = "CURRENT_WATERMARK(event_time)",
     .help = "The watermark when the row arrives, or NULL before the first. It moves with every "
             "row while the table has one split, and otherwise, or after a join, once per step."},
    {"RAND",
     random_fraction,
     {ARG_INTEGER},
     &type_double,
     .optional_count = 1,
     .traits = IS_VOLATILE,
     .prepare = prepare_generator,
     .syntax = "RAND([seed])",
     .help = "A random DOUBLE from 0 up to 1. With a seed, each worker draws the same sequence."},
    {"RAND_INTEGER",
     random_integer,
     {ARG_INTEGER, ARG_INTEGER},
     &type_int,
     .optional_count = 1,
     .traits = IS_VOLATILE | CAN_FAIL,
     .prepare = prepare_generator,
     .syntax = "RAND_INTEGER([seed,] bound)",
     .help = "A random INT from 0 up to the bound."},
    {"UUID",
     random_uuid,
     {ARG_NONE},
     &uuid_type,
     .traits = IS_VOLATILE,
     .syntax = "UUID()",
     .help = "A random UUID of version 4."},
    {0},
};
