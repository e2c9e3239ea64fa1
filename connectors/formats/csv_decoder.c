/* Splits CSV records into cells. */
#include "connectors/formats/cells.h"
#include "connectors/formats/csv_hints.h"
#include "connectors/formats/lines.h"

/* Where a declared field goes. */
typedef struct CsvTarget {
    CellColumn *column; /* NULL if it is not wanted. */
    const Type *declared;
    struct CsvTarget *parts; /* Of a wanted ROW: one per declared field. */
} CsvTarget;

typedef struct CsvDecoder {
    CsvDialect dialect;
    ByteSet special_bytes;
    const ByteScanner *scanner;
    bool has_null_literal;
    Slice null_literal;
    Slice element_delimiter;
    size_t column_count;
    size_t plain_count; /* The first columns, which read_plain_fields() may take. */
    CsvTarget *targets;
    CellColumn *rows;
    Faults faults;
    size_t record; /* The one being read. */
    Arena arena;
} CsvDecoder;

typedef struct CsvField {
    Slice text; /* Without its quotes. */
    size_t end; /* At its delimiter, or at the end of the record. */
    bool is_quoted;
    bool has_escapes;
} CsvField;

static const CellRules csv_rules = {
    .timestamp_separator = ' ',
    .has_lenient_dates = true,
    .takes_iso_separator = true,
    .null_option = "csv.null-literal",
};

/* Returns false. */
static __attribute__((cold)) bool refuse(CsvDecoder *decoder, const char *problem, Slice text) {
    Arena *arena = decoder->faults.arena;
    faults_add(&decoder->faults, decoder->record, NULL,
               arena_printf(arena, "%s: %s", problem, fault_quote(arena, text)));
    return false;
}

/* `at` is the first special byte from `start` on. */
ALWAYS_INLINE void find_unquoted_field(const CsvDialect *dialect, ByteSearch *search, size_t start,
                                       size_t at, CsvField *field) {
    const Slice record = search->text;
    while (at < record.length && !csv_is_delimiter(dialect, record, at)) {
        const bool is_escape = (uint8_t)record.data[at] == dialect->escape;
        field->has_escapes |= is_escape;
        at = byte_search_from(search, at + 1 + is_escape);
    }
    field->text = (Slice){record.data + start, at - start};
    field->end = at;
}

ALWAYS_INLINE bool find_quoted_field(CsvDecoder *decoder, ByteSearch *search, size_t start,
                                     CsvField *field) {
    const CsvDialect *dialect = &decoder->dialect;
    const Slice record = search->text;
    const size_t closing = csv_closing_quote(dialect, search, start, &field->has_escapes);
    if (UNLIKELY(closing == record.length)) {
        return refuse(decoder, "a quote is not closed", slice_skip(record, start));
    }
    size_t end = closing + 1;
    for (; end < record.length && !csv_is_delimiter(dialect, record, end); end++) {
        if ((uint8_t)record.data[end] > ' ') {
            return refuse(decoder,
                          "text follows a closing quote, so a quote is not closed, or one inside "
                          "a field is neither doubled nor after the 'csv.escape-character'",
                          slice_skip(record, start));
        }
    }
    field->text = (Slice){record.data + start + 1, closing - start - 1};
    field->end = end;
    field->is_quoted = true;
    return true;
}

static Slice unescape(const CsvDecoder *decoder, Slice text, bool is_quoted) {
    char *start = arena_bytes(decoder->faults.arena, text.length + CELL_PADDING_BYTES);
    char *to = start;
    for (size_t at = 0; at < text.length; at++) {
        const int byte = (uint8_t)text.data[at];
        const bool is_escape =
            byte == decoder->dialect.escape || (is_quoted && byte == decoder->dialect.quote);
        if (!is_escape || at + 1 == text.length) {
            *to++ = (char)byte;
            continue;
        }
        static const char letters[] = {'n', 'r', 't', '0'};
        const char *letter = memchr(letters, text.data[++at], sizeof(letters));
        *to++ = letter == NULL ? text.data[at] : "\n\r\t"[letter - letters];
    }
    return (Slice){start, (size_t)(to - start)};
}

ALWAYS_INLINE bool is_null_literal(const CsvDecoder *decoder, Slice text) {
    return decoder->has_null_literal && slice_equal(text, decoder->null_literal);
}

ALWAYS_INLINE Cell plain_cell(const CsvDecoder *decoder, Slice text) {
    return cell_of(is_null_literal(decoder, text) ? CELL_NULL : CELL_TEXT, text);
}

