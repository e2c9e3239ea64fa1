/* Casts between ROWs, ARRAYs and MAPs. A value fails as a whole if one of its parts does. */
#include "operators/expr/casts/casts.h"

/* `row_of_part` says which row each part belongs to. It is NULL if they are the same. */
static Vector cast_parts(Call *call, const Vector *parts, size_t part_count, const Type *type,
                         const uint32_t *row_of_part) {
    Call inner = {.expr = call->expr,
                  .args = parts,
                  .arg_count = 1,
                  .row_count = part_count,
                  .arena = call->arena,
                  .zone = call->zone,
                  .scratch = call->scratch};
    call_start_result(&inner, type, parts->nulls);
    if (row_of_part == NULL && call->result.nulls != NULL) {
        call_add_nulls(&inner, arena_copy(call->arena, call->result.nulls, part_count));
    }
    cast_kernel(parts->type, type)(&inner);
    for (size_t part = 0; inner.reasons != NULL && part < part_count; part++) {
        if (inner.reasons[part] != NULL) {
            call_fail(call, row_of_part == NULL ? part : row_of_part[part], "%s",
                      inner.reasons[part]);
        }
    }
    return inner.result;
}

static void cast_row(Call *call) {
    const Type *type = call->result.type;
    for (size_t i = 0; i < type->field_count; i++) {
        call->result.children[i] = cast_parts(call, &call->args[0].children[i], call->row_count,
                                              type->fields[i].type, NULL);
    }
}

static void cast_list(Call *call) {
    const Vector *from = &call->args[0];
    uint32_t count = 0;
    FOR_EACH_VALUE(call, row) {
        call->result.lists[row] = (ListRange){count, from->lists[row].length};
        count += from->lists[row].length;
    }
    uint32_t *elements = ARENA_ARRAY(call->arena, uint32_t, count);
    uint32_t *row_of_element = ARENA_ARRAY(call->arena, uint32_t, count);
    FOR_EACH_VALUE(call, row) {
        const ListRange list = call->result.lists[row];
        for (uint32_t i = 0; i < list.length; i++) {
            elements[list.start + i] = from->lists[row].start + i;
            row_of_element[list.start + i] = (uint32_t)row;
        }
    }
    const Type *type = call->result.type;
    for (size_t i = 0; i < type->field_count; i++) {
        const Vector parts = vector_gather(call->arena, &from->children[i], elements, count);
        call->result.children[i] =
            cast_parts(call, &parts, count, type->fields[i].type, row_of_element);
    }
}

Kernel *cast_kernel_to_nested(const Type *from, const Type *to) {
    if (from->kind != to->kind || from->field_count != to->field_count) {
        return NULL;
    }
    for (size_t i = 0; i < to->field_count; i++) {
        if (cast_kernel(from->fields[i].type, to->fields[i].type) == NULL) {
            return NULL;
        }
    }
    return to->kind == TYPE_ROW ? cast_row : cast_list;
}
