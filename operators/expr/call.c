#include "operators/expr/call.h"

#include "operators/expr/function.h"
#include "runtime/data/value_text.h"
#include "runtime/text/utf8.h"

#include <stdarg.h>
#include <stdio.h>

#define SHOWN_MOST_CHARACTERS 100
#define MOST_TRIED_PAIRS 1000000000

/* Whether a kernel that skips a row would leave something behind that is not safe to use. */
static bool needs_clearing(Layout layout) {
    return layout == LAYOUT_BOOL || layout == LAYOUT_STRING || layout == LAYOUT_LIST;
}

void call_start_result(Call *call, const Type *type, const uint8_t *nulls) {
    call->result = vector_new(call->arena, type, call->row_count);
    call->owns_nulls = false;
    call_add_nulls(call, nulls);
}

VECTORIZED static void unite(uint8_t *restrict to, const uint8_t *a, const uint8_t *b,
                             size_t count) {
    for (size_t row = 0; row < count; row++) {
        to[row] = a[row] | b[row];
    }
}

void call_add_nulls(Call *call, const uint8_t *nulls) {
    Vector *result = &call->result;
    if (nulls == NULL || nulls == result->nulls || memchr(nulls, 1, call->row_count) == NULL) {
        return;
    }
    if (result->nulls != NULL) {
        uint8_t *united = arena_alloc(call->arena, call->row_count);
        unite(united, result->nulls, nulls, call->row_count);
        result->nulls = united;
        call->owns_nulls = true;
        return;
    }
    result->nulls = (uint8_t *)nulls;
    const Layout layout = type_layout(result->type);
    if (needs_clearing(layout)) {
        memset(result->values, 0, call->row_count * layout_width(layout));
    }
}

void call_set_null(Call *call, size_t row) {
    Vector *result = &call->result;
    if (!call->owns_nulls) {
        result->nulls = arena_copy(call->arena, call_nulls_of(call, result), call->row_count);
        call->owns_nulls = true;
    }
    result->nulls[row] = 1;
    const size_t width = layout_width(type_layout(result->type));
    memset(result->bools + row * width, 0, width);
}

void call_fail(Call *call, size_t row, const char *format, ...) {
    call_set_null(call, row);
    if (call->is_lenient) {
        return;
    }
    if (call->reasons == NULL) {
        call->reasons = ARENA_NEW(call->arena, const char *, call->row_count);
    }
    char reason[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof(reason), format, arguments);
    va_end(arguments);
    call->reasons[row] = arena_strdup(call->arena, reason);
}

const char *call_show(const Call *call, size_t index, size_t row) {
    const Vector *arg = &call->args[index];
    Buffer text = {0};
    value_format(arg, row, call->zone, &text);
    const Slice shown = utf8_head(buffer_slice(&text), SHOWN_MOST_CHARACTERS);
    const char *quote = type_is_text(arg->type) && !vector_is_null(arg, row) ? "\"" : "";
    const char *result =
        arena_printf(call->arena, "%s%s%s%s", quote, arena_string(call->arena, shown),
                     shown.length < text.length ? "..." : "", quote);
    buffer_free(&text);
    return result;
}

const char *call_show_all(const Call *call, size_t row) {
    const ScalarFunction *function = call->expr->function;
    if (function->traits & IS_INFIX) {
        return arena_printf(call->arena, "%s %s %s", call_show(call, 0, row), function->name,
                            call_show(call, 1, row));
    }
    const char *args = "";
    for (size_t i = 0; i < call->arg_count; i++) {
        args = arena_printf(call->arena, "%s%s%s", args, i ? ", " : "", call_show(call, i, row));
    }
    return arena_printf(call->arena, "%s(%s)", function->name, args);
}

void call_fail_overflow(Call *call, size_t row) {
    call_fail(call, row, "%s is out of range for %s", call_show_all(call, row),
              type_text(call->arena, call->result.type));
}

void call_fail_too_long(Call *call, size_t row) {
    call->scratch->length = 0;
    call_fail(call, row, "the result of %s would be longer than %zu MiB, the limit for a value",
              call->expr->function->name, VALUE_MOST_BYTES / MIB);
}

bool call_may_try_long(Call *call, size_t row, Slice text, Slice tried) {
    if (text.length <= MOST_TRIED_PAIRS / tried.length) {
        return true;
    }
    call_fail(call, row,
              "%s would try %zu bytes at each of %zu places; the limit for their product is %d",
              call->expr->function->name, tried.length, text.length, MOST_TRIED_PAIRS);
    return false;
}

VECTORIZED static void list_all(uint32_t *rows, uint32_t count) {
    for (uint32_t row = 0; row < count; row++) {
        rows[row] = row;
    }
}

size_t call_list_values(Call *call) {
    const size_t row_count = call->row_count;
    const uint8_t *nulls = call->result.nulls;
    uint32_t *rows = ARENA_ARRAY(call->arena, uint32_t, row_count + 1);
    size_t count = 0;
    if (nulls == NULL) {
        list_all(rows, (uint32_t)row_count);
        count = row_count;
    } else {
        for (size_t row = 0; row < row_count; row++) {
            rows[count] = (uint32_t)row;
            count += nulls[row] ^ 1;
        }
    }
    rows[count] = NO_MORE_ROWS;
    call->value_rows = rows;
    call->value_count = count;
    return 0;
}

uint8_t *call_copy_wanted(const Call *call) {
    if (call->wanted != NULL) {
        return arena_copy(call->arena, call->wanted, call->row_count);
    }
    return memset(arena_alloc(call->arena, call->row_count), 1, call->row_count);
}

const uint8_t *call_nulls_of(const Call *call, const Vector *vector) {
    return vector->nulls != NULL ? vector->nulls : arena_zeroed(call->arena, call->row_count);
}

void *call_compile_pattern(Call *call, size_t index, size_t row) {
    PatternCache *cache = &call->patterns[index];
    Error error;
    void *compiled = NULL;
    if (!pattern_cache_get(cache, call->args[index].strings[row], &compiled, &error)) {
        call_fail(call, row, "%s", error.message);
        return NULL;
    }
    if (call_is_constant(call, index)) {
        cache->constant = compiled;
    }
    return compiled;
}