/* Takes the next element off `rest`, whose data is NULL after the last. */
static Slice take_element(const CsvDecoder *decoder, Slice *rest) {
    const Slice text = *rest;
    const Slice delimiter = decoder->element_delimiter;
    const char *found = memmem(text.data, text.length, delimiter.data, delimiter.length);
    if (found == NULL) {
        *rest = (Slice){0};
        return text;
    }
    const size_t length = (size_t)(found - text.data);
    *rest = slice_skip(text, length + delimiter.length);
    return (Slice){text.data, length};
}

static void store_array(CsvDecoder *decoder, CellColumn *list, size_t row, Slice text) {
    const size_t first_element = list->element_count;
    for (Slice rest = text; text.length > 0 && rest.data != NULL;) {
        const size_t element = cells_add_element(list, decoder->record);
        list->children[0].cells[element] = plain_cell(decoder, take_element(decoder, &rest));
    }
    list->cells[row] = cell_of_list(list, first_element);
}

static void store_row(CsvDecoder *decoder, const CsvTarget *target, size_t row, Slice text) {
    const size_t field_count = target->declared->field_count;
    if (text.length == 0 || (field_count > 1 && is_null_literal(decoder, text))) {
        return;
    }
    target->column->cells[row].kind = CELL_NESTED;
    size_t count = 0;
    for (Slice rest = text; rest.data != NULL; count++) {
        const Slice element = take_element(decoder, &rest);
        if (count < field_count && target->parts[count].column != NULL) {
            target->parts[count].column->cells[row] = plain_cell(decoder, element);
        }
    }
    if (count != field_count) {
        Arena *arena = decoder->faults.arena;
        faults_add(&decoder->faults, decoder->record, target->column->path,
                   arena_printf(arena, "expected a ROW of %zu fields, but found %zu in %s",
                                field_count, count, fault_quote(arena, text)));
    }
}

ALWAYS_INLINE void store_field(CsvDecoder *decoder, const CsvTarget *target, size_t row,
                               const CsvField *field) {
    Slice text = field->text;
    /* A null literal such as \N is written as it is, even where the backslash escapes. */
    if (UNLIKELY(field->has_escapes) && !is_null_literal(decoder, text)) {
        text = unescape(decoder, text, field->is_quoted);
    }
    if (LIKELY(!type_is_nested(target->declared))) {
        target->column->cells[row] = plain_cell(decoder, text);
    } else if (target->declared->kind == TYPE_ARRAY) {
        store_array(decoder, target->column, row, text);
    } else {
        store_row(decoder, target, row, text);
    }
}

/* Returns whether the row may stay, as one with missing fields does when errors are ignored. */
static bool judge_field_count(CsvDecoder *decoder, Slice record, size_t count, Slice last_field) {
    if (count == decoder->column_count + 1 && last_field.length == 0) {
        return true; /* Flink allows a delimiter at the end. */
    }
    faults_add(&decoder->faults, decoder->record, NULL,
               csv_field_count_reason(decoder->faults.arena, &decoder->dialect, record, count,
                                      decoder->column_count));
    return count < decoder->column_count;
}

/* Takes the fields from `*index` on for as long as each is plain text before a delimiter of one
 * byte. Returns where the next field starts. */
ALWAYS_INLINE size_t read_plain_fields(const CsvDecoder *decoder, ByteSearch *search, size_t start,
                                       size_t *index, size_t row) {
    const char *block = search->text.data + search->block_start;
    const char *text = search->text.data + start;
    const size_t length = search->text.length;
    const char delimiter = decoder->dialect.delimiter[0];
    const CsvTarget *target = decoder->targets + *index;
    const CsvTarget *end = decoder->targets + decoder->plain_count;
    uint64_t matches = search->matches;
    for (; matches != 0 && target < end; matches &= matches - 1, target++) {
        const char *special = block + (unsigned)__builtin_ctzll(matches);
        if (*special != delimiter || special < text || special >= search->text.data + length) {
            break;
        }
        if (target->column != NULL) {
            target->column->cells[row] =
                plain_cell(decoder, (Slice){text, (size_t)(special - text)});
        }
        text = special + 1;
    }
    search->matches = matches;
    *index = (size_t)(target - decoder->targets);
    return (size_t)(text - search->text.data);
}

