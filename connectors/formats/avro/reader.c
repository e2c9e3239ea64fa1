#include "connectors/formats/avro/reader.h"

#include "connectors/formats/avro/binary.h"
#include "runtime/text/byte_scan.h"
#include "runtime/types/decimal.h"

#include <inttypes.h>

#define UUID_TEXT_BYTES 36

typedef struct Reading {
    AvroInput input;
    Arena *arena;
    const AvroStep *failed; /* The innermost. */
} Reading;

static const char *run_steps(Reading *reading, const AvroStep *step, size_t count, size_t row,
                             const char *at);

static const char *refuse_range(Reading *reading, const AvroStep *step, int64_t value) {
    return avro_fail(&reading->input,
                     arena_printf(reading->arena, "%" PRId64 " is out of the range of %s", value,
                                  type_text(reading->arena, step->vector->type)));
}

ALWAYS_INLINE const char *read_integer(Reading *reading, const AvroStep *step, size_t row,
                                       const char *at) {
    int64_t value = 0;
    at = avro_read_long(&reading->input, at, &value);
    if (UNLIKELY(value < step->least || value > step->most) && at != NULL) {
        return refuse_range(reading, step, value);
    }
    step->vector->ints[row] = value;
    return at;
}

static const char *read_integer_as_floating(Reading *reading, const AvroStep *step, size_t row,
                                            const char *at) {
    int64_t value = 0;
    at = avro_read_long(&reading->input, at, &value);
    step->vector->doubles[row] =
        step->vector->type->kind == TYPE_FLOAT ? (double)(float)value : (double)value;
    return at;
}

static const char *read_scaled_time(Reading *reading, const AvroStep *step, size_t row,
                                    const char *at) {
    int64_t value = 0;
    at = avro_read_long(&reading->input, at, &value);
    const Timestamp time = timestamp_from_nanos((Int128)value * avro_nanos_per_unit(step->schema));
    if (UNLIKELY(time.millis < step->least || time.millis > step->most) && at != NULL) {
        return refuse_range(reading, step, value);
    }
    if (step->vector->type->kind == TYPE_TIME) {
        step->vector->ints[row] = time.millis;
    } else {
        vector_set_timestamp(step->vector, row, time);
    }
    return at;
}

ALWAYS_INLINE const char *read_boolean(Reading *reading, const AvroStep *step, size_t row,
                                       const char *at) {
    if (UNLIKELY((uint8_t)*at > 1) && at < reading->input.end) {
        return avro_fail(&reading->input, "a boolean is neither 0 nor 1");
    }
    step->vector->bools[row] = *at & 1;
    return avro_reach(&reading->input, at + 1);
}

ALWAYS_INLINE const char *read_float(Reading *reading, const AvroStep *step, size_t row,
                                     const char *at) {
    float value;
    memcpy(&value, at, sizeof(value));
    step->vector->doubles[row] = value;
    return avro_reach(&reading->input, at + sizeof(value));
}

ALWAYS_INLINE const char *read_double(Reading *reading, const AvroStep *step, size_t row,
                                      const char *at) {
    memcpy(&step->vector->doubles[row], at, sizeof(double));
    return avro_reach(&reading->input, at + sizeof(double));
}

ALWAYS_INLINE bool is_short_ascii(Slice text) {
    const uint32_t high_bits =
        lanes_join_bits(text_load(text.data), text_load(text.data + sizeof(TextLanes)));
    return text.length <= BITS_BYTES && (high_bits & low_bits(text.length)) == 0;
}

ALWAYS_INLINE const char *read_text(Reading *reading, Slice *value, const char *at) {
    Slice text;
    at = avro_read_sized(&reading->input, at, &text);
    if (UNLIKELY(at == NULL)) {
        return NULL;
    }
    if (!is_short_ascii(text) && UNLIKELY(!byte_scanner_fastest()->is_utf8(text))) {
        return avro_fail(&reading->input, fault_not_utf8(reading->arena, text));
    }
    *value = text;
    return at;
}

ALWAYS_INLINE const char *read_bytes(Reading *reading, const AvroStep *step, Slice *value,
                                     const char *at) {
    return step->schema->kind == AVRO_FIXED
               ? avro_read_fixed(&reading->input, at, step->schema->size, value)
               : avro_read_sized(&reading->input, at, value);
}

