/* All parts' splits are found when the job first starts, each named after its part, and the runtime
 * lets those of a later part wait. So a checkpoint has nothing but splits, whenever it is cut. */
#include "connectors/hybrid/kafka_sequel.h"
#include "connectors/hybrid/part_access.h"

typedef struct PartSource {
    const char *prefix; /* Of its splits' names. */
    size_t prefix_length;
    const SourceType *type;
    PartAccess access;
    SourceContext context;
    void *source;
    bool has_unfinished_split; /* When the job resumed. */
} PartSource;

typedef struct HybridSource {
    const HybridConfig *config;
    PartSource *parts;
    size_t part_count;
    PartSource *last;
    KafkaSequel sequel;
    bool has_started;
    Arena arena;
} HybridSource;

typedef struct HybridReader {
    HybridSource *source;
    void **readers; /* By part. */
} HybridReader;

static const Table *last_table(const Table *table) {
    return &hybrid_last_part(table->config)->table;
}

static bool hybrid_is_bounded(const Table *table) {
    return last_table(table)->connector->source->is_bounded(last_table(table));
}

static int64_t hybrid_discovery_interval_ms(const Table *table) {
    const SourceType *type = last_table(table)->connector->source;
    return type->discovery_interval_ms == NULL ? 0 : type->discovery_interval_ms(last_table(table));
}

static bool hybrid_open(const SourceContext *context, void **opened, Error *error) {
    const HybridConfig *config = context->access->table->config;
    HybridSource *source = MEMORY_NEW(HybridSource, 1);
    *opened = source;
    source->config = config;
    source->sequel.config = config;
    source->part_count = config->parts.count;
    source->parts = ARENA_NEW(&source->arena, PartSource, source->part_count);
    source->last = &source->parts[source->part_count - 1];
    for (size_t i = 0; i < source->part_count; i++) {
        const HybridPart *declared = &config->parts.items[i];
        PartSource *part = &source->parts[i];
        part->prefix = arena_printf(&source->arena, "%s:", declared->identifier);
        part->prefix_length = strlen(part->prefix);
        part->type = declared->table.connector->source;
        part->access = part_access_make(&source->arena, context->access, declared);
        part->context = *context;
        part->context.access = &part->access.access;
        TRY(part->type->open(&part->context, &part->source, error));
    }
    return true;
}

static bool owns_split(const PartSource *part, const char *name) {
    return strncmp(name, part->prefix, part->prefix_length) == 0;
}

/* The identifiers are in the name of the source's state, so each stored split has its part. */
static PartSource *part_of(const HybridSource *source, const Split *split) {
    PartSource *part = source->parts;
    while (part < source->last && !owns_split(part, split->name)) {
        part++;
    }
    return part;
}

static bool follows_offsets(const HybridSource *source) {
    return source->config->offset_column != NULL;
}

static void hybrid_place(void *opened, Split *split) {
    HybridSource *source = opened;
    PartSource *part = part_of(source, split);
    split->parts_after = (size_t)(source->last - part);
    split->position_unit = part->type->position_unit;
    if (!split->is_finished) {
        /* The split as its part knows it. A reader may tell splits apart by their addresses. */
        const Split own = {.name = split->name + part->prefix_length};
        split->cursor = arena_copy(&source->arena, &own, sizeof(own));
    }
    if (part != source->last) {
        part->has_unfinished_split |= !split->is_finished;
    } else if (follows_offsets(source)) {
        split->is_sequel = true;
        kafka_sequel_add_split(&source->sequel, split->name + part->prefix_length);
    }
}

static void hybrid_move_sequel(void *opened, Split *split) {
    const HybridSource *source = opened;
    kafka_sequel_move_split(&source->sequel, split->name + source->last->prefix_length, split);
}

/* The history is what there was at first: what is archived later, the last part gives. Once it has
 * been read it may be deleted, unless the job is bounded, and so must know its input at the end. */
static bool hybrid_discover(void *opened, Discovery *discovery, Error *error) {
    HybridSource *source = opened;
    const bool is_first = discovery_is_first(discovery);
    const bool is_bounded = source->last->type->is_bounded(source->last->access.access.table);
    for (const PartSource *part = source->parts; part <= source->last; part++) {
        const bool is_last = part == source->last;
        if (is_last ||
            (!source->has_started && (is_first || is_bounded || part->has_unfinished_split))) {
            discovery_enter_part(discovery, part->prefix, is_first || is_last);
            TRY(part->type->discover(part->source, discovery, error));
        }
    }
    source->has_started = true;
    return true;
}

static void *hybrid_open_reader(void *opened) {
    HybridSource *source = opened;
    HybridReader *reader = MEMORY_NEW(HybridReader, 1);
    *reader = (HybridReader){source, MEMORY_NEW(void *, source->part_count)};
    for (size_t i = 0; i < source->part_count; i++) {
        reader->readers[i] = source->parts[i].type->open_reader(source->parts[i].source);
    }
    return reader;
}

/* Copies all but the name and the cursor. */
static void copy_progress(Split *to, const Split *from) {
    Split copy = *from;
    copy.name = to->name;
    copy.cursor = to->cursor;
    *to = copy;
}

