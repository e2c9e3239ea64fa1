#include "connectors/builtin/print_output.h"

#include "runtime/base/files.h"
#include "runtime/base/log.h"

#include <unistd.h>

bool print_output(FILE *stream, Slice lines, Meter *meter, Error *error) {
    const int descriptor = fileno(stream);
    if (isatty(descriptor)) {
        log_status_line("");
    }
    meter->written_bytes += lines.length;
    stopwatch_start(&meter->blocked);
    flockfile(stream);
    const bool succeeded = file_write(
        descriptor, stream == stderr ? "to standard error" : "to standard output", lines, error);
    funlockfile(stream);
    stopwatch_stop(&meter->blocked);
    if (!succeeded) {
        /* A restart cannot take back half a line. */
        error->code = ERROR_IO;
    }
    return succeeded;
}
