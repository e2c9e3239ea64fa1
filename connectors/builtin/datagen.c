/* A table of made-up rows. It is one split, whose position is the number of the next row. */
#include "connectors/builtin/builtin.h"
#include "connectors/builtin/field_values.h"
#include "runtime/base/clock.h"
#include "runtime/io/source.h"

/* Rows are made this far ahead of their time, so that the job does not wake for each one. */
#define LEAD_MS 10
/* A job that was held up for longer does not make up for the rest. */
#define MOST_CATCH_UP_MS 1000
#define MOST_BATCH_BYTES (16.0 * MIB)

typedef struct DatagenConfig {
    int64_t rows_per_second;
    int64_t row_count; /* Once checked, no more than the shortest sequence; or SPLIT_NO_END. */
    PropertyList field_options;
    FieldRecipe *row;
} DatagenConfig;

/* Only the thread that has the split uses the pace. */
typedef struct Datagen {
    const DatagenConfig *config;
    const Type *wanted;
    int64_t most_batch_rows;
    bool is_pacing;
    int64_t paced_from_ms;
    int64_t paced_from_row;
} Datagen;

static const Option datagen_options[] = {
    {.name = "rows-per-second",
     .type = OPTION_INTEGER,
     .offset = offsetof(DatagenConfig, rows_per_second),
     .default_value = "10000",
     .minimum = 1,
     .help = "How many rows to make each second, at most."},
    {.name = "number-of-rows",
     .type = OPTION_INTEGER,
     .offset = offsetof(DatagenConfig, row_count),
     .default_value = "9223372036854775807",
     .help = "How many rows to make. By default the table is unbounded, unless it has a sequence."},
    {.name = "fields.",
     .type = OPTION_PREFIX,
     .offset = offsetof(DatagenConfig, field_options),
     .help = "fields.NAME.kind is random, the default, or sequence. A sequence runs from "
             "fields.NAME.start to fields.NAME.end, and the table ends with its shortest one. A "
             "random field takes null-rate (0 to 1), and by its type: min and max for numbers; "
             "length (100) and var-len for VARCHAR, STRING, VARBINARY and BYTES; max-past for "
             "timestamps; length (3) for collections. Nested values are named NAME.FIELD, "
             "NAME.element, NAME.key and NAME.value."},
    {.name = "scan.parallelism", .type = OPTION_IGNORED, .help = "One worker makes the rows."},
    {0},
};

static bool datagen_check(Arena *arena, Table *table, TableUse use, Error *error) {
    DatagenConfig *config = table->config;
    config->row = ARENA_NEW(arena, FieldRecipe, 1);
    TRY(field_recipe_make(arena, table, &config->field_options, config->row, error));
    for (size_t i = 0; i < table->row->field_count; i++) {
        const FieldRecipe *column = &config->row->children[i];
        if (column->is_sequence) {
            config->row_count = (int64_t)MIN(column->most - column->least + 1, config->row_count);
        }
    }
    return true;
}

static bool datagen_is_bounded(const Table *table) {
    const DatagenConfig *config = table->config;
    return config->row_count != SPLIT_NO_END;
}

static double estimate_bytes(const FieldRecipe *recipe) {
    double inner_bytes = 0;
    for (size_t i = 0; i < recipe->type->field_count; i++) {
        inner_bytes += estimate_bytes(&recipe->children[i]);
    }
    if (recipe->type->kind == TYPE_ROW) {
        return inner_bytes + 1;
    }
    return sizeof(Slice) + (double)recipe->length * MAX(inner_bytes, 1);
}

static bool datagen_open(const SourceContext *context, void **source, Error *error) {
    const DatagenConfig *config = context->access->table->config;
    const double row_bytes = estimate_bytes(config->row);
    if (row_bytes > RECORD_MOST_BYTES) {
        return error_set(error, ERROR_SQL,
                         "the lengths of the fields make a row larger than %zu MiB",
                         RECORD_MOST_BYTES / MIB);
    }
    Datagen *datagen = MEMORY_NEW(Datagen, 1);
    *datagen = (Datagen){config, context->access->row, (int64_t)(MOST_BATCH_BYTES / row_bytes) + 1};
    *source = datagen;
    return true;
}

static bool datagen_discover(void *source, Discovery *discovery, Error *error) {
    const Datagen *datagen = source;
    discovery_add(discovery, &(Split){.name = "generated", .end = datagen->config->row_count});
    return true;
}

static void *datagen_open_reader(void *source) {
    return source;
}

/* Negative if the row is overdue. */
static int64_t ms_until_due(const Datagen *datagen, int64_t row, int64_t now_ms) {
    const int64_t rate = datagen->config->rows_per_second;
    const Int128 after_ms = ((Int128)(row - datagen->paced_from_row) * 1000 + rate - 1) / rate;
    return datagen->paced_from_ms + (int64_t)after_ms - now_ms;
}

static int64_t count_due_rows(Datagen *datagen, Split *split) {
    const int64_t now_ms = clock_steady_ms();
    if (!datagen->is_pacing) {
        datagen->is_pacing = true;
        datagen->paced_from_ms = now_ms;
        datagen->paced_from_row = split->position;
    }
    const int64_t wait_ms = ms_until_due(datagen, split->position, now_ms);
    if (wait_ms > 0) {
        split->ready_at_ms = now_ms + wait_ms;
        return 0;
    }
    datagen->paced_from_ms += MAX(-wait_ms - MOST_CATCH_UP_MS, 0);
    const Int128 elapsed_ms = now_ms + LEAD_MS - datagen->paced_from_ms;
    const Int128 last_due =
        datagen->paced_from_row + elapsed_ms * datagen->config->rows_per_second / 1000;
    return (int64_t)MIN(last_due + 1, INT64_MAX) - split->position;
}

static bool datagen_read(void *reader, Split *split, const ReadRequest *request, ReadResult *result,
                         Error *error) {
    Datagen *datagen = reader;
    /* The options may have changed since the job began. */
    split->end = MAX(datagen->config->row_count, split->position);
    const int64_t due_until = split->position + count_due_rows(datagen, split);
    const int64_t due_count = MIN(due_until - split->position, datagen->most_batch_rows);
    const size_t count =
        MIN((size_t)MIN(due_count, split->end - split->position), request->most_records);
    int64_t *numbers = ARENA_ARRAY(request->arena, int64_t, count);
    for (size_t row = 0; row < count; row++) {
        numbers[row] = split->position++;
    }
    const Vector rows = field_values_make(request->arena, datagen->config->row, datagen->wanted,
                                          (RowNumbers){numbers, count});
    result->record_count = count;
    result->decoded.batch =
        (Batch){count, datagen->wanted->field_count, rows.children, .origin.offsets = numbers};
    split->available = split->end == SPLIT_NO_END ? due_until : split->end;
    result->byte_count = count == 0 ? 0 : batch_estimate_bytes(&result->decoded.batch);
    split->is_finished = split->position == split->end;
    return true;
}

/* All readers are the source itself. */
static void datagen_close_reader(void *reader) {
}

const Connector datagen_connector = {
    .name = "datagen",
    .help = "Makes up rows, from sequences or at random. Dates and times come from the clock; all "
            "other values are the same in every run.",
    .options = datagen_options,
    .config_size = sizeof(DatagenConfig),
    .check = datagen_check,
    .source = &(const SourceType){.is_bounded = datagen_is_bounded,
                                  .position_unit = "row",
                                  .open = datagen_open,
                                  .discover = datagen_discover,
                                  .open_reader = datagen_open_reader,
                                  .read = datagen_read,
                                  .close_reader = datagen_close_reader,
                                  .close = free},
};
