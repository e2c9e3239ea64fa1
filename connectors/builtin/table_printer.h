/* Prints one table for all workers. It holds the first rows back for a moment, so that the columns
 * of a short result are sized once, and shows later rows as they come. */
#pragma once
#include "runtime/io/sink.h"

#include <stdio.h>

typedef struct TablePrinter TablePrinter;

TablePrinter *table_printer_create(const SinkContext *context, FILE *stream);
/* Shows what is still held, as far as it can. Accepts NULL. */
void table_printer_destroy(TablePrinter *printer);

/* Any thread may call these. */
MUST_CHECK bool table_printer_add(TablePrinter *printer, const Batch *batch, Meter *meter,
                                  Error *error);
MUST_CHECK bool table_printer_flush(TablePrinter *printer, Meter *meter, Error *error);
MUST_CHECK bool table_printer_finish(TablePrinter *printer, Error *error);
