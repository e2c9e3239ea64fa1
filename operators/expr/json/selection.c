/* Follows a path through a document. */
#include "operators/expr/json/path.h"
#include "operators/expr/json/writing.h"
#include "runtime/text/json_text.h"
#include "runtime/types/number_text.h"

/* The work of a walk is the bytes of the items that it visits, and some more for each visit. */
#define BASE_WORK ((int64_t)(16 * MIB))
#define WORK_PER_BYTE 128 /* Of the document. */
#define WORK_PER_VISIT 16

typedef struct Walk {
    Arena *arena;
    JsonItem root;
    bool is_definite;
    bool is_broken; /* The part of the path that selects one item does not fit the document. */
    JsonSelection *selection;
    int64_t *work_left; /* Negative once the walk is given up. NULL if the path is linear anyway. */
} Walk;

static void visit(Walk *walk, const JsonStep *step, JsonItem item);

static void keep(Walk *walk, JsonItem item) {
    if (walk->is_definite) {
        walk->selection->item = item;
    } else {
        ARENA_PUSH(walk->arena, &walk->selection->items, item);
    }
}

/* Goes on from a value that is not in the document. */
static void visit_computed(Walk *walk, const JsonStep *step, Slice json) {
    JsonItem item;
    if (json_parse(walk->arena, json, &item)) {
        visit(walk, step->next, item);
    }
}

static void visit_merged(Walk *walk, const JsonStep *step, JsonItem object) {
    Buffer json = {0};
    buffer_append_char(&json, '{');
    for (size_t i = 0; i < step->names.count; i++) {
        JsonItem value;
        if (json_find_member(walk->arena, object, step->names.items[i], &value)) {
            buffer_append_text(&json, json.length > 1 ? "," : "");
            json_write_string(&json, step->names.items[i]);
            buffer_append_char(&json, ':');
            buffer_append_slice(&json, json_source(walk->arena, value));
        }
    }
    buffer_append_char(&json, '}');
    visit_computed(walk, step, buffer_slice(&json));
    buffer_free(&json);
}

static void visit_names(Walk *walk, const JsonStep *step, JsonItem item) {
    if (json_kind(item) != JSON_OBJECT) {
        walk->is_broken |= step->follows_definite;
        return;
    }
    if (step->names.count > 1 && step->next == NULL) {
        visit_merged(walk, step, item);
        return;
    }
    for (size_t i = 0; i < step->names.count; i++) {
        JsonItem value;
        if (json_find_member(walk->arena, item, step->names.items[i], &value)) {
            visit(walk, step->next, value);
        } else {
            walk->is_broken |= step->follows_definite && step->names.count == 1;
        }
    }
}

static void visit_indexes(Walk *walk, const JsonStep *step, JsonItem array) {
    for (size_t i = 0; i < step->indexes.count; i++) {
        JsonItem element;
        if (json_find_element(walk->arena, array, step->indexes.items[i], &element)) {
            visit(walk, step->next, element);
        }
    }
}

/* With both bounds, Flink counts from one to the other as they are written: [1:-1] is empty. */
static void visit_slice(Walk *walk, const JsonStep *step, JsonItem array) {
    const JsonItems elements = json_children(walk->arena, array);
    const int64_t count = (int64_t)elements.count;
    const int64_t from = step->from == INT64_MIN && step->to >= 0 ? 0 : MAX(step->from, -count);
    const int64_t to = step->to == INT64_MAX && step->from < 0 ? 0 : MIN(step->to, count);
    for (int64_t index = from; index < to; index++) {
        visit(walk, step->next, elements.items[index < 0 ? index + count : index]);
    }
}

static void visit_children(Walk *walk, const JsonStep *step, JsonItem item) {
    const JsonItems children = json_children(walk->arena, item);
    for (size_t i = 0; i < children.count; i++) {
        visit(walk, step, children.items[i]);
    }
}

static void visit_length(Walk *walk, const JsonStep *step, JsonItem item) {
    char digits[NUMBER_TEXT_BYTES];
    const char *end = integer_write(digits, (int64_t)json_children(walk->arena, item).count);
    visit_computed(walk, step,
                   json_is_scalar(item) ? SLICE("null") : (Slice){digits, (size_t)(end - digits)});
}

/* A path that may select several items gives an array of them. */
static JsonItem operand_value(const Walk *outer, const JsonOperand *operand, JsonItem current) {
    const JsonPath *path = operand->path;
    if (path == NULL) {
        return operand->literal;
    }
    JsonSelection selection = {0};
    Walk walk = {outer->arena, outer->root, path->is_definite, .selection = &selection,
                 .work_left = outer->work_left};
    visit(&walk, path->first, path->is_relative ? current : outer->root);
    if (!path->is_definite && !walk.is_broken) {
        Buffer json = {0};
        json_write_items(walk.arena, &selection.items, &json);
        if (!json_parse(walk.arena, buffer_slice(&json), &selection.item)) {
            selection.item = (JsonItem){0};
        }
        buffer_free(&json);
    }
    return selection.item;
}

