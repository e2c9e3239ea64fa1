/* Building ROWs, ARRAYs and MAPs, and taking them apart. */
#include "operators/expr/choose.h"
#include "operators/expr/coercion.h"
#include "operators/expr/functions/families.h"
#include "operators/expr/lists.h"

static void make_row(Call *call) {
    memcpy(call->result.children, call->args, call->arg_count * sizeof(Vector));
}

static bool bind_row(Binding *binding) {
    Arena *arena = binding->builder->arena;
    Field *fields = ARENA_ARRAY(arena, Field, binding->arg_count);
    for (size_t i = 0; i < binding->arg_count; i++) {
        fields[i] = (Field){arena_printf(arena, "EXPR$%zu", i), binding->args[i]->type};
    }
    binding->type = type_row(arena, fields, binding->arg_count);
    return true;
}

/* The arguments go to the result's children in turn. */
static void make_lists(Call *call) {
    const size_t child_count = call->result.type->field_count;
    const size_t length = call->arg_count / child_count;
    Vector *parts = ARENA_ARRAY(call->arena, Vector, length);
    for (size_t child = 0; child < child_count; child++) {
        for (size_t i = 0; i < length; i++) {
            parts[i] = call->args[i * child_count + child];
        }
        call->result.children[child] =
            vector_interleave(call->arena, parts, length, call->row_count);
    }
    for (size_t row = 0; row < call->row_count; row++) {
        call->result.lists[row] = (ListRange){(uint32_t)(row * length), (uint32_t)length};
    }
}

static bool bind_array(Binding *binding) {
    const Type *element = NULL;
    TRY(binding_unify(binding, 0, 1, &element));
    binding->type = type_array(binding->builder->arena, element);
    return true;
}

static void make_map(Call *call) {
    make_lists(call);
    maps_drop_repeated_keys(call);
}

static bool bind_map(Binding *binding) {
    const Type *key = NULL;
    const Type *value = NULL;
    if (binding->arg_count % 2 != 0) {
        return binding_mismatch(binding);
    }
    TRY(binding_unify(binding, 0, 2, &key));
    TRY(binding_unify(binding, 1, 2, &value));
    binding->type = type_map(binding->builder->arena, key, value);
    return true;
}

static void array_item(Call *call) {
    uint32_t *chosen = ARENA_NEW(call->arena, uint32_t, call->row_count);
    FOR_EACH_VALUE(call, row) {
        const ListRange list = call->args[0].lists[row];
        const int64_t index = call->args[1].ints[row];
        if (index >= 1 && index <= list.length) {
            chosen[row] = list.start + (uint32_t)index - 1;
        } else {
            call_set_null(call, row);
        }
    }
    call_take_elements(call, &call->args[0].children[0], chosen);
}

static bool bind_element(Binding *binding) {
    binding->type = binding->args[0]->type->fields[0].type;
    return true;
}

static bool bind_array_item(Binding *binding) {
    const Vector *index = expr_value(binding->args[1]);
    if (index != NULL && index->ints[0] < 1) {
        return error_at(binding->error, binding->args[1]->position,
                        "an array's index starts at 1, so there is no element %lld",
                        (long long)index->ints[0]);
    }
    return bind_element(binding);
}

static void only_element(Call *call) {
    uint32_t *chosen = ARENA_NEW(call->arena, uint32_t, call->row_count);
    FOR_EACH_VALUE(call, row) {
        const ListRange list = call->args[0].lists[row];
        chosen[row] = list.start;
        if (list.length == 0) {
            call_set_null(call, row);
        } else if (list.length > 1) {
            call_fail(call, row, "%s has more than one element", call_show_all(call, row));
        }
    }
    call_take_elements(call, &call->args[0].children[0], chosen);
}

static void map_item(Call *call) {
    const Vector *keys = &call->args[0].children[0];
    const Vector *sought = &call->args[1];
    const bool is_string = type_layout(keys->type) == LAYOUT_STRING;
    uint32_t *chosen = ARENA_NEW(call->arena, uint32_t, call->row_count);
    FOR_EACH_VALUE(call, row) {
        const ListRange list = call->args[0].lists[row];
        bool is_found = false;
        for (uint32_t entry = list.start + list.length; !is_found && entry-- > list.start;) {
            chosen[row] = entry;
            is_found = is_string ? slice_equal(keys->strings[entry], sought->strings[row]) &&
                                       !vector_is_null(keys, entry)
                                 : vector_compare(keys, entry, sought, row) == 0;
        }
        if (!is_found) {
            call_set_null(call, row);
        }
    }
    call_take_elements(call, &call->args[0].children[1], chosen);
}

