#include "sql/logical/identity.h"

#include "runtime/base/hash.h"

#include <inttypes.h>

#define LONGEST_TEXT 1000
#define KEPT_TEXT 200

const char *identity_finish(const Planner *planner, Buffer *text) {
    if (text->length > LONGEST_TEXT) {
        const uint64_t hash = hash_bytes(buffer_slice(text));
        text->length = KEPT_TEXT;
        while ((text->data[text->length] & 0xC0) == 0x80) {
            text->length--;
        }
        buffer_printf(text, "...#%016" PRIx64, hash);
    }
    const char *finished = arena_string(planner->arena, buffer_slice(text));
    buffer_free(text);
    *text = (Buffer){0};
    return finished;
}

static bool holds_instant(const Type *type) {
    bool holds = type->kind == TYPE_TIMESTAMP_LTZ;
    for (size_t i = 0; i < type->field_count; i++) {
        holds |= holds_instant(type->fields[i].type);
    }
    return holds;
}

/* Whether it turns an instant into what a wall clock shows, or the other way round. */
static bool call_uses_zone(const Expr *call) {
    static const char *const names[] = {"FROM_UNIXTIME", "UNIX_TIMESTAMP", "LOCALTIMESTAMP",
                                        "LOCALTIME",     "CURRENT_DATE",   "CURRENT_TIME"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (expr_is_call(call, names[i])) {
            return true;
        }
    }
    const bool gives_instant = holds_instant(call->type);
    bool takes_instant = false;
    bool takes_wall_time = false;
    for (size_t i = 0; i < call->arg_count; i++) {
        const Type *type = call->args[i]->type;
        takes_instant |= holds_instant(type);
        takes_wall_time |=
            type_is_text(type) || (type->kind >= TYPE_DATE && type->kind <= TYPE_TIMESTAMP);
    }
    return (takes_wall_time && (takes_instant || gives_instant)) ||
           (takes_instant && !gives_instant && call->type->kind != TYPE_BOOLEAN);
}

bool identity_uses_zone(const Expr *expr) {
    bool uses = expr->kind == EXPR_CALL && call_uses_zone(expr);
    for (size_t i = 0; !uses && i < expr->arg_count; i++) {
        uses = identity_uses_zone(expr->args[i]);
    }
    return uses;
}

void identity_write_zone(const Planner *planner, Buffer *text) {
    buffer_printf(text, " IN ZONE %s", time_zone_name(planner->settings->time_zone));
}

void identity_write_expr(const Planner *planner, const Identity *input, const Expr *expr,
                         Buffer *text) {
    if (expr->kind == EXPR_COLUMN) {
        buffer_append_text(text, input->columns->fields[expr->index].name);
        return;
    }
    expr_format(expr, input->columns, text);
    if (identity_uses_zone(expr)) {
        identity_write_zone(planner, text);
    }
}

Identity identity_with_own_columns(const Planner *planner, const char *rows, const Type *columns,
                                   size_t first) {
    const uint32_t mark = (uint32_t)hash_bytes(slice_of(rows));
    const size_t count = columns->field_count;
    Field *fields = arena_copy(planner->arena, columns->fields, count * sizeof(Field));
    for (size_t i = first; i < count; i++) {
        fields[i].name = arena_printf(planner->arena, "%s@%08" PRIx32, fields[i].name, mark);
    }
    return (Identity){rows, type_row(planner->arena, fields, count)};
}