static const char *read_uuid(Reading *reading, const AvroStep *step, size_t row, const char *at) {
    Slice bytes = {0};
    at = read_bytes(reading, step, &bytes, at);
    char *text = arena_bytes(reading->arena, UUID_TEXT_BYTES);
    size_t length = 0;
    for (size_t i = 0; i < bytes.length; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10) {
            text[length++] = '-';
        }
        text[length++] = "0123456789abcdef"[(uint8_t)bytes.data[i] >> 4];
        text[length++] = "0123456789abcdef"[bytes.data[i] & 0xf];
    }
    step->vector->strings[row] = (Slice){text, length};
    return at;
}

static const char *read_enum(Reading *reading, const AvroStep *step, size_t row, const char *at) {
    size_t index = 0;
    at = avro_read_index(&reading->input, at, step->schema->symbols.count, &index);
    if (at == NULL) {
        return NULL;
    }
    if (step->symbols[index].data == NULL) {
        return avro_fail(&reading->input,
                         arena_printf(reading->arena, "the reader's enum lacks %s, and a default",
                                      step->schema->symbols.items[index]));
    }
    step->vector->strings[row] = arena_slice(reading->arena, step->symbols[index]);
    return at;
}

/* From big-endian two's complement. False if it has more than 128 bits. */
ALWAYS_INLINE bool unscaled_of(Slice bytes, Int128 *result) {
    if (LIKELY(bytes.length >= 1 && bytes.length <= sizeof(int64_t))) {
        *result = (int64_t)__builtin_bswap64(load_u64(bytes.data)) >> (64 - 8 * bytes.length);
        return true;
    }
    Int128 value = bytes.length == 0 ? 0 : (int8_t)bytes.data[0];
    for (size_t i = 1; i < bytes.length; i++) {
        TRY(!__builtin_mul_overflow(value, 256, &value));
        value |= (uint8_t)bytes.data[i];
    }
    *result = value;
    return true;
}

ALWAYS_INLINE const char *read_decimal(Reading *reading, const AvroStep *step, size_t row,
                                       const char *at) {
    Slice bytes;
    at = read_bytes(reading, step, &bytes, at);
    if (UNLIKELY(at == NULL)) {
        return NULL;
    }
    const Type *type = step->vector->type;
    Int128 value = 0;
    if (UNLIKELY(!unscaled_of(bytes, &value) ||
                 (step->scale != type->scale &&
                  !decimal_rescale(value, step->scale, type->scale, &value)) ||
                 !decimal_fits(value, type->precision))) {
        return avro_fail(&reading->input,
                         arena_printf(reading->arena, "the decimal has too many digits for %s",
                                      type_text(reading->arena, type)));
    }
    step->vector->wides[row] = value;
    return at;
}

static const char *read_item(Reading *reading, const AvroStep *step, size_t row, const char *at) {
    const size_t element = column_builder_add_element(step->column, reading->arena, row);
    if (step->schema->kind == AVRO_MAP) {
        Vector *keys = &step->vector->children[0];
        keys->nulls[element] = 0;
        at = read_text(reading, &keys->strings[element], at);
    }
    return at == NULL ? NULL : run_steps(reading, step->children, 1, element, at);
}

static const char *read_list(Reading *reading, const AvroStep *step, size_t row, const char *at) {
    size_t count = 0;
    column_builder_begin_list(step->column, row);
    while (at != NULL && (at = avro_read_block(&reading->input, at, &count)) != NULL && count > 0) {
        for (size_t i = 0; at != NULL && i < count; i++) {
            at = read_item(reading, step, row, at);
        }
    }
    return at;
}

static const char *read_union(Reading *reading, const AvroStep *step, size_t row, const char *at) {
    size_t branch = 0;
    at = avro_read_index(&reading->input, at, step->child_count, &branch);
    return at == NULL ? NULL : run_steps(reading, &step->children[branch], 1, row, at);
}

