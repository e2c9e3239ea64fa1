/* ORDER BY with its limits, and the windows of OVER. */
#include "sql/parse/grammar.h"

bool parse_order_items(Parser *parser, OrderItemList *items) {
    do {
        OrderItem item = {0};
        TRY(parse_expression(parser, &item.value));
        item.is_descending = !parser_accept(parser, "ASC") && parser_accept(parser, "DESC");
        item.nulls_first = !item.is_descending;
        if (parser_accept(parser, "NULLS")) {
            item.nulls_first = parser_accept(parser, "FIRST");
            TRY(item.nulls_first || parser_accept(parser, "LAST") ||
                parser_expected(parser, "FIRST or LAST"));
        }
        ARENA_PUSH(parser->arena, items, item);
    } while (parser_accept(parser, ","));
    return true;
}

static bool parse_order_by(Parser *parser, OrderItemList *items) {
    return !parser_accept(parser, "ORDER") ||
           (parser_expect(parser, "BY") && parse_order_items(parser, items));
}

static bool parse_row_count(Parser *parser, int64_t *count) {
    int32_t number = 0;
    TRY(parse_small_integer(parser, "a number of rows", 0, INT32_MAX, &number));
    *count = number;
    return true;
}

static bool accept_rows(Parser *parser) {
    return parser_accept(parser, "ROWS") || parser_accept(parser, "ROW");
}

static bool parse_limit(Parser *parser, SortClause *sort) {
    return !parser_accept(parser, "LIMIT") || parser_accept(parser, "ALL") ||
           parse_row_count(parser, &sort->limit);
}

static bool parse_fetch(Parser *parser, SortClause *sort) {
    TRY(parser_accept(parser, "FIRST") || parser_accept(parser, "NEXT") ||
        parser_expected(parser, "FIRST or NEXT"));
    TRY(parse_row_count(parser, &sort->limit));
    return (accept_rows(parser) || parser_expected(parser, "ROWS")) &&
           parser_expect(parser, "ONLY");
}

bool parse_sort_clause(Parser *parser, const Query **query) {
    const Token *first = parser->token;
    SortClause sort = {.body = *query, .limit = NO_LIMIT};
    TRY(parse_order_by(parser, &sort.order) && parse_limit(parser, &sort));
    if (parser_accept(parser, "OFFSET")) {
        TRY(parse_row_count(parser, &sort.offset));
        accept_rows(parser);
    }
    if (sort.limit == NO_LIMIT) {
        TRY(parser_accept(parser, "FETCH") ? parse_fetch(parser, &sort)
                                           : parse_limit(parser, &sort));
    }
    if (parser->token != first) {
        Query *sorted = ARENA_NEW(parser->arena, Query, 1);
        *sorted = (Query){.kind = QUERY_SORT, .position = first->position, .sort = sort};
        *query = sorted;
    }
    return true;
}

static bool parse_frame_edge(Parser *parser, FrameEdge *edge) {
    edge->position = parser->token->position;
    if (parser_accept(parser, "CURRENT ROW")) {
        edge->kind = EDGE_CURRENT_ROW;
        return true;
    }
    TRY(parser_accept(parser, "UNBOUNDED") || parse_expression(parser, &edge->distance));
    edge->kind = parser_at(parser, "PRECEDING") ? EDGE_PRECEDING : EDGE_FOLLOWING;
    return parser_accept(parser, "PRECEDING") || parser_accept(parser, "FOLLOWING") ||
           parser_expected(parser, "PRECEDING or FOLLOWING");
}

static bool parse_frame(Parser *parser, OverClause *window) {
    static const Unsupported exclusions[] = {
        {"EXCLUDE", "EXCLUDE in a frame", "Take the row's own value off the result."}, {0}};
    window->is_rows = parser_accept(parser, "ROWS");
    window->has_frame = window->is_rows || parser_accept(parser, "RANGE");
    if (!window->has_frame) {
        return true;
    }
    const bool has_end = parser_accept(parser, "BETWEEN");
    TRY(parse_frame_edge(parser, &window->start));
    window->end = (FrameEdge){.kind = EDGE_CURRENT_ROW, .position = window->start.position};
    TRY(!has_end || (parser_expect(parser, "AND") && parse_frame_edge(parser, &window->end)));
    parser_accept(parser, "ALLOW PARTIAL"); /* A frame may always be short. */
    return parser_refuse(parser, exclusions);
}

static bool parse_partition(Parser *parser, AstList *keys) {
    do {
        const Ast *key = NULL;
        TRY(parse_expression(parser, &key));
        const bool is_list = ast_is_call(key, "ROW");
        for (size_t i = 0; i < (is_list ? key->args.count : 1); i++) {
            ARENA_PUSH(parser->arena, keys, is_list ? key->args.items[i] : key);
        }
    } while (parser_accept(parser, ","));
    return true;
}

static bool parse_window_body(Parser *parser, OverClause *window) {
    TRY(parser_expect(parser, "("));
    if (token_is_name(parser->token) && !parser_at(parser, "ROWS") && !parser_at(parser, "RANGE")) {
        TRY(parse_name(parser, "a window's name", &window->base));
    }
    if (parser_accept(parser, "PARTITION")) {
        TRY(parser_expect(parser, "BY") && parse_partition(parser, &window->partition));
    }
    return parse_order_by(parser, &window->order) && parse_frame(parser, window) &&
           parser_expect(parser, ")");
}

bool parse_over(Parser *parser, Ast *call) {
    OverClause *window = ARENA_NEW(parser->arena, OverClause, 1);
    window->position = parser_take(parser)->position;
    call->over = window;
    return parser_at(parser, "(") ? parse_window_body(parser, window)
                                  : parse_name(parser, "a window", &window->base);
}

bool parse_window_clause(Parser *parser, NamedWindowList *windows) {
    do {
        NamedWindow named = {.window.position = parser->token->position};
        TRY(parse_name(parser, "a name for the window", &named.name) &&
            parser_expect(parser, "AS") && parse_window_body(parser, &named.window));
        ARENA_PUSH(parser->arena, windows, named);
    } while (parser_accept(parser, ","));
    return true;
}
