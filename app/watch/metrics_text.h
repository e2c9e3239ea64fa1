/* Reports of jobs (runtime/metrics/report.h) in the forms that monitors read. */
#pragma once
#include "runtime/base/buffer.h"

#include <jansson.h>

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

typedef struct NamedReport {
    const char *name; /* Valid UTF-8. */
    json_t *report;   /* Borrowed. NULL gives no samples. */
} NamedReport;

/* Prometheus's text format: each family once, with the samples of all jobs under it. */
void metrics_write_prometheus(const NamedReport *reports, size_t count, Buffer *text);
/* Appends NAME="VALUE", escaped as that format asks. */
void metrics_write_label(Buffer *text, const char *name, const char *value);

/* JSON with the fields of Flink's /jobs/overview, and weir's own under "metrics". The caller owns
 * it. `report` is NULL before the first job. */
json_t *metrics_overview(json_t *report);
