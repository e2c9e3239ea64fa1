#include "app/infer/delimiter.h"

#include "app/infer/reading.h"
#include "connectors/formats/csv.h"
#include "runtime/text/trim.h"
#include "runtime/types/digits.h"

#include <ctype.h>

#define CONVINCING_SHARE 0.75
#define SENTENCE_SPACES 3

/* Of two that fit equally well the earlier wins, since it is less likely to be part of a value. */
static const char *const delimiters[] = {"\\t", "\\u0001", "|", ";", ","};
#define UNAMBIGUOUS_COUNT 2

typedef struct Trial {
    Delimiting delimiting;
    double share; /* Of the records that have the usual number of fields. */
    size_t quoted_count;
    size_t malformed_count;
    bool starts_with_comment;
} Trial;

typedef struct Fields {
    size_t count; /* 0 if a quote is out of place. */
    size_t first_length;
    bool has_quotes;
} Fields;

/* The offset of the delimiter after the field, or the length of the record. */
static size_t skip_field(const CsvDialect *dialect, ByteSearch *search, size_t at, Fields *fields) {
    const Slice record = search->text;
    const bool is_quoted = at < record.length && (uint8_t)record.data[at] == dialect->quote;
    if (is_quoted) {
        bool has_escapes = false;
        at = csv_closing_quote(dialect, search, at, &has_escapes) + 1;
        fields->has_quotes = true;
    }
    for (; at < record.length && !csv_is_delimiter(dialect, record, at); at++) {
        if (is_quoted && (uint8_t)record.data[at] > ' ') {
            return SIZE_MAX;
        }
        at += (uint8_t)record.data[at] == dialect->escape && at + 1 < record.length;
    }
    return at;
}

static Fields count_fields(const CsvDialect *dialect, Slice record) {
    const char first = dialect->delimiter[0];
    ByteSearch search =
        byte_search_start(byte_scanner_fastest(), csv_special_bytes(dialect, first, first), record);
    Fields fields = {1};
    size_t end = skip_field(dialect, &search, 0, &fields);
    fields.first_length = fields.has_quotes ? 0 : end;
    for (; end < record.length; fields.count++) {
        end = skip_field(dialect, &search, end + dialect->delimiter_length, &fields);
    }
    return end == record.length ? fields : (Fields){0};
}

static size_t count_spaces(Slice text) {
    size_t count = 0;
    for (size_t at = 0; at < text.length; at++) {
        count += text.data[at] == ' ';
    }
    return count;
}

/* Prose and logs have commas too: after several words, before several, or within a time such as
 * 12:00:00,123. */
static bool reads_like_sentence(Slice record, Fields fields) {
    const Slice first = {record.data, fields.first_length};
    const Slice rest = slice_skip(record, first.length);
    const char *comma = rest.data;
    const bool is_within_time = first.length >= 3 && rest.length > 4 && comma[-3] == ':' &&
                                comma[0] == ',' && digit_is(comma[1]) && digit_is(comma[2]) &&
                                digit_is(comma[3]) && (comma[4] == ' ' || comma[4] == ']');
    const bool goes_on_in_words = first.length > 0 && !digit_is(comma[-1]) && rest.length > 2 &&
                                  comma[1] == ' ' && islower((unsigned char)comma[2]) &&
                                  count_spaces(rest) > fields.count;
    return count_spaces(first) >= SENTENCE_SPACES || is_within_time || goes_on_in_words;
}

static int compare_counts(const void *a, const void *b) {
    return ORDER_OF(*(const size_t *)a, *(const size_t *)b);
}

/* Sets *usual to the commonest count that is not 0, and returns how many have it. */
static size_t find_usual(size_t *counts, size_t total, size_t *usual) {
    qsort(counts, total, sizeof(*counts), compare_counts);
    size_t most = 0;
    for (size_t start = 0, end = 0; start < total; start = end) {
        while (end < total && counts[end] == counts[start]) {
            end++;
        }
        if (counts[start] > 0 && end - start >= most) {
            most = end - start;
            *usual = counts[start];
        }
    }
    return most;
}

