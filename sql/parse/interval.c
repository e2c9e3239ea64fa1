/* INTERVAL '1 02:03' DAY TO MINUTE, and the like. */
#include "runtime/types/calendar.h"
#include "sql/parse/grammar.h"

#include <ctype.h>

typedef struct IntervalUnit {
    const char *singular;
    const char *plural;
    const Type *type;
    int64_t factor; /* Months or milliseconds. */
    /* What stands before this field where it continues the unit above it; 0 if it cannot. */
    char separator;
} IntervalUnit;

static const IntervalUnit units[] = {
    {"QUARTER", "QUARTERS", &type_interval_months, 3},
    {"YEAR", "YEARS", &type_interval_months, 12},
    {"MONTH", "MONTHS", &type_interval_months, 1, '-'},
    {"WEEK", "WEEKS", &type_interval_millis, 7 * MILLIS_PER_DAY},
    {"DAY", "DAYS", &type_interval_millis, MILLIS_PER_DAY},
    {"HOUR", "HOURS", &type_interval_millis, MILLIS_PER_HOUR, ' '},
    {"MINUTE", "MINUTES", &type_interval_millis, MILLIS_PER_MINUTE, ':'},
    {"SECOND", "SECONDS", &type_interval_millis, MILLIS_PER_SECOND, ':'},
};

typedef struct UnitRange {
    const IntervalUnit *first;
    const IntervalUnit *last;
} UnitRange;

/* Precisions only limit the digits that may be written, so they are not kept. */
static bool skip_precision(Parser *parser) {
    if (!parser_accept(parser, "(")) {
        return true;
    }
    do {
        int32_t digits = 0;
        TRY(parse_small_integer(parser, "a precision", 0, 10, &digits));
    } while (parser_accept(parser, ","));
    return parser_expect(parser, ")");
}

/* NULL if no unit comes next. */
static const IntervalUnit *next_unit(const Parser *parser) {
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (parser_at(parser, units[i].singular) || parser_at(parser, units[i].plural)) {
            return &units[i];
        }
    }
    return NULL;
}

static bool parse_unit(Parser *parser, const IntervalUnit **unit) {
    *unit = next_unit(parser);
    if (*unit == NULL) {
        return parser_expected(parser, "YEAR, QUARTER, MONTH, WEEK, DAY, HOUR, MINUTE or SECOND");
    }
    parser_take(parser);
    return skip_precision(parser);
}

static bool parse_range(Parser *parser, UnitRange *range) {
    const SqlPosition position = parser->token->position;
    TRY(parse_unit(parser, &range->first));
    range->last = range->first;
    if (!parser_accept(parser, "TO")) {
        return true;
    }
    TRY(parse_unit(parser, &range->last));
    bool is_valid = range->last > range->first;
    for (const IntervalUnit *unit = range->last; unit > range->first; unit--) {
        is_valid &= unit->separator != 0;
    }
    return is_valid || error_at(parser->error, position, "there is no interval %s TO %s",
                                range->first->singular, range->last->singular);
}

/* Adds one field of at most `limit` months or milliseconds. */
static bool read_field(const char **text, const IntervalUnit *unit, int64_t limit, int64_t *total) {
    const size_t digit_count = strspn(*text, "0123456789");
    TRY(digit_count > 0 && digit_count <= 10);
    const int64_t amount = strtoll(*text, NULL, 10) * unit->factor;
    *text += digit_count;
    *total += amount;
    return amount <= limit;
}

static bool read_value(const char *text, UnitRange range, int64_t *value) {
    text += strspn(text, " ");
    const bool is_negative = *text == '-';
    text += is_negative || *text == '+';
    int64_t total = 0;
    const bool is_months = range.first->type == &type_interval_months;
    TRY(read_field(&text, range.first, is_months ? INT32_MAX : INT64_MAX, &total));
    for (const IntervalUnit *unit = range.first + 1; unit <= range.last; unit++) {
        TRY(*text++ == unit->separator);
        TRY(read_field(&text, unit, unit[-1].factor - 1, &total));
    }
    if (range.last->factor == MILLIS_PER_SECOND && *text == '.') {
        text++;
        for (int64_t place = 100; isdigit((unsigned char)*text); place /= 10) {
            total += (*text++ - '0') * place;
        }
    }
    *value = is_negative ? -total : total;
    return text[strspn(text, " ")] == '\0';
}

static const Ast *interval_new(Parser *parser, SqlPosition position, const Type *type,
                               int64_t value) {
    Ast *interval = ast_new(parser, AST_INTERVAL, position, NULL);
    interval->type = type;
    interval->number = value;
    return interval;
}

/* The length is a column, or an expression in parentheses. It counts one unit. */
static bool parse_computed_interval(Parser *parser, SqlPosition position, bool is_negative,
                                    const Ast **interval) {
    Ast *product = ast_call(parser, "*", position, NULL);
    *interval = product;
    if (parser_accept(parser, "(")) {
        TRY(parse_operand(parser, PRECEDENCE_OR, product) && parser_expect(parser, ")"));
    } else {
        TRY(parse_operand(parser, PRECEDENCE_SIGN, product));
    }
    const IntervalUnit *unit = NULL;
    TRY(parse_unit(parser, &unit));
    ast_add(parser, product,
            interval_new(parser, position, unit->type, is_negative ? -unit->factor : unit->factor));
    return true;
}

bool parse_interval(Parser *parser, SqlPosition position, const Ast **literal) {
    const bool is_negative = !parser_accept(parser, "+") && parser_accept(parser, "-");
    if (parser_at(parser, "(") || token_is_name(parser->token)) {
        return parse_computed_interval(parser, position, is_negative, literal);
    }
    if (parser->token->kind != TOKEN_TEXT && parser->token->kind != TOKEN_NUMBER) {
        return parser_expected(parser, "the length of the interval, as in INTERVAL '5' SECOND");
    }
    const Token *length = parser_take(parser);
    UnitRange range = {0};
    TRY(parse_range(parser, &range));
    int64_t value = 0;
    if (!read_value(length->text, range, &value)) {
        const bool is_range = range.last != range.first;
        return error_at(parser->error, length->position, "'%.200s' is not a valid INTERVAL %s%s%s",
                        length->text, range.first->singular, is_range ? " TO " : "",
                        is_range ? range.last->singular : "");
    }
    *literal = interval_new(parser, position, range.first->type, is_negative ? -value : value);
    return true;
}

bool parse_interval_type(Parser *parser, const Type **type) {
    UnitRange range = {0};
    TRY(parse_range(parser, &range));
    *type = range.first->type;
    return true;
}

bool parse_time_difference(Parser *parser, const Ast **expression) {
    const Ast *minus = *expression;
    if (!ast_is_call(minus, "-") || minus->args.count != 2 || next_unit(parser) == NULL) {
        return true;
    }
    const Type *type = NULL;
    TRY(parse_interval_type(parser, &type));
    const char *name = type == &type_interval_months ? "DIFFERENCE IN MONTHS" : "TIME DIFFERENCE";
    Ast *difference = ast_call(parser, name, minus->position, minus->args.items[0]);
    ast_add(parser, difference, minus->args.items[1]);
    *expression = difference;
    return true;
}
