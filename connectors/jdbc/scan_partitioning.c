#include "connectors/jdbc/scan_partitioning.h"

#include "runtime/types/number_text.h"

#include <inttypes.h>

#define MOST_PARTITIONS 10000

static Int128 value_count(const ScanPartitioning *partitioning) {
    return (Int128)partitioning->upper - partitioning->lower + 1;
}

static bool parse_bounds(ScanPartitioning *partitioning, SqlPosition position, Error *error) {
    if (!integer_parse(slice_of(partitioning->lower_text), &partitioning->lower) ||
        !integer_parse(slice_of(partitioning->upper_text), &partitioning->upper)) {
        error_at(error, position, "the bounds of 'scan.partition.*' must be whole numbers");
        return error_hint(error,
                          "Spell a date like 20240501, and a timestamp like 20240501235959.");
    }
    return partitioning->lower <= partitioning->upper ||
           error_at(error, position,
                    "'scan.partition.lower-bound' is greater than 'scan.partition.upper-bound'");
}

bool scan_partitioning_check(ScanPartitioning *partitioning, SqlPosition position, Error *error) {
    const int given_count = (partitioning->column != NULL) + (partitioning->count != 0) +
                            (partitioning->lower_text != NULL) + (partitioning->upper_text != NULL);
    if (given_count == 0) {
        partitioning->count = 1;
        return true;
    }
    if (given_count < 4) {
        return error_at(error, position,
                        "'scan.partition.column', '.num', '.lower-bound' and '.upper-bound' must "
                        "all be set, or none");
    }
    if (partitioning->count > MOST_PARTITIONS) {
        return error_at(error, position, "'scan.partition.num' may be %d at most", MOST_PARTITIONS);
    }
    TRY(parse_bounds(partitioning, position, error));
    partitioning->count = (int64_t)MIN(partitioning->count, value_count(partitioning));
    return true;
}

static int64_t start_of(const ScanPartitioning *partitioning, int64_t index) {
    return (int64_t)(partitioning->lower + value_count(partitioning) * index / partitioning->count);
}

ScanRange scan_partitioning_range(const ScanPartitioning *partitioning, Arena *arena,
                                  int64_t index) {
    if (partitioning->column == NULL) {
        return (ScanRange){.name = "all rows"};
    }
    ScanRange range = {.from = start_of(partitioning, index),
                       .is_last = index + 1 == partitioning->count};
    range.until = range.is_last ? partitioning->upper : start_of(partitioning, index + 1);
    range.name =
        arena_printf(arena, "part %" PRId64 " of %" PRId64 ", %s from %" PRId64 " to %" PRId64,
                     index + 1, partitioning->count, partitioning->column, range.from, range.until);
    return range;
}
