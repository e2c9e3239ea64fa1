#include "connectors/prometheus/samples.h"

#include "runtime/base/wire.h"
#include "runtime/data/value_text.h"
#include "runtime/text/json_text.h"
#include "runtime/types/number_text.h"

#include <ctype.h>
#include <endian.h>
#include <inttypes.h>

#define NAME_LABEL "__name__"
#define TIME_BIAS (UINT64_C(1) << 63)
#define KEY_EXTRA_BYTES (sizeof(uint32_t) + sizeof(uint64_t))

typedef struct Label {
    Slice name;
    Slice value;
} Label;

typedef struct SampleEncoder {
    const PrometheusConfig *config;
    const Type *row;
    const TimeZone *zone;
    LIST(Label) labels; /* Of one row, by name. */
    Buffer text;
} SampleEncoder;

Sample sample_of_item(const ShippedItem *item) {
    const Slice key = item->key;
    return (Sample){
        {key.data + sizeof(uint32_t), key.length - KEY_EXTRA_BYTES},
        (int64_t)(be64toh(load_u64(key.data + key.length - sizeof(uint64_t))) ^ TIME_BIAS),
        item->value};
}

static Slice read_field(WireReader *reader) {
    wire_get_byte(reader);
    return wire_get_slice(reader);
}

void sample_describe(const ShippedItem *item, Buffer *text) {
    const Sample sample = sample_of_item(item);
    const char *separator = "{";
    for (WireReader labels = {sample.labels}; labels.rest.length > 0; separator = ",") {
        WireReader label = {read_field(&labels)};
        buffer_append_text(text, separator);
        buffer_append_slice(text, read_field(&label));
        buffer_append_char(text, '=');
        json_write_text(text, read_field(&label));
    }
    double value = 0;
    memcpy(&value, sample.value.data, sizeof(value));
    buffer_append_text(text, "} ");
    buffer_commit(text, double_write(buffer_reserve(text, NUMBER_TEXT_BYTES), value));
    buffer_printf(text, " %" PRId64, sample.time_ms);
}

void *samples_open_encoder(const SinkContext *context) {
    SampleEncoder *encoder = MEMORY_NEW(SampleEncoder, 1);
    *encoder = (SampleEncoder){context->access->table->config, context->access->row,
                               context->settings->time_zone};
    return encoder;
}

void samples_close_encoder(void *untyped_encoder) {
    SampleEncoder *encoder = untyped_encoder;
    free(encoder->labels.items);
    buffer_free(&encoder->text);
    free(encoder);
}

/* Servers drop a series with any other name, and some say nothing of it. */
static bool is_valid_name(Slice name, bool takes_colons) {
    for (size_t i = 0; i < name.length; i++) {
        const uint8_t byte = (uint8_t)name.data[i];
        TRY(isalpha(byte) || byte == '_' || (i > 0 && isdigit(byte)) ||
            (takes_colons && byte == ':'));
    }
    return name.length > 0;
}

static Slice text_of(SampleEncoder *encoder, Arena *arena, const Vector *vector, size_t row) {
    if (vector_is_null(vector, row)) {
        return SLICE("");
    }
    if (type_is_text(vector->type)) {
        return vector->strings[row];
    }
    encoder->text.length = 0;
    value_format(vector, row, encoder->zone, &encoder->text);
    return arena_slice(arena, buffer_slice(&encoder->text));
}

/* An empty label is the same as none. Returns why it cannot be added, or NULL. */
static const char *add_label(SampleEncoder *encoder, Arena *arena, Label label) {
    if (label.value.length == 0) {
        return NULL;
    }
    size_t place = encoder->labels.count;
    int order = 1;
    while (place > 0 &&
           (order = slice_compare(label.name, encoder->labels.items[place - 1].name)) < 0) {
        place--;
    }
    if (order == 0) {
        return arena_printf(arena, "it has the label %.*s twice", SLICE_SHOWN(label.name));
    }
    LIST_INSERT(&encoder->labels, place, label);
    return NULL;
}

static const char *add_labels_of_map(SampleEncoder *encoder, Arena *arena, const Vector *map,
                                     size_t row) {
    const ListRange range = vector_is_null(map, row) ? (ListRange){0} : map->lists[row];
    const char *refusal = NULL;
    for (size_t at = range.start; refusal == NULL && at < range.start + range.length; at++) {
        const Label label = {text_of(encoder, arena, &map->children[0], at),
                             text_of(encoder, arena, &map->children[1], at)};
        refusal =
            is_valid_name(label.name, false)
                ? add_label(encoder, arena, label)
                : arena_printf(arena, "\"%.*s\" cannot be a label's name", SLICE_SHOWN(label.name));
    }
    return refusal;
}

