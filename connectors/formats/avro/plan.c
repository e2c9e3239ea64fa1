#include "connectors/formats/avro/plan.h"

/* Unions of records multiply the steps at each level. */
#define MOST_STEPS 100000
/* The years 0 to 9999. */
#define FIRST_DAY INT64_C(-719528)
#define LAST_DAY INT64_C(2932896)

typedef struct Planner {
    Arena *arena;
    size_t step_count;
} Planner;

/* Where a value goes. */
typedef struct Target {
    const AvroSchema *reader; /* May be NULL. */
    ColumnBuilder *column;    /* NULL if it is not wanted. */
    const char *path;
} Target;

static AvroStep plan_value(Planner *planner, const AvroSchema *writer, Target target);

static AvroStep plan_fault(Target target, const char *fault) {
    return (AvroStep){ACTION_FAULT, .path = target.path, .fault = fault};
}

static void add_children(Planner *planner, AvroStep *step, size_t count) {
    step->children = ARENA_NEW(planner->arena, AvroStep, count);
    step->child_count = count;
    planner->step_count += count;
}

static Target field_target(const Planner *planner, Target row, size_t index,
                           const AvroField *reader_field) {
    const char *name = row.column->vector->type->fields[index].name;
    return (Target){
        reader_field == NULL ? NULL : reader_field->schema, &row.column->children[index],
        row.path == NULL ? name : arena_printf(planner->arena, "%s.%s", row.path, name)};
}

static const AvroField *find_written(const AvroSchema *writer, const char *name,
                                     const AvroField *reader_field) {
    const AvroField *found = avro_find_field(writer, name);
    for (size_t i = 0; found == NULL && reader_field != NULL && i < reader_field->aliases.count;
         i++) {
        found = avro_find_field(writer, reader_field->aliases.items[i]);
    }
    return found;
}

static AvroStep plan_absent(Planner *planner, const AvroField *reader_field, Target target) {
    if (reader_field == NULL || reader_field->default_json == NULL) {
        return target.column->vector->type->not_null
                   ? plan_fault(target, "the writer's schema lacks it, and it is NOT NULL and has "
                                        "no default")
                   : (AvroStep){ACTION_NOTHING};
    }
    AvroStep step = {ACTION_DEFAULT, .vector = target.column->vector, .path = target.path};
    if (!avro_default_bytes(planner->arena, reader_field, &step.default_bytes)) {
        return plan_fault(target, "its default is not of its type");
    }
    add_children(planner, &step, 1);
    step.children[0] = plan_value(planner, reader_field->schema, target);
    return step;
}

static void plan_record(Planner *planner, AvroStep *step, Target target) {
    const AvroSchema *writer = step->schema;
    const Type *row = step->vector->type;
    add_children(planner, step, writer->fields.count + row->field_count);
    step->child_count = writer->fields.count;
    bool *is_taken = ARENA_NEW(planner->arena, bool, writer->fields.count);
    for (size_t i = 0; i < row->field_count; i++) {
        const char *name = row->fields[i].name;
        const AvroField *reader_field =
            target.reader == NULL ? NULL : avro_find_field(target.reader, name);
        const AvroField *written = find_written(writer, name, reader_field);
        const Target field = field_target(planner, target, i, reader_field);
        const size_t place = written == NULL ? 0 : (size_t)(written - writer->fields.items);
        if (written == NULL) {
            step->children[step->child_count] = plan_absent(planner, reader_field, field);
            step->child_count += step->children[step->child_count].action != ACTION_NOTHING;
        } else if (is_taken[place]) {
            step->children[place] = plan_fault(field, "an alias gives two columns one field");
        } else {
            is_taken[place] = true;
            step->children[place] = plan_value(planner, written->schema, field);
        }
    }
    for (size_t i = 0; i < writer->fields.count; i++) {
        if (!is_taken[i]) {
            step->children[i] =
                plan_value(planner, writer->fields.items[i].schema, (Target){.path = target.path});
        }
    }
}

static void plan_list(Planner *planner, AvroStep *step, Target target) {
    const Target item = {target.reader == NULL ? NULL : target.reader->item,
                         &target.column->children[step->vector->type->field_count - 1],
                         target.path};
    add_children(planner, step, 1);
    step->children[0] = plan_value(planner, step->schema->item, item);
}

static void plan_symbols(Planner *planner, AvroStep *step, const AvroSchema *reader) {
    const AvroNames *written = &step->schema->symbols;
    Slice *symbols = ARENA_NEW(planner->arena, Slice, written->count);
    for (size_t i = 0; i < written->count; i++) {
        size_t unused = 0;
        if (reader == NULL || reader->kind != AVRO_ENUM ||
            avro_find_symbol(reader, slice_of(written->items[i]), &unused)) {
            symbols[i] = slice_of(written->items[i]);
        } else if (reader->default_symbol != NULL) {
            symbols[i] = slice_of(reader->default_symbol);
        }
    }
    step->symbols = symbols;
}

static void plan_integer(AvroStep *step) {
    const Type *type = step->vector->type;
    step->action = ACTION_INTEGER;
    if (type_is_floating(type)) {
        step->action = ACTION_INTEGER_AS_FLOATING;
    } else if (type_is_integer(type)) {
        step->most = type_integer_max(type->kind);
        step->least = -step->most - 1;
    } else if (type->kind == TYPE_DATE) {
        step->least = FIRST_DAY;
        step->most = LAST_DAY;
    } else {
        const bool is_time = type->kind == TYPE_TIME;
        step->least = is_time ? 0 : FIRST_DAY * MILLIS_PER_DAY;
        step->most = (is_time ? 1 : LAST_DAY + 1) * MILLIS_PER_DAY - 1;
        if (type_layout(type) != LAYOUT_INT64 ||
            avro_nanos_per_unit(step->schema) != NANOS_PER_MILLI) {
            step->action = ACTION_SCALED_TIME;
        }
    }
}

