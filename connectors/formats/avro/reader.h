/* Runs a plan over the bytes of one record, straight into its columns. */
#pragma once
#include "connectors/formats/avro/plan.h"
#include "connectors/formats/faults.h"

/* Fills the row of that number, or adds a fault for the record of that number. `bytes` has
 * RECORD_PADDING_BYTES after it. */
void avro_read_record(const AvroStep *plan, Slice bytes, size_t record, Faults *faults);
