#include "connectors/formats/thrift/idl_resolve.h"

#include "connectors/formats/thrift/protocol.h"

/* Typedefs can double a type's size with each line, and whatever walks it would pay for that. */
#define MOST_TYPE_SIZE 256
#define NEAR_IDS_PER_FIELD 32

static int compare_places(ThriftPlace a, ThriftPlace b) {
    return a.line != b.line ? ORDER_OF(a.line, b.line) : ORDER_OF(a.column, b.column);
}

static int compare_names_then_places(const void *a, const void *b) {
    const int order = thrift_name_compare(a, b);
    return order != 0
               ? order
               : compare_places(((const ThriftName *)a)->place, ((const ThriftName *)b)->place);
}

static int compare_fields(const void *untyped_a, const void *untyped_b) {
    const ThriftField *a = untyped_a;
    const ThriftField *b = untyped_b;
    return a->id != b->id ? ORDER_OF(a->id, b->id) : compare_places(a->name.place, b->name.place);
}

static int compare_members(const void *untyped_a, const void *untyped_b) {
    const ThriftMember *a = untyped_a;
    const ThriftMember *b = untyped_b;
    return a->number != b->number ? ORDER_OF(a->number, b->number)
                                  : compare_places(a->name.place, b->name.place);
}

/* Each item begins with a ThriftName. */
static bool sort_by_unique_name(void *items, size_t count, size_t size, Error *error) {
    if (count > 1) {
        qsort(items, count, size, compare_names_then_places);
    }
    for (size_t i = 1; i < count; i++) {
        const ThriftName *earlier = (const ThriftName *)((char *)items + (i - 1) * size);
        const ThriftName *name = (const ThriftName *)((char *)items + i * size);
        if (thrift_name_compare(earlier, name) == 0) {
            return thrift_error_at(error, name->place, "\"%s\" is already defined on line %u",
                                   name->text, earlier->place.line);
        }
    }
    return true;
}

static bool resolve_type(Arena *arena, ThriftType *type, size_t depth, Error *error) {
    const ThriftName name = type->name;
    if (type->size > 0) {
        return true;
    }
    if (depth > MOST_TYPE_SIZE) {
        return thrift_error_at(error, name.place,
                               "\"%s\" is defined by itself, or by too long a chain of typedefs",
                               name.text);
    }
    if (type->kind == THRIFT_NONE) {
        const ThriftDefinition *definition = thrift_find_type(name.place.file, name.text);
        if (definition == NULL) {
            thrift_error_at(error, name.place, "unknown type \"%s\"", name.text);
            return thrift_suggest_type(arena, name.place.file, name.text, error);
        }
        TRY(resolve_type(arena, definition->type, depth + 1, error));
        *type = *definition->type;
        return true;
    }
    uint32_t size = 1;
    for (size_t i = 0; i < thrift_part_count(type->kind); i++) {
        TRY(resolve_type(arena, type->parts[i], depth + 1, error));
        size += type->parts[i]->size;
    }
    type->size = size;
    return size <= MOST_TYPE_SIZE ||
           thrift_error_at(error, name.place, "this type has more than %d parts", MOST_TYPE_SIZE);
}

static void index_fields(Arena *arena, ThriftStruct *structure) {
    const size_t count = structure->fields.count;
    const int32_t last_id = count == 0 ? 0 : MAX(structure->fields.items[count - 1].id, 0);
    structure->near_id_count = MIN((size_t)last_id + 1, count * NEAR_IDS_PER_FIELD);
    uint16_t *near_ids = ARENA_NEW(arena, uint16_t, structure->near_id_count);
    uint64_t *expected = ARENA_NEW(arena, uint64_t, count / 64 + 1);
    for (size_t i = 0; i < count; i++) {
        ThriftField *field = &structure->fields.items[i];
        for (ThriftProtocol protocol = 0; protocol < THRIFT_PROTOCOL_COUNT; protocol++) {
            field->usual_head[protocol] =
                thrift_short_head(protocol, field, i == 0 ? 0 : field[-1].id);
        }
        if ((size_t)field->id < structure->near_id_count) {
            near_ids[field->id] = (uint16_t)(i + 1);
        }
        expected[i / 64] |= (uint64_t)(field->is_required || field->default_value != NULL)
                            << i % 64;
    }
    structure->near_ids = near_ids;
    structure->expected = expected;
}

static bool resolve_struct(Arena *arena, ThriftStruct *structure, Error *error) {
    ThriftField *fields = structure->fields.items;
    TRY(sort_by_unique_name(fields, structure->fields.count, sizeof(ThriftField), error));
    LIST_SORT(&structure->fields, compare_fields);
    for (size_t i = 0; i < structure->fields.count; i++) {
        if (i > 0 && fields[i].id == fields[i - 1].id) {
            return thrift_error_at(error, fields[i].name.place,
                                   "\"%s\" has the id %d, which \"%s\" has already",
                                   fields[i].name.text, fields[i].id, fields[i - 1].name.text);
        }
        TRY(resolve_type(arena, &fields[i].type, 0, error));
    }
    index_fields(arena, structure);
    return true;
}

static bool index_members(Arena *arena, ThriftEnum *enumeration, Error *error) {
    const size_t count = enumeration->members.count;
    TRY(sort_by_unique_name(enumeration->members.items, count, sizeof(ThriftMember), error));
    if (count > 0) {
        enumeration->by_name =
            arena_copy(arena, enumeration->members.items, count * sizeof(ThriftMember));
    }
    LIST_SORT(&enumeration->members, compare_members);
    return true;
}

bool idl_resolve(Arena *arena, ThriftFile *file, Error *error) {
    const size_t size = sizeof(ThriftDefinition);
    TRY(sort_by_unique_name(file->types.items, file->types.count, size, error));
    TRY(sort_by_unique_name(file->constants.items, file->constants.count, size, error));
    /* No typedef has been resolved yet, so each enum is met once. */
    for (size_t i = 0; i < file->types.count; i++) {
        const ThriftType *type = file->types.items[i].type;
        TRY(type->kind != THRIFT_ENUM ||
            index_members(arena, (ThriftEnum *)type->enumeration, error));
    }
    for (size_t i = 0; i < file->types.count; i++) {
        TRY(resolve_type(arena, file->types.items[i].type, 0, error));
    }
    for (size_t i = 0; i < file->constants.count; i++) {
        TRY(resolve_type(arena, file->constants.items[i].type, 0, error));
    }
    for (size_t i = 0; i < file->structs.count; i++) {
        TRY(resolve_struct(arena, file->structs.items[i], error));
    }
    return true;
}
