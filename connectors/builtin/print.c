/* Each batch is printed as it arrives, so lines come in the order in which changes were made. */
#include "connectors/builtin/builtin.h"
#include "connectors/builtin/java_text.h"
#include "connectors/builtin/print_output.h"
#include "connectors/builtin/record_lines.h"
#include "connectors/builtin/table_printer.h"

#include <pthread.h>

typedef enum PrintStyle {
    STYLE_FLINK,
    STYLE_TABLE,
    STYLE_JSON,
    STYLE_CSV,
} PrintStyle;

typedef struct PrintConfig {
    const char *identifier;
    bool uses_standard_error;
    PrintStyle style;
} PrintConfig;

typedef struct PrintSink {
    const SinkContext *context;
    const PrintConfig *config;
    FILE *stream;
    TablePrinter *table; /* For STYLE_TABLE. */
    pthread_mutex_t header_mutex;
    bool needs_header;
} PrintSink;

typedef struct PrintWriter {
    PrintSink *sink;
    Meter *meter;
    RecordLines *records; /* For STYLE_JSON and STYLE_CSV. */
    Buffer text;
} PrintWriter;

static const Option print_options[] = {
    {.name = "print-identifier",
     .type = OPTION_STRING,
     .offset = offsetof(PrintConfig, identifier),
     .help = "Text to put before each row in the flink style, to tell tables apart."},
    {.name = "standard-error",
     .type = OPTION_BOOLEAN,
     .offset = offsetof(PrintConfig, uses_standard_error),
     .default_value = "false",
     .help = "Whether to print to standard error instead of standard output."},
    {.name = "style",
     .type = OPTION_CHOICE,
     .offset = offsetof(PrintConfig, style),
     .default_value = "flink",
     .choices = (const char *const[]){"flink", "table", "json", "csv", NULL},
     .help = "How rows look: +I[a, b] as in Flink, an aligned table, one JSON object with op and "
             "row per line, or CSV with a header."},
    {.name = "sink.parallelism", .type = OPTION_IGNORED, .help = "Every worker prints."},
    {0},
};

static const char *print_guarantee(const Table *table) {
    return "at-least-once: printed at once, and again after a crash";
}

static bool print_open(const SinkContext *context, void **result, Error *error) {
    const PrintConfig *config = context->access->table->config;
    PrintSink *sink = MEMORY_NEW(PrintSink, 1);
    *sink = (PrintSink){.context = context,
                        .config = config,
                        .stream = config->uses_standard_error ? stderr : stdout,
                        .header_mutex = PTHREAD_MUTEX_INITIALIZER,
                        .needs_header = config->style == STYLE_CSV};
    if (config->style == STYLE_TABLE) {
        sink->table = table_printer_create(context, sink->stream);
    }
    *result = sink;
    return true;
}

static void *print_open_writer(void *untyped_sink, size_t worker_index) {
    PrintSink *sink = untyped_sink;
    PrintWriter *writer = MEMORY_NEW(PrintWriter, 1);
    writer->sink = sink;
    writer->meter = &sink->context->meters[worker_index];
    if (sink->config->style == STYLE_JSON) {
        writer->records = record_lines_json(sink->context);
    } else if (sink->config->style == STYLE_CSV) {
        writer->records = record_lines_csv(sink->context);
    }
    return writer;
}

/* Not in open(), so that a job that fails to start prints nothing. */
static bool print_header_once(PrintSink *sink, Error *error) {
    bool succeeded = true;
    pthread_mutex_lock(&sink->header_mutex);
    if (sink->needs_header) {
        sink->needs_header = false;
        RecordLines *records = record_lines_csv(sink->context);
        Buffer header = {0};
        succeeded = record_lines_append_header(records, &header, error) &&
                    print_output(sink->stream, buffer_slice(&header), error);
        buffer_free(&header);
        record_lines_destroy(records);
    }
    pthread_mutex_unlock(&sink->header_mutex);
    return succeeded;
}

static void append_flink_lines(const PrintConfig *config, const Batch *batch, Buffer *text) {
    for (size_t row = 0; row < batch->row_count; row++) {
        if (config->identifier != NULL && config->identifier[0] != '\0') {
            buffer_append_text(text, config->identifier);
            buffer_append_text(text, "> ");
        }
        java_text_append_row(batch, row, text);
        buffer_append_char(text, '\n');
    }
}

static bool print_write(void *untyped_writer, const Batch *batch, uint64_t checkpoint,
                        Error *error) {
    PrintWriter *writer = untyped_writer;
    PrintSink *sink = writer->sink;
    if (sink->table != NULL) {
        return table_printer_add(sink->table, batch, writer->meter, error);
    }
    writer->text.length = 0;
    if (writer->records != NULL) {
        TRY(print_header_once(sink, error));
        TRY(record_lines_append(writer->records, batch, &writer->text, error));
    } else {
        append_flink_lines(sink->config, batch, &writer->text);
    }
    return print_output_metered(sink->stream, buffer_slice(&writer->text), writer->meter, error);
}

/* A resumed job would not make the held rows again. */
static bool print_cut(void *untyped_writer, bool is_last, Buffer *outbox, Error *error) {
    const PrintWriter *writer = untyped_writer;
    return writer->sink->table == NULL ||
           table_printer_flush(writer->sink->table, writer->meter, error);
}

static bool print_finish(void *untyped_sink, Error *error) {
    PrintSink *sink = untyped_sink;
    return sink->table != NULL ? table_printer_finish(sink->table, error)
                               : print_header_once(sink, error);
}

static void print_close_writer(void *untyped_writer) {
    PrintWriter *writer = untyped_writer;
    record_lines_destroy(writer->records);
    buffer_free(&writer->text);
    free(writer);
}

static void print_close(void *untyped_sink) {
    PrintSink *sink = untyped_sink;
    table_printer_destroy(sink->table);
    free(sink);
}

const Connector print_connector = {
    .name = "print",
    .help = "Prints each row, or each change of an updating result, as soon as it is made.",
    .options = print_options,
    .config_size = sizeof(PrintConfig),
    .sink = &(const SinkType){.accepts_updates = true,
                              .is_immediate = true,
                              .guarantee = print_guarantee,
                              .open = print_open,
                              .open_writer = print_open_writer,
                              .write = print_write,
                              .cut = print_cut,
                              .finish = print_finish,
                              .close_writer = print_close_writer,
                              .close = print_close},
};
