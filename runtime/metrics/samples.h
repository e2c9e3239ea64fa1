/* The figures of a report (report.h) as named samples, for Prometheus and for tables of metrics. */
#pragma once
#include <jansson.h>

#define SAMPLE_MOST_LABELS 4

typedef struct Label {
    const char *name;
    const char *value;
} Label;

/* Its strings are borrowed for the call. The job's name is not among the labels. */
typedef struct Sample {
    size_t family;    /* The same for all samples of one name, and below samples_family_count(). */
    const char *name; /* Such as "weir_rows_in_total". */
    const char *kind; /* "counter" or "gauge" */
    const char *help;
    Label labels[SAMPLE_MOST_LABELS];
    size_t label_count;
    double value;
} Sample;

typedef void (*SampleVisitor)(void *context, const Sample *sample);

size_t samples_family_count(void);
/* What the report lacks gives no sample. It may be NULL. */
void samples_walk(const json_t *report, SampleVisitor visit, void *context);
