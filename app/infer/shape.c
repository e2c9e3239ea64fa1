#include "app/infer/shape.h"

#include "runtime/base/hash.h"
#include "runtime/text/trim.h"
#include "runtime/text/utf8.h"
#include "runtime/text/visible_text.h"
#include "runtime/types/digits.h"
#include "runtime/types/number_text.h"
#include "runtime/types/time_text.h"

#include <strings.h>

/* An object with more keys is a map. So is one that gets a new key when there are so many in all,
 * which bounds the memory. */
#define MOST_FIELDS 500
#define MOST_FIELDS_IN_ALL 100000
#define MOST_NAME_BYTES 1000
#define KEPT_TEXT_CHARACTERS 40
#define LEAST_EPOCH_DIGITS 10

Shapes shapes_new(Arena *arena) {
    return (Shapes){arena, .fields = hash_table_new(sizeof(Shape *))};
}

void shapes_free(Shapes *shapes) {
    hash_table_free(&shapes->fields);
    buffer_free(&shapes->key);
}

const char *shape_usable_name(Arena *arena, Slice key) {
    if (key.length == 0 || key.length > MOST_NAME_BYTES) {
        return NULL;
    }
    Buffer shown = {0};
    visible_text_append(&shown, key, VISIBLE_ON_LINES);
    const bool is_usable = shown.length == key.length && memchr(key.data, '\r', key.length) == NULL;
    buffer_free(&shown);
    return is_usable ? arena_string(arena, key) : NULL;
}

/* NULL if the object lacks the field, unless it `is_added`. */
static Shape *find_field(Shapes *shapes, Shape *object, Slice key, bool is_added) {
    const uintptr_t address = (uintptr_t)object;
    shapes->key.length = 0;
    buffer_append(&shapes->key, &address, sizeof(address));
    buffer_append_slice(&shapes->key, key);
    const Slice whole_key = buffer_slice(&shapes->key);
    const uint64_t hash = hash_bytes(whole_key);
    const KeyBatch keys = {1, &whole_key, &hash};
    void *record = NULL;
    if (is_added) {
        hash_table_upsert(&shapes->fields, &keys, &record);
    } else {
        hash_table_find(&shapes->fields, &keys, &record);
    }
    Shape **field = record;
    if (is_added && *field == NULL) {
        *field = ARENA_NEW(shapes->arena, Shape, 1);
        **field = (Shape){shape_usable_name(shapes->arena, key), arena_slice(shapes->arena, key)};
        ARENA_PUSH(shapes->arena, &object->fields, *field);
    }
    return field == NULL ? NULL : *field;
}

static Shape *field_or_entries(Shapes *shapes, Shape *object, Slice key) {
    const bool is_row = object == &shapes->row;
    const bool has_room = is_row ? object->fields.count < SHAPE_MOST_COLUMNS
                                 : object->fields.count < MOST_FIELDS &&
                                       shapes->fields.records.count < MOST_FIELDS_IN_ALL;
    Shape *field = find_field(shapes, object, key, has_room);
    if (field == NULL && is_row) {
        shapes->has_surplus_columns = true;
        return NULL;
    }
    return field != NULL ? field : shape_entries(shapes, object);
}

Shape *shape_member(Shapes *shapes, Shape *object, Shape *previous, Slice key) {
    if (object->entries != NULL) {
        return object->entries;
    }
    Shape **expected = previous == NULL ? &object->first_field : &previous->follower;
    if (*expected == NULL || !slice_equal((*expected)->key, key)) {
        *expected = field_or_entries(shapes, object, key);
    }
    return *expected;
}

Shape *shape_elements(Shapes *shapes, Shape *array) {
    if (array->elements == NULL) {
        array->elements = ARENA_NEW(shapes->arena, Shape, 1);
    }
    return array->elements;
}

/* Leaves the timeline, which is of no use within a map. */
static void merge(Shapes *shapes, Shape *shape, const Shape *more) {
    shape->count += more->count;
    shape->kinds |= more->kinds;
    numerals_merge(&shape->numerals, &more->numerals);
    shape->zones |= more->zones;
    shape->fraction_digits = MAX(shape->fraction_digits, more->fraction_digits);
    shape->object_count += more->object_count;
    if (more->elements != NULL) {
        merge(shapes, shape_elements(shapes, shape), more->elements);
    }
    if (more->entries != NULL) {
        merge(shapes, shape_entries(shapes, shape), more->entries);
    }
    for (size_t i = 0; i < more->fields.count; i++) {
        const Shape *field = more->fields.items[i];
        merge(shapes, shape_member(shapes, shape, NULL, field->key), field);
    }
}

