/* What aggregates have besides plain calls: grouping sets, and their own ways to write arguments.
 */
#include "sql/parse/grammar.h"

void parse_null_treatment(Parser *parser, Ast *call) {
    if (parser_accept(parser, "IGNORE NULLS")) {
        call->null_treatment = NULLS_IGNORED;
    } else if (parser_accept(parser, "RESPECT NULLS")) {
        call->null_treatment = NULLS_RESPECTED;
    }
}

bool parse_array_aggregate(Parser *parser, Ast *call) {
    call->is_distinct = !parser_accept(parser, "ALL") && parser_accept(parser, "DISTINCT");
    TRY(parse_operand(parser, PRECEDENCE_OR, call));
    parse_null_treatment(parser, call);
    TRY(!parser_accept(parser, "ORDER BY") || parse_order_items(parser, &call->order));
    for (size_t i = 0; i < call->order.count; i++) {
        call->height = MAX(call->height, call->order.items[i].value->height + 1);
    }
    return true;
}

static bool parse_grouping_element(Parser *parser, const Ast **element);

static bool parse_grouping_list(Parser *parser, Ast *list) {
    TRY(parser_descend(parser));
    do {
        const Ast *element = NULL;
        TRY(parse_grouping_element(parser, &element));
        ast_add(parser, list, element);
    } while (parser_accept(parser, ","));
    parser_ascend(parser);
    return parser_expect(parser, ")");
}

static bool parse_grouping_element(Parser *parser, const Ast **element) {
    static const char *const forms[] = {GROUPING_SETS, GROUPING_ROLLUP, GROUPING_CUBE};
    const SqlPosition position = parser->token->position;
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (parser_accept(parser, forms[i])) {
            Ast *list = ast_call(parser, forms[i], position, NULL);
            *element = list;
            return parse_grouping_list(parser, list);
        }
    }
    if (parser_accept(parser, "( )")) {
        *element = ast_call(parser, GROUPING_LIST, position, NULL);
        return true;
    }
    const bool has_parentheses = parser_at(parser, "(");
    TRY(parse_expression(parser, element));
    if (has_parentheses && ast_is_call(*element, "ROW")) {
        Ast *list = arena_copy(parser->arena, *element, sizeof(Ast));
        list->name = GROUPING_LIST;
        *element = list;
    }
    return true;
}

bool parse_group_by(Parser *parser, AstList *elements) {
    Ast *all = ast_call(parser, GROUPING_DISTINCT, parser->token->position, NULL);
    const bool is_distinct = !parser_accept(parser, "ALL") && parser_accept(parser, "DISTINCT");
    do {
        const Ast *element = NULL;
        TRY(parse_grouping_element(parser, &element));
        ast_add(parser, all, element);
    } while (parser_accept(parser, ","));
    if (is_distinct) {
        ARENA_PUSH(parser->arena, elements, all);
    } else {
        *elements = all->args;
    }
    return true;
}