static bool bind_map_item(Binding *binding) {
    Arena *arena = binding->builder->arena;
    const Type *map = binding->args[0]->type;
    const Type *key = expr_common_type(arena, map->fields[0].type, binding->args[1]->type);
    if (key == NULL) {
        return binding_mismatch(binding);
    }
    binding->type = map->fields[1].type;
    if (type_layout(key) != type_layout(map->fields[0].type) ||
        key->scale != map->fields[0].type->scale) {
        TRY(binding_cast(binding, 0, type_map(arena, key, binding->type)));
    }
    return binding_cast(binding, 1,
                        type_is_point(key) ? binding->args[0]->type->fields[0].type : key);
}

static bool bind_row_item(Binding *binding) {
    const Type *row = binding->args[0]->type;
    const Vector *index = expr_value(binding->args[1]);
    TRY(row->kind == TYPE_ROW || binding_mismatch(binding));
    if (index == NULL || index->ints[0] < 1 || index->ints[0] > (int64_t)row->field_count) {
        return error_at(binding->error, binding->args[1]->position,
                        "this ROW's index must be a constant from 1 to %zu", row->field_count);
    }
    binding->replacement =
        expr_field(binding->builder, binding->args[0], (size_t)index->ints[0] - 1);
    return true;
}

static bool bind_named_item(Binding *binding) {
    const Type *row = binding->args[0]->type;
    const Vector *name = expr_value(binding->args[1]);
    TRY(row->kind == TYPE_ROW || binding_mismatch(binding));
    size_t index = 0;
    if (name == NULL ||
        !type_find_field(row, arena_string(binding->builder->arena, name->strings[0]), &index)) {
        return error_at(binding->error, binding->args[1]->position,
                        "this must be a constant that names a field of %s",
                        type_text(binding->builder->arena, row));
    }
    binding->replacement = expr_field(binding->builder, binding->args[0], index);
    return true;
}

static void cardinality(Call *call) {
    for (size_t row = 0, count = call->row_count; row < count; row++) {
        call->result.ints[row] = call->args[0].lists[row].length;
    }
}

const ScalarFunction nested_functions[] = {
    {"ROW",
     make_row,
     {ARG_ANY},
     .traits = REPEATS_LAST | SEES_NULLS | IS_CHEAP,
     .bind = bind_row,
     .syntax = "ROW(a, ...)",
     .help = "A row with these fields. CAST gives them names."},
    {"ARRAY",
     make_lists,
     {ARG_ANY},
     .traits = REPEATS_LAST | SEES_NULLS,
     .bind = bind_array,
     .syntax = "ARRAY[a, ...]",
     .help = "An array of these elements."},
    {"MAP",
     make_map,
     {ARG_ANY, ARG_ANY},
     .traits = REPEATS_LAST | SEES_NULLS,
     .bind = bind_map,
     .syntax = "MAP[key, value, ...]",
     .help = "A map. A repeated key keeps its last value."},
    {"ITEM",
     array_item,
     {ARG_ARRAY, ARG_INTEGER},
     .traits = GIVES_NULLS,
     .bind = bind_array_item,
     .syntax = "array[index]",
     .help = "The element at an index from 1, or NULL if there is none."},
    {"ITEM",
     map_item,
     {ARG_MAP, ARG_ANY},
     .traits = GIVES_NULLS,
     .bind = bind_map_item,
     .syntax = "map[key]",
     .help = "The key's value, or NULL if it has none."},
    {"ITEM",
     NULL,
     {ARG_ANY, ARG_INTEGER},
     .bind = bind_row_item,
     .syntax = "row[index]",
     .help = "The field at a constant index from 1."},
    {"ITEM",
     NULL,
     {ARG_ANY, ARG_TEXT},
     .bind = bind_named_item,
     .syntax = "row['name']",
     .help = "The field of a constant name."},
    {"ELEMENT",
     only_element,
     {ARG_ARRAY},
     .traits = GIVES_NULLS | CAN_FAIL,
     .bind = bind_element,
     .syntax = "ELEMENT(array)",
     .help = "The only element, or NULL if there is none. More than one fails the row."},
    {"CARDINALITY",
     cardinality,
     {ARG_ARRAY},
     &type_int,
     .traits = IS_CHEAP,
     .syntax = "CARDINALITY(array or map)",
     .help = "The number of elements or entries."},
    {"CARDINALITY", cardinality, {ARG_MAP}, &type_int, .traits = IS_CHEAP},
    {0},
};
