#include "sql/logical/shape.h"

#include "runtime/base/hash.h"

static uint64_t hash_text(const char *text) {
    return hash_bytes(slice_of(text));
}

static bool has_part(const StateShape *shape, uint64_t part) {
    for (size_t at = 0; at + sizeof(part) <= shape->parts.length; at += sizeof(part)) {
        if (load_u64(shape->parts.data + at) == part) {
            return true;
        }
    }
    return false;
}

void shape_begin(const Planner *planner, Rel *rel) {
    const Identity *identity = &rel->notes.identity;
    /* One that passes its input's identity on would be taken for that. */
    if (!rel->rules->stores_rows || identity->rows == rel_input(rel)->notes.identity.rows) {
        return;
    }
    uint64_t *columns = ARENA_ARRAY(planner->arena, uint64_t, rel_width(rel));
    for (size_t i = 0; i < rel_width(rel); i++) {
        columns[i] = hash_text(identity->columns->fields[i].name);
    }
    ShapeNotes *shape = &rel->notes.shape;
    *shape = (ShapeNotes){.stem = hash_text(identity->rows), .columns = columns};
    for (size_t i = 0; planner->shapes != NULL && i < planner->shapes->count; i++) {
        if (planner->shapes->items[i].stem == shape->stem) {
            shape->wanted = &planner->shapes->items[i];
        }
    }
}

void shape_use_wanted(const Planner *planner, Rel *rel) {
    const ShapeNotes *shape = &rel->notes.shape;
    for (size_t i = 0; shape->wanted != NULL && i < rel_width(rel); i++) {
        if (has_part(shape->wanted, shape->columns[i])) {
            rel_use_column(planner, rel, i);
        }
    }
}

void shape_follow_pruning(const Planner *planner, Rel *rel, size_t old_width) {
    ShapeNotes *shape = &rel->notes.shape;
    if (shape->stem == 0) {
        return;
    }
    uint64_t *columns = ARENA_NEW(planner->arena, uint64_t, rel_width(rel));
    for (size_t i = 0; i < old_width; i++) {
        if (rel->notes.survivors[i] != NULL) {
            columns[rel_survivor(rel, i)] = shape->columns[i];
        }
    }
    shape->columns = columns;
}

bool shape_allows_filter(const Rel *rel, const char *filter) {
    return rel->notes.shape.wanted == NULL || has_part(rel->notes.shape.wanted, hash_text(filter));
}

void shape_note_filter(const Planner *planner, Rel *rel, const char *filter) {
    ARENA_PUSH(planner->arena, &rel->notes.shape.filters, hash_text(filter));
}

void shape_finish(const Planner *planner, Rel *rel) {
    const ShapeNotes *shape = &rel->notes.shape;
    if (shape->stem == 0 || !rel->rules->stores_rows || rel->notes.node->state_name == NULL) {
        return;
    }
    const size_t count = rel_width(rel) + shape->filters.count;
    uint64_t *parts = ARENA_ARRAY(planner->arena, uint64_t, count);
    for (size_t i = 0; i < count; i++) {
        parts[i] =
            i < rel_width(rel) ? shape->columns[i] : shape->filters.items[i - rel_width(rel)];
    }
    rel->notes.node->shape = (StateShape){shape->stem, {(char *)parts, count * sizeof(*parts)}};
}
