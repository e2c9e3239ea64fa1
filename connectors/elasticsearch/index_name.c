#include "connectors/elasticsearch/index_name.h"

#include "runtime/base/clock.h"
#include "runtime/base/suggest.h"
#include "runtime/data/value_text.h"
#include "runtime/types/time_text.h"

#include <strings.h>

#define MOST_NAME_BYTES 255

bool index_name_can_spell(const Type *type) {
    return type->kind < TYPE_INTERVAL_MONTHS && !type_is_binary(type);
}

/* Java leaves out seconds that are zero, and gives a fraction three, six or nine digits. */
static void spell_time(const Type *type, Timestamp time, Buffer *text) {
    int digits = time.nanos % 1000 != 0 ? 9 : 6;
    if (time.nanos == 0) {
        digits = time.millis % MILLIS_PER_SECOND != 0 ? 3 : 0;
    }
    char *to = buffer_reserve(text, TIME_TEXT_BYTES);
    to = type->kind == TYPE_TIME ? time_write(to, time.millis, digits)
                                 : timestamp_write(to, time, 'T', digits);
    const bool is_whole_minute = digits == 0 && time.millis % MILLIS_PER_MINUTE == 0;
    buffer_commit(text, to - (is_whole_minute ? strlen(":00") : 0));
}

static Timestamp time_at(const Vector *column, size_t row) {
    if (type_is_timestamp(column->type)) {
        return vector_timestamp(column, row);
    }
    return (Timestamp){column->ints[row] * (column->type->kind == TYPE_DATE ? MILLIS_PER_DAY : 1)};
}

void index_name_spell(const Vector *column, size_t row, Buffer *text) {
    const Type *type = column->type;
    if (vector_is_null(column, row)) {
        buffer_append_text(text, "null");
    } else if (type->kind == TYPE_BOOLEAN) {
        buffer_append_text(text, column->bools[row] ? "true" : "false");
    } else if (type->kind == TYPE_TIME || type_is_timestamp(type)) {
        spell_time(type, time_at(column, row), text);
    } else {
        value_format(column, row, time_zone_utc(), text);
    }
}

static void write_date(const DatePattern *date, Timestamp time, const TimeZone *zone,
                       Buffer *name) {
    const int64_t local = time_zone_to_local(zone, time.millis);
    date_pattern_write(date, &(ZonedTime){{local, time.nanos}, zone, local - time.millis}, name);
}

void index_pattern_write(const IndexPattern *pattern, const Batch *batch, size_t row,
                         const TimeZone *zone, Buffer *name) {
    for (size_t i = 0; i < pattern->parts.count; i++) {
        const IndexPart *part = &pattern->parts.items[i];
        const Vector *column = &batch->columns[part->column];
        if (part->kind == INDEX_PART_TEXT) {
            buffer_append_slice(name, part->text);
        } else if (part->kind == INDEX_PART_CLOCK) {
            write_date(part->date, (Timestamp){clock_wall_ms()}, zone, name);
        } else if (part->date == NULL || vector_is_null(column, row)) {
            index_name_spell(column, row, name);
        } else {
            const bool is_instant = column->type->kind == TYPE_TIMESTAMP_LTZ;
            write_date(part->date, time_at(column, row), is_instant ? zone : time_zone_utc(), name);
        }
    }
}

/* The server takes some of these for syntax, so it must never see them. */
static const char *fault_of_characters(Slice text) {
    for (size_t i = 0; i < text.length; i++) {
        if ((uint8_t)text.data[i] <= ' ' || strchr("\\/*?\"<>|,#:", text.data[i]) != NULL) {
            return "it holds a space, a control character or one of \\ / * ? \" < > | , # :";
        }
    }
    return NULL;
}

const char *index_name_fault(const IndexPattern *pattern, Slice name) {
    if (name.length == 0 || name.length > MOST_NAME_BYTES) {
        return "it must have from 1 to 255 bytes";
    }
    if (name.data[0] == '_' || name.data[0] == '-' || name.data[0] == '+') {
        return "it begins with _, - or +";
    }
    if (name.data[0] == '.' && pattern->parts.items[0].kind != INDEX_PART_TEXT) {
        return "it begins with a dot, as the server's own indexes do";
    }
    return fault_of_characters(name);
}

