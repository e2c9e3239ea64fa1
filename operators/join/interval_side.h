/* The rows that an interval join keeps of one side. A row is kept until the watermark has passed
 * its *deadline*, the latest time of a partner, and is then padded if it has had no match.
 *
 * Most rows are never padded, and go into time slices. The others are in an ordered map per key.
 * An entry's key is the TimeKey, the byte 0 and the encoded row. Its value is two varints. */
#pragma once
#include "operators/join/interval_join.h"
#include "operators/join/lone_rows.h"
#include "operators/join/time_key.h"
#include "operators/join/time_slices.h"
#include "runtime/state/ordered_map.h"
#include "runtime/state/timer_queue.h"

/* The byte 0 puts even a row without columns after its bare time. */
#define KEPT_ROW_OFFSET (sizeof(TimeKey) + 1)

/* All equal rows of one time. */
typedef struct KeptRow {
    Timer timer;
    int64_t count;
    int64_t unmatched_count;
    /* These are of use within its step only, and so not stored. */
    int64_t arrival_watermark;
    int64_t arrival_offset;
} KeptRow;

/* It may not move once it is open. */
typedef struct IntervalSide {
    OrderedMaps rows;
    TimerQueue deadlines;
    TimeSlices slices;
    LoneRows padded;
} IntervalSide;

/* In open(). Borrows `spec`. */
void interval_side_open(IntervalSide *kept, Operator *owner, const JoinSpec *spec,
                        const IntervalSpec *interval, Side side);
/* Accepts all zeroes. */
void interval_side_close(IntervalSide *kept);

/* Pads and frees the rows whose deadlines are behind the watermark. Gives the next deadline at
 * which memory has something to free, or TIME_NEVER. */
MUST_CHECK bool interval_side_expire(IntervalSide *kept, int64_t watermark, int64_t *next_deadline,
                                     Error *error);