static bool passes(const Walk *walk, const JsonFilter *filter, JsonItem item) {
    if (filter->test == TEST_NOT) {
        return !passes(walk, filter->parts.items[0], item);
    }
    if (filter->test != TEST_AND && filter->test != TEST_OR) {
        const Match match =
            json_compare(walk->arena, filter, operand_value(walk, &filter->left, item),
                         operand_value(walk, &filter->right, item));
        if (match == MATCH_TOO_HARD) {
            *walk->work_left = -1;
        }
        return match == MATCH_FOUND;
    }
    const bool deciding = filter->test == TEST_OR;
    for (size_t i = 0; i < filter->parts.count; i++) {
        if (passes(walk, filter->parts.items[i], item) == deciding) {
            return deciding;
        }
    }
    return !deciding;
}

/* It tests an object itself, but an array's elements. */
static void visit_filtered(Walk *walk, const JsonStep *step, JsonItem item) {
    walk->is_broken |= step->follows_definite && json_is_scalar(item);
    const JsonItems candidates = json_kind(item) == JSON_OBJECT
                                     ? (JsonItems){.items = &item, .count = 1}
                                     : json_children(walk->arena, item);
    for (size_t i = 0; i < candidates.count; i++) {
        if (passes(walk, step->filter, candidates.items[i])) {
            visit(walk, step->next, candidates.items[i]);
        }
    }
}

static void visit_descendants(Walk *walk, const JsonStep *step, JsonItem item) {
    if (json_is_scalar(item)) {
        return;
    }
    /* A filter meets an array's elements on the way down, and must not take them twice. */
    if (step->next->kind != STEP_FILTER || json_kind(item) == JSON_OBJECT) {
        visit(walk, step->next, item);
    }
    visit_children(walk, step, item);
}

static bool can_afford(const Walk *walk, JsonItem item) {
    if (*walk->work_left >= 0) {
        *walk->work_left -= WORK_PER_VISIT + (int64_t)json_source(walk->arena, item).length;
    }
    return *walk->work_left >= 0;
}

static void visit(Walk *walk, const JsonStep *step, JsonItem item) {
    if (walk->work_left != NULL && !can_afford(walk, item)) {
        return;
    }
    if (step == NULL) {
        keep(walk, item);
        return;
    }
    switch (step->kind) {
    case STEP_NAMES:
        visit_names(walk, step, item);
        break;
    case STEP_INDEXES:
    case STEP_SLICE:
        if (json_kind(item) == JSON_ARRAY) {
            (step->kind == STEP_SLICE ? visit_slice : visit_indexes)(walk, step, item);
        } else {
            walk->is_broken |= step->follows_definite;
        }
        break;
    case STEP_WILDCARD:
        visit_children(walk, step->next, item);
        break;
    case STEP_DESCEND:
        visit_descendants(walk, step, item);
        break;
    case STEP_FILTER:
        visit_filtered(walk, step, item);
        break;
    case STEP_LENGTH:
        visit_length(walk, step, item);
        break;
    }
}

/* Whether one step of the path can come to the same bytes many times. */
static bool can_revisit(const JsonPath *path) {
    for (const JsonStep *step = path->first; step != NULL; step = step->next) {
        if (step->kind == STEP_DESCEND || step->kind == STEP_FILTER || step->kind == STEP_SLICE ||
            step->names.count + step->indexes.count > 1) {
            return true;
        }
    }
    return false;
}

JsonSelection json_select(Arena *arena, const JsonDocument *document, const JsonPath *path) {
    JsonSelection selection = {.outcome = path->is_lax ? JSON_EMPTY : JSON_ERROR};
    const JsonItem root = {document, document->root};
    if (document->root == JSON_FAILED) {
        return selection;
    }
    if (json_kind(root) == JSON_NULL) {
        selection.outcome = JSON_ERROR;
        return selection;
    }
    int64_t work_left = BASE_WORK + WORK_PER_BYTE * (int64_t)document->text.length;
    Walk walk = {arena, root, path->is_definite, .selection = &selection,
                 .work_left = can_revisit(path) ? &work_left : NULL};
    visit(&walk, path->first, root);
    if (work_left < 0) {
        selection.outcome = JSON_TOO_HARD;
    } else if (path->is_definite
                   ? selection.item.document != NULL && json_kind(selection.item) != JSON_NULL
                   : path->is_lax || !walk.is_broken) {
        selection.outcome = JSON_FOUND;
    }
    return selection;
}
