#include "app/infer/sample.h"

#include "runtime/base/mapped_file.h"

#define CHUNK_RECORDS 1024
#define CHUNK_BYTES (128 * KIB)
#define HEAD_RECORDS 1000
#define MOST_HEAD_BYTES (4 * MIB)

typedef struct Visit {
    FormatChoice format;
    size_t left_count;
    SampleVisitor *visit;
    void *context;
    bool starts_part;
    Arena copies;
    Slice records[CHUNK_RECORDS];
} Visit;

Sample sample_of_text(Arena *arena, Slice text) {
    Sample sample = {0};
    ARENA_PUSH(arena, &sample.parts, (SamplePart){text});
    return sample;
}

static void show_chunk(Visit *visit, size_t count) {
    if (count > 0) {
        visit->visit(visit->context, &(SampleChunk){visit->records, count, visit->starts_part});
        visit->starts_part = false;
        visit->left_count -= count;
    }
    arena_reset(&visit->copies);
}

static SampleEnd visit_messages(Visit *visit, const SamplePart *part) {
    size_t next = 0;
    while (next < part->messages.count && visit->left_count > 0) {
        const size_t most = MIN(part->messages.count - next, visit->left_count);
        const size_t count = MIN(most, CHUNK_RECORDS);
        for (size_t i = 0; i < count; i++) {
            visit->records[i] = arena_slice_padded(&visit->copies, part->messages.items[next++],
                                                   RECORD_PADDING_BYTES);
        }
        show_chunk(visit, count);
    }
    return next < part->messages.count ? SAMPLE_HAS_MORE : SAMPLE_EXHAUSTED;
}

static SampleEnd visit_text(Visit *visit, const SamplePart *part) {
    const size_t most_bytes = RECORD_MOST_BYTES + strlen("\r\n");
    size_t wanted_bytes = CHUNK_BYTES;
    Slice rest = part->text;
    while (rest.length > 0 && visit->left_count > 0) {
        const Slice window = {rest.data, MIN(rest.length, wanted_bytes)};
        Framing framing = {arena_slice_padded(&visit->copies, window, RECORD_PADDING_BYTES),
                           .is_file_start = rest.length == part->text.length,
                           .is_file_end = window.length == rest.length && !part->is_cut,
                           .records = visit->records,
                           .most_records = MIN(visit->left_count, CHUNK_RECORDS)};
        mapped_files_note_read(window.length);
        visit->format.format->frame(visit->format.config, &framing);
        show_chunk(visit, framing.record_count);
        rest = slice_skip(rest, framing.consumed_bytes);
        if (framing.consumed_bytes == 0 && window.length == most_bytes) {
            return SAMPLE_HAS_LONG_RECORD;
        }
        if (framing.consumed_bytes == 0 && window.length == rest.length) {
            break;
        }
        wanted_bytes = framing.consumed_bytes > 0 ? CHUNK_BYTES : MIN(2 * wanted_bytes, most_bytes);
    }
    return rest.length > 0 ? SAMPLE_HAS_MORE : SAMPLE_EXHAUSTED;
}

SampleEnd sample_visit(const Sample *sample, FormatChoice format, size_t most_records,
                       SampleVisitor *visit, void *context) {
    const size_t limit = sample->most_records > 0 ? sample->most_records : SIZE_MAX;
    Visit state = {format, MIN(most_records, limit), visit, context};
    SampleEnd end = SAMPLE_EXHAUSTED;
    for (size_t i = 0; end == SAMPLE_EXHAUSTED && i < sample->parts.count; i++) {
        const SamplePart *part = &sample->parts.items[i];
        state.starts_part = true;
        end = sample->is_messages ? visit_messages(&state, part) : visit_text(&state, part);
    }
    arena_free(&state.copies);
    return end == SAMPLE_EXHAUSTED && sample->is_partial ? SAMPLE_HAS_MORE : end;
}

typedef struct Head {
    Arena *arena;
    SampleRecords records;
    size_t bytes;
} Head;

static void keep_records(void *context, const SampleChunk *chunk) {
    Head *head = context;
    for (size_t i = 0; i < chunk->count && head->bytes < MOST_HEAD_BYTES; i++) {
        ARENA_PUSH(head->arena, &head->records,
                   arena_slice_padded(head->arena, chunk->records[i], RECORD_PADDING_BYTES));
        head->bytes += chunk->records[i].length;
    }
}

SampleRecords sample_head(Arena *arena, const Sample *sample, FormatChoice format) {
    Head head = {arena};
    sample_visit(sample, format, HEAD_RECORDS, keep_records, &head);
    return head.records;
}