static bool find_column(const Table *table, const char *name, size_t *column, Error *error) {
    if (type_find_field(table->row, name, column)) {
        return true;
    }
    Suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < table->row->field_count; i++) {
        suggestion_offer(&suggestion, table->row->fields[i].name);
    }
    error_set(error, ERROR_SQL, "'index' names \"%s\", which is no physical column", name);
    suggestion_hint(&suggestion, error);
    return false;
}

static bool check_stays_in_place(const Table *table, const IndexPart *part, const char *name,
                                 Error *error) {
    bool stays = table->primary_key_count == 0;
    for (size_t i = 0; i < table->primary_key_count; i++) {
        stays |= part->kind == INDEX_PART_COLUMN && table->primary_key[i] == part->column;
    }
    if (stays) {
        return true;
    }
    error_set(
        error, ERROR_SQL,
        "'index' depends on %s, which is not in the primary key, so a row could leave a stale "
        "copy in its former index",
        name);
    return error_hint(error, "Name the index by columns of the primary key. Or drop the key if "
                             "rows are only appended, which is exactly-once too.");
}

/* `name` is what stands between the braces. */
static bool parse_part(Arena *arena, char *name, const Table *table, IndexPart *part,
                       Error *error) {
    char *date = name;
    strsep(&date, "|");
    void *compiled = NULL;
    if (date != NULL && !date_pattern_compile(arena, slice_of(date), &compiled, error)) {
        error->code = ERROR_SQL;
        return error_context(error, "'index'");
    }
    *part = (IndexPart){INDEX_PART_CLOCK, .date = compiled};
    const bool is_clock =
        strcasecmp(name, "now()") == 0 || strcasecmp(name, "current_timestamp") == 0;
    if (!is_clock || date == NULL) {
        part->kind = INDEX_PART_COLUMN;
        TRY(find_column(table, name, &part->column, error));
        const Type *type = table->row->fields[part->column].type;
        if (date == NULL ? !index_name_can_spell(type) : !type_is_point(type)) {
            return error_set(error, ERROR_SQL, "'index' cannot %s column \"%s\", which is %s",
                             date == NULL ? "hold" : "take a date from", name,
                             type_kind_name(type->kind));
        }
        if (date == NULL && (type->kind == TYPE_TIME || type_is_timestamp(type))) {
            error_set(error, ERROR_SQL, "'index' needs a date pattern for column \"%s\"", name);
            return error_hint(error, "Write {%s|yyyy-MM-dd}.", name);
        }
    }
    return check_stays_in_place(table, part, name, error);
}

/* With a stand-in for each value, so that a pattern which no row could satisfy is refused now. */
static bool check_sample(const IndexPattern *pattern, const char *text, Error *error) {
    Buffer sample = {0};
    for (size_t i = 0; i < pattern->parts.count; i++) {
        const IndexPart *part = &pattern->parts.items[i];
        if (part->date != NULL) {
            write_date(part->date, (Timestamp){0}, time_zone_utc(), &sample);
        } else {
            buffer_append_slice(&sample, part->kind == INDEX_PART_TEXT ? part->text : SLICE("a"));
        }
    }
    const char *fault = index_name_fault(pattern, buffer_slice(&sample));
    /* An alias may have capitals, but one is hardly there for each value. */
    if (!pattern->is_fixed && strpbrk(buffer_string(&sample), "ABCDEFGHIJKLMNOPQRSTUVWXYZ")) {
        fault = "it holds a capital letter";
    }
    buffer_free(&sample);
    return fault == NULL ||
           error_set(error, ERROR_SQL, "\"%s\" cannot name an index: %s", text, fault);
}

bool index_pattern_parse(Arena *arena, const char *text, const Table *table, IndexPattern *pattern,
                         Error *error) {
    pattern->is_fixed = strchr(text, '{') == NULL;
    for (const char *rest = text; *rest != '\0';) {
        IndexPart part = {INDEX_PART_TEXT, {rest, strcspn(rest, "{")}};
        rest += part.text.length;
        if (part.text.length == 0) {
            const char *end = strchr(rest, '}');
            TRY(end != NULL || error_set(error, ERROR_SQL, "'index' leaves a brace open"));
            char *inside = arena_string(arena, (Slice){rest + 1, (size_t)(end - rest - 1)});
            TRY(parse_part(arena, inside, table, &part, error));
            rest = end + 1;
        }
        ARENA_PUSH(arena, &pattern->parts, part);
    }
    return check_sample(pattern, text, error);
}
