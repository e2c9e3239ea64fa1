#include "app/state/replan.h"

#include "runtime/exec/lineup.h"

static size_t count_claimed(const Lineup *lineup) {
    size_t count = 0;
    for (size_t i = 0; i < lineup->stored->items.count; i++) {
        count += lineup->is_claimed[i];
    }
    return count;
}

/* Of the items that `own` does not claim, and `other`, unless it is NULL, does. */
static StateShapes choose_shapes(const Lineup *own, const Lineup *other) {
    StateShapes shapes = {0};
    for (size_t i = 0; i < own->stored->items.count; i++) {
        const StateShape shape = own->stored->items.items[i].shape;
        if (shape.stem != 0 && !own->is_claimed[i] && (other == NULL || other->is_claimed[i])) {
            ARENA_PUSH(own->arena, &shapes, shape);
        }
    }
    return shapes;
}

/* False if there are no shapes to try, or the script cannot be planned with them. */
static bool plan_with(const Script *script, size_t index, StateShapes shapes, Lineup *lineup) {
    ScriptInput input = script->input;
    input.shapes = shapes;
    Script planned;
    Error unplannable;
    TRY(shapes.count > 0 && script_compile(lineup->arena, &input, &planned, &unplannable));
    *lineup = lineup_create(lineup->arena, planned.jobs.items[index].graph, lineup->stored);
    return true;
}

const Graph *replan_for_state(Arena *arena, const Script *script, size_t index,
                              const Manifest *stored) {
    const Lineup own = lineup_create(arena, script->jobs.items[index].graph, stored);
    Lineup other = own;
    /* The second plan leaves out the shapes that were of no use. */
    const bool is_planned = plan_with(script, index, choose_shapes(&own, NULL), &other) &&
                            plan_with(script, index, choose_shapes(&own, &other), &other);
    return is_planned && count_claimed(&other) > count_claimed(&own) ? other.graph : NULL;
}
