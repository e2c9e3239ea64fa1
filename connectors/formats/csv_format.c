#include "connectors/formats/csv.h"
#include "connectors/formats/formats.h"
#include "runtime/text/utf8.h"

static const Option csv_options[] = {
    {.name = "field-delimiter",
     .type = OPTION_STRING,
     .offset = offsetof(CsvConfig, field_delimiter),
     .default_value = ",",
     .help = "The character between fields. It may be written as an escape, such as \\t or "
             "\\u0001."},
    {.name = "quote-character",
     .type = OPTION_STRING,
     .offset = offsetof(CsvConfig, quote_character),
     .help = "The ASCII character that encloses a field; a double quote unless set."},
    {.name = "disable-quote-character",
     .type = OPTION_BOOLEAN,
     .offset = offsetof(CsvConfig, disables_quotes),
     .default_value = "false",
     .help = "Whether quotes are ordinary text when read, and no field is enclosed when written."},
    {.name = "escape-character",
     .type = OPTION_STRING,
     .offset = offsetof(CsvConfig, escape_character),
     .help = "An ASCII character that makes the next one ordinary text. Before n, r, t and 0 it "
             "means what a backslash does in C."},
    {.name = "array-element-delimiter",
     .type = OPTION_STRING,
     .offset = offsetof(CsvConfig, element_delimiter),
     .default_value = ";",
     .help = "The text between the elements of an ARRAY, and between the fields of a ROW."},
    {.name = "null-literal",
     .type = OPTION_STRING,
     .offset = offsetof(CsvConfig, null_literal),
     .help = "The text that stands for NULL. Without it no field is read as NULL, and NULL is "
             "written as an empty field."},
    {.name = "header",
     .type = OPTION_BOOLEAN,
     .offset = offsetof(CsvConfig, has_header),
     .default_value = "false",
     .help = "Whether to skip the first record of each file that is read. Fields are still matched "
             "with columns by their order."},
    {.name = "allow-comments",
     .type = OPTION_BOOLEAN,
     .offset = offsetof(CsvConfig, allows_comments),
     .default_value = "false",
     .help = "Whether to skip lines that begin with #."},
    {.name = "ignore-parse-errors",
     .type = OPTION_BOOLEAN,
     .offset = offsetof(CsvConfig, ignores_parse_errors),
     .default_value = "false",
     .help = "Whether to skip malformed records, and read fields that are missing or do not fit "
             "their type as NULL. Both are counted."},
    {.name = "write-bigdecimal-in-scientific-notation",
     .type = OPTION_IGNORED,
     .help = "A DECIMAL is always written without an exponent."},
    {0},
};

/* The character that an escape in Java's style stands for, less its backslash; or 0. */
static uint32_t escaped_character(const char *text) {
    static const char meanings[256] = {
        ['t'] = '\t', ['b'] = '\b', ['f'] = '\f', ['\\'] = '\\', ['"'] = '"', ['\''] = '\''};
    const size_t length = strlen(text);
    if (length == 5 && text[0] == 'u' && strspn(text + 1, "0123456789abcdefABCDEF") == 4) {
        return (uint32_t)strtoul(text + 1, NULL, 16);
    }
    if (length <= 3 && strspn(text, "01234567") == length) {
        return (uint32_t)strtoul(text, NULL, 8);
    }
    return length == 1 ? (uint8_t)meanings[(uint8_t)text[0]] : 0;
}

/* Returns the length of the delimiter, or 0 if `text` is not one character. */
static size_t parse_delimiter(const char *text, char *delimiter) {
    const size_t length = strlen(text);
    if (length > 1 && text[0] == '\\') {
        const uint32_t code = escaped_character(text + 1);
        return code == 0 ? 0 : (size_t)(utf8_write(delimiter, code) - delimiter);
    }
    for (size_t at = 0; at < length; at++) {
        if (at == 4 || (at > 0 && !utf8_is_continuation(text[at]))) {
            return 0;
        }
        delimiter[at] = text[at];
    }
    return length;
}

CsvDialect csv_dialect(const CsvConfig *config) {
    CsvDialect dialect = {
        .quote = config->quote_character == NULL ? '"' : config->quote_character[0],
        .escape = config->escape_character == NULL ? CSV_NO_CHARACTER : config->escape_character[0],
        .allows_comments = config->allows_comments,
    };
    if (config->disables_quotes) {
        dialect.quote = CSV_NO_CHARACTER;
    }
    /* A quote that escapes itself is a doubled quote, which is understood anyway. */
    if (dialect.escape == dialect.quote) {
        dialect.escape = CSV_NO_CHARACTER;
    }
    dialect.delimiter_length = parse_delimiter(config->field_delimiter, dialect.delimiter);
    return dialect;
}

static bool check_character(const char *option, const char *text, Error *error) {
    if (text != NULL && (strlen(text) != 1 || (uint8_t)text[0] >= 0x80)) {
        return error_set(error, ERROR_SQL, "'csv.%s' must be one ASCII character, but is '%s'",
                         option, text);
    }
    return true;
}

static bool check_options(const CsvConfig *config, Error *error) {
    TRY(check_character("quote-character", config->quote_character, error));
    TRY(check_character("escape-character", config->escape_character, error));
    if (config->disables_quotes && config->quote_character != NULL) {
        return error_set(error, ERROR_SQL,
                         "'csv.quote-character' cannot be set while "
                         "'csv.disable-quote-character' is true");
    }
    if (config->element_delimiter[0] == '\0') {
        return error_set(error, ERROR_SQL, "'csv.array-element-delimiter' cannot be empty");
    }
    const CsvDialect dialect = csv_dialect(config);
    if (dialect.delimiter_length == 0) {
        error_set(error, ERROR_SQL, "'csv.field-delimiter' must be one character, but is '%s'",
                  config->field_delimiter);
        return error_hint(error, "Write a tab as '\\t', and other characters like '\\u0001'.");
    }
    const int first = (uint8_t)dialect.delimiter[0];
    if (first == dialect.quote || first == dialect.escape || first == '\n' || first == '\r') {
        return error_set(error, ERROR_SQL,
                         "'csv.field-delimiter' cannot be the quote, the escape character or a "
                         "line end");
    }
    return true;
}

static bool is_flat(const Type *type) {
    bool has_nested_part = type->kind == TYPE_MAP || type->kind == TYPE_MULTISET;
    for (size_t i = 0; i < type->field_count; i++) {
        has_nested_part |= type_is_nested(type->fields[i].type);
    }
    return !has_nested_part;
}

static bool csv_check(const void *config, const Type *row, Error *error) {
    TRY(check_options(config, error));
    for (size_t i = 0; i < row->field_count; i++) {
        if (!is_flat(row->fields[i].type)) {
            error_set(error, ERROR_SQL, "the csv format cannot hold the %s column \"%s\"",
                      type_kind_name(row->fields[i].type->kind), row->fields[i].name);
            return error_hint(error, "It holds plain values, and an ARRAY or ROW of plain values. "
                                     "The json format holds deeper ones, and maps.");
        }
    }
    return true;
}

static bool csv_skips_header(const void *config) {
    return ((const CsvConfig *)config)->has_header;
}

const Format csv_format = {
    .name = "csv",
    .help = "One record per message or line, with one field per column, in their order.",
    .options = csv_options,
    .config_size = sizeof(CsvConfig),
    .check = csv_check,
    .frame = csv_frame,
    .skips_header = csv_skips_header,
    .review_start = csv_review_start,
    .decoder = &csv_decoder_type,
    .encoder = &csv_encoder_type,
};
