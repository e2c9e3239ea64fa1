/* What a plug-in calls. Each function checks that it is used as the header says, since a mistake
 * would otherwise show far from its cause, or not at all. */
#include "operators/plugin/guard.h"
#include "operators/plugin/invocation.h"
#include "operators/plugin/process_slots.h"
#include "operators/plugin/process_timers.h"
#include "runtime/base/log.h"
#include "runtime/data/value_text.h"

#include <stdio.h>

#define MESSAGE_MOST_BYTES 1000
/* Rows and elements are numbered in 32 bits. */
#define MOST_ADDED INT32_MAX

static void require(WeirCall *call, bool condition, const char *function, const char *misuse) {
    if (UNLIKELY(!condition)) {
        plugin_guard_stop(((Invocation *)call)->instance->plugin, "called %s %s", function, misuse);
    }
}

static Invocation *with_row(WeirCall *call, size_t row, const char *function) {
    Invocation *invocation = (Invocation *)call;
    require(call, row < invocation->row_count, function, "for a row that the call does not have");
    return invocation;
}

static Arena *arena_for_results(WeirCall *call, const char *function) {
    require(call, call->result != NULL, function, "where there is no result");
    return ((Invocation *)call)->arena;
}

static KeyedCall *keyed(WeirCall *call, size_t row) {
    const char *function = "a function for state or timers";
    require(call, ((Invocation *)call)->keyed != NULL, function,
            "outside an operator's process() and on_timer()");
    return with_row(call, row, function)->keyed;
}

static Slice slice_from(WeirBytes bytes) {
    return bytes.length == 0 ? SLICE("") : (Slice){bytes.data, bytes.length};
}

static WeirBytes bytes_from(Slice slice) {
    return (WeirBytes){slice.data, slice.length};
}

/* One line of valid text, whatever data it quotes. */
PRINTF_LIKE(2, 0) static char *format_message(Arena *arena, const char *format, va_list arguments) {
    char written[MESSAGE_MOST_BYTES];
    vsnprintf(written, sizeof(written), format, arguments);
    char *message = arena_string(arena, value_bytes_as_text(arena, slice_of(written)));
    for (char *at = message; *at != '\0'; at++) {
        *at = (char)((unsigned char)*at < ' ' ? ' ' : *at);
    }
    return message;
}

PRINTF_LIKE(3, 0)
static void host_fail(WeirCall *call, size_t row, const char *format, va_list arguments) {
    Invocation *invocation = with_row(call, row, "weir_fail()");
    invocation_fail(invocation, row, format_message(invocation->arena, format, arguments));
}

PRINTF_LIKE(2, 0) static void host_log(WeirCall *call, const char *format, va_list arguments) {
    Arena arena = {0};
    log_notice("%s: %s", ((Invocation *)call)->instance->plugin->name,
               format_message(&arena, format, arguments));
    arena_free(&arena);
}

static const char *host_setting(WeirCall *call, const char *key) {
    const Settings *settings = ((Invocation *)call)->instance->settings;
    const Property *found = property_find(&settings->job_parameters, key);
    found = found != NULL ? found : property_find(&settings->given, key);
    return found == NULL ? NULL : found->value;
}

static void host_write(WeirCall *call, WeirBytes bytes) {
    Buffer *written = ((Invocation *)call)->written;
    require(call, written != NULL, "weir_write()", "outside save() and migrate()");
    buffer_append_slice(written, slice_from(bytes));
}

static char *host_allocate(WeirCall *call, size_t length) {
    require(call, length <= MOST_ADDED, "weir_set_bytes()", "with a length of 2 GiB or more");
    return arena_bytes(arena_for_results(call, "weir_set_bytes()"), length);
}

static void require_result_row(WeirCall *call, const WeirColumn *column, size_t row,
                               const char *function) {
    require(call, column->reserved != NULL && row < column_room(column)->capacity, function,
            "for a row that is not one of the result");
}

static size_t host_add_elements(WeirCall *call, WeirColumn *column, size_t row, size_t count) {
    const char *function = "weir_add_elements()";
    require_result_row(call, column, row, function);
    require(call, type_layout(column_room(column)->type) == LAYOUT_LIST, function,
            "for a column that is no ARRAY, MAP or MULTISET");
    require(call, count <= MOST_ADDED - column_room(column)->element_count, function,
            "for more than 2^31 elements in one call");
    return column_add_elements(arena_for_results(call, function), column, row, count);
}

static void host_copy(WeirCall *call, WeirColumn *to, size_t to_row, const WeirColumn *from,
                      size_t from_row) {
    const char *function = "weir_copy()";
    require_result_row(call, to, to_row, function);
    require(call, from->type == WEIR_NULL || columns_are_alike(to, from), function,
            "for columns of different types");
    column_copy_value(arena_for_results(call, function), to, to_row, from, from_row);
}

