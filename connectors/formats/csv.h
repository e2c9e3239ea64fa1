/* The parts of the csv format. */
#pragma once
#include "runtime/io/format.h"
#include "runtime/text/byte_scan.h"

/* Equals no byte. */
#define CSV_NO_CHARACTER (-1)

typedef struct CsvConfig {
    const char *field_delimiter;
    const char *quote_character;
    const char *escape_character;
    const char *element_delimiter;
    const char *null_literal;
    bool disables_quotes;
    bool has_header;
    bool allows_comments;
    bool ignores_parse_errors;
} CsvConfig;

/* The characters that mean something, from a config that has been checked. */
typedef struct CsvDialect {
    char delimiter[4]; /* One character of UTF-8. */
    size_t delimiter_length;
    int quote;
    int escape;
    bool allows_comments;
} CsvDialect;

extern const DecoderType csv_decoder_type;
extern const EncoderType csv_encoder_type;

CsvDialect csv_dialect(const CsvConfig *config);
void csv_frame(const void *config, Framing *framing);
MUST_CHECK bool csv_review_start(const void *config, const Type *row, const Framing *start,
                                 const char **advice, Error *error);

/* The quote, the escape character and two other bytes. */
static inline ByteSet csv_special_bytes(const CsvDialect *dialect, char first, char second) {
    return (ByteSet){{first, second,
                      dialect->quote == CSV_NO_CHARACTER ? first : (char)dialect->quote,
                      dialect->escape == CSV_NO_CHARACTER ? first : (char)dialect->escape}};
}

ALWAYS_INLINE bool csv_is_delimiter(const CsvDialect *dialect, Slice text, size_t at) {
    return text.data[at] == dialect->delimiter[0] &&
           (LIKELY(dialect->delimiter_length == 1) ||
            (at + dialect->delimiter_length <= text.length &&
             memcmp(text.data + at, dialect->delimiter, dialect->delimiter_length) == 0));
}

/* Where comments are allowed, a line's leading spaces do not count. */
static inline size_t csv_skip_indent(const CsvDialect *dialect, Slice text, size_t at) {
    while (dialect->allows_comments && at < text.length && text.data[at] == ' ' &&
           dialect->delimiter[0] != ' ') {
        at++;
    }
    return at;
}

static inline bool csv_is_comment(const CsvDialect *dialect, Slice text, size_t at) {
    return dialect->allows_comments && at < text.length && text.data[at] == '#';
}

/* The offset of the quote that closes the one at `opening`, or the length of the text. `search`
 * must include csv_special_bytes(). Sets `*has_escapes` if it passes one, or a doubled quote. */
ALWAYS_INLINE size_t csv_closing_quote(const CsvDialect *dialect, ByteSearch *search,
                                       size_t opening, bool *has_escapes) {
    const Slice text = search->text;
    size_t at = byte_search_from(search, opening + 1);
    while (at < text.length) {
        const int byte = (uint8_t)text.data[at];
        const bool is_doubled = at + 1 < text.length && text.data[at + 1] == text.data[at];
        if (byte == dialect->quote && !is_doubled) {
            break;
        }
        const bool is_escape = byte == dialect->quote || byte == dialect->escape;
        *has_escapes |= is_escape;
        at = byte_search_from(search, at + 1 + is_escape);
    }
    return at;
}
