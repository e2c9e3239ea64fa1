/* weir's interface for functions and operators that are shared objects. A plug-in includes this
 * header, links to nothing, and exports one WeirFunction for each CREATE FUNCTION:
 *
 *     static void add_one(WeirCall *call) {
 *         for (size_t row = 0; row < call->count; row++) {
 *             call->result->ints[row] = call->args[0].ints[row] + 1;
 *         }
 *     }
 *
 *     WEIR_EXPORT const WeirFunction plus_one = {
 *         .abi = WEIR_ABI, .kind = WEIR_SCALAR,
 *         .parameters = "n BIGINT", .returns = "BIGINT", .process = add_one};
 *
 * Several threads call a function at once, each with other rows and other states. All that a call
 * is given is valid until it returns. plugins.md is the tutorial. */
#ifndef WEIR_PLUGIN_H
#define WEIR_PLUGIN_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define WEIR_ABI_VERSION 1
#define WEIR_ABI (UINT64_C(0x7765697200000000) | WEIR_ABI_VERSION)

#ifdef __cplusplus
#define WEIR_EXPORT extern "C" __attribute__((visibility("default")))
extern "C" {
#else
#define WEIR_EXPORT __attribute__((visibility("default")))
#endif

/* Each type is followed by the member of WeirColumn that has its values. */
typedef enum WeirType {
    WEIR_NULL,    /* None: a bare NULL that was passed as ANY. */
    WEIR_BOOLEAN, /* bools */
    WEIR_TINYINT, /* ints, as are the next three */
    WEIR_SMALLINT,
    WEIR_INT,
    WEIR_BIGINT,
    WEIR_DECIMAL,         /* wides, times 10 to the power of `scale` */
    WEIR_FLOAT,           /* doubles */
    WEIR_DOUBLE,          /* doubles */
    WEIR_CHAR,            /* bytes, in UTF-8 */
    WEIR_VARCHAR,         /* bytes, in UTF-8 */
    WEIR_BINARY,          /* bytes */
    WEIR_VARBINARY,       /* bytes */
    WEIR_DATE,            /* ints: days since 1970 */
    WEIR_TIME,            /* ints: milliseconds of the day */
    WEIR_TIMESTAMP,       /* ints: ms since 1970; or, if `precision` is over 3, wides: ns */
    WEIR_TIMESTAMP_LTZ,   /* The same. */
    WEIR_INTERVAL_MONTHS, /* ints */
    WEIR_INTERVAL_MILLIS, /* ints */
    WEIR_ARRAY,           /* ranges of fields[0] */
    WEIR_MAP,             /* ranges of fields[0], the keys, and fields[1], the values */
    WEIR_MULTISET,        /* ranges of fields[0], the elements, and fields[1], their counts */
    WEIR_ROW              /* None: each of `fields` has the column's rows. */
} WeirType;

/* Aligned so that it can be in a struct of state. */
__extension__ typedef __int128 WeirWide __attribute__((aligned(8)));

/* No NUL follows the bytes. */
typedef struct WeirBytes {
    const char *data;
    size_t length;
} WeirBytes;

typedef struct WeirRange {
    uint32_t start;
    uint32_t length;
} WeirRange;

/* The values of a NULL row can be read, but mean nothing. A result's rows begin as zero or empty,
 * and not NULL. */
typedef struct WeirColumn {
    const char *name;
    WeirType type;
    int32_t precision;
    int32_t scale;
    union {
        uint8_t *bools;
        int64_t *ints;
        double *doubles;
        WeirWide *wides;
        WeirBytes *bytes;
        WeirRange *ranges;
    };
    uint8_t *nulls; /* 1 for NULL. An argument may lack it, so ask weir_is_null(). */
    struct WeirColumn *fields;
    size_t field_count;
    void *reserved;
} WeirColumn;

typedef enum WeirClock {
    WEIR_EVENT_TIME,
    WEIR_PROCESSING_TIME
} WeirClock;

typedef struct WeirHost WeirHost;

/* One batch: of rows, of an aggregate's states that are to be merged or finished, or of timers. */
typedef struct WeirCall {
    const WeirHost *host;
    void *context;          /* What open() has put here. All threads share it. */
    int64_t *counters;      /* One per name in WeirFunction.counters. Add to them. */
    size_t count;           /* Of the rows. */
    const WeirColumn *args; /* One per parameter. */
    WeirColumn *result;     /* One per column of the result. */
    /* Per row, the struct of its group or key, which begins as zeroes and is aligned to 8 bytes.
     * Rows may share one. An operator's is removed when a call leaves it all zeroes. */
    void *const *states;

    /* For operators. Times are milliseconds since 1970. */
    const WeirColumn *key;    /* A ROW of the columns of PARTITION BY. */
    const int64_t *times;     /* Of each timer, or of each row if there is `on_time`. */
    const int64_t *timer_ids; /* In on_timer(). */
    int64_t watermark;        /* INT64_MIN at first, and INT64_MAX once the input has ended. */
    int64_t now;
} WeirCall;

typedef enum WeirKind {
    WEIR_SCALAR = 1,
    WEIR_TABLE,
    WEIR_AGGREGATE,
    WEIR_OPERATOR
} WeirKind;

enum {
    /* Also give it rows with a NULL argument. Otherwise such a row yields NULL from a scalar
     * function, and is left out for the next two kinds. An operator always gets all rows. */
    WEIR_SEES_NULLS = 1 << 0,
    /* Equal arguments may give different results. */
    WEIR_VOLATILE = 1 << 1,
    /* The operator must be called with `on_time`. */
    WEIR_NEEDS_TIME = 1 << 2,
    /* The same, and each key's rows and event-time timers come in order of time. */
    WEIR_IN_TIME_ORDER = 1 << 3
};

#define WEIR_STRUCT_SLOT (-1)

/* A piece of state as an earlier version stored it. */
typedef struct WeirOldState {
    uint32_t version;
    int slot;      /* WEIR_STRUCT_SLOT for a struct. */
    WeirBytes key; /* Of a map's entry. */
    WeirBytes value;
} WeirOldState;

/* Leave out what the function does not need. */
typedef struct WeirFunction {
    uint64_t abi; /* WEIR_ABI */
    WeirKind kind;
    uint32_t flags;
    const char *parameters; /* As SQL: "ip STRING, bits INT DEFAULT 24". */
    /* A type, or for a table function or an operator its columns: "name STRING, hits BIGINT". */
    const char *returns;
    const char *counters; /* "hits, misses" */
    size_t state_size;
    /* Raise it when stored state would mean something else. For a scalar or a table function, that
     * is when it gives other results. */
    uint32_t state_version;

    /* Once before the job starts, and once after it. weir_fail() on row 0 stops the job. */
    void (*open)(WeirCall *call);
    void (*close)(void *context);
    /* A scalar function fills in each row of the result, and an aggregate adds each row to its
     * state. The other two call weir_emit(). */
    void (*process)(WeirCall *call);

    /* For aggregates. A row may be retracted before it is added, and retract() must fail just the
     * rows that process() fails. merge() adds from[row], which it leaves as it is, to states[row].
     * finish() fills in the result, and changes no state. */
    void (*retract)(WeirCall *call);
    void (*merge)(WeirCall *call, void *const *from);
    void (*finish)(WeirCall *call);

    /* For operators. No two timers of a call have the same key. Of the arguments, the constants
     * are there, and the others are NULL. */
    void (*on_timer)(WeirCall *call, WeirClock clock);

    /* A struct is stored as its bytes. One that holds pointers needs these three: save() gives its
     * stored form to weir_write(), load() fills a zeroed struct from that, and release() frees
     * what it points to. The struct may be all zeroes. */
    void (*save)(WeirCall *call, const void *state);
    void (*load)(WeirCall *call, void *state, WeirBytes stored);
    void (*release)(void *state);
    /* Gives weir_write() the present stored form of a piece of any earlier version. */
    void (*migrate)(WeirCall *call, const WeirOldState *old);
} WeirFunction;

typedef struct WeirEntry {
    WeirBytes key;
    WeirBytes value;
} WeirEntry;

/* Use the functions below. */
struct WeirHost {
    void (*fail)(WeirCall *, size_t, const char *, va_list);
    void (*log)(WeirCall *, const char *, va_list);
    const char *(*setting)(WeirCall *, const char *);
    void (*write)(WeirCall *, WeirBytes);
    char *(*allocate)(WeirCall *, size_t);
    size_t (*add_elements)(WeirCall *, WeirColumn *, size_t, size_t);
    void (*copy)(WeirCall *, WeirColumn *, size_t, const WeirColumn *, size_t);
    size_t (*emit)(WeirCall *, size_t);
    WeirBytes (*map_get)(WeirCall *, size_t, uint8_t, WeirBytes);
    void (*map_put)(WeirCall *, size_t, uint8_t, WeirBytes, WeirBytes);
    void (*map_remove)(WeirCall *, size_t, uint8_t, WeirBytes);
    bool (*map_next)(WeirCall *, size_t, uint8_t, WeirEntry *);
    void (*list_add)(WeirCall *, size_t, uint8_t, WeirBytes);
    size_t (*list_size)(WeirCall *, size_t, uint8_t);
    WeirBytes (*list_get)(WeirCall *, size_t, uint8_t, size_t);
    void (*list_drop)(WeirCall *, size_t, uint8_t, size_t);
    void (*clear)(WeirCall *, size_t, uint8_t);
    void (*set_timer)(WeirCall *, size_t, WeirClock, int64_t, int64_t);
    void (*cancel_timer)(WeirCall *, size_t, WeirClock, int64_t);
};

static inline WeirBytes weir_bytes(const void *data, size_t length) {
    const WeirBytes bytes = {(const char *)data, length};
    return bytes;
}

static inline WeirBytes weir_text(const char *text) {
    return weir_bytes(text, strlen(text));
}

static inline bool weir_is_null(const WeirColumn *column, size_t row) {
    return column->nulls && column->nulls[row];
}

/* The row gives no result. It becomes a dead letter, or without a table for those stops the job. */
__attribute__((format(printf, 3, 4))) static inline void weir_fail(WeirCall *call, size_t row,
                                                                   const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    call->host->fail(call, row, format, arguments);
    va_end(arguments);
}

__attribute__((format(printf, 2, 3))) static inline void weir_log(WeirCall *call,
                                                                  const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    call->host->log(call, format, arguments);
    va_end(arguments);
}

/* The value of 'pipeline.global-job-parameters.KEY', or else of weir's own setting of that name.
 * NULL if the job sets neither. It lasts as long as the job. */
static inline const char *weir_setting(WeirCall *call, const char *key) {
    return call->host->setting(call, key);
}

/* In save() and migrate(). It appends. */
static inline void weir_write(WeirCall *call, const void *data, size_t length) {
    call->host->write(call, weir_bytes(data, length));
}

/* Results */

/* Makes a copy the row's text or bytes. Those of an argument, and any that last as long as the job,
 * may also be assigned as they are. */
static inline void weir_set_bytes(WeirCall *call, WeirColumn *column, size_t row, WeirBytes bytes) {
    char *copy = call->host->allocate(call, bytes.length);
    column->bytes[row] =
        weir_bytes(bytes.length ? memcpy(copy, bytes.data, bytes.length) : copy, bytes.length);
}

/* Makes the row a collection of so many elements, and returns the first one's row in the column's
 * fields. The fields' values may move, so call it in a statement of its own. */
static inline size_t weir_add_elements(WeirCall *call, WeirColumn *column, size_t row,
                                       size_t count) {
    return call->host->add_elements(call, column, row, count);
}

/* Copies a value, or a NULL, between columns of any one type. */
static inline void weir_copy(WeirCall *call, WeirColumn *to, size_t to_row, const WeirColumn *from,
                             size_t from_row) {
    call->host->copy(call, to, to_row, from, from_row);
}

/* Adds a row to the result on behalf of `row`, and returns its place there. The result's values may
 * move, so call it in a statement of its own. */
static inline size_t weir_emit(WeirCall *call, size_t row) {
    return call->host->emit(call, row);
}

/* An operator's state besides its struct. The key of `row` has 256 slots, each for a value, a list
 * or a map. What is stored is copied. What is read has no `data` if it is absent, is aligned for
 * any type, and is valid until it is changed or the call returns. */

static inline WeirBytes weir_map_get(WeirCall *call, size_t row, uint8_t slot, WeirBytes key) {
    return call->host->map_get(call, row, slot, key);
}

static inline void weir_map_put(WeirCall *call, size_t row, uint8_t slot, WeirBytes key,
                                WeirBytes value) {
    call->host->map_put(call, row, slot, key, value);
}

static inline void weir_map_remove(WeirCall *call, size_t row, uint8_t slot, WeirBytes key) {
    call->host->map_remove(call, row, slot, key);
}

/* Moves to the entry after `entry->key` in the order of bytes, or from all zeroes to the first.
 * False at the end. The map may change meanwhile. The key is an unaligned copy. */
static inline bool weir_map_next(WeirCall *call, size_t row, uint8_t slot, WeirEntry *entry) {
    return call->host->map_next(call, row, slot, entry);
}

static inline WeirBytes weir_value_get(WeirCall *call, size_t row, uint8_t slot) {
    return weir_map_get(call, row, slot, weir_text(""));
}

static inline void weir_value_set(WeirCall *call, size_t row, uint8_t slot, WeirBytes value) {
    weir_map_put(call, row, slot, weir_text(""), value);
}

static inline void weir_list_add(WeirCall *call, size_t row, uint8_t slot, WeirBytes value) {
    call->host->list_add(call, row, slot, value);
}

static inline size_t weir_list_size(WeirCall *call, size_t row, uint8_t slot) {
    return call->host->list_size(call, row, slot);
}

static inline WeirBytes weir_list_get(WeirCall *call, size_t row, uint8_t slot, size_t index) {
    return call->host->list_get(call, row, slot, index);
}

/* Removes up to so many from the front. */
static inline void weir_list_drop(WeirCall *call, size_t row, uint8_t slot, size_t count) {
    call->host->list_drop(call, row, slot, count);
}

static inline void weir_clear(WeirCall *call, size_t row, uint8_t slot) {
    call->host->clear(call, row, slot);
}

/* A key has one timer per clock and id, so setting it again moves it. */
static inline void weir_set_timer(WeirCall *call, size_t row, WeirClock clock, int64_t id,
                                  int64_t time) {
    call->host->set_timer(call, row, clock, id, time);
}

static inline void weir_cancel_timer(WeirCall *call, size_t row, WeirClock clock, int64_t id) {
    call->host->cancel_timer(call, row, clock, id);
}

#ifdef __cplusplus
}
#endif
#endif
