#include "sql/logical/rel.h"

Rel *rel_new(const Planner *planner, const RelRules *rules, const void *details,
             size_t details_size, Rel *input, const Type *row) {
    Rel *rel = ARENA_NEW(planner->arena, Rel, 1);
    rel->rules = rules;
    rel->details = details == NULL ? NULL : arena_copy(planner->arena, details, details_size);
    rel->row = row;
    rel->times = ARENA_NEW(planner->arena, TimeAttribute, row->field_count);
    if (input != NULL) {
        rel_add_input(planner, rel, input);
    }
    return rel;
}

void rel_add_input(const Planner *planner, Rel *rel, Rel *input) {
    ARENA_PUSH(planner->arena, &rel->inputs, input);
    rel->is_updating |= input->is_updating;
    rel->height = MAX(rel->height, input->height + 1);
}

void rel_replace(Rel *rel, const Rel *replacement) {
    const RelNotes notes = rel->notes;
    *rel = *replacement;
    rel->notes = notes;
}

static void list_after_inputs(const Planner *planner, Rel *rel, RelList *list) {
    if (rel->notes.is_listed) {
        return;
    }
    rel->notes.is_listed = true;
    rel->notes.consumer_count = 0;
    for (size_t i = 0; i < rel->inputs.count; i++) {
        list_after_inputs(planner, rel->inputs.items[i], list);
        rel->inputs.items[i]->notes.consumer_count++;
    }
    ARENA_PUSH(planner->arena, list, rel);
}

RelList rel_list(const Planner *planner, const RelList *roots) {
    RelList list = {0};
    for (size_t i = 0; i < roots->count; i++) {
        list_after_inputs(planner, roots->items[i], &list);
    }
    for (size_t i = 0; i < list.count; i++) {
        list.items[i]->notes.is_listed = false;
    }
    return list;
}

const Expr *rel_column(const Planner *planner, const Rel *rel, size_t column) {
    return expr_column(PLANNER_BUILDER(planner), column, rel->row->fields[column].type);
}

Usage *rel_usage(const Planner *planner, Rel *rel, size_t column) {
    return usage_field(planner->arena, &rel->notes.usage, rel->row, column);
}

void rel_use_column(const Planner *planner, Rel *rel, size_t column) {
    rel_usage(planner, rel, column)->is_whole = true;
}

void rel_require_whole_input(const Planner *planner, Rel *rel) {
    for (size_t i = 0; i < rel_width(rel_input(rel)); i++) {
        rel_use_column(planner, rel_input(rel), i);
    }
}

size_t rel_survivor(const Rel *rel, size_t old_column) {
    return rel->notes.survivors[old_column]->index;
}

size_t *rel_survivors(const Planner *planner, const Rel *rel, const size_t *old_columns,
                      size_t count) {
    size_t *columns = ARENA_ARRAY(planner->arena, size_t, count);
    for (size_t i = 0; i < count; i++) {
        columns[i] = rel_survivor(rel, old_columns[i]);
    }
    return columns;
}

const Type *rel_kept_columns(const Planner *planner, const Rel *input, const Type *before) {
    before = before != NULL ? before : input->notes.identity.columns;
    Field *fields =
        arena_copy(planner->arena, input->row->fields, rel_width(input) * sizeof(Field));
    for (size_t i = 0; i < before->field_count; i++) {
        if (input->notes.survivors[i] != NULL) {
            fields[rel_survivor(input, i)].name = before->fields[i].name;
        }
    }
    return type_row(planner->arena, fields, rel_width(input));
}

const char *rel_name_keeping(const Planner *planner, const Rel *rel, const Type *kept) {
    Buffer text = {0};
    buffer_printf(&text, "%s KEEPING ", rel->notes.identity.rows);
    type_format(kept, &text);
    return identity_finish(planner, &text);
}

void rel_pass_times(Rel *rel) {
    memcpy(rel->times, rel_input(rel)->times, rel_width(rel_input(rel)) * sizeof(TimeAttribute));
}

void rel_pass_usage(const Planner *planner, Rel *rel, size_t column_count) {
    for (size_t i = 0; i < column_count; i++) {
        usage_add(planner->arena, rel_usage(planner, rel_input(rel), i), rel_usage(planner, rel, i),
                  rel->row->fields[i].type);
    }
}

void rel_pass_survivors(Rel *rel, size_t column_count) {
    memcpy(rel->notes.survivors, rel_input(rel)->notes.survivors, column_count * sizeof(Expr *));
}

void rel_keep_last(const Planner *planner, Rel *rel, const Rel *pruned, size_t count) {
    for (size_t i = 1; i <= count; i++) {
        rel->notes.survivors[rel_width(rel) - i] =
            rel_column(planner, pruned, rel_width(pruned) - i);
    }
}

const Type *row_concat(Arena *arena, const Type *first, const Type *second) {
    const size_t count = first->field_count + second->field_count;
    Field *fields = ARENA_ARRAY(arena, Field, count);
    for (size_t i = 0; i < count; i++) {
        fields[i] =
            i < first->field_count ? first->fields[i] : second->fields[i - first->field_count];
    }
    return type_row(arena, fields, count);
}