static const char *gather_labels(SampleEncoder *encoder, Arena *arena, const Batch *batch,
                                 size_t row) {
    const PrometheusConfig *config = encoder->config;
    const Slice name = text_of(encoder, arena, &batch->columns[config->name_column], row);
    if (!is_valid_name(name, true)) {
        return arena_printf(arena, "\"%.*s\" cannot be a metric's name", SLICE_SHOWN(name));
    }
    encoder->labels.count = 0;
    const char *refusal = add_label(encoder, arena, (Label){SLICE(NAME_LABEL), name});
    for (size_t i = 0; refusal == NULL && i < config->label_columns.count; i++) {
        const size_t index = config->label_columns.items[i];
        const Vector *column = &batch->columns[index];
        refusal = column->type->kind == TYPE_MAP
                      ? add_labels_of_map(encoder, arena, column, row)
                      : add_label(encoder, arena,
                                  (Label){slice_of(encoder->row->fields[index].name),
                                          text_of(encoder, arena, column, row)});
    }
    return refusal;
}

static size_t field_size(size_t length) {
    return 1 + varint_size(length) + length;
}

static char *write_field(char *to, char tag, Slice bytes) {
    *to = tag;
    return bytes_copy(varint_write(to + 1, bytes.length), bytes.data, bytes.length);
}

static Slice key_of(const SampleEncoder *encoder, Arena *arena, int64_t time_ms) {
    size_t length = 0;
    for (size_t i = 0; i < encoder->labels.count; i++) {
        const Label *label = &encoder->labels.items[i];
        length += field_size(field_size(label->name.length) + field_size(label->value.length));
    }
    char *key = arena_bytes(arena, length + KEY_EXTRA_BYTES);
    char *to = mempcpy(key, &(uint32_t){htobe32((uint32_t)length)}, sizeof(uint32_t));
    for (size_t i = 0; i < encoder->labels.count; i++) {
        const Label *label = &encoder->labels.items[i];
        *to = PROTOBUF_FIRST;
        to = varint_write(to + 1, field_size(label->name.length) + field_size(label->value.length));
        to = write_field(write_field(to, PROTOBUF_FIRST, label->name), PROTOBUF_SECOND,
                         label->value);
    }
    memcpy(to, &(uint64_t){htobe64((uint64_t)time_ms ^ TIME_BIAS)}, sizeof(uint64_t));
    return (Slice){key, length + KEY_EXTRA_BYTES};
}

static double number_of(SampleEncoder *encoder, Arena *arena, const Vector *column, size_t row) {
    if (column->type->kind == TYPE_DECIMAL) {
        double value = 0;
        return double_parse(text_of(encoder, arena, column, row), &value) ? value : 0;
    }
    return type_layout(column->type) == LAYOUT_DOUBLE ? column->doubles[row]
                                                      : (double)column->ints[row];
}

/* A TIMESTAMP is what the clock on the wall showed in the job's zone. */
static int64_t time_of(const SampleEncoder *encoder, const Vector *column, size_t row) {
    if (column->type->kind == TYPE_BIGINT) {
        return column->ints[row];
    }
    const int64_t millis = vector_timestamp(column, row).millis;
    return column->type->kind == TYPE_TIMESTAMP ? time_zone_to_epoch(encoder->zone, millis)
                                                : millis;
}

bool samples_encode(void *untyped_encoder, Arena *arena, const Batch *batch, StoreItem *items,
                    Error *error) {
    SampleEncoder *encoder = untyped_encoder;
    const Vector *values = &batch->columns[encoder->config->value_column];
    const Vector *times = &batch->columns[encoder->config->time_column];
    double *numbers = ARENA_ARRAY(arena, double, batch->row_count);
    for (size_t row = 0; row < batch->row_count; row++) {
        StoreItem *item = &items[row];
        item->refusal = vector_is_null(values, row) || vector_is_null(times, row)
                            ? "a sample's value and time cannot be NULL"
                            : gather_labels(encoder, arena, batch, row);
        if (item->refusal == NULL) {
            numbers[row] = number_of(encoder, arena, values, row);
            item->key = key_of(encoder, arena, time_of(encoder, times, row));
            item->value = (Slice){(const char *)&numbers[row], sizeof(double)};
        }
    }
    return true;
}

bool samples_is_label_name(const char *name) {
    return is_valid_name(slice_of(name), false);
}
