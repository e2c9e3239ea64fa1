#include "app/infer/event_time.h"

#include "app/infer/ddl.h"
#include "runtime/types/calendar.h"

#include <ctype.h>
#include <inttypes.h>

/* Outside 2014 to 2039, a number without a name is more likely an id. */
#define FIRST_NAMELESS_MS INT64_C(1400000000000)
#define LAST_NAMELESS_MS INT64_C(2200000000000)

typedef struct Candidate {
    const Shape *shape;
    const Type *type;
    const char *path; /* As SQL. */
    bool is_nested;
    int merit;
} Candidate;

typedef struct Choice {
    const Shapes *shapes;
    bool has_names;
    Candidate best;
    Candidate best_refused;
} Choice;

typedef struct Delay {
    int64_t count;
    const char *unit;
    int64_t unit_ms;
} Delay;

#define SECONDS(count) \
    { count, "SECOND", MILLIS_PER_SECOND }
#define MINUTES(count) \
    { count, "MINUTE", MILLIS_PER_MINUTE }
#define HOURS(count) \
    { count, "HOUR", MILLIS_PER_HOUR }
#define DAYS(count) \
    { count, "DAY", MILLIS_PER_DAY }

static const Delay delays[] = {
    SECONDS(1), SECONDS(2), SECONDS(5),  SECONDS(10), SECONDS(20), SECONDS(30), MINUTES(1),
    MINUTES(2), MINUTES(5), MINUTES(10), MINUTES(20), MINUTES(30), HOURS(1),    HOURS(2),
    HOURS(6),   HOURS(12),  DAYS(1),     DAYS(2),     DAYS(7),
};

/* With a margin, since a sample is not the worst case. NULL if that is too long to wait. */
static const Delay *delay_for(int64_t disorder_ms) {
    for (size_t i = 0; i < COUNT_OF(delays); i++) {
        if (delays[i].count * delays[i].unit_ms > disorder_ms + disorder_ms / 4) {
            return &delays[i];
        }
    }
    return NULL;
}

/* createdAt and CREATED_AT both give " created at ". */
static const char *words_of(Arena *arena, const char *name) {
    char *words = arena_zeroed(arena, 2 * strlen(name) + 3);
    char *end = stpcpy(words, " ");
    for (const unsigned char *at = (const unsigned char *)name; *at != '\0'; at++) {
        const bool starts_word = isupper(*at) && end > words + 1 && islower(at[-1]);
        if ((starts_word || !isalpha(*at)) && end[-1] != ' ') {
            *end++ = ' ';
        }
        if (isalpha(*at)) {
            *end++ = (char)tolower(*at);
        }
    }
    *end = end[-1] == ' ' ? '\0' : ' ';
    return words;
}

static bool has_any(const char *words, const char *const *parts) {
    while (*parts != NULL && strstr(words, *parts) == NULL) {
        parts++;
    }
    return *parts != NULL;
}

static bool names_time(const char *words) {
    static const char *const parts[] = {"time ",  "stamp",     "date",  " epoch", " ts ",
                                        " t ",    " at ",      " dt ",  " ms ",   " millis",
                                        " when ", " created ", " unix", NULL};
    return has_any(words, parts) && strstr(words, " id ") == NULL;
}

static int merit_of_name(const char *words) {
    static const char *const plain[] = {" ts ", " time ", " timestamp ", " rowtime ", NULL};
    static const char *const likely[] = {" creat", " occur", " log", " start", NULL};
    static const char *const unlikely[] = {" expir",   " birth",    " due ",   " until ",
                                           " end ",    " deadline", " ingest", " receiv",
                                           " process", " regist",   " signup", NULL};
    for (const char *const *word = plain; *word != NULL; word++) {
        if (strcmp(words, *word) == 0) {
            return 3;
        }
    }
    if (strstr(words, " event") != NULL) {
        return 4;
    }
    return has_any(words, unlikely) ? -2 : has_any(words, likely);
}

static bool could_be_time(const Choice *choice, const Shape *shape, const char *words) {
    const Timeline *line = &shape->timeline;
    if (line->row_count == 0 || line->is_mixed) {
        return false;
    }
    if (line->units_per_second == 0) {
        return shape->zones == MOMENT_LOCAL || (shape->zones & MOMENT_LOCAL) == 0;
    }
    return choice->has_names
               ? names_time(words)
               : line->latest_ms >= FIRST_NAMELESS_MS && line->latest_ms <= LAST_NAMELESS_MS;
}

static void consider(Choice *choice, Candidate candidate) {
    const Timeline *line = &candidate.shape->timeline;
    const char *words = words_of(choice->shapes->arena, candidate.shape->name);
    if (!could_be_time(choice, candidate.shape, words)) {
        return;
    }
    candidate.merit =
        merit_of_name(words) - candidate.is_nested - (line->disorder_ms > MILLIS_PER_HOUR ? 4 : 0);
    /* A row without an event time is a bad record. */
    const bool serves =
        line->row_count == choice->shapes->row_count && delay_for(line->disorder_ms) != NULL;
    Candidate *best = serves ? &choice->best : &choice->best_refused;
    if (best->shape == NULL || candidate.merit > best->merit) {
        *best = candidate;
    }
}

