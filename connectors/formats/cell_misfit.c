#include "connectors/formats/cell_misfit.h"

#include "runtime/types/number_text.h"
#include "runtime/types/time_text.h"

#include <math.h>
#include <strings.h>

static const char *explain_number(Slice text, const Type *type) {
    double value = 0;
    int64_t integer = 0;
    if (!double_parse(text, &value) || !isfinite(value)) {
        return "it is not a plain number such as -1234.5";
    }
    if (type_is_integer(type) && !integer_parse(text, &integer) && fabs(value) < 0x1p53) {
        return "it is not written as a whole number; declare the column DOUBLE or DECIMAL";
    }
    return "it is out of range";
}

static const char *explain_timestamp(Arena *arena, Slice text, const Type *type,
                                     const CellRules *rules) {
    const bool has_zone = text.length > 0 && text.data[text.length - 1] == 'Z';
    const Slice local = {text.data, text.length - has_zone};
    const char other_separator = rules->timestamp_separator == 'T' ? ' ' : 'T';
    Timestamp timestamp;
    int64_t epoch = 0;
    if (integer_parse(text, &epoch)) {
        return "read an epoch time as BIGINT, and convert it with TO_TIMESTAMP_LTZ";
    }
    if (rules->log_clock != NULL) {
        return "expected a time that exists, written like 2024-01-31T23:59:59.123+01:00, "
               "31/Jan/2024:23:59:59 +0100 or Jan 31 23:59:59; read other spellings as STRING, and "
               "convert them with TO_TIMESTAMP";
    }
    if (rules->timestamp_hint != NULL && timestamp_parse(local, other_separator, &timestamp)) {
        return rules->timestamp_hint;
    }
    if (timestamp_parse(local, rules->timestamp_separator, &timestamp)) {
        return has_zone ? "a time that ends in Z needs a TIMESTAMP_LTZ column"
                        : "a time that does not end in Z needs a TIMESTAMP column";
    }
    return arena_printf(arena,
                        "expected a time that exists, written like 2024-01-31%c23:59:59.123%s; "
                        "read other spellings as STRING, and convert them with TO_TIMESTAMP",
                        rules->timestamp_separator, type->kind == TYPE_TIMESTAMP ? "" : "Z");
}

static bool looks_like_null(Slice text) {
    static const char *const spellings[] = {"", "-", "\\N", "null", "none", "na", "n/a"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        if (text.length == strlen(spellings[i]) &&
            strncasecmp(text.data, spellings[i], text.length) == 0) {
            return true;
        }
    }
    return false;
}

static const char *explain(Arena *arena, Slice text, const Type *type, const CellRules *rules) {
    if (rules->null_option != NULL && looks_like_null(text)) {
        return arena_printf(arena, "set '%s' = '%.*s' to read it as NULL", rules->null_option,
                            SLICE_SHOWN(text));
    }
    switch (type->kind) {
    case TYPE_BOOLEAN:
        return "expected true or false";
    case TYPE_BINARY:
    case TYPE_VARBINARY:
        return "expected Base64 text";
    case TYPE_DATE:
        return "expected a date that exists, written like 2024-01-31; read other spellings as "
               "STRING, and convert them with TO_DATE";
    case TYPE_TIME:
        return "expected a time written like 23:59:59";
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMP_LTZ:
        return explain_timestamp(arena, text, type, rules);
    case TYPE_ARRAY:
        return "expected an array";
    case TYPE_MAP:
    case TYPE_MULTISET:
    case TYPE_ROW:
        return "expected an object";
    default:
        return explain_number(text, type);
    }
}

const char *cell_misfit_reason(Arena *arena, Cell cell, const Type *type, const CellRules *rules) {
    if (cell.kind == CELL_ABSENT) {
        return "it is missing, and 'fail-on-missing-field' is set";
    }
    return arena_printf(arena, "cannot read %s as %s: %s", fault_quote(arena, cell_text(cell)),
                        type_is_nested(type) ? type_kind_name(type->kind) : type_text(arena, type),
                        explain(arena, cell_text(cell), type, rules));
}
