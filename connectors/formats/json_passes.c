#include "connectors/formats/json_passes.h"

#include "runtime/text/json_escapes.h"

/* An escaped string is given room for so many bytes from its first escape on. */
#define ESCAPED_TAIL_BYTES 128

/* The tests of bytes that a pass is compiled with. */
typedef struct Tests {
    BytesComparison *equal;
    BytesTest *stops;
    BytesTest *non_digits;
} Tests;

/* Reads the value at `text`, which lies before `end` or at most 32 bytes past it. Returns where it
 * ends, or NULL if it is of another kind. */
typedef const char *ValueReader(const char *text, const char *end, Cell *cell, Tests tests);

ALWAYS_INLINE RecordSet match(const JsonCursors *cursors, RecordSet records, size_t offset,
                              Slice text, Tests tests) {
    const uint32_t compared = (uint32_t)low_bits(text.length);
    RecordSet matched = records;
    FOR_EACH_RECORD(record, records) {
        const char *at = cursors->at[record] + offset;
        const bool differs = (~tests.equal(at, text.data) & compared) != 0;
        matched ^= (RecordSet)(differs | (at + text.length > cursors->ends[record])) << record;
    }
    return matched;
}

ALWAYS_INLINE void find_candidates(const JsonCursors *cursors, RecordSet records,
                                   const JsonSpellings *spellings, bool hashes_long_keys,
                                   const JsonSpelling **candidates, Tests tests) {
    const uint64_t multiplier = spellings->multiplier;
    FOR_EACH_RECORD(record, records) {
        const size_t slot =
            json_spelling_slot(cursors->at[record] + 1, hashes_long_keys, multiplier, tests.equal);
        candidates[record] = &spellings->items[spellings->slots[slot]];
    }
}

/* Two loops, since in one each record's steps would be too long a chain to overlap with others. */
ALWAYS_INLINE RecordSet look_up(JsonCursors *cursors, RecordSet records,
                                const JsonSpellings *spellings, char opening, JsonMembers *members,
                                Tests tests) {
    const JsonSpelling *candidates[JSON_GROUP_RECORDS];
    if (spellings->hashes_long_keys) {
        find_candidates(cursors, records, spellings, true, candidates, tests);
    } else {
        find_candidates(cursors, records, spellings, false, candidates, tests);
    }
    RecordSet rest = 0;
    FOR_EACH_RECORD(record, records) {
        const char *at = cursors->at[record] + 1;
        const JsonSpelling *spelling = candidates[record];
        const size_t length = spelling->length;
        if (UNLIKELY(at[-1] != opening ||
                     (~tests.equal(at, spelling->bytes) & spelling->byte_mask) != 0 ||
                     (ptrdiff_t)length >= cursors->ends[record] - at)) {
            rest |= record_set_of(record);
            continue;
        }
        cursors->at[record] = at + length;
        members->fields[record] = spelling->field;
        members->traits[record] = spelling->traits | json_value_traits(at[length]);
    }
    return rest;
}

/* `*escaped` is set to the records whose value stops at a backslash, unless it is NULL. */
ALWAYS_INLINE RecordSet read_each(const JsonValues *values, RecordSet records, ValueReader *read,
                                  RecordSet *escaped, Tests tests) {
    JsonCursors *cursors = values->cursors;
    Cell *cells = values->cells;
    const size_t offset = values->offset;
    const uint32_t compared = (uint32_t)low_bits(values->lead.length);
    char lead[BITS_BYTES];
    memcpy(lead, values->lead.data, sizeof(lead));
    RecordSet rest = 0;
    FOR_EACH_RECORD(record, records) {
        const char *at = cursors->at[record];
        const char *end = cursors->ends[record];
        Cell cell;
        if (UNLIKELY((~tests.equal(at, lead) & compared) != 0 ||
                     (at = read(at + offset, end, &cell, tests)) == NULL || at > end)) {
            rest |= record_set_of(record);
            continue;
        }
        if (escaped != NULL) {
            *escaped |= (RecordSet)(at[-1] != '"') << record;
        }
        cells[record] = cell;
        cursors->at[record] = at;
    }
    return rest;
}

