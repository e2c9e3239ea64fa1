/* VALUES is a source with one split, so that it is checkpointed like any other. */
#include "runtime/base/hash.h"
#include "runtime/data/row_codec.h"
#include "runtime/exec/graph.h"
#include "runtime/io/source.h"

#include <inttypes.h>

static bool values_is_bounded(const Table *table) {
    return true;
}

static bool values_open(const SourceContext *context, void **source, Error *error) {
    *source = context->access->table->config;
    return true;
}

static bool values_discover(void *source, Discovery *discovery, Error *error) {
    const int64_t count = (int64_t)((const Batch *)source)->row_count;
    discovery_add(discovery, &(Split){.name = "rows", .end = count, .available = count});
    return true;
}

static void *values_open_reader(void *source) {
    return source;
}

static bool values_read(void *reader, Split *split, const ReadRequest *request, ReadResult *result,
                        Error *error) {
    const Batch *rows = reader;
    const size_t first = MIN((size_t)split->position, rows->row_count);
    const size_t count = MIN(request->most_records, rows->row_count - first);
    int64_t *offsets = ARENA_ARRAY(request->arena, int64_t, count);
    for (size_t i = 0; i < count; i++) {
        offsets[i] = split->position++;
    }
    result->decoded.batch = batch_range(request->arena, rows, first, count);
    result->decoded.batch.origin.offsets = offsets;
    result->record_count = count;
    split->is_finished = first + count == rows->row_count;
    return true;
}

static void values_close(void *unowned) {
}

static const SourceType values_source = {
    .is_bounded = values_is_bounded,
    .position_unit = "row",
    .open = values_open,
    .discover = values_discover,
    .open_reader = values_open_reader,
    .read = values_read,
    .close_reader = values_close,
    .close = values_close,
};

/* A position means something only among the same rows. */
static const char *values_location(Arena *arena, const Table *table) {
    const Batch *batch = table->config;
    const Slice *rows = rows_encode(arena, batch->columns, batch->column_count, batch->row_count);
    uint64_t hash = 0;
    for (size_t i = 0; i < batch->row_count; i++) {
        hash = hash_more(hash, rows[i]);
    }
    return arena_printf(arena, "values %016" PRIx64, hash);
}

static const Connector values_connector = {
    .name = "values", .location = values_location, .source = &values_source};

Node *graph_add_values(Graph *graph, const Type *row, const Batch *rows) {
    Table *table = ARENA_NEW(graph->arena, Table, 1);
    *table = (Table){.name = "VALUES",
                     .connector = &values_connector,
                     .config = arena_copy(graph->arena, rows, sizeof(*rows)),
                     .row = row};
    return graph_add_source(graph, &(TableAccess){.table = table, .row = row}, false);
}
