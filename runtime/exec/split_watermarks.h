/* How the watermarks of a source's splits become the source's, and keep the splits together. */
#pragma once
#include "runtime/exec/source_run.h"

/* Fills in the report's watermark and idleness, and brings its wake forward if need be. */
void split_watermarks_combine(SourceRun *run, SourceReport *report);
/* Warns of a silent split that holds back the others of its source, or tables that the source is
 * merged with and that have reached `merged_watermark`. Brings the wake forward if need be. */
void split_watermarks_name_silent(SourceRun *run, int64_t merged_watermark, int64_t *wake_at_ms);
/* The watermark past which a split has to wait for the others. */
int64_t split_watermarks_drift_limit(const SourceRun *run);
/* Sets the run's `hold`. */
void split_watermarks_measure_hold(SourceRun *run, int64_t merged_watermark);
/* By the steady clock. TIME_NEVER if it may have records. */
int64_t split_silent_since_ms(const SplitRun *split);