/* Ends a string after its first quote or backslash, none of which lies in its first `length` bytes.
 */
ALWAYS_INLINE const char *read_to_stop(const char *text, const char *end, size_t length, Cell *cell,
                                       Tests tests) {
    for (; (ptrdiff_t)length < end - text; length += SCAN_BLOCK_BYTES) {
        const uint64_t bits = bits_of_block(tests.stops, text + length);
        if (bits != 0) {
            length += (unsigned)__builtin_ctzll(bits);
            *cell = cell_of(CELL_TEXT, (Slice){text, length});
            return text + length + 1;
        }
    }
    return NULL;
}

ALWAYS_INLINE const char *read_short_string(const char *text, const char *end, Cell *cell,
                                            Tests tests) {
    if (UNLIKELY(*text++ != '"')) {
        return NULL;
    }
    const uint32_t bits = tests.stops(text);
    if (UNLIKELY(bits == 0)) {
        return read_to_stop(text, end, BITS_BYTES, cell, tests);
    }
    const size_t length = (unsigned)__builtin_ctzll(bits);
    *cell = cell_of(CELL_TEXT, (Slice){text, length});
    return text + length + 1;
}

/* Looks at 96 bytes before it branches on the length. */
ALWAYS_INLINE const char *read_long_string(const char *text, const char *end, Cell *cell,
                                           Tests tests) {
    if (UNLIKELY(text >= end || *text++ != '"')) {
        return NULL;
    }
    const uint64_t near = bits_of_block(tests.stops, text);
    const uint64_t far = tests.stops(text + SCAN_BLOCK_BYTES);
    if (UNLIKELY((near | far) == 0)) {
        return read_to_stop(text, end, SCAN_BLOCK_BYTES + BITS_BYTES, cell, tests);
    }
    const uint64_t is_far = -(uint64_t)(near == 0);
    const size_t length =
        (SCAN_BLOCK_BYTES & is_far) + (unsigned)__builtin_ctzll(near | (far & is_far));
    *cell = cell_of(CELL_TEXT, (Slice){text, length});
    return text + length + 1;
}

/* Strings on their way through their escapes. Each one's cursor is at its next stop. */
typedef struct Unescaping {
    const char *quotes[JSON_GROUP_RECORDS]; /* The opening ones. */
    const char *limits[JSON_GROUP_RECORDS]; /* Of what there is room for. */
    char *to[JSON_GROUP_RECORDS];
} Unescaping;

/* The cells hold the text before the first escape. */
ALWAYS_INLINE void begin_unescaping(const JsonValues *values, RecordSet records, bool is_wanted,
                                    Unescaping *strings) {
    JsonCursors *cursors = values->cursors;
    FOR_EACH_RECORD(record, records) {
        Cell *cell = &values->cells[record];
        const Slice head = cell_text(*cell);
        const char *escape = head.data + head.length;
        const size_t tail_length =
            MIN((size_t)(cursors->ends[record] - escape), ESCAPED_TAIL_BYTES);
        cursors->at[record] = escape;
        strings->quotes[record] = head.data - 1;
        strings->limits[record] = escape + tail_length;
        if (is_wanted) {
            char *to = arena_bytes(values->arena, head.length + tail_length + JSON_RUN_SLACK_BYTES);
            bits_copy_block(to, head.data);
            if (UNLIKELY(head.length > SCAN_BLOCK_BYTES)) {
                memcpy(to, head.data, head.length);
            }
            cell->data = to;
            strings->to[record] = to + head.length;
        }
    }
}

/* Takes one run of each string in turn, since a loop over one string's runs would end unforeseen.
 * Returns the records whose string is malformed or lacks room. */
