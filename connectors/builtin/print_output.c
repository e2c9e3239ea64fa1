#include "connectors/builtin/print_output.h"

#include "runtime/base/files.h"
#include "runtime/base/log.h"

#include <unistd.h>

bool print_output(FILE *stream, Slice lines, Error *error) {
    const int descriptor = fileno(stream);
    if (isatty(descriptor)) {
        log_status_line("");
    }
    flockfile(stream);
    const bool succeeded = file_write(
        descriptor, stream == stderr ? "to standard error" : "to standard output", lines, error);
    funlockfile(stream);
    if (!succeeded) {
        /* A restart cannot take back half a line. */
        error->code = ERROR_IO;
    }
    return succeeded;
}

bool print_output_metered(FILE *stream, Slice lines, Meter *meter, Error *error) {
    meter->written_bytes += lines.length;
    stopwatch_start(&meter->blocked);
    const bool succeeded = print_output(stream, lines, error);
    stopwatch_stop(&meter->blocked);
    return succeeded;
}
