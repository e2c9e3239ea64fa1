/* Matches each record, and notes its groups as cells. */
#include "connectors/formats/cells.h"
#include "connectors/formats/lines.h"
#include "connectors/formats/regex.h"
#include "runtime/base/clock.h"
#include "runtime/text/byte_scan.h"

#include <assert.h>

/* A group that a wanted column is named after. */
typedef struct GroupTarget {
    const size_t *offsets; /* Its start and end in the latest match. */
    CellColumn *column;
    bool is_text;
} GroupTarget;

typedef struct RegexDecoder {
    const RegexConfig *config;
    Regex *regex;
    const ByteScanner *scanner;
    /* Last group first, so that of those with one name the first that took part has its way. */
    LIST(GroupTarget) targets;
    CellColumn *rows;
    Arena arena;
} RegexDecoder;

static const char *explain_mismatch(const RegexDecoder *decoder, Arena *arena, Slice record) {
    const char *pattern = decoder->config->pattern;
    const char *quoted = fault_quote(arena, record);
    if (regex_ready_pattern(pattern) != NULL) {
        return arena_printf(arena, "%s does not match the %s pattern", quoted, pattern);
    }
    RegexReach reach;
    if (!regex_find_reach(decoder->regex, record, &reach)) {
        return arena_printf(arena, "%s does not match the pattern", quoted);
    }
    const Slice pattern_left = slice_skip(slice_of(pattern), reach.pattern_offset);
    const Slice text_left = slice_skip(record, reach.text_offset);
    const char *found = text_left.length == 0 ? "the end" : fault_quote(arena, text_left);
    if (pattern_left.length == 0 || slice_equal(pattern_left, SLICE("$"))) {
        return arena_printf(arena,
                            "%s does not match the pattern, which leaves %s over; end the pattern "
                            "with .* to skip the rest of a record",
                            quoted, found);
    }
    return arena_printf(arena, "%s does not match the pattern: expected %s, but found %s", quoted,
                        fault_quote(arena, pattern_left), found);
}

static const char *explain_failure(const RegexDecoder *decoder, Arena *arena, Slice record,
                                   Match match) {
    if (match == MATCH_NONE) {
        return explain_mismatch(decoder, arena, record);
    }
    return arena_printf(arena,
                        "the pattern needs too much backtracking to tell whether %s matches; avoid "
                        "a repetition inside another, and write [^ ]* or the like in place of .*",
                        fault_quote(arena, record));
}

static void store_groups(const RegexDecoder *decoder, Slice record, size_t index) {
    const size_t row = cells_add_element(decoder->rows, index);
    decoder->rows->children[0].cells[row].kind = CELL_NESTED;
    const size_t target_count = decoder->targets.count;
    for (size_t i = 0; i < target_count; i++) {
        const GroupTarget *target = &decoder->targets.items[i];
        const size_t start = target->offsets[0];
        if (start == REGEX_NO_PART) {
            continue;
        }
        const Slice text = {record.data + start, target->offsets[1] - start};
        const bool is_null = !target->is_text && regex_stands_for_null(text);
        target->column->cells[row] = cell_of(is_null ? CELL_NULL : CELL_TEXT, text);
    }
}

static void read_record(const RegexDecoder *decoder, Slice record, size_t index, Faults *faults) {
    const bool is_utf8 = decoder->scanner->is_utf8(record);
    const Match match = LIKELY(is_utf8) ? regex_find(decoder->regex, record, 0) : MATCH_NONE;
    if (LIKELY(match == MATCH_FOUND)) {
        store_groups(decoder, record, index);
        return;
    }
    const char *reason = faults->are_ignored ? "" : fault_not_plain_text(record);
    if (reason == NULL) {
        reason = is_utf8 ? explain_failure(decoder, faults->arena, record, match)
                         : fault_not_utf8(faults->arena, record);
    }
    faults_add(faults, index, NULL, reason);
}

static void regex_decode(void *untyped_decoder, Arena *arena, const Slice *records,
                         size_t record_count, Decoded *decoded) {
    const RegexDecoder *decoder = untyped_decoder;
    const RegexConfig *config = decoder->config;
    Faults faults = {arena, record_count, config->ignores_parse_errors};
    for (size_t index = 0; index < record_count; index++) {
        const Slice record = lines_strip(records[index]);
        if (!lines_is_blank(record)) {
            read_record(decoder, record, index, &faults);
        }
    }
    const LogClock clock = {config->zone != NULL ? config->zone : time_zone_utc(),
                            (int32_t)config->year, clock_wall_ms()};
    const CellRules rules = {.has_lenient_dates = true, .has_raw_bytes = true, .log_clock = &clock};
    cells_finish(decoder->rows, &rules, &faults, decoded);
}

static void find_targets(RegexDecoder *decoder, const Type *wanted) {
    int64_t group = 0;
    while (regex_has_group(decoder->regex, group + 1)) {
        group++;
    }
    for (; group > 0; group--) {
        const char *name = regex_group_name(decoder->regex, group);
        size_t index = 0;
        if (name != NULL && type_find_field(wanted, name, &index)) {
            const GroupTarget target = {
                .offsets = regex_group_offsets(decoder->regex) + 2 * group,
                .column = &decoder->rows->children[0].children[index],
                .is_text = type_layout(wanted->fields[index].type) == LAYOUT_STRING,
            };
            ARENA_PUSH(&decoder->arena, &decoder->targets, target);
        }
    }
}

static void *regex_decoder_open(const Format *format, const void *config, const Type *declared,
                                const Type *wanted) {
    RegexDecoder *decoder = MEMORY_NEW(RegexDecoder, 1);
    decoder->config = config;
    Error error = {0};
    /* The format's check has compiled it before. */
    const bool is_sound =
        regex_pattern_compile(&decoder->arena, decoder->config->pattern, &decoder->regex, &error);
    assert(is_sound);
    decoder->scanner = byte_scanner_fastest();
    decoder->rows = cells_open(&decoder->arena, wanted);
    find_targets(decoder, wanted);
    return decoder;
}

static void regex_decoder_close(void *untyped_decoder) {
    RegexDecoder *decoder = untyped_decoder;
    regex_release(decoder->regex);
    cells_close(decoder->rows);
    arena_free(&decoder->arena);
    free(decoder);
}

const DecoderType regex_decoder_type = {regex_decoder_open, regex_decode, regex_decoder_close};