ALWAYS_INLINE RecordSet unescape_in_turns(const JsonValues *values, RecordSet records,
                                          bool is_wanted, Unescaping *strings, Tests tests) {
    JsonCursors *cursors = values->cursors;
    Cell *cells = values->cells;
    JsonReader reader = {0};
    RecordSet rest = 0;
    while (records != 0) {
        RecordSet unfinished = 0;
        FOR_EACH_RECORD(record, records) {
            const char *at = cursors->at[record];
            const size_t length = (size_t)(strings->limits[record] - at);
            char *to = is_wanted ? strings->to[record] : NULL;
            reader.text = (JsonText){at, length};
            const size_t stop = json_read_run(&reader, 0, is_wanted ? &to : NULL, tests.stops);
            if (UNLIKELY(stop >= length)) {
                rest |= record_set_of(record);
                continue;
            }
            const bool has_ended = at[stop] == '"';
            unfinished |= (RecordSet)!has_ended << record;
            cursors->at[record] = at + stop + has_ended;
            if (is_wanted) {
                strings->to[record] = to;
                cells[record].length = (uint32_t)(to - cells[record].data);
            }
        }
        records = unfinished;
    }
    return rest;
}

/* Returns the records whose string is malformed, with their cursors back where they were. */
ALWAYS_INLINE RecordSet read_escaped(const JsonValues *values, RecordSet records, bool is_wanted,
                                     Tests tests) {
    Unescaping strings;
    begin_unescaping(values, records, is_wanted, &strings);
    JsonCursors *cursors = values->cursors;
    RecordSet malformed = 0;
    FOR_EACH_RECORD(record, unescape_in_turns(values, records, is_wanted, &strings, tests)) {
        const char *quote = strings.quotes[record];
        JsonReader reader = {{quote, (size_t)(cursors->ends[record] - quote)}, values->arena};
        Slice value = {quote, 0};
        const size_t end = json_unescape(&reader, 0, is_wanted ? &value : NULL, tests.stops);
        values->cells[record] = cell_of(CELL_TEXT, value);
        cursors->at[record] = end == JSON_FAILED ? quote - values->offset : quote + end;
        malformed |= (RecordSet)(end == JSON_FAILED) << record;
    }
    return malformed;
}

/* 32 at most, for a text whose first 32 bytes gave these bits. */
ALWAYS_INLINE size_t count_digits(uint32_t non_digits, size_t from) {
    return (unsigned)__builtin_ctzll((non_digits | ~(uint64_t)UINT32_MAX) >> from);
}

/* Whether `count` digits are a number: not none, and without a leading zero. */
ALWAYS_INLINE bool is_natural(const char *digits, size_t count) {
    static const uint8_t most_digits[256] = {['0'] = 1, ['1' ... '9'] = BITS_BYTES};
    return count - 1 < most_digits[(uint8_t)digits[0]];
}

ALWAYS_INLINE const char *read_natural(const char *text, const char *end, Cell *cell, Tests tests) {
    static const bool ends_natural[256] = {[','] = true, ['}'] = true};
    const size_t length = count_digits(tests.non_digits(text), 0);
    *cell = cell_of(CELL_TOKEN, (Slice){text, length});
    return LIKELY(is_natural(text, length) && ends_natural[(uint8_t)text[length]]) ? text + length
                                                                                   : NULL;
}

ALWAYS_INLINE const char *read_decimal(const char *text, const char *end, Cell *cell, Tests tests) {
    const uint32_t bits = tests.non_digits(text);
    const size_t sign = text[0] == '-';
    const size_t point = sign + count_digits(bits, sign);
    const size_t fraction = point + (text[point] == '.');
    const size_t length = fraction + count_digits(bits, fraction);
    *cell = cell_of(CELL_TOKEN, (Slice){text, length});
    const bool is_read = is_natural(text + sign, point - sign) && length != point + 1 &&
                         length < BITS_BYTES && (text[length] | ('e' - 'E')) != 'e';
    return LIKELY(is_read) ? text + length : NULL;
}

ALWAYS_INLINE const char *read_null(const char *text, const char *end, Cell *cell, Tests tests) {
    *cell = cell_of(CELL_NULL, SLICE("null"));
    return LIKELY(load_u32(text) == load_u32("null")) ? text + strlen("null") : NULL;
}

