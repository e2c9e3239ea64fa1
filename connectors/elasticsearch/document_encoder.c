/* Makes the items that elasticsearch.h describes. */
#include "connectors/elasticsearch/elasticsearch.h"
#include "connectors/formats/faults.h"
#include "connectors/joined_key.h"
#include "runtime/io/encoded_rows.h"
#include "runtime/text/json_text.h"

/* One longer id would make the server refuse its whole request. */
#define MOST_ID_BYTES 512

typedef struct DocumentEncoder {
    const Table *table;
    const ElasticsearchConfig *config;
    const TimeZone *zone;
    void *json;
    Buffer documents;
    Buffer index;       /* The last row's, which the next tends to share. */
    const char *fault;  /* Of that name. */
    Buffer key;         /* Begins with the action and that name. */
    size_t head_length; /* Of that beginning; 0 before the first row. */
    Buffer text;
    Buffer part;
} DocumentEncoder;

void *document_encoder_open(const SinkContext *context) {
    const Table *table = context->access->table;
    const ElasticsearchConfig *config = table->config;
    const Format *format = config->format.format;
    DocumentEncoder *encoder = MEMORY_NEW(DocumentEncoder, 1);
    *encoder =
        (DocumentEncoder){table, config, context->settings->time_zone,
                          format->encoder->open(format, config->format.config, table->row, "")};
    return encoder;
}

void document_encoder_close(void *untyped_encoder) {
    DocumentEncoder *encoder = untyped_encoder;
    encoder->config->format.format->encoder->close(encoder->json);
    buffer_free(&encoder->documents);
    buffer_free(&encoder->index);
    buffer_free(&encoder->key);
    buffer_free(&encoder->text);
    buffer_free(&encoder->part);
    free(encoder);
}

static const char *action_of(const DocumentEncoder *encoder) {
    if (encoder->table->primary_key_count == 0) {
        return ACTION_CREATE;
    }
    return encoder->config->upsert_mode == UPSERT_MERGE ? ACTION_UPDATE : ACTION_INDEX;
}

static void choose_index(DocumentEncoder *encoder, const Batch *batch, size_t row) {
    const IndexPattern *pattern = &encoder->config->index_pattern;
    encoder->text.length = 0;
    index_pattern_write(pattern, batch, row, encoder->zone, &encoder->text);
    const Slice name = buffer_slice(&encoder->text);
    if (encoder->head_length > 0 && slice_equal(name, buffer_slice(&encoder->index))) {
        return;
    }
    encoder->index.length = 0;
    buffer_append_slice(&encoder->index, name);
    encoder->fault = index_name_fault(pattern, name);
    encoder->key.length = 0;
    buffer_append_text(&encoder->key, action_of(encoder));
    buffer_append_text(&encoder->key, ":{\"_index\":");
    json_write_text(&encoder->key, name);
    encoder->head_length = encoder->key.length;
}

/* Borrowed until the next row. */
static Slice spell_id(DocumentEncoder *encoder, const Batch *batch, size_t row) {
    const Table *table = encoder->table;
    const size_t last = table->primary_key_count - 1;
    encoder->text.length = 0;
    for (size_t i = 0; i < last; i++) {
        encoder->part.length = 0;
        index_name_spell(&batch->columns[table->primary_key[i]], row, &encoder->part);
        joined_key_append(&encoder->text, buffer_slice(&encoder->part),
                          encoder->config->key_delimiter);
    }
    index_name_spell(&batch->columns[table->primary_key[last]], row, &encoder->text);
    return buffer_slice(&encoder->text);
}

/* Returns why the row has no place in the store, or NULL. */
static const char *write_key(DocumentEncoder *encoder, Arena *arena, const Batch *batch,
                             size_t row) {
    choose_index(encoder, batch, row);
    if (encoder->fault != NULL) {
        return arena_printf(arena, "%s cannot name an index: %s",
                            fault_quote(arena, buffer_slice(&encoder->index)), encoder->fault);
    }
    encoder->key.length = encoder->head_length;
    if (encoder->table->primary_key_count == 0) {
        return NULL;
    }
    const Slice id = spell_id(encoder, batch, row);
    if (id.length == 0 || id.length > MOST_ID_BYTES) {
        return arena_printf(arena, "a document's id must have from 1 to %d bytes, but %s has %zu",
                            MOST_ID_BYTES, fault_quote(arena, id), id.length);
    }
    buffer_append_slice(&encoder->key, SLICE(",\"_id\":"));
    json_write_text(&encoder->key, id);
    return NULL;
}

bool document_encoder_encode(void *untyped_encoder, Arena *arena, const Batch *batch,
                             StoreItem *items, Error *error) {
    DocumentEncoder *encoder = untyped_encoder;
    EncodedRows rows;
    encoder->documents.length = 0;
    TRY(encode_rows(encoder->config->format.format, encoder->json, arena, batch,
                    &encoder->documents, &rows, error));
    const size_t *ends = rows.ends;
    for (size_t row = 0; row < batch->row_count; row++) {
        StoreItem *item = &items[row];
        const char *refusal = write_key(encoder, arena, batch, row);
        if (refusal == NULL && !item->is_deletion) {
            refusal = encoded_misfit(&rows, row);
        }
        if (refusal != NULL) {
            /* What was never stored need not be deleted. */
            item->is_omitted = item->is_deletion;
            item->refusal = item->is_deletion ? NULL : refusal;
            continue;
        }
        const size_t start = row == 0 ? 0 : ends[row - 1];
        item->key = arena_slice(arena, buffer_slice(&encoder->key));
        item->value =
            (Slice){encoder->documents.data + start, item->is_deletion ? 0 : ends[row] - start};
    }
    return true;
}
