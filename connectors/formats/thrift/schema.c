#include "connectors/formats/thrift/schema.h"

#include "runtime/base/suggest.h"

#include <ctype.h>

/* Each x is a hexadecimal digit. */
static const char uuid_shape[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
static const char hex_digits[] = "0123456789abcdef";

int thrift_name_compare(const void *a, const void *b) {
    return strcmp(((const ThriftName *)a)->text, ((const ThriftName *)b)->text);
}

static const void *find_name(const void *items, size_t count, size_t size, const char *name) {
    const ThriftName key = {.text = name};
    return count == 0 ? NULL : bsearch(&key, items, count, size, thrift_name_compare);
}

static const ThriftDefinition *find_own(const ThriftFile *file, const char *name,
                                        bool is_constant) {
    const size_t size = sizeof(ThriftDefinition);
    return is_constant ? find_name(file->constants.items, file->constants.count, size, name)
                       : find_name(file->types.items, file->types.count, size, name);
}

static const ThriftDefinition *find_definition(const ThriftFile *file, const char *name,
                                               bool is_constant) {
    const ThriftDefinition *found = find_own(file, name, is_constant);
    for (size_t i = 0; found == NULL && i < file->includes.count; i++) {
        const ThriftInclude *include = &file->includes.items[i];
        if (slice_starts_with(slice_of(name), slice_of(include->prefix))) {
            found = find_own(include->file, name + strlen(include->prefix), is_constant);
        }
    }
    return found;
}

const ThriftDefinition *thrift_find_type(const ThriftFile *file, const char *name) {
    return find_definition(file, name, false);
}

const ThriftDefinition *thrift_find_constant(const ThriftFile *file, const char *name) {
    return find_definition(file, name, true);
}

const ThriftField *thrift_field_named(const ThriftStruct *structure, const char *name) {
    for (size_t i = 0; i < structure->fields.count; i++) {
        if (strcmp(structure->fields.items[i].name.text, name) == 0) {
            return &structure->fields.items[i];
        }
    }
    return NULL;
}

static int compare_id_with_field(const void *id, const void *field) {
    return ORDER_OF(*(const int32_t *)id, ((const ThriftField *)field)->id);
}

const ThriftField *thrift_field_search(const ThriftStruct *structure, int32_t id) {
    return structure->fields.count == 0
               ? NULL
               : bsearch(&id, structure->fields.items, structure->fields.count, sizeof(ThriftField),
                         compare_id_with_field);
}

const ThriftMember *thrift_member_named(const ThriftEnum *enumeration, const char *name) {
    return find_name(enumeration->by_name, enumeration->members.count, sizeof(ThriftMember), name);
}

const ThriftMember *thrift_member_numbered(const ThriftEnum *enumeration, int64_t number) {
    const ThriftMember *members = enumeration->members.items;
    const size_t count = enumeration->members.count;
    /* Most enums count up from their first number. */
    size_t low = count == 0 ? 0 : (size_t)(number - members[0].number);
    if (low < count && members[low].number == number &&
        (low == 0 || members[low - 1].number != number)) {
        return &members[low];
    }
    low = 0;
    for (size_t high = count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (members[middle].number < number) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low < count && members[low].number == number ? &members[low] : NULL;
}

/* A name that lacks its prefix, or has a namespace in its place, is as good as found. */
static void offer_types(Arena *arena, const ThriftFile *file, const char *prefix,
                        Suggestion *suggestion) {
    const char *dot = strrchr(suggestion->typed, '.');
    const char *bare = dot == NULL ? suggestion->typed : dot + 1;
    for (size_t i = 0; i < file->types.count; i++) {
        const char *name = file->types.items[i].name.text;
        const char *full = arena_printf(arena, "%s%s", prefix, name);
        if (strcmp(name, bare) == 0) {
            suggestion->nearest = full;
            suggestion->distance = 0;
        } else {
            suggestion_offer(suggestion, full);
        }
    }
}

bool thrift_suggest_type(Arena *arena, const ThriftFile *file, const char *name, Error *error) {
    Suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < file->includes.count; i++) {
        const ThriftInclude *include = &file->includes.items[i];
        offer_types(arena, include->file, include->prefix, &suggestion);
    }
    offer_types(arena, file, "", &suggestion);
    for (ThriftKind kind = THRIFT_BOOL; kind <= THRIFT_UUID; kind++) {
        suggestion_offer(&suggestion, thrift_kind_name(kind));
    }
    suggestion_hint(&suggestion, error);
    return false;
}

const char *thrift_kind_name(ThriftKind kind) {
    static const char *const names[THRIFT_KIND_COUNT] = {
        [THRIFT_NONE] = "nothing",  [THRIFT_BOOL] = "bool",     [THRIFT_I8] = "i8",
        [THRIFT_I16] = "i16",       [THRIFT_I32] = "i32",       [THRIFT_I64] = "i64",
        [THRIFT_DOUBLE] = "double", [THRIFT_STRING] = "string", [THRIFT_BINARY] = "binary",
        [THRIFT_UUID] = "uuid",     [THRIFT_LIST] = "list",     [THRIFT_SET] = "set",
        [THRIFT_MAP] = "map",       [THRIFT_ENUM] = "enum",     [THRIFT_STRUCT] = "struct",
    };
    return names[kind];
}

const char *thrift_type_text(Arena *arena, const ThriftType *type) {
    const char *kind = thrift_kind_name(type->kind);
    switch (type->kind) {
    case THRIFT_LIST:
    case THRIFT_SET:
        return arena_printf(arena, "%s<%s>", kind, thrift_type_text(arena, type->parts[0]));
    case THRIFT_MAP:
        return arena_printf(arena, "map<%s, %s>", thrift_type_text(arena, type->parts[0]),
                            thrift_type_text(arena, type->parts[1]));
    case THRIFT_ENUM:
        return arena_printf(arena, "enum %s", type->enumeration->name.text);
    case THRIFT_STRUCT:
        return arena_printf(arena, "%s %s", type->structure->is_union ? "union" : kind,
                            type->structure->name.text);
    default:
        return kind;
    }
}

bool thrift_uuid_parse(Slice text, char bytes[THRIFT_UUID_BYTES]) {
    TRY(text.length == strlen(uuid_shape));
    memset(bytes, 0, THRIFT_UUID_BYTES);
    for (size_t at = 0, digit = 0; at < text.length; at++) {
        const int character = (unsigned char)text.data[at];
        TRY(uuid_shape[at] == '-' ? character == '-' : isxdigit(character));
        if (character != '-') {
            const ptrdiff_t value = strchr(hex_digits, tolower(character)) - hex_digits;
            bytes[digit / 2] = (char)((uint8_t)bytes[digit / 2] << 4 | value);
            digit++;
        }
    }
    return true;
}

Slice thrift_uuid_text(Arena *arena, const uint8_t bytes[THRIFT_UUID_BYTES]) {
    const size_t length = strlen(uuid_shape);
    char *text = arena_copy(arena, uuid_shape, length);
    for (size_t at = 0, digit = 0; at < length; at++) {
        if (text[at] != '-') {
            text[at] = hex_digits[bytes[digit / 2] >> (digit % 2 == 0 ? 4 : 0) & 0xf];
            digit++;
        }
    }
    return (Slice){text, length};
}
