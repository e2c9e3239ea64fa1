/* Where printed rows go. */
#pragma once
#include "runtime/base/error.h"
#include "runtime/base/slice.h"
#include "runtime/metrics/meter.h"

#include <stdio.h>

/* Writes whole lines at once, so that those of other threads and tables never cut into them. */
MUST_CHECK bool print_output(FILE *stream, Slice lines, Error *error);
/* The same for a sink's writer, whose meter gets the wait and the bytes. */
MUST_CHECK bool print_output_metered(FILE *stream, Slice lines, Meter *meter, Error *error);