static bool read_as_own(const PartSource *part, void *reader, Split *split,
                        const ReadRequest *request, ReadResult *result, Error *error) {
    Split *own = split->cursor;
    copy_progress(own, split);
    const bool succeeded = part->type->read(reader, own, request, result, error);
    copy_progress(split, own);
    return succeeded;
}

static bool hybrid_read(void *opened, Split *split, const ReadRequest *request, ReadResult *result,
                        Error *error) {
    const HybridReader *reader = opened;
    HybridSource *source = reader->source;
    const PartSource *part = source->last - split->parts_after;
    const bool succeeded =
        read_as_own(part, reader->readers[part - source->parts], split, request, result, error);
    if (!succeeded && split->is_sequel) {
        kafka_sequel_explain(&source->sequel, split, error);
    }
    Batch *batch = &result->decoded.batch;
    if (!succeeded || batch->row_count == 0) {
        return succeeded;
    }
    if (follows_offsets(source) && part != source->last) {
        TRY(kafka_sequel_note(&source->sequel, part->access.access.row, batch, error) ||
            error_context(error, "%s", split->name));
    }
    part_access_widen(&part->access, request->arena, batch);
    return true;
}

static bool hybrid_wind_down(void *opened) {
    const PartSource *last = ((const HybridSource *)opened)->last;
    return last->type->wind_down == NULL || last->type->wind_down(last->source);
}

static void hybrid_begin_verifying(void *opened) {
    const HybridSource *source = opened;
    for (const PartSource *part = source->parts; part <= source->last; part++) {
        if (part->type->begin_verifying != NULL) {
            part->type->begin_verifying(part->source);
        }
    }
}

static bool hybrid_verify(void *opened, Error *error) {
    const HybridSource *source = opened;
    for (const PartSource *part = source->parts; part <= source->last; part++) {
        TRY(part->type->verify == NULL || part->type->verify(part->source, error));
    }
    return true;
}

typedef LIST(SplitPosition) SplitPositions;

/* The part's own, under its names for them. The caller frees the items. */
static SplitPositions positions_of(const PartSource *part, const SplitPosition *all, size_t count) {
    SplitPositions own = {0};
    for (size_t i = 0; i < count; i++) {
        if (owns_split(part, all[i].name)) {
            LIST_PUSH(&own, (SplitPosition){all[i].name + part->prefix_length, all[i].position});
        }
    }
    return own;
}

static void hybrid_committed(void *opened, const SplitPosition *positions, size_t count) {
    const HybridSource *source = opened;
    for (const PartSource *part = source->parts; part <= source->last; part++) {
        const SplitPositions own = positions_of(part, positions, count);
        if (own.count > 0 && part->type->committed != NULL) {
            part->type->committed(part->source, own.items, own.count);
        }
        free(own.items);
    }
}

/* The other parts are bounded, so their ends are known. */
static void hybrid_measure(void *opened, SplitPosition *splits, size_t count) {
    const PartSource *part = ((const HybridSource *)opened)->last;
    const SplitPositions own = positions_of(part, splits, count);
    if (own.count > 0 && part->type->measure != NULL) {
        part->type->measure(part->source, own.items, own.count);
    }
    for (size_t i = 0, next = 0; next < own.count; i++) {
        if (owns_split(part, splits[i].name)) {
            splits[i].position = own.items[next++].position;
        }
    }
    free(own.items);
}

static void hybrid_locate(void *opened, const Split *split, int64_t offset, Buffer *text) {
    const PartSource *part = part_of(opened, split);
    const Split own = {.name = split->name + part->prefix_length};
    if (part->type->locate != NULL) {
        part->type->locate(part->source, &own, offset, text);
    }
}

static void hybrid_close_split(void *opened, Split *split) {
    const PartSource *part = part_of(opened, split);
    Split *own = split->cursor;
    if (own->cursor != NULL && part->type->close_split != NULL) {
        part->type->close_split(part->source, own);
    }
}

static void hybrid_close_reader(void *opened) {
    HybridReader *reader = opened;
    for (size_t i = 0; i < reader->source->part_count; i++) {
        reader->source->parts[i].type->close_reader(reader->readers[i]);
    }
    free((void *)reader->readers);
    free(reader);
}

static void hybrid_close(void *opened) {
    HybridSource *source = opened;
    for (const PartSource *part = source->parts; part <= source->last; part++) {
        if (part->source != NULL) {
            part->type->close(part->source);
        }
    }
    kafka_sequel_free(&source->sequel);
    arena_free(&source->arena);
    free(source);
}

const SourceType hybrid_source_type = {
    .is_bounded = hybrid_is_bounded,
    .discovery_interval_ms = hybrid_discovery_interval_ms,
    .position_unit = "position",
    .open = hybrid_open,
    .discover = hybrid_discover,
    .place = hybrid_place,
    .move_sequel = hybrid_move_sequel,
    .open_reader = hybrid_open_reader,
    .read = hybrid_read,
    .wind_down = hybrid_wind_down,
    .begin_verifying = hybrid_begin_verifying,
    .verify = hybrid_verify,
    .committed = hybrid_committed,
    .measure = hybrid_measure,
    .locate = hybrid_locate,
    .close_split = hybrid_close_split,
    .close_reader = hybrid_close_reader,
    .close = hybrid_close,
};
