#include "app/parser/line_trial.h"

#include "app/infer/reading.h"
#include "connectors/formats/formats.h"
#include "connectors/formats/json.h"
#include "runtime/metrics/report.h"
#include "runtime/text/json_values.h"

bool line_trial_run(Arena *arena, const InferredTable *table, const SampleRecords *lines,
                    LineTrial *trial, Error *error) {
    const FormatChoice choice = reading_format(arena, &table->options);
    const Settings *defaults = NULL;
    TRY(settings_bind(arena, &(PropertyList){0}, &defaults, NULL, error));
    if (choice.format->take_settings != NULL) {
        choice.format->take_settings((void *)choice.config, defaults);
    }
    *trial =
        (LineTrial){choice.format, reading_decode(arena, choice, table->row, lines), lines->count};
    return true;
}

static json_t *load_row(Slice text) {
    json_t *row = json_loadb(text.data, text.length, JSON_ALLOW_NUL, NULL);
    /* A DECIMAL may have more digits than jansson's integers. */
    return row != NULL
               ? row
               : json_loadb(text.data, text.length, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
}

static bool describe_rows(Arena *arena, const Batch *batch, const Type *type, json_t *results,
                          Error *error) {
    const JsonConfig config = {0};
    Buffer text = {0};
    size_t *ends = ARENA_ARRAY(arena, size_t, batch->row_count);
    void *encoder = json_format.encoder->open(&json_format, &config, type, "");
    const bool succeeded = json_format.encoder->encode(encoder, batch, &text, ends, error);
    json_format.encoder->close(encoder);
    for (size_t row = 0, start = 0; succeeded && row < batch->row_count; start = ends[row++]) {
        json_t *values = load_row((Slice){text.data + start, ends[row] - start});
        json_array_set_new(results, origin_record(&batch->origin, row),
                           json_pack("{s:o}", "row", values));
    }
    buffer_free(&text);
    return succeeded;
}

static json_t *refusal(const char *reason) {
    return json_pack("{s:o}", "reason", json_text(reason));
}

bool line_trial_describe(Arena *arena, const LineTrial *trial, const Type *row, json_t **results,
                         Error *error) {
    *results = json_array();
    for (size_t i = 0; i < trial->line_count; i++) {
        json_array_append_new(*results, refusal("it holds no row, and is skipped"));
    }
    for (size_t i = 0; i < trial->decoded.bad.count; i++) {
        const BadRecord *bad = &trial->decoded.bad.items[i];
        const char *reason = bad->field == NULL
                                 ? bad->reason
                                 : arena_printf(arena, "field %s: %s", bad->field, bad->reason);
        json_array_set_new(*results, bad->record, refusal(reason));
    }
    if (!describe_rows(arena, &trial->decoded.batch, row, *results, error)) {
        json_decref(*results);
        return false;
    }
    return true;
}