static Trial try_options(const Sample *sample, PropertyList options) {
    Arena arena = {0};
    const FormatChoice format = reading_format(&arena, &options);
    const CsvDialect dialect = csv_dialect(format.config);
    const SampleRecords head = sample_head(&arena, sample, format);
    Trial trial = {{options, 1}};
    size_t *counts = ARENA_ARRAY(&arena, size_t, head.count);
    size_t total = 0;
    size_t sentence_count = 0;
    Fields first = {0};
    bool starts_with_sentence = false;
    for (size_t i = 0; i < head.count; i++) {
        const Slice record = head.items[i];
        if (text_trim(record).length == 0 || csv_is_comment(&dialect, record, 0)) {
            continue;
        }
        const Fields fields = count_fields(&dialect, record);
        const bool is_sentence = reads_like_sentence(record, fields);
        if (total == 0) {
            first = fields;
            starts_with_sentence = is_sentence;
            trial.starts_with_comment = record.data[0] == '#';
        }
        counts[total++] = fields.count;
        sentence_count += is_sentence;
        trial.quoted_count += fields.has_quotes;
        trial.malformed_count += fields.count == 0;
    }
    size_t *usual = &trial.delimiting.field_count;
    trial.share = (double)find_usual(counts, total, usual) / (double)MAX(total, 1);
    trial.starts_with_comment &= first.count != *usual;
    const bool may_have_header = !starts_with_sentence && first.count == *usual;
    const bool is_prose = 2 * sentence_count > total && !may_have_header &&
                          (dialect.delimiter[0] == ',' || dialect.delimiter[0] == ';');
    trial.delimiting.is_convincing = *usual > 1 && trial.share >= CONVINCING_SHARE && !is_prose;
    arena_free(&arena);
    return trial;
}

static Trial try_also(Arena *arena, const Sample *sample, const Trial *trial, const char *name,
                      const char *value) {
    PropertyList options = {0};
    properties_append(arena, &options, &trial->delimiting.options);
    reading_add_option(arena, &options, name, value);
    return try_options(sample, options);
}

static Trial try_delimiter(Arena *arena, const Sample *sample, PropertyList options) {
    Trial trial = try_options(sample, options);
    if (trial.starts_with_comment) {
        const Trial commented = try_also(arena, sample, &trial, "allow-comments", "true");
        trial = commented.share > trial.share ? commented : trial;
    }
    if (trial.malformed_count == 0) {
        return trial;
    }
    const Trial escaped = try_also(arena, sample, &trial, "escape-character", "\\");
    if (escaped.share > trial.share && escaped.malformed_count < trial.malformed_count) {
        return escaped;
    }
    /* One broken line among many that are rightly quoted does not make quotes ordinary text. */
    const Trial bare = try_also(arena, sample, &trial, "disable-quote-character", "true");
    return bare.share > trial.share && trial.quoted_count <= trial.malformed_count ? bare : trial;
}

static PropertyList options_with(Arena *arena, const char *delimiter) {
    PropertyList options = reading_options(arena, "csv");
    if (strcmp(delimiter, ",") != 0) {
        reading_add_option(arena, &options, "field-delimiter", delimiter);
    }
    return options;
}

static bool is_better(const Trial *trial, const Trial *best, bool is_best_unambiguous) {
    const Delimiting *tried = &trial->delimiting;
    if (tried->is_convincing != best->delimiting.is_convincing) {
        return tried->is_convincing;
    }
    if (!tried->is_convincing) {
        return tried->field_count > best->delimiting.field_count;
    }
    return trial->share > best->share || (trial->share == best->share && !is_best_unambiguous &&
                                          tried->field_count > best->delimiting.field_count);
}

bool delimiter_find(Arena *arena, const Sample *sample, const char *delimiter,
                    Delimiting *delimiting, Error *error) {
    if (delimiter != NULL) {
        const PropertyList options = options_with(arena, delimiter);
        const FormatChoice format = reading_format(arena, &options);
        TRY(format.format->check(format.config, type_row(arena, NULL, 0), error));
        *delimiting = try_delimiter(arena, sample, options).delimiting;
        return true;
    }
    Trial best = {{options_with(arena, ","), 1}};
    bool is_best_unambiguous = false;
    for (size_t i = 0; i < COUNT_OF(delimiters); i++) {
        const Trial trial = try_delimiter(arena, sample, options_with(arena, delimiters[i]));
        if (is_better(&trial, &best, is_best_unambiguous)) {
            best = trial;
            is_best_unambiguous = i < UNAMBIGUOUS_COUNT;
        }
    }
    *delimiting = best.delimiting;
    return true;
}