static AvroAction action_for_bytes(const AvroSchema *writer, const Type *type) {
    if (type_is_text(type)) {
        return writer->kind == AVRO_FIXED ? ACTION_UUID : ACTION_TEXT;
    }
    return type->kind == TYPE_DECIMAL ? ACTION_DECIMAL : ACTION_BYTES;
}

static void plan_action(Planner *planner, AvroStep *step, Target target) {
    switch (step->schema->kind) {
    case AVRO_BOOLEAN:
        step->action = ACTION_BOOLEAN;
        break;
    case AVRO_INT:
    case AVRO_LONG:
        plan_integer(step);
        break;
    case AVRO_FLOAT:
        step->action = ACTION_FLOAT;
        break;
    case AVRO_DOUBLE:
        step->action = ACTION_DOUBLE;
        break;
    case AVRO_ENUM:
        step->action = ACTION_ENUM;
        plan_symbols(planner, step, target.reader);
        break;
    case AVRO_RECORD:
        step->action = ACTION_RECORD;
        plan_record(planner, step, target);
        break;
    case AVRO_ARRAY:
    case AVRO_MAP:
        step->action = ACTION_LIST;
        plan_list(planner, step, target);
        break;
    default:
        step->action = action_for_bytes(step->schema, step->vector->type);
        step->scale = avro_decimal_scale(step->schema, step->vector->type);
    }
}

static bool takes_null(Target target) {
    return target.column == NULL || !target.column->vector->type->not_null;
}

static AvroStep plan_union(Planner *planner, const AvroSchema *writer, Target target) {
    const AvroSchema **branches = writer->branches.items;
    if (writer->branches.count == 2 && takes_null(target) &&
        (branches[0]->kind == AVRO_NULL) != (branches[1]->kind == AVRO_NULL)) {
        const int value_index = branches[0]->kind == AVRO_NULL;
        AvroStep step = plan_value(planner, branches[value_index], target);
        step.is_optional = true;
        step.value_tag = (char)(2 * value_index);
        step.null_tag = (char)(2 - step.value_tag);
        return step;
    }
    AvroStep step = {ACTION_SKIP, .schema = writer, .path = target.path};
    if (target.column != NULL) {
        step.action = ACTION_UNION;
        add_children(planner, &step, writer->branches.count);
        for (size_t i = 0; i < step.child_count; i++) {
            step.children[i] = plan_value(planner, branches[i], target);
        }
    }
    return step;
}

static AvroStep plan_skip(const AvroSchema *writer, Target target) {
    AvroStep step = {ACTION_SKIP, .schema = writer, .path = target.path};
    if (writer->kind == AVRO_INT || writer->kind == AVRO_LONG || writer->kind == AVRO_ENUM) {
        step.action = ACTION_SKIP_NUMBER;
    } else if (writer->kind == AVRO_STRING || writer->kind == AVRO_BYTES) {
        step.action = ACTION_SKIP_SIZED;
    }
    return step;
}

/* The reader's schema, or its branch, that is of the writer's kind; by name if there are several.
 */
static const AvroSchema *match_reader(const AvroSchema *reader, const AvroSchema *writer) {
    if (reader == NULL || reader->kind == writer->kind) {
        return reader;
    }
    const AvroSchema *match = NULL;
    for (size_t i = 0; i < reader->branches.count; i++) {
        const AvroSchema *branch = reader->branches.items[i];
        if (branch->kind == writer->kind &&
            (match == NULL || (writer->name != NULL && strcmp(branch->name, writer->name) == 0))) {
            match = branch;
        }
    }
    return match;
}

static AvroStep plan_value(Planner *planner, const AvroSchema *writer, Target target) {
    if (planner->step_count > MOST_STEPS) {
        return plan_fault(target, "the writer's schema has too many fields and branches");
    }
    if (writer->kind == AVRO_UNION) {
        return plan_union(planner, writer, target);
    }
    if (writer->kind == AVRO_NULL) {
        return takes_null(target) ? (AvroStep){ACTION_NOTHING}
                                  : plan_fault(target, "it is null, but declared NOT NULL");
    }
    if (target.column == NULL) {
        return plan_skip(writer, target);
    }
    Vector *vector = target.column->vector;
    if (!avro_can_read(writer, vector->type)) {
        return plan_fault(target, arena_printf(planner->arena, "an Avro %s cannot be read as %s",
                                               avro_schema_text(planner->arena, writer),
                                               type_text(planner->arena, vector->type)));
    }
    AvroStep step = {
        .vector = vector, .schema = writer, .column = target.column, .path = target.path};
    target.reader = match_reader(target.reader, writer);
    plan_action(planner, &step, target);
    return step;
}

AvroStep avro_plan(Arena *arena, const AvroSchema *writer, const AvroSchema *reader,
                   ColumnBuilder *column, const char *path) {
    Planner planner = {arena};
    return plan_value(&planner, writer, (Target){reader, column, path});
}

const AvroStep *avro_plan_misfit(const AvroStep *step) {
    const AvroStep *found = step->action == ACTION_FAULT ? step : NULL;
    for (size_t i = 0; i < step->child_count; i++) {
        const AvroStep *misfit = avro_plan_misfit(&step->children[i]);
        if (misfit != NULL) {
            found = misfit;
        } else if (step->action == ACTION_UNION && step->children[i].action != ACTION_NOTHING) {
            return NULL;
        }
    }
    return found;
}
