#include "connectors/formats/thrift/breaking_changes.h"

#include <search.h>

typedef struct TypePair {
    const ThriftType *old;
    const ThriftType *new;
} TypePair;

typedef struct Comparison {
    Arena *arena;
    Buffer *lines;
    size_t count;
    /* Structs and enums. Each pair is compared once, and in turn, since types may be recursive. */
    LIST(TypePair) pending;
    void *met;  /* The same, as a tree of tsearch(). */
    void *used; /* A tree of the old structs that another one has in a field. */
} Comparison;

PRINTF_LIKE(3, 4)
static void report(Comparison *comparison, ThriftPlace place, const char *format, ...) {
    buffer_printf(comparison->lines, "%s:%u:%u: ", place.file->path, place.line, place.column);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(comparison->lines, format, arguments);
    va_end(arguments);
    buffer_append_char(comparison->lines, '\n');
    comparison->count++;
}

static int compare_addresses(const void *a, const void *b) {
    return ORDER_OF((uintptr_t)a, (uintptr_t)b);
}

static const void *definition_of(const ThriftType *type) {
    return type->kind == THRIFT_STRUCT ? (const void *)type->structure : type->enumeration;
}

static int compare_pairs(const void *untyped_a, const void *untyped_b) {
    const TypePair *a = untyped_a;
    const TypePair *b = untyped_b;
    const int order = compare_addresses(definition_of(a->old), definition_of(b->old));
    return order != 0 ? order : compare_addresses(definition_of(a->new), definition_of(b->new));
}

static void add_pair(Comparison *comparison, TypePair pair) {
    if (tfind(&pair, &comparison->met, compare_pairs) == NULL) {
        tsearch(arena_copy(comparison->arena, &pair, sizeof(pair)), &comparison->met,
                compare_pairs);
        ARENA_PUSH(comparison->arena, &comparison->pending, pair);
    }
}

/* Two changes keep both the bytes and every column that fitted. */
static bool is_same_type(Comparison *comparison, const ThriftType *old, const ThriftType *new) {
    if (old->kind != new->kind) {
        return (old->kind == THRIFT_I32 && new->kind == THRIFT_ENUM) ||
               (old->kind == THRIFT_BINARY && new->kind == THRIFT_STRING);
    }
    TRY(old->kind != THRIFT_STRUCT || old->structure->is_union == new->structure->is_union);
    if (definition_of(old) != NULL) {
        add_pair(comparison, (TypePair){old, new});
    }
    for (size_t i = 0; i < thrift_part_count(old->kind); i++) {
        TRY(is_same_type(comparison, old->parts[i], new->parts[i]));
    }
    return true;
}

static void compare_fields(Comparison *comparison, const char *owner, const ThriftField *old,
                           const ThriftField *new) {
    Arena *arena = comparison->arena;
    const ThriftPlace place = new->name.place;
    const char *name = new->name.text;
    if (strcmp(old->name.text, name) != 0) {
        report(comparison, place,
               "%s: field id %d is reused or renamed: it was %s %s, and is %s %s", owner, new->id,
               thrift_type_text(arena, &old->type), old->name.text,
               thrift_type_text(arena, &new->type), name);
        return;
    }
    if (!is_same_type(comparison, &old->type, &new->type)) {
        report(comparison, place, "%s.%s: field %d is retyped from %s to %s", owner, name, new->id,
               thrift_type_text(arena, &old->type), thrift_type_text(arena, &new->type));
    }
    if (old->is_required != new->is_required) {
        report(comparison, place, "%s.%s: field %d is %s", owner, name, new->id,
               new->is_required ? "newly required, but older records may lack it"
                                : "no longer required, but older readers still require it");
    }
}