/* Returns false if the row must be taken back. */
static bool read_fields(CsvDecoder *decoder, Slice record) {
    const CsvDialect *dialect = &decoder->dialect;
    const size_t row = cells_add_element(decoder->rows, decoder->record);
    decoder->rows->children[0].cells[row].kind = CELL_NESTED;
    ByteSearch search = byte_search_start(decoder->scanner, decoder->special_bytes, record);
    size_t start = 0;
    for (size_t index = 0;; index++) {
        if (index < decoder->plain_count) {
            start = read_plain_fields(decoder, &search, start, &index, row);
        }
        const size_t special = byte_search_from(&search, start);
        CsvField field = {{record.data + start, special - start}, special};
        if (special < record.length && UNLIKELY(!csv_is_delimiter(dialect, record, special))) {
            if (special == start && (uint8_t)record.data[start] == dialect->quote) {
                TRY(find_quoted_field(decoder, &search, start, &field));
            } else {
                find_unquoted_field(dialect, &search, start, special, &field);
            }
        }
        if (index < decoder->column_count && decoder->targets[index].column != NULL) {
            store_field(decoder, &decoder->targets[index], row, &field);
        }
        if (field.end == record.length) {
            return LIKELY(index + 1 == decoder->column_count) ||
                   judge_field_count(decoder, record, index + 1, field.text);
        }
        start = field.end + dialect->delimiter_length;
    }
}

static Slice without_framing(const CsvDialect *dialect, Slice record) {
    record = lines_strip(record);
    return slice_skip(record, csv_skip_indent(dialect, record, 0));
}

/* Where there is one column, a blank line is a value. */
static bool holds_no_row(const CsvDecoder *decoder, Slice record) {
    const CsvDialect *dialect = &decoder->dialect;
    if (record.data == NULL || csv_is_comment(dialect, record, 0)) {
        return true;
    }
    const bool is_blank =
        dialect->delimiter[0] == ' ' ? record.length == 0 : lines_is_blank(record);
    return is_blank && (decoder->column_count > 1 || dialect->allows_comments);
}

static void csv_decode(void *untyped_decoder, Arena *arena, const Slice *records,
                       size_t record_count, Decoded *decoded) {
    CsvDecoder *decoder = untyped_decoder;
    decoder->faults = (Faults){arena, record_count, decoder->faults.are_ignored};
    for (size_t index = 0; index < record_count; index++) {
        const Slice record = without_framing(&decoder->dialect, records[index]);
        decoder->record = index;
        if (holds_no_row(decoder, record)) {
            continue;
        }
        if (UNLIKELY(!decoder->scanner->is_utf8(record))) {
            faults_add(&decoder->faults, index, NULL, fault_not_utf8(arena, record));
        } else if (UNLIKELY(!read_fields(decoder, record))) {
            cells_take_back(decoder->rows, index);
        }
    }
    cells_finish(decoder->rows, &csv_rules, &decoder->faults, decoded);
    for (size_t i = 0; i < decoded->bad.count; i++) {
        csv_add_hint(arena, records[decoded->bad.items[i].record], &decoded->bad.items[i]);
    }
}

static CsvTarget *find_targets(Arena *arena, const Type *declared, CellColumn *wanted) {
    CsvTarget *targets = ARENA_NEW(arena, CsvTarget, declared->field_count);
    for (size_t i = 0; i < declared->field_count; i++) {
        size_t index = 0;
        targets[i].declared = declared->fields[i].type;
        if (type_find_field(wanted->type, declared->fields[i].name, &index)) {
            targets[i].column = &wanted->children[index];
            if (targets[i].declared->kind == TYPE_ROW) {
                targets[i].parts = find_targets(arena, targets[i].declared, targets[i].column);
            }
        }
    }
    return targets;
}

static void *csv_decoder_open(const Format *format, const void *untyped_config,
                              const Type *declared, const Type *wanted) {
    const CsvConfig *config = untyped_config;
    CsvDecoder *decoder = MEMORY_NEW(CsvDecoder, 1);
    decoder->dialect = csv_dialect(config);
    const char delimiter_start = decoder->dialect.delimiter[0];
    decoder->special_bytes = csv_special_bytes(&decoder->dialect, delimiter_start, delimiter_start);
    decoder->scanner = byte_scanner_fastest();
    decoder->has_null_literal = config->null_literal != NULL;
    decoder->null_literal = slice_of(decoder->has_null_literal ? config->null_literal : "");
    decoder->element_delimiter = slice_of(config->element_delimiter);
    decoder->column_count = declared->field_count;
    while (decoder->dialect.delimiter_length == 1 && decoder->plain_count < declared->field_count &&
           !type_is_nested(declared->fields[decoder->plain_count].type)) {
        decoder->plain_count++;
    }
    decoder->rows = cells_open(&decoder->arena, wanted);
    decoder->targets = find_targets(&decoder->arena, declared, &decoder->rows->children[0]);
    decoder->faults.are_ignored = config->ignores_parse_errors;
    return decoder;
}

static void csv_decoder_close(void *untyped_decoder) {
    CsvDecoder *decoder = untyped_decoder;
    cells_close(decoder->rows);
    arena_free(&decoder->arena);
    free(decoder);
}

const DecoderType csv_decoder_type = {csv_decoder_open, csv_decode, csv_decoder_close};
