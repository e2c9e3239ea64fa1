#include "runtime/exec/key_sampler.h"

#include "runtime/data/row_codec.h"
#include "runtime/data/value_text.h"
#include "runtime/exec/worker.h"

#define KEYS_PER_STEP 32
/* For a step that has far more rows than the one before. */
#define MOST_KEYS_PER_STEP ((size_t)4 * KEYS_PER_STEP)

size_t key_sampler_stride(uint64_t row_count) {
    return row_count / KEYS_PER_STEP + 1;
}

static void format_part(const Operator *self, const char *name, const Vector *column, size_t row,
                        Buffer *text) {
    const char *quote = type_is_text(column->type) && !vector_is_null(column, row) ? "'" : "";
    buffer_printf(text, "%s%s = %s", text->length == 0 ? "" : ", ", name, quote);
    value_display(column, row, self->settings->time_zone, text);
    buffer_append_text(text, quote);
}

static void format_encoded(Operator *self, const Type *type, Slice key, Buffer *text) {
    Vector *columns = ARENA_ARRAY(&self->arena, Vector, type->field_count);
    Error damage;
    if (rows_decode(&self->arena, type->fields, type->field_count, &key, 1, columns, &damage)) {
        for (size_t i = 0; i < type->field_count; i++) {
            format_part(self, type->fields[i].name, &columns[i], 0, text);
        }
    }
}

static void draw_row(Operator *self, const Batch *batch, size_t row, KeyColumns key) {
    Buffer text = {0};
    for (size_t i = 0; i < key.count; i++) {
        const Vector *column = &batch->columns[key.columns[i]];
        if (key.encoded != NULL) {
            format_encoded(self, key.encoded, column->strings[row], &text);
        } else {
            format_part(self, self->node->row->fields[key.columns[i]].name, column, row, &text);
        }
    }
    key_sample_add(&self->worker->workplace->meters.nodes[self->node->id].keys,
                   slice_of(buffer_string(&text)), clock_steady_ms());
    buffer_free(&text);
}

/* The gaps vary, or keys that come in turns might always be hit at the same one. */
static size_t next_gap(KeySampler *sampler, size_t stride) {
    sampler->random = sampler->random * UINT64_C(6364136223846793005) + 1;
    return 1 + (sampler->random >> 32) % (2 * stride);
}

void key_sampler_draw(KeySampler *sampler, Operator *self, const Batch *batch, KeyColumns key) {
    const size_t stride = operator_node_run(self)->sample_stride;
    if (stride == 0 || key.count == 0) {
        return;
    }
    size_t row = MIN(sampler->skipped_count, 2 * stride);
    for (; row < batch->row_count && sampler->drawn_count < MOST_KEYS_PER_STEP;
         row += next_gap(sampler, stride)) {
        draw_row(self, batch, row, key);
        sampler->drawn_count++;
    }
    sampler->skipped_count = row - MIN(row, batch->row_count);
}

void key_sampler_end_step(KeySampler *sampler) {
    sampler->drawn_count = 0;
}
