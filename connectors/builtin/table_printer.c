#include "connectors/builtin/table_printer.h"

#include "connectors/builtin/print_output.h"
#include "connectors/builtin/text_table.h"
#include "runtime/base/clock.h"
#include "runtime/base/thread.h"
#include "runtime/base/waker.h"

#define HOLD_MS 300
#define MOST_HELD_BYTES (4 * MIB)

struct TablePrinter {
    FILE *stream;
    /* A job whose input has gone quiet calls no sink, so the hold ends on a thread of its own. */
    Thread timer;
    Waker timer_waker;
    pthread_mutex_t mutex; /* Guards what follows. */
    TextTable *table;
    Buffer text;
    bool has_rows;
    bool is_holding;
    Error failure; /* Kept, since the timer has nobody to report to. */
};

TablePrinter *table_printer_create(const SinkContext *context, FILE *stream) {
    TablePrinter *printer = MEMORY_NEW(TablePrinter, 1);
    *printer = (TablePrinter){.stream = stream,
                              .timer_waker = WAKER_INITIALIZER,
                              .mutex = PTHREAD_MUTEX_INITIALIZER,
                              .table = text_table_create(context)};
    return printer;
}

static bool show(TablePrinter *printer, bool is_end, Meter *meter, Error *error) {
    printer->is_holding = false;
    printer->text.length = 0;
    text_table_draw(printer->table, &printer->text);
    if (is_end) {
        text_table_draw_end(printer->table, &printer->text);
    }
    if (printer->failure.code == ERROR_NONE &&
        (printer->text.length == 0 ||
         print_output_metered(printer->stream, buffer_slice(&printer->text), meter,
                              &printer->failure))) {
        return true;
    }
    *error = printer->failure;
    return false;
}

static bool lock_and_show(TablePrinter *printer, bool is_end, Meter *meter, Error *error) {
    pthread_mutex_lock(&printer->mutex);
    const bool succeeded = show(printer, is_end, meter, error);
    pthread_mutex_unlock(&printer->mutex);
    return succeeded;
}

static void end_hold(void *argument) {
    TablePrinter *printer = argument;
    waker_wait(&printer->timer_waker, clock_steady_ms() + HOLD_MS);
    Error kept_for_later;
    lock_and_show(printer, false, &(Meter){0}, &kept_for_later);
}

bool table_printer_add(TablePrinter *printer, const Batch *batch, Meter *meter, Error *error) {
    pthread_mutex_lock(&printer->mutex);
    if (!printer->has_rows) {
        printer->has_rows = true;
        printer->is_holding = true;
        thread_start(&printer->timer, "print", end_hold, printer);
    }
    text_table_add(printer->table, batch);
    const bool holds =
        printer->is_holding && text_table_held_bytes(printer->table) < MOST_HELD_BYTES;
    const bool succeeded = holds || show(printer, false, meter, error);
    pthread_mutex_unlock(&printer->mutex);
    return succeeded;
}

bool table_printer_flush(TablePrinter *printer, Meter *meter, Error *error) {
    return lock_and_show(printer, false, meter, error);
}

bool table_printer_finish(TablePrinter *printer, Error *error) {
    return lock_and_show(printer, true, &(Meter){0}, error);
}

void table_printer_destroy(TablePrinter *printer) {
    if (printer == NULL) {
        return;
    }
    waker_wake(&printer->timer_waker);
    thread_join(&printer->timer);
    text_table_destroy(printer->table);
    buffer_free(&printer->text);
    free(printer);
}
