/* Lists of 'key' = 'value', in WITH and in hints. */
#include "sql/parse/grammar.h"

bool parse_property_value(Parser *parser, Property *property) {
    const Token *token = parser->token;
    const SqlPosition position = token->position;
    const char *written = NULL;
    if (parser->token->kind != TOKEN_TEXT) {
        /* What stands there is not named, since it may be a password. */
        return error_at(parser->error, position, "expected a value in single quotes");
    }
    TRY(parse_string(parser, "a value", &written) &&
        variables_expand(parser->variables, parser->arena, written, position, &property->value,
                         parser->error));
    if (parser->variables->written != NULL) {
        ARENA_PUSH(parser->arena, parser->variables->written, (WrittenValue){property->key, token});
    }
    return true;
}

static bool parse_key(Parser *parser, Property *property) {
    property->position = parser->token->position;
    if (token_is_name(parser->token) && token_is(parser_peek(parser, 1), "=")) {
        property->key = parser_take(parser)->text;
        return true;
    }
    return parse_string(parser, "an option's key", &property->key);
}

bool parse_properties(Parser *parser, PropertyList *properties) {
    TRY(parser_expect(parser, "("));
    if (parser_accept(parser, ")")) {
        return true;
    }
    do {
        Property property = {0};
        TRY(parse_key(parser, &property) && parser_expect(parser, "=") &&
            parse_property_value(parser, &property));
        ARENA_PUSH(parser->arena, properties, property);
    } while (parser_accept(parser, ","));
    return parser_accept(parser, ")") || parser_expected(parser, "\",\" or \")\"");
}
