#include "sql/bind/sizes.h"

#include "sql/parse/statement.h"

#define MOST_HEIGHT 1000
#define MOST_TYPE_DEPTH 200

/* Types share their parts, so a full walk could take exponential time. This one stops at a limit.
 */
static void measure_fields(const Type *type, size_t depth, size_t *count, size_t *deepest) {
    *deepest = MAX(*deepest, depth);
    for (size_t i = 0; i < type->field_count && *count <= ROW_MOST_COLUMNS; i++) {
        ++*count;
        measure_fields(type->fields[i].type, depth + 1, count, deepest);
    }
}

bool check_column_count(const Planner *planner, size_t count, SqlPosition position) {
    return count <= ROW_MOST_COLUMNS ||
           error_at(planner->error, position,
                    "a row may have at most %d columns, counting nested fields", ROW_MOST_COLUMNS);
}

bool check_plan_size(const Planner *planner, const Rel *rel, SqlPosition position) {
    if (rel->height > MOST_HEIGHT) {
        return error_at(planner->error, position,
                        "the query's operators are nested more than %d levels deep", MOST_HEIGHT);
    }
    size_t count = 0;
    size_t deepest = 0;
    measure_fields(rel->row, 0, &count, &deepest);
    if (deepest > MOST_TYPE_DEPTH) {
        return error_at(planner->error, position, "a type is nested more than %d levels deep",
                        MOST_TYPE_DEPTH);
    }
    return check_column_count(planner, count, position);
}