/* Most functions emit about a row for each, and those that emit none pay nothing. */
static void make_room_to_emit(Invocation *invocation) {
    const size_t count = invocation->sources.count;
    require(&invocation->call, invocation->emitted.reserved != NULL, "weir_emit()",
            "outside a table function or an operator");
    require(&invocation->call, count < MOST_ADDED, "weir_emit()", "2^31 times in one call");
    const size_t capacity = MIN(MAX(2 * count, invocation->row_count), MOST_ADDED);
    invocation->sources.items = arena_grow(invocation->arena, invocation->sources.items,
                                           count * sizeof(uint32_t), capacity * sizeof(uint32_t));
    invocation->sources.capacity = capacity;
    column_reserve(invocation->arena, &invocation->emitted, capacity);
}

static size_t host_emit(WeirCall *call, size_t row) {
    Invocation *invocation = with_row(call, row, "weir_emit()");
    if (UNLIKELY(invocation->sources.count == invocation->sources.capacity)) {
        make_room_to_emit(invocation);
    }
    invocation->sources.items[invocation->sources.count] = (uint32_t)row;
    return invocation->sources.count++;
}

static SlotPlace place(WeirCall *call, size_t row, uint8_t slot) {
    return slots_place(keyed(call, row), row, slot);
}

static WeirBytes host_map_get(WeirCall *call, size_t row, uint8_t slot, WeirBytes key) {
    return bytes_from(slot_map_get(place(call, row, slot), slice_from(key)));
}

static void host_map_put(WeirCall *call, size_t row, uint8_t slot, WeirBytes key, WeirBytes value) {
    slot_map_put(place(call, row, slot), slice_from(key), slice_from(value));
}

static void host_map_remove(WeirCall *call, size_t row, uint8_t slot, WeirBytes key) {
    slot_map_remove(place(call, row, slot), slice_from(key));
}

static bool host_map_next(WeirCall *call, size_t row, uint8_t slot, WeirEntry *entry) {
    Slice key = {entry->key.data, entry->key.length};
    Slice value = {0};
    TRY(slot_map_next(place(call, row, slot), &key, &value));
    *entry =
        (WeirEntry){bytes_from(arena_slice(((Invocation *)call)->arena, key)), bytes_from(value)};
    return true;
}

static void host_list_add(WeirCall *call, size_t row, uint8_t slot, WeirBytes value) {
    slot_list_add(place(call, row, slot), slice_from(value));
}

static size_t host_list_size(WeirCall *call, size_t row, uint8_t slot) {
    return slot_list_size(place(call, row, slot));
}

static WeirBytes host_list_get(WeirCall *call, size_t row, uint8_t slot, size_t index) {
    return bytes_from(slot_list_get(place(call, row, slot), index));
}

static void host_list_drop(WeirCall *call, size_t row, uint8_t slot, size_t count) {
    slot_list_drop(place(call, row, slot), count);
}

static void host_clear(WeirCall *call, size_t row, uint8_t slot) {
    slot_clear(place(call, row, slot));
}

static void change_timer(WeirCall *call, WeirClock clock, TimerChange change) {
    const char *function = "a function for timers";
    KeyedCall *keys = keyed(call, change.row);
    require(call, clock == WEIR_EVENT_TIME || clock == WEIR_PROCESSING_TIME, function,
            "with an unknown clock");
    require(call, ((Invocation *)call)->instance->plugin->function->on_timer != NULL, function,
            "without having on_timer()");
    require(call, clock != WEIR_EVENT_TIME || keys->row_times != NULL, function,
            "with WEIR_EVENT_TIME, but the query gives no on_time; see WEIR_NEEDS_TIME");
    ARENA_PUSH(keys->arena, &keys->timer_changes[clock], change);
}

static void host_set_timer(WeirCall *call, size_t row, WeirClock clock, int64_t id, int64_t time) {
    change_timer(call, clock, (TimerChange){row, id, timer_time_in_range(time)});
}

static void host_cancel_timer(WeirCall *call, size_t row, WeirClock clock, int64_t id) {
    change_timer(call, clock, (TimerChange){row, id, TIME_NEVER});
}

const WeirHost plugin_host = {
    .fail = host_fail,
    .log = host_log,
    .setting = host_setting,
    .write = host_write,
    .allocate = host_allocate,
    .add_elements = host_add_elements,
    .copy = host_copy,
    .emit = host_emit,
    .map_get = host_map_get,
    .map_put = host_map_put,
    .map_remove = host_map_remove,
    .map_next = host_map_next,
    .list_add = host_list_add,
    .list_size = host_list_size,
    .list_get = host_list_get,
    .list_drop = host_list_drop,
    .clear = host_clear,
    .set_timer = host_set_timer,
    .cancel_timer = host_cancel_timer,
};
