#include "app/watch/metrics_text.h"

#include "runtime/base/memory.h"
#include "runtime/metrics/samples.h"
#include "runtime/types/number_text.h"

typedef struct Exposition {
    Buffer *families; /* The text of each so far. */
    Buffer job_label;
} Exposition;

void metrics_write_label(Buffer *text, const char *name, const char *value) {
    buffer_append_text(text, name);
    buffer_append_text(text, "=\"");
    for (;;) {
        const size_t plain_length = strcspn(value, "\\\"\n");
        buffer_append(text, value, plain_length);
        value += plain_length;
        if (*value == '\0') {
            break;
        }
        buffer_append_char(text, '\\');
        buffer_append(text, *value == '\n' ? "n" : value, 1);
        value++;
    }
    buffer_append_char(text, '"');
}

/* Most values are whole, and printf would take most of the time. */
static void write_value(Buffer *text, double value) {
    if (value > -1e15 && value < 1e15 && value == (double)(int64_t)value) {
        buffer_commit(text, integer_write(buffer_reserve(text, NUMBER_TEXT_BYTES), (int64_t)value));
    } else {
        buffer_printf(text, "%.15g", value);
    }
}

static void write_sample(void *context, const Sample *sample) {
    const Exposition *exposition = context;
    Buffer *text = &exposition->families[sample->family];
    if (text->length == 0) {
        buffer_printf(text, "# HELP %s %s\n# TYPE %s %s\n", sample->name, sample->help,
                      sample->name, sample->kind);
    }
    buffer_append_text(text, sample->name);
    buffer_append_char(text, '{');
    buffer_append_slice(text, buffer_slice(&exposition->job_label));
    for (size_t i = 0; i < sample->label_count; i++) {
        buffer_append_char(text, ',');
        metrics_write_label(text, sample->labels[i].name, sample->labels[i].value);
    }
    buffer_append_text(text, "} ");
    write_value(text, sample->value);
    buffer_append_char(text, '\n');
}

void metrics_write_prometheus(const NamedReport *reports, size_t count, Buffer *text) {
    Exposition exposition = {MEMORY_NEW(Buffer, samples_family_count())};
    for (size_t i = 0; i < count; i++) {
        exposition.job_label.length = 0;
        /* Not "job", which Prometheus sets itself. */
        metrics_write_label(&exposition.job_label, "job_name", reports[i].name);
        samples_walk(reports[i].report, write_sample, &exposition);
    }
    for (size_t family = 0; family < samples_family_count(); family++) {
        buffer_append_slice(text, buffer_slice(&exposition.families[family]));
        buffer_free(&exposition.families[family]);
    }
    buffer_free(&exposition.job_label);
    free(exposition.families);
}