/* Without a branch between the two, since they tend to come at random. */
ALWAYS_INLINE const char *read_boolean(const char *text, const char *end, Cell *cell, Tests tests) {
    const size_t is_false = text[0] == 'f';
    const size_t length = strlen("true") + is_false;
    *cell = cell_of(CELL_TOKEN, (Slice){text, length});
    return LIKELY(load_u32(text + is_false) == load_u32(&"truealse"[4 * is_false])) ? text + length
                                                                                    : NULL;
}

ALWAYS_INLINE const char *read_opening(const char *text, const char *end, Cell *cell, Tests tests) {
    *cell = (Cell){.kind = CELL_NESTED};
    return LIKELY(*text == '{') ? text : NULL;
}

ALWAYS_INLINE const char *read_lead(const char *text, const char *end, Cell *cell, Tests tests) {
    *cell = (Cell){0};
    return text;
}

#define DEFINE_VALUE_PASS(name, TARGET, kind)                                               \
    TARGET static RecordSet name##_##kind##s(const JsonValues *values, RecordSet records) { \
        return read_each(values, records, read_##kind, NULL, name##_tests);                 \
    }

#define DEFINE_STRING_PASS(name, TARGET, kind)                                                  \
    TARGET static RecordSet name##_##kind##s(const JsonValues *values, RecordSet records) {     \
        RecordSet escaped = 0;                                                                  \
        const RecordSet rest = read_each(values, records, read_##kind, &escaped, name##_tests); \
        return escaped == 0 ? rest : rest | name##_escaped(values, escaped);                    \
    }

/* Compiles the passes for one kind of processor, with the tests in name##_tests. */
#define DEFINE_PASSES(name, TARGET)                                                       \
    TARGET static RecordSet name##_match(const JsonCursors *cursors, RecordSet records,   \
                                         size_t offset, Slice text) {                     \
        return match(cursors, records, offset, text, name##_tests);                       \
    }                                                                                     \
    TARGET static RecordSet name##_look_up(JsonCursors *cursors, RecordSet records,       \
                                           const JsonSpellings *spellings, char opening,  \
                                           JsonMembers *members) {                        \
        return look_up(cursors, records, spellings, opening, members, name##_tests);      \
    }                                                                                     \
    TARGET static RecordSet name##_escaped(const JsonValues *values, RecordSet records) { \
        return read_escaped(values, records & values->wanted, true, name##_tests) |       \
               read_escaped(values, records & ~values->wanted, false, name##_tests);      \
    }                                                                                     \
    DEFINE_STRING_PASS(name, TARGET, short_string)                                        \
    DEFINE_STRING_PASS(name, TARGET, long_string)                                         \
    DEFINE_VALUE_PASS(name, TARGET, natural)                                              \
    DEFINE_VALUE_PASS(name, TARGET, decimal)                                              \
    DEFINE_VALUE_PASS(name, TARGET, null)                                                 \
    DEFINE_VALUE_PASS(name, TARGET, boolean)                                              \
    DEFINE_VALUE_PASS(name, TARGET, opening)                                              \
    DEFINE_VALUE_PASS(name, TARGET, lead)                                                 \
    static const JsonPasses name##_passes = {name##_match,         name##_look_up,        \
                                             name##_short_strings, name##_long_strings,   \
                                             name##_naturals,      name##_decimals,       \
                                             name##_nulls,         name##_booleans,       \
                                             name##_openings,      name##_leads};

static const Tests portable_tests = {bits_of_equal, bits_of_stops, bits_of_non_digits};
DEFINE_PASSES(portable, )

#ifdef __x86_64__
static const Tests avx2_tests = {bits_of_equal_avx2, bits_of_stops_avx2, bits_of_non_digits_avx2};
DEFINE_PASSES(avx2, AVX2)
#endif

const JsonPasses *json_passes_fastest(void) {
#ifdef __x86_64__
    if (processor_has_avx2()) {
        return &avx2_passes;
    }
#endif
    return &portable_passes;
}
