/* Casts to numbers, BOOLEAN and intervals. */
#include "operators/expr/casts/casts.h"
#include "operators/expr/coercion.h"
#include "runtime/text/trim.h"
#include "runtime/types/decimal.h"
#include "runtime/types/number_text.h"

#include <ctype.h>
#include <strings.h>

static inline void set_integer(Call *call, size_t row, Int128 value, int64_t most) {
    if (LIKELY(value <= most && value >= -most - 1)) {
        call->result.ints[row] = (int64_t)value;
    } else {
        cast_fail_range(call, row);
    }
}

static void narrow_integer(Call *call) {
    const int64_t most = type_integer_max(call->result.type->kind);
    FOR_EACH_VALUE(call, row) {
        set_integer(call, row, call->args[0].ints[row], most);
    }
}

static void decimal_to_integer(Call *call) {
    const int64_t most = type_integer_max(call->result.type->kind);
    const Int128 one = decimal_powers[call->args[0].type->scale];
    FOR_EACH_VALUE(call, row) {
        set_integer(call, row, call->args[0].wides[row] / one, most);
    }
}

static void double_to_integer(Call *call) {
    const int64_t most = type_integer_max(call->result.type->kind);
    FOR_EACH_VALUE(call, row) {
        const double value = call->args[0].doubles[row];
        if (value >= -0x1p63 && value < 0x1p63) {
            set_integer(call, row, (int64_t)value, most);
        } else {
            cast_fail_range(call, row);
        }
    }
}

/* Flink also takes a fraction, and drops it. */
static bool parse_truncating(Slice text, int64_t *value) {
    size_t point = text.length;
    while (point > 0 && isdigit((unsigned char)text.data[point - 1])) {
        point--;
    }
    if (point == 0 || text.data[point - 1] != '.') {
        return integer_parse(text, value);
    }
    const Slice whole = {text.data, point - 1};
    const bool is_sign = whole.length == 1 && (whole.data[0] == '-' || whole.data[0] == '+');
    *value = 0;
    return whole.length == 0 || is_sign ? point < text.length : integer_parse(whole, value);
}

static void text_to_integer(Call *call) {
    const int64_t most = type_integer_max(call->result.type->kind);
    FOR_EACH_VALUE(call, row) {
        const Slice text = call->args[0].strings[row];
        int64_t value = 0;
        if (LIKELY(integer_parse(text, &value)) || parse_truncating(text_trim(text), &value)) {
            set_integer(call, row, value, most);
        } else {
            cast_fail_malformed(call, row);
        }
    }
}

static void integer_to_decimal(Call *call) {
    const Type *type = call->result.type;
    const UInt128 one = (UInt128)decimal_powers[type->scale];
    const int32_t whole_digits = type_whole_digits(type);
    FOR_EACH_VALUE(call, row) {
        const Int128 value = call->args[0].ints[row];
        call->result.wides[row] = (Int128)((UInt128)value * one);
        if (UNLIKELY(!decimal_fits(value, whole_digits))) {
            cast_fail_range(call, row);
        }
    }
}

static void decimal_to_decimal(Call *call) {
    const Type *to = call->result.type;
    const int32_t from_scale = call->args[0].type->scale;
    FOR_EACH_VALUE(call, row) {
        Int128 *value = &call->result.wides[row];
        if (!decimal_rescale(call->args[0].wides[row], from_scale, to->scale, value) ||
            !decimal_fits(*value, to->precision)) {
            cast_fail_range(call, row);
        }
    }
}

static void double_to_decimal(Call *call) {
    const Type *to = call->result.type;
    FOR_EACH_VALUE(call, row) {
        Int128 *value = &call->result.wides[row];
        if (!decimal_from_double(call->args[0].doubles[row], to->scale, value) ||
            !decimal_fits(*value, to->precision)) {
            cast_fail_range(call, row);
        }
    }
}

static void text_to_decimal(Call *call) {
    const Type *to = call->result.type;
    FOR_EACH_VALUE(call, row) {
        if (!decimal_parse(text_trim(call->args[0].strings[row]), to->precision, to->scale,
                           &call->result.wides[row])) {
            cast_fail_malformed(call, row);
        }
    }
}

static void integer_to_floating(Call *call) {
    const int64_t *from = call->args[0].ints;
    double *to = call->result.doubles;
    const bool is_float = call->result.type->kind == TYPE_FLOAT;
    for (size_t row = 0, count = call->row_count; row < count; row++) {
        to[row] = is_float ? (float)from[row] : (double)from[row];
    }
}

static void decimal_to_floating(Call *call) {
    const bool is_float = call->result.type->kind == TYPE_FLOAT;
    FOR_EACH_VALUE(call, row) {
        const double value = decimal_to_double(call->args[0].wides[row], call->args[0].type->scale);
        call->result.doubles[row] = is_float ? (float)value : value;
    }
}