Shape *shape_entries(Shapes *shapes, Shape *object) {
    if (object->entries == NULL) {
        object->entries = ARENA_NEW(shapes->arena, Shape, 1);
        for (size_t i = 0; i < object->fields.count; i++) {
            merge(shapes, object->entries, object->fields.items[i]);
        }
        object->fields.count = 0;
    }
    return object->entries;
}

static void add_time(const Shapes *shapes, Timeline *line, int64_t units_per_second,
                     int64_t time_ms) {
    const bool is_first = line->row_count == 0;
    line->is_mixed |= !is_first && line->units_per_second != units_per_second;
    line->units_per_second = units_per_second;
    line->row_count += is_first || line->last_row != shapes->row_count;
    line->last_row = shapes->row_count;
    if (is_first || line->part != shapes->part || time_ms > line->latest_ms) {
        line->part = shapes->part;
        line->latest_ms = time_ms;
    }
    line->disorder_ms = MAX(line->disorder_ms, line->latest_ms - time_ms);
}

static void add_if_epoch(const Shapes *shapes, Shape *shape, Slice text) {
    double number = 0;
    if (text.length < LEAST_EPOCH_DIGITS || !digit_is(text.data[0]) ||
        !double_parse(text, &number)) {
        return;
    }
    const int64_t units = epoch_units_per_second(number);
    if (units > 0) {
        add_time(shapes, &shape->timeline, units,
                 (int64_t)(number * (double)MILLIS_PER_SECOND / (double)units));
    }
}

static bool add_if_number(Shapes *shapes, Shape *shape, Slice text) {
    if (!numerals_add(&shape->numerals, text)) {
        return false;
    }
    shape->kinds |= SHAPE_NUMBER;
    add_if_epoch(shapes, shape, text);
    return true;
}

static void add_text(Shapes *shapes, Shape *shape, Slice text) {
    shape->kinds |= SHAPE_TEXT;
    if (shape->text_count++ == 0) {
        shape->first_text = arena_slice(shapes->arena, utf8_head(text, KEPT_TEXT_CHARACTERS));
    }
}

void shape_add_number(Shapes *shapes, Shape *shape, Slice text) {
    if (!add_if_number(shapes, shape, text)) {
        add_text(shapes, shape, text);
    }
}

void shape_add_string(Shapes *shapes, Shape *shape, Slice text) {
    if (shape->takes_numerals && add_if_number(shapes, shape, text)) {
        return;
    }
    Moment moment;
    int64_t days = 0;
    if (text.length == 0 || !digit_is(text.data[0])) {
        add_text(shapes, shape, text);
    } else if (moment_parse(text, &moment)) {
        shape->kinds |= moment.separator == 'T' ? SHAPE_ISO_TIME : SHAPE_SQL_TIME;
        shape->zones |= moment.zone;
        shape->fraction_digits = MAX(shape->fraction_digits, moment.fraction_digits);
        add_time(shapes, &shape->timeline, 0, moment.millis);
    } else if (date_parse(text, &days)) {
        shape->kinds |= SHAPE_DATE;
    } else {
        add_text(shapes, shape, text);
        add_if_epoch(shapes, shape, text);
    }
}

static bool is_word(Slice text, const char *word) {
    return text.length == strlen(word) && strncasecmp(text.data, word, text.length) == 0;
}

void shape_add_field(Shapes *shapes, Shape *shape, Slice text) {
    /* As the format does for any type but STRING. */
    text = text_trim(text);
    shape->count++;
    if (is_word(text, "true") || is_word(text, "false")) {
        shape->kinds |= SHAPE_BOOLEAN;
    } else if (!add_if_number(shapes, shape, text)) {
        shape_add_string(shapes, shape, text);
    }
}

bool shape_is_mostly_typed(const Shape *shape) {
    return (shape->kinds & ~(unsigned)SHAPE_TEXT) != 0 && 2 * shape->text_count < shape->count;
}