static void consider_fields(Choice *choice, const Shape *object, const Type *row,
                            const char *prefix) {
    Arena *arena = choice->shapes->arena;
    const Field *field = row->fields;
    for (size_t i = 0; i < object->fields.count; i++) {
        const Shape *shape = object->fields.items[i];
        if (shape->name == NULL) {
            continue;
        }
        const char *path = arena_printf(arena, "%s%s", prefix, ddl_name(arena, shape->name));
        if (field->type->kind == TYPE_ROW) {
            consider_fields(choice, shape, field->type, arena_printf(arena, "%s.", path));
        } else {
            consider(choice, (Candidate){shape, field->type, path, prefix[0] != '\0'});
        }
        field++;
    }
}

static const char *epoch_expression(Arena *arena, const Candidate *time) {
    const int64_t units = time->shape->timeline.units_per_second;
    const char *number = type_is_text(time->type)
                             ? arena_printf(arena, "TRY_CAST(%s AS DECIMAL(28, 6))", time->path)
                             : time->path;
    if (units <= MILLIS_PER_SECOND) {
        return arena_printf(arena, "TO_TIMESTAMP_LTZ(%s, %d)", number, units == 1 ? 0 : 3);
    }
    return arena_printf(arena, "TO_TIMESTAMP_LTZ(%s / %" PRId64 ", 3)", number,
                        units / MILLIS_PER_SECOND);
}

/* As in Flink, TO_TIMESTAMP_LTZ ignores an offset within the text, so it is passed as the zone. */
static const char *zoned_text_expression(Arena *arena, const Candidate *time) {
    const char *zone =
        time->shape->zones == MOMENT_UTC
            ? "'UTC'"
            : arena_printf(arena, "REGEXP_EXTRACT(%s, '(Z|[+-][0-9:]+)\\s*$', 1)", time->path);
    return arena_printf(
        arena,
        "TO_TIMESTAMP_LTZ(\n"
        "        CAST(TRY_CAST(REGEXP_EXTRACT(%s, '([0-9-]+.[0-9:.]+)', 1) AS TIMESTAMP(3)) "
        "AS STRING),\n"
        "        'yyyy-MM-dd HH:mm:ss.SSS', %s)",
        time->path, zone);
}

/* NULL if the column serves as it is. */
static const char *expression_of(Arena *arena, const Candidate *time) {
    if (time->shape->timeline.units_per_second > 0) {
        return epoch_expression(arena, time);
    }
    if (type_is_text(time->type)) {
        return time->shape->zones == MOMENT_LOCAL
                   ? arena_printf(arena, "TRY_CAST(%s AS TIMESTAMP(3))", time->path)
                   : zoned_text_expression(arena, time);
    }
    if (time->type->precision > 3) {
        return arena_printf(arena, "CAST(%s AS %s(3))", time->path,
                            type_kind_name(time->type->kind));
    }
    return time->is_nested ? time->path : NULL;
}

static const char *unused_name(Arena *arena, const Type *row) {
    const char *name = "event_time";
    size_t index = 0;
    for (size_t number = 2; type_find_field(row, name, &index); number++) {
        name = arena_printf(arena, "event_time_%zu", number);
    }
    return name;
}

static const char *refusal_note(const Shapes *shapes, const Candidate *time) {
    const Timeline *line = &time->shape->timeline;
    if (line->row_count < shapes->row_count) {
        return arena_printf(shapes->arena,
                            "There is no watermark, since %s has no time in %zu of %zu rows.",
                            time->path, shapes->row_count - line->row_count, shapes->row_count);
    }
    return arena_printf(shapes->arena,
                        "There is no watermark, since %s is out of order by %" PRId64 " days.",
                        time->path, line->disorder_ms / MILLIS_PER_DAY);
}

static const char *order_note(Arena *arena, const Candidate *time) {
    const int64_t disorder_ms = time->shape->timeline.disorder_ms;
    return arena_printf(arena, "The watermark is a guess: %s is %s.", time->path,
                        disorder_ms == 0 ? "in order"
                                         : arena_printf(arena, "out of order by up to %.10g s",
                                                        (double)disorder_ms / MILLIS_PER_SECOND));
}

void event_time_choose(const Shapes *shapes, bool has_names, InferredTable *table) {
    Arena *arena = shapes->arena;
    Choice choice = {shapes, has_names};
    consider_fields(&choice, &shapes->row, table->row, "");
    const Candidate *time = &choice.best;
    if (time->shape == NULL) {
        ARENA_PUSH(arena, &table->notes,
                   choice.best_refused.shape != NULL
                       ? refusal_note(shapes, &choice.best_refused)
                       : "There is no watermark, since no field looks like a time.");
        return;
    }
    const Delay *delay = delay_for(time->shape->timeline.disorder_ms);
    const char *expression = expression_of(arena, time);
    table->time = (InferredTime){
        expression != NULL ? unused_name(arena, table->row) : time->shape->name,
        expression,
        arena_printf(arena, "INTERVAL '%" PRId64 "' %s", delay->count, delay->unit),
    };
    ARENA_PUSH(arena, &table->notes, order_note(arena, time));
}
