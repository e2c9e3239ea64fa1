/* Expressions as SQL text. */
#include "operators/expr/function.h"
#include "runtime/data/value_text.h"

#include <ctype.h>

static void format_quoted(Slice value, char quote, Buffer *text) {
    buffer_append_char(text, quote);
    for (size_t at = 0; at < value.length; at++) {
        if (value.data[at] == quote) {
            buffer_append_char(text, quote);
        }
        buffer_append_char(text, value.data[at]);
    }
    buffer_append_char(text, quote);
}

static void format_name(const char *name, Buffer *text) {
    bool is_plain = *name != '\0' && !isdigit((unsigned char)*name);
    for (const char *at = name; *at != '\0'; at++) {
        is_plain &= isalnum((unsigned char)*at) || *at == '_' || *at == '$';
    }
    if (is_plain) {
        buffer_append_text(text, name);
    } else {
        format_quoted(slice_of(name), '`', text);
    }
}

static void format_value(const Vector *vector, size_t row, Buffer *text);

static void format_nested(const Vector *vector, size_t row, Buffer *text) {
    const bool is_row = vector->type->kind == TYPE_ROW;
    const ListRange list = is_row ? (ListRange){(uint32_t)row, 1} : vector->lists[row];
    buffer_printf(text, "%s%c", type_kind_name(vector->type->kind), is_row ? '(' : '[');
    for (uint32_t element = 0; element < list.length; element++) {
        for (size_t i = 0; i < vector->type->field_count; i++) {
            buffer_append_text(text, element == 0 && i == 0 ? "" : ", ");
            format_value(&vector->children[i], list.start + element, text);
        }
    }
    buffer_append_char(text, is_row ? ')' : ']');
}

static void format_value(const Vector *vector, size_t row, Buffer *text) {
    const Type *type = vector->type;
    if (vector_is_null(vector, row) || type->kind == TYPE_BOOLEAN || type_is_numeric(type)) {
        value_format(vector, row, time_zone_utc(), text);
    } else if (type_is_text(type)) {
        format_quoted(vector->strings[row], '\'', text);
    } else if (type_is_binary(type)) {
        buffer_append_text(text, "X'");
        for (size_t at = 0; at < vector->strings[row].length; at++) {
            buffer_printf(text, "%02X", (unsigned char)vector->strings[row].data[at]);
        }
        buffer_append_char(text, '\'');
    } else if (type_is_nested(type)) {
        format_nested(vector, row, text);
    } else {
        const bool is_interval = type_is_interval(type);
        const char *kind = type_kind_name(type->kind);
        buffer_printf(text, "%s '", is_interval ? "INTERVAL" : kind);
        value_format(vector, row, time_zone_utc(), text);
        buffer_printf(text, "'%s", is_interval ? kind + strlen("INTERVAL") : "");
    }
}

static void format_operand(const Expr *expr, const Type *input, Buffer *text) {
    const bool is_operator =
        expr->kind == EXPR_CALL && (expr->function->traits & (IS_INFIX | IS_POSTFIX));
    buffer_append_text(text, is_operator ? "(" : "");
    expr_format(expr, input, text);
    buffer_append_text(text, is_operator ? ")" : "");
}

static void format_case(const Expr *expr, const Type *input, Buffer *text) {
    buffer_append_text(text, "CASE");
    for (size_t i = 0; i < expr->arg_count; i++) {
        const char *keyword = i % 2 == 0 ? " WHEN " : " THEN ";
        buffer_append_text(text, i + 1 == expr->arg_count ? " ELSE " : keyword);
        expr_format(expr->args[i], input, text);
    }
    buffer_append_text(text, " END");
}

static void format_operator(const Expr *expr, const Type *input, Buffer *text) {
    format_operand(expr->args[0], input, text);
    for (size_t i = 1; i < expr->arg_count; i++) {
        buffer_printf(text, " %s ", expr->function->name);
        format_operand(expr->args[i], input, text);
    }
    if (expr->function->traits & IS_POSTFIX) {
        buffer_printf(text, " %s", expr->function->name);
    }
}

void format_as_call(const Expr *expr, const Type *input, Buffer *text) {
    buffer_printf(text, "%s(", expr->function->name);
    for (size_t i = 0; i < expr->arg_count; i++) {
        buffer_append_text(text, i == 0 ? "" : ", ");
        expr_format(expr->args[i], input, text);
    }
    if (expr_is_call(expr, "CAST") || expr_is_call(expr, "TRY_CAST")) {
        buffer_append_text(text, " AS ");
        type_format(expr->type, text);
    }
    buffer_append_char(text, ')');
}

void format_first_argument(const Expr *expr, const Type *input, Buffer *text) {
    expr_format(expr->args[0], input, text);
}

void expr_format(const Expr *expr, const Type *input, Buffer *text) {
    if (expr->kind == EXPR_COLUMN) {
        format_name(input->fields[expr->index].name, text);
    } else if (expr->kind == EXPR_CONSTANT) {
        format_value(expr->constant, 0, text);
    } else if (expr->kind == EXPR_FIELD) {
        format_operand(expr->args[0], input, text);
        buffer_append_char(text, '.');
        format_name(expr->args[0]->type->fields[expr->index].name, text);
    } else if (expr->function->format != NULL) {
        expr->function->format(expr, input, text);
    } else if (expr->function->traits & (IS_INFIX | IS_POSTFIX)) {
        format_operator(expr, input, text);
    } else if (expr_is_call(expr, "CASE")) {
        format_case(expr, input, text);
    } else {
        format_as_call(expr, input, text);
    }
}