static void compare_structs(Comparison *comparison, const ThriftStruct *old,
                            const ThriftStruct *new) {
    const char *owner = new->name.text;
    for (size_t i = 0; i < old->fields.count; i++) {
        const ThriftField *field = &old->fields.items[i];
        const ThriftField *same_id = thrift_field_search(new, field->id);
        const ThriftField *same_name = thrift_field_named(new, field->name.text);
        if (same_id != NULL) {
            compare_fields(comparison, owner, field, same_id);
        }
        if (same_name != NULL && same_name != same_id) {
            report(comparison, same_name->name.place, "%s.%s: the field's id changed from %d to %d",
                   owner, field->name.text, field->id, same_name->id);
        } else if (same_id == NULL && field->is_required) {
            report(comparison, field->name.place, "%s.%s: the required field %d is removed", owner,
                   field->name.text, field->id);
        }
    }
    for (size_t i = 0; i < new->fields.count; i++) {
        const ThriftField *field = &new->fields.items[i];
        if (field->is_required && thrift_field_search(old, field->id) == NULL &&
            thrift_field_named(old, field->name.text) == NULL) {
            report(comparison, field->name.place,
                   "%s.%s: field %d is newly required, but older records lack it", owner,
                   field->name.text, field->id);
        }
    }
}

static void compare_enums(Comparison *comparison, const ThriftEnum *old, const ThriftEnum *new) {
    const char *owner = new->name.text;
    for (size_t i = 0; i < old->members.count; i++) {
        const ThriftMember *member = &old->members.items[i];
        const char *name = member->name.text;
        const ThriftMember *same_name = thrift_member_named(new, name);
        const ThriftMember *same_number = thrift_member_numbered(new, member->number);
        if (same_name != NULL && same_name->number != member->number) {
            report(comparison, same_name->name.place, "%s.%s: the number changed from %d to %d",
                   owner, name, member->number, same_name->number);
        } else if (same_number == NULL) {
            report(comparison, member->name.place, "%s.%s: the value %d is removed", owner, name,
                   member->number);
        } else if (same_name == NULL || (member == thrift_member_numbered(old, member->number) &&
                                         same_name->name.text != same_number->name.text)) {
            report(comparison, same_number->name.place,
                   "%s: the value %d is reused or renamed: it was %s, and is %s", owner,
                   member->number, name, same_number->name.text);
        }
    }
}

static void note_uses(Comparison *comparison, const ThriftStruct *user, const ThriftType *type) {
    if (type->kind == THRIFT_STRUCT && type->structure != user) {
        tsearch(type->structure, &comparison->used, compare_addresses);
    }
    for (size_t i = 0; i < thrift_part_count(type->kind); i++) {
        note_uses(comparison, user, type->parts[i]);
    }
}

/* A struct that no other one holds is a kind of record, which tables know by its name. */
static void compare_definition(Comparison *comparison, const ThriftDefinition *old,
                               const ThriftDefinition *new) {
    Arena *arena = comparison->arena;
    const bool is_record =
        old->type->kind == THRIFT_STRUCT &&
        tfind(old->type->structure, &comparison->used, compare_addresses) == NULL;
    if (new == NULL) {
        if (is_record) {
            report(comparison, old->name.place, "%s: the struct is removed", old->name.text);
        }
    } else if (!is_same_type(comparison, old->type, new->type) && is_record) {
        report(comparison, new->name.place, "%s: it is retyped from %s to %s", old->name.text,
               thrift_type_text(arena, old->type), thrift_type_text(arena, new->type));
    }
}

static void keep_key(void *key) {
}

size_t thrift_list_breaking_changes(Arena *arena, const ThriftFile *old, const ThriftFile *new,
                                    Buffer *lines) {
    Comparison comparison = {arena, lines};
    for (size_t i = 0; i < old->structs.count; i++) {
        const ThriftStruct *structure = old->structs.items[i];
        for (size_t j = 0; j < structure->fields.count; j++) {
            note_uses(&comparison, structure, &structure->fields.items[j].type);
        }
    }
    for (size_t i = 0; i < old->types.count; i++) {
        const ThriftDefinition *definition = &old->types.items[i];
        compare_definition(&comparison, definition, thrift_find_type(new, definition->name.text));
    }
    for (size_t i = 0; i < comparison.pending.count; i++) {
        const TypePair pair = comparison.pending.items[i];
        if (pair.old->kind == THRIFT_STRUCT) {
            compare_structs(&comparison, pair.old->structure, pair.new->structure);
        } else {
            compare_enums(&comparison, pair.old->enumeration, pair.new->enumeration);
        }
    }
    tdestroy(comparison.met, keep_key);
    tdestroy(comparison.used, keep_key);
    return comparison.count;
}
