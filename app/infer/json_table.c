#include "app/infer/json_table.h"

#include "app/infer/envelope.h"
#include "app/infer/event_time.h"
#include "app/infer/reading.h"
#include "app/infer/shape_types.h"
#include "connectors/formats/faults.h"
#include "runtime/text/trim.h"

typedef struct Gathering {
    Shapes shapes;
    bool has_envelopes;
    Envelopes envelopes;
    Arena scratch;
} Gathering;

/* Whether it opens as an object or a list of them would. A log line may begin with [2024-... */
static bool opens_as_json(Slice record) {
    const JsonText text = {record.data, record.length};
    const size_t start = json_shapes_start(&text);
    const char opening = json_peek(&text, start);
    const char next = json_peek(&text, json_skip_space(&text, start + 1));
    return (opening == '{' && (next == '"' || next == '}' || next == '\0')) ||
           (opening == '[' && (next == '{' || next == '\0'));
}

/* Whether the first line leaves a value open that the second goes on with. */
static bool spans_lines(const SampleRecords *head) {
    TRY(head->count > 1 && opens_as_json(head->items[0]));
    const Slice first = text_trim(head->items[0]);
    const char last = first.data[first.length - 1];
    const bool is_lone_bracket =
        json_shapes_start(&(JsonText){first.data, first.length}) + 1 == first.length;
    const Slice second = text_trim(head->items[1]);
    return is_lone_bracket || (last == ',' && slice_starts_with(second, SLICE("\""))) ||
           ((last == ',' || last == '[' || last == '{') &&
            (slice_ends_with(second, SLICE(",")) || slice_ends_with(second, SLICE("]"))));
}

bool json_table_is_likely(const SampleRecords *head) {
    size_t json_count = 0;
    size_t other_count = 0;
    for (size_t i = 0; i < head->count; i++) {
        const bool is_json = opens_as_json(head->items[i]);
        json_count += is_json;
        other_count += !is_json && text_trim(head->items[i]).length > 0;
    }
    return (json_count > 0 && json_count >= other_count) || spans_lines(head);
}

static void gather(void *context, const SampleChunk *chunk, const Decoded *decoded) {
    Gathering *gathering = context;
    size_t bad_count = 0;
    gathering->shapes.part += chunk->starts_part;
    arena_reset(&gathering->scratch);
    for (size_t i = 0; i < chunk->count; i++) {
        JsonReader reader = {{chunk->records[i].data, chunk->records[i].length},
                             &gathering->scratch};
        if (bad_count < decoded->bad.count && decoded->bad.items[bad_count].record == i) {
            bad_count++;
        } else if (gathering->has_envelopes) {
            envelope_add(&gathering->envelopes, &gathering->shapes, &reader);
        } else {
            json_shapes_add_rows(&gathering->shapes, &reader, json_shapes_start(&reader.text));
        }
    }
}

static void note_lost_fields(const Shapes *shapes, InferredTable *table) {
    Arena *arena = shapes->arena;
    for (size_t i = 0; i < shapes->row.fields.count; i++) {
        const Shape *field = shapes->row.fields.items[i];
        if (field->name == NULL) {
            ARENA_PUSH(arena, &table->notes,
                       arena_printf(arena, "The field %s is left out, since SQL cannot name it.",
                                    fault_quote(arena, field->key)));
        }
    }
    if (shapes->has_surplus_columns) {
        ARENA_PUSH(arena, &table->notes,
                   arena_printf(arena,
                                "Only the first %d fields are columns. If the keys are data, read "
                                "the records as 'raw', with JSON_VALUE.",
                                SHAPE_MOST_COLUMNS));
    }
}

static bool finish_table(Gathering *gathering, InferredTable *table, Error *error) {
    Shapes *shapes = &gathering->shapes;
    const unsigned time_kind = shapes_usual_time_kind(shapes);
    table->row = shapes_row_type(shapes, time_kind);
    if (table->row->field_count == 0) {
        return error_set(error, ERROR_DATA, "no record has a field that could be a column");
    }
    if (time_kind == SHAPE_ISO_TIME) {
        reading_add_option(shapes->arena, &table->options, "timestamp-format.standard", "ISO-8601");
    }
    note_lost_fields(shapes, table);
    shapes_note_strings(shapes, table);
    if (gathering->has_envelopes) {
        envelope_finish(shapes->arena, &gathering->envelopes, table);
    } else {
        event_time_choose(shapes, true, table);
    }
    return true;
}

bool json_table_infer(Arena *arena, const Sample *sample, const SampleRecords *head,
                      InferredTable *table, Error *error) {
    if (!sample->is_messages && spans_lines(head)) {
        error_set(error, ERROR_DATA,
                  "its JSON spans several lines, and weir reads a record a line");
        return error_hint(error, "Convert it with `jq -c .`, or an array with `jq -c '.[]'`.");
    }
    const Type *no_columns = type_row(arena, NULL, 0);
    table->options = reading_options(arena, "json");
    const Decoded plain =
        reading_decode(arena, reading_format(arena, &table->options), no_columns, head);
    Gathering gathering = {shapes_new(arena)};
    gathering.has_envelopes = envelope_recognize(arena, head, head->count - plain.bad.count,
                                                 &table->options, &gathering.envelopes);
    const bool succeeded =
        reading_run(arena, sample, no_columns, gather, &gathering, table, error) &&
        finish_table(&gathering, table, error);
    arena_free(&gathering.scratch);
    shapes_free(&gathering.shapes);
    return succeeded;
}