static void double_to_float(Call *call) {
    for (size_t row = 0, count = call->row_count; row < count; row++) {
        call->result.doubles[row] = (float)call->args[0].doubles[row];
    }
}

/* Java also takes the suffix of a literal, as in 1.5f. */
static Slice without_suffix(Slice text) {
    if (text.length < 2) {
        return text;
    }
    const int last = tolower((unsigned char)text.data[text.length - 1]);
    const char before = text.data[text.length - 2];
    text.length -=
        (last == 'f' || last == 'd') && (isdigit((unsigned char)before) || before == '.');
    return text;
}

static void text_to_floating(Call *call) {
    const bool is_float = call->result.type->kind == TYPE_FLOAT;
    FOR_EACH_VALUE(call, row) {
        const Slice text = without_suffix(text_trim(call->args[0].strings[row]));
        float narrow = 0;
        if (!is_float && double_parse(text, &call->result.doubles[row])) {
            continue;
        }
        if (is_float && float_parse(text, &narrow)) {
            call->result.doubles[row] = narrow;
        } else {
            cast_fail_malformed(call, row);
        }
    }
}

static void boolean_to_number(Call *call) {
    const Vector *booleans = call->args;
    Vector integers = vector_new(call->arena, &type_tinyint, call->row_count);
    for (size_t row = 0, count = call->row_count; row < count; row++) {
        integers.ints[row] = booleans->bools[row];
    }
    call->args = &integers;
    cast_kernel(&type_tinyint, call->result.type)(call);
    call->args = booleans;
}

static void number_to_boolean(Call *call) {
    const Vector *from = &call->args[0];
    const Layout layout = type_layout(from->type);
    FOR_EACH_VALUE(call, row) {
        if (layout == LAYOUT_INT64) {
            call->result.bools[row] = from->ints[row] != 0;
        } else {
            call->result.bools[row] =
                layout == LAYOUT_DOUBLE ? from->doubles[row] != 0 : from->wides[row] != 0;
        }
    }
}

static void text_to_boolean(Call *call) {
    /* False and true take turns. */
    static const char *const words[] = {"false", "true", "0", "1", "f", "t", "n", "y", "no", "yes"};
    FOR_EACH_VALUE(call, row) {
        const Slice text = call->args[0].strings[row];
        size_t word = 0;
        while (word < COUNT_OF(words) && (strlen(words[word]) != text.length ||
                                          strncasecmp(words[word], text.data, text.length) != 0)) {
            word++;
        }
        call->result.bools[row] = word % 2;
        if (word == COUNT_OF(words)) {
            cast_fail_malformed(call, row);
        }
    }
}

static Kernel *to_integer(const Type *from, const Type *to) {
    if (type_is_integer(from) || type_is_interval(from)) {
        return from->kind <= to->kind ? cast_unchanged : narrow_integer;
    }
    if (type_is_numeric(from)) {
        return from->kind == TYPE_DECIMAL ? decimal_to_integer : double_to_integer;
    }
    return type_is_text(from) ? text_to_integer : NULL;
}

static Kernel *to_decimal(const Type *from, const Type *to) {
    if (from->kind == TYPE_DECIMAL) {
        const bool widens = from->scale == to->scale && from->precision <= to->precision;
        return widens ? cast_unchanged : decimal_to_decimal;
    }
    if (type_is_numeric(from)) {
        return type_is_integer(from) ? integer_to_decimal : double_to_decimal;
    }
    return type_is_text(from) ? text_to_decimal : NULL;
}

static Kernel *to_floating(const Type *from, const Type *to) {
    if (type_is_floating(from)) {
        return to->kind == TYPE_DOUBLE ? cast_unchanged : double_to_float;
    }
    if (type_is_numeric(from)) {
        return type_is_integer(from) ? integer_to_floating : decimal_to_floating;
    }
    return type_is_text(from) ? text_to_floating : NULL;
}

Kernel *cast_kernel_to_number(const Type *from, const Type *to) {
    if (to->kind == TYPE_BOOLEAN && type_is_text(from)) {
        return text_to_boolean;
    }
    if (to->kind == TYPE_BOOLEAN) {
        return type_is_numeric(from) ? number_to_boolean : NULL;
    }
    if (!type_is_numeric(to)) {
        return type_is_interval(to) && type_is_integer(from) ? cast_unchanged : NULL;
    }
    if (from->kind == TYPE_BOOLEAN) {
        return boolean_to_number;
    }
    if (type_is_integer(to)) {
        return to_integer(from, to);
    }
    return to->kind == TYPE_DECIMAL ? to_decimal(from, to) : to_floating(from, to);
}