static const char *read_default(Reading *reading, const AvroStep *step, size_t row,
                                const char *at) {
    const AvroInput outer = reading->input;
    const Slice bytes =
        arena_slice_padded(reading->arena, step->default_bytes, RECORD_PADDING_BYTES);
    reading->input = (AvroInput){bytes.data + bytes.length, bytes.length};
    if (run_steps(reading, step->children, 1, row, bytes.data) == NULL) {
        return NULL;
    }
    reading->input = outer;
    return at;
}

ALWAYS_INLINE const char *read_value(Reading *reading, const AvroStep *step, size_t row,
                                     const char *at) {
    step->vector->nulls[row] = 0;
    switch (step->action) {
    case ACTION_BOOLEAN:
        return read_boolean(reading, step, row, at);
    case ACTION_INTEGER:
        return read_integer(reading, step, row, at);
    case ACTION_INTEGER_AS_FLOATING:
        return read_integer_as_floating(reading, step, row, at);
    case ACTION_FLOAT:
        return read_float(reading, step, row, at);
    case ACTION_DOUBLE:
        return read_double(reading, step, row, at);
    case ACTION_TEXT:
        return read_text(reading, &step->vector->strings[row], at);
    case ACTION_BYTES:
        return read_bytes(reading, step, &step->vector->strings[row], at);
    case ACTION_UUID:
        return read_uuid(reading, step, row, at);
    case ACTION_ENUM:
        return read_enum(reading, step, row, at);
    case ACTION_DECIMAL:
        return read_decimal(reading, step, row, at);
    case ACTION_SCALED_TIME:
        return read_scaled_time(reading, step, row, at);
    case ACTION_RECORD:
        return run_steps(reading, step->children, step->child_count, row, at);
    default:
        return read_list(reading, step, row, at);
    }
}

ALWAYS_INLINE const char *run_step(Reading *reading, const AvroStep *step, size_t row,
                                   const char *at) {
    int64_t number;
    Slice bytes;
    switch (step->action) {
    case ACTION_NOTHING:
        return at;
    case ACTION_FAULT:
        return avro_fail(&reading->input, arena_strdup(reading->arena, step->fault));
    case ACTION_SKIP:
        return avro_skip(&reading->input, at, step->schema);
    case ACTION_SKIP_NUMBER:
        return avro_read_long(&reading->input, at, &number);
    case ACTION_SKIP_SIZED:
        return avro_read_sized(&reading->input, at, &bytes);
    case ACTION_UNION:
        return read_union(reading, step, row, at);
    case ACTION_DEFAULT:
        return read_default(reading, step, row, at);
    default:
        return read_value(reading, step, row, at);
    }
}

ALWAYS_INLINE const char *run_optional(Reading *reading, const AvroStep *step, size_t row,
                                       const char *at) {
    if (step->is_optional) {
        if (UNLIKELY(at == reading->input.end)) {
            return avro_fail(&reading->input, avro_cut_off);
        }
        const char tag = *at++;
        if (tag != step->value_tag) {
            return tag == step->null_tag ? at : avro_fail(&reading->input, avro_unknown_index);
        }
    }
    return run_step(reading, step, row, at);
}

static const char *run_steps(Reading *reading, const AvroStep *step, size_t count, size_t row,
                             const char *at) {
    for (const AvroStep *end = step + count; step < end; step++) {
        at = run_optional(reading, step, row, at);
        if (UNLIKELY(at == NULL)) {
            reading->failed = reading->failed != NULL ? reading->failed : step;
            return NULL;
        }
    }
    return at;
}

void avro_read_record(const AvroStep *plan, Slice bytes, size_t record, Faults *faults) {
    Arena *arena = faults->arena;
    Reading reading = {{bytes.data + bytes.length, bytes.length + AVRO_SPARE_ITEMS}, arena};
    const char *after = run_steps(&reading, plan, 1, record, bytes.data);
    if (UNLIKELY(after == NULL)) {
        const char *path = reading.failed->path;
        faults_add(faults, record, path == NULL ? NULL : arena_strdup(arena, path),
                   reading.input.fault);
    } else if (UNLIKELY(after < reading.input.end)) {
        faults_add(faults, record, NULL,
                   arena_printf(arena, "%td bytes follow its last field, so it has another schema",
                                reading.input.end - after));
    }
}
