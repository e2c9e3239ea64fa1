#include "connectors/hbase/hbase_bytes.h"

#include "connectors/formats/faults.h"
#include "runtime/text/utf8.h"
#include "runtime/types/decimal.h"

#define SCALE_BYTES 4
/* Of 0000-01-01 and 9999-12-31. */
#define FIRST_DAY INT64_C(-719528)
#define LAST_DAY INT64_C(2932896)

bool hbase_bytes_can_hold(const Type *type) {
    return !type_is_nested(type) && !(type_is_timestamp(type) && type->precision > 3);
}

static size_t width_of(TypeKind kind) {
    switch (kind) {
    case TYPE_BOOLEAN:
    case TYPE_TINYINT:
        return 1;
    case TYPE_SMALLINT:
        return 2;
    case TYPE_INT:
    case TYPE_FLOAT:
    case TYPE_DATE:
    case TYPE_TIME:
    case TYPE_INTERVAL_MONTHS:
        return 4;
    default:
        return 8;
    }
}

/* Numbers are big-endian, in two's complement. */
static Slice write_number(char *to, Int128 number, size_t width) {
    for (size_t i = 0; i < width; i++) {
        to[i] = (char)(number >> 8 * (width - 1 - i));
    }
    return (Slice){to, width};
}

static Int128 read_number(Slice bytes) {
    UInt128 bits = (int8_t)bytes.data[0] < 0 ? ~(UInt128)0 : 0;
    for (size_t i = 0; i < bytes.length; i++) {
        bits = bits << 8 | (uint8_t)bytes.data[i];
    }
    return (Int128)bits;
}

/* Its scale, and then its unscaled value in as few bytes as hold it. */
static Slice write_decimal(char *to, Int128 value, int scale) {
    size_t width = 1;
    while ((value < 0 ? ~value : value) >> (8 * width - 1) != 0) {
        width++;
    }
    write_number(to, scale, SCALE_BYTES);
    write_number(to + SCALE_BYTES, value, width);
    return (Slice){to, SCALE_BYTES + width};
}

typedef union FloatBits {
    float value;
    int32_t bits;
} FloatBits;

typedef union DoubleBits {
    double value;
    int64_t bits;
} DoubleBits;

static int64_t bits_of(const Vector *vector, size_t row) {
    switch (vector->type->kind) {
    case TYPE_BOOLEAN:
        return vector->bools[row] ? -1 : 0;
    case TYPE_FLOAT:
        return (FloatBits){(float)vector->doubles[row]}.bits;
    case TYPE_DOUBLE:
        return (DoubleBits){vector->doubles[row]}.bits;
    default:
        return vector->ints[row];
    }
}

Slice hbase_bytes_write(const Vector *vector, size_t row, char room[HBASE_SCALAR_BYTES]) {
    const Type *type = vector->type;
    if (type_layout(type) == LAYOUT_STRING) {
        return vector->strings[row];
    }
    return type->kind == TYPE_DECIMAL
               ? write_decimal(room, vector->wides[row], type->scale)
               : write_number(room, bits_of(vector, row), width_of(type->kind));
}

static bool read_decimal(Slice bytes, const Type *type, Int128 *value) {
    TRY(bytes.length > SCALE_BYTES && bytes.length <= HBASE_SCALAR_BYTES);
    const Int128 scale = read_number((Slice){bytes.data, SCALE_BYTES});
    const Int128 unscaled = read_number(slice_skip(bytes, SCALE_BYTES));
    return scale >= -DECIMAL_MAX_PRECISION && scale <= DECIMAL_MAX_PRECISION &&
           decimal_fits(unscaled, DECIMAL_MAX_PRECISION) &&
           decimal_rescale(unscaled, (int)scale, type->scale, value) &&
           decimal_fits(*value, type->precision);
}

static bool read_point(int64_t number, const Type *type, int64_t *value) {
    const int64_t day = type->kind == TYPE_DATE ? number : floor_divide(number, MILLIS_PER_DAY);
    TRY(type->kind == TYPE_TIME ? day == 0 : day >= FIRST_DAY && day <= LAST_DAY);
    *value = type_is_timestamp(type)
                 ? timestamp_truncate((Timestamp){number}, type->precision).millis
                 : number;
    return true;
}

static bool read_scalar(Slice bytes, Vector *vector, size_t row) {
    const Type *type = vector->type;
    if (type->kind == TYPE_DECIMAL) {
        return read_decimal(bytes, type, &vector->wides[row]);
    }
    TRY(bytes.length == width_of(type->kind));
    const int64_t number = (int64_t)read_number(bytes);
    if (type_is_point(type)) {
        return read_point(number, type, &vector->ints[row]);
    }
    if (type->kind == TYPE_BOOLEAN) {
        vector->bools[row] = number != 0;
    } else if (type->kind == TYPE_FLOAT) {
        vector->doubles[row] = (FloatBits){.bits = (int32_t)number}.value;
    } else if (type->kind == TYPE_DOUBLE) {
        vector->doubles[row] = (DoubleBits){.bits = number}.value;
    } else {
        vector->ints[row] = number;
    }
    return true;
}

const char *hbase_bytes_read(Arena *arena, Slice bytes, Vector *vector, size_t row) {
    const Type *type = vector->type;
    if (type_is_text(type) && utf8_valid_length(bytes) < bytes.length) {
        return fault_not_utf8(arena, bytes);
    }
    if (type_layout(type) == LAYOUT_STRING) {
        vector->strings[row] = bytes;
        return NULL;
    }
    return read_scalar(bytes, vector, row)
               ? NULL
               : arena_printf(arena, "the %zu bytes %s are no %s as HBase's Bytes.toBytes() has it",
                              bytes.length, fault_quote(arena, bytes), type_text(arena, type));
}
