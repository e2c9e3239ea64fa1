/* Each reader takes the place where a value starts, and returns where it ends, or NULL if it is
 * bad. A value of fixed size is read without a look at the record's end, which the padding allows,
 * so a result may lie a few bytes past it. Each loop checks that before it goes on.
 *
 * The functions that take a protocol are inlined into one copy for each. */
#include "connectors/formats/thrift/record_reader.h"

#include "connectors/formats/faults.h"
#include "connectors/formats/thrift/protocol.h"
#include "runtime/base/wire.h"
#include "runtime/text/utf8.h"

#include <inttypes.h>

#define COLD static __attribute__((cold, noinline))
#define SHORT_TEXT_BYTES 16

typedef const uint8_t *Place;

/* What the head of a list, a set or a map says. */
typedef struct Container {
    uint64_t count;
    ThriftKind kinds[2];
} Container;

static const ThriftStruct unknown_struct = {.expected = &(const uint64_t){0}};

/* For what the IDL does not know. The types of a container's parts are then those of its head. */
static const ThriftType unknown_types[THRIFT_KIND_COUNT] = {
    [THRIFT_BOOL] = {THRIFT_BOOL},
    [THRIFT_I8] = {THRIFT_I8},
    [THRIFT_I16] = {THRIFT_I16},
    [THRIFT_I32] = {THRIFT_I32},
    [THRIFT_I64] = {THRIFT_I64},
    [THRIFT_DOUBLE] = {THRIFT_DOUBLE},
    [THRIFT_STRING] = {THRIFT_STRING},
    [THRIFT_UUID] = {THRIFT_UUID},
    [THRIFT_LIST] = {THRIFT_LIST},
    [THRIFT_SET] = {THRIFT_SET},
    [THRIFT_MAP] = {THRIFT_MAP},
    [THRIFT_STRUCT] = {THRIFT_STRUCT, .structure = &unknown_struct},
};

static Place read_nested(RecordReader *reader, ThriftProtocol protocol, Place at,
                         const ThriftType *type, Target *target, size_t row);
static Place read_any(RecordReader *reader, ThriftProtocol protocol, Place at,
                      const ThriftType *type, Target *target, size_t row);

COLD Place fail(RecordReader *reader, const char *reason) {
    reader->reason = reason;
    reader->path = NULL;
    return NULL;
}

COLD Place fail_cut_off(RecordReader *reader) {
    return fail(reader, "the Thrift record is cut off");
}

/* Past the end lies only padding, so what was read there is not the cause. */
COLD Place fail_before(RecordReader *reader, Place after, const char *reason) {
    return after > reader->end ? fail_cut_off(reader) : fail(reader, reason);
}

COLD Place fail_kind(RecordReader *reader, Place after, ThriftKind found, const ThriftType *type) {
    return fail_before(reader, after,
                       found == THRIFT_NONE
                           ? "the record holds a type code that Thrift does not have"
                           : arena_printf(reader->arena, "the record holds %s where the IDL has %s",
                                          thrift_kind_name(found),
                                          thrift_type_text(reader->arena, type)));
}

/* Adds a field to the path of a failure that lies within it. */
COLD Place fail_in(RecordReader *reader, const ThriftField *field) {
    reader->path = reader->path == NULL
                       ? field->name.text
                       : arena_printf(reader->arena, "%s.%s", field->name.text, reader->path);
    return NULL;
}

ALWAYS_INLINE Place read_varint(RecordReader *reader, Place at, uint64_t *value) {
    *value = *at;
    if (LIKELY(*at < 0x80)) {
        return at + 1;
    }
    /* Up to eight bytes take no branch on their number: their groups of 7 bits close up in pairs.
     */
    const uint64_t word = load_u64(at);
    const uint64_t ends = ~word & HIGH_BITS;
    uint64_t bits = word & (ends ^ (ends - 1)) & ~HIGH_BITS;
    bits = (bits & 0x007f007f007f007f) | (bits & 0x7f007f007f007f00) >> 1;
    bits = (bits & 0x00003fff00003fff) | (bits & 0x3fff00003fff0000) >> 2;
    *value = (bits & 0x000000000fffffff) | (bits & 0x0fffffff00000000) >> 4;
    if (LIKELY(ends != 0)) {
        return at + __builtin_ctzll(ends) / 8 + 1;
    }
    const uint64_t has_tenth = at[8] >> 7;
    const uint64_t tenth = at[9] * has_tenth;
    *value |= (uint64_t)(at[8] & 0x7f) << 56 | tenth << 63;
    at += 9 + has_tenth;
    return tenth <= 1 ? at : fail_before(reader, at, "a varint has more than 64 bits");
}

ALWAYS_INLINE Place read_length(RecordReader *reader, ThriftProtocol protocol, Place at,
                                uint64_t *length) {
    if (protocol == THRIFT_PROTOCOL_COMPACT) {
        return read_varint(reader, at, length);
    }
    *length = __builtin_bswap32(load_u32(at));
    return at + sizeof(uint32_t);
}

/* Whether so many bytes follow. */
ALWAYS_INLINE bool has_bytes(const RecordReader *reader, Place at, uint64_t count) {
    return at <= reader->end && count <= (uint64_t)(reader->end - at);
}

ALWAYS_INLINE Place read_integer(RecordReader *reader, ThriftProtocol protocol, Place at,
                                 size_t size, int64_t *value) {
    const size_t spare_bits = 64 - 8 * size;
    if (protocol == THRIFT_PROTOCOL_BINARY || size == 1) {
        *value = (int64_t)__builtin_bswap64(load_u64(at)) >> spare_bits;
        return at + size;
    }
    uint64_t zigzag = 0;
    at = read_varint(reader, at, &zigzag);
    *value = zigzag_value(zigzag);
    if (UNLIKELY(zigzag > UINT64_MAX >> spare_bits) && at != NULL) {
        return fail_before(
            reader, at,
            arena_printf(reader->arena, "%" PRId64 " does not fit an i%zu", *value, 8 * size));
    }
    return at;
}

ALWAYS_INLINE Place read_integer_into(RecordReader *reader, ThriftProtocol protocol, Place at,
                                      size_t size, const Target *target, size_t row) {
    int64_t value = 0;
    at = read_integer(reader, protocol, at, size, &value);
    if (target != NULL && at != NULL) {
        target->vector.ints[row] = value;
    }
    return at;
}

/* A number that the IDL lacks is from a newer writer, and is given in digits. */
ALWAYS_INLINE Place read_enum_name(RecordReader *reader, ThriftProtocol protocol, Place at,
                                   const ThriftEnum *enumeration, Slice *name) {
    int64_t number = 0;
    at = read_integer(reader, protocol, at, sizeof(int32_t), &number);
    if (at != NULL) {
        const ThriftMember *member = thrift_member_numbered(enumeration, number);
        *name = member != NULL ? member->text
                               : slice_of(arena_printf(reader->arena, "%" PRId64, number));
    }
    return at;
}

ALWAYS_INLINE bool is_utf8(const RecordReader *reader, Slice text) {
    /* From SHORT_TEXT_BYTES - n on, this has the high bits of n bytes. */
    static const uint64_t high_bits[4] = {HIGH_BITS, HIGH_BITS};
    if (text.length <= SHORT_TEXT_BYTES) {
        const char *mask = (const char *)high_bits + SHORT_TEXT_BYTES - text.length;
        if (LIKELY(((load_u64(text.data) & load_u64(mask)) |
                    (load_u64(text.data + 8) & load_u64(mask + 8))) == 0)) {
            return true;
        }
    }
    return reader->scanner->is_utf8(text);
}

ALWAYS_INLINE Place read_bytes(RecordReader *reader, ThriftProtocol protocol, Place at,
                               const Target *target, size_t row) {
    uint64_t length = 0;
    at = read_length(reader, protocol, at, &length);
    if (UNLIKELY(at == NULL || !has_bytes(reader, at, length))) {
        return at == NULL ? NULL : fail_cut_off(reader);
    }
    if (target != NULL) {
        const Slice bytes = {(const char *)at, length};
        if (target->is_text && UNLIKELY(!is_utf8(reader, bytes))) {
            return fail(reader, arena_printf(reader->arena, "%s: declare the column BYTES",
                                             fault_not_utf8(reader->arena, bytes)));
        }
        target->vector.strings[row] = bytes;
    }
    return at + length;
}

static Place read_uuid(RecordReader *reader, Place at, const Target *target, size_t row) {
    if (target != NULL) {
        target->vector.strings[row] = target->is_text
                                          ? thrift_uuid_text(reader->arena, at)
                                          : (Slice){(const char *)at, THRIFT_UUID_BYTES};
    }
    return at + THRIFT_UUID_BYTES;
}

ALWAYS_INLINE Place read_bool(ThriftProtocol protocol, Place at, const Target *target, size_t row) {
    if (target != NULL) {
        target->vector.bools[row] =
            protocol == THRIFT_PROTOCOL_COMPACT ? *at == THRIFT_COMPACT_TRUE : *at != 0;
    }
    return at + 1;
}

ALWAYS_INLINE Place read_double(ThriftProtocol protocol, Place at, const Target *target,
                                size_t row) {
    if (target != NULL) {
        const uint64_t bits =
            protocol == THRIFT_PROTOCOL_COMPACT ? load_u64(at) : __builtin_bswap64(load_u64(at));
        memcpy(&target->vector.doubles[row], &bits, sizeof(bits));
    }
    return at + sizeof(double);
}

ALWAYS_INLINE Place read_value(RecordReader *reader, ThriftProtocol protocol, Place at,
                               const ThriftType *type, Target *target, size_t row) {
    if (target != NULL) {
        target->vector.nulls[row] = 0;
    }
    switch (type->kind) {
    case THRIFT_BOOL:
        return read_bool(protocol, at, target, row);
    case THRIFT_I8:
        return read_integer_into(reader, protocol, at, sizeof(int8_t), target, row);
    case THRIFT_I16:
        return read_integer_into(reader, protocol, at, sizeof(int16_t), target, row);
    case THRIFT_I32:
        return read_integer_into(reader, protocol, at, sizeof(int32_t), target, row);
    case THRIFT_I64:
        return read_integer_into(reader, protocol, at, sizeof(int64_t), target, row);
    case THRIFT_ENUM:
        return target != NULL && target->is_text
                   ? read_enum_name(reader, protocol, at, type->enumeration,
                                    &target->vector.strings[row])
                   : read_integer_into(reader, protocol, at, sizeof(int32_t), target, row);
    case THRIFT_DOUBLE:
        return read_double(protocol, at, target, row);
    case THRIFT_STRING:
    case THRIFT_BINARY:
        return read_bytes(reader, protocol, at, target, row);
    case THRIFT_UUID:
        return read_uuid(reader, at, target, row);
    default:
        return read_nested(reader, protocol, at, type, target, row);
    }
}

ALWAYS_INLINE Place read_container_head(RecordReader *reader, ThriftProtocol protocol, Place at,
                                        bool is_map, Container *head) {
    const uint8_t *kinds = thrift_kinds[protocol];
    if (protocol == THRIFT_PROTOCOL_BINARY) {
        *head = (Container){.kinds = {kinds[at[0]], kinds[at[1]]}};
        return read_length(reader, protocol, at + 1 + is_map, &head->count);
    }
    if (!is_map) {
        *head = (Container){*at >> 4, {kinds[*at & 0xf]}};
        return head->count < THRIFT_COMPACT_LONG_LIST ? at + 1
                                                      : read_varint(reader, at + 1, &head->count);
    }
    *head = (Container){0};
    at = read_varint(reader, at, &head->count);
    if (at == NULL || head->count == 0) {
        return at;
    }
    head->kinds[0] = kinds[*at >> 4];
    head->kinds[1] = kinds[*at & 0xf];
    return at + 1;
}

ALWAYS_INLINE bool is_written_as(ThriftProtocol protocol, const ThriftType *type, ThriftKind kind) {
    return kind != THRIFT_NONE &&
           thrift_codes[protocol][type->kind] == thrift_codes[protocol][kind];
}

ALWAYS_INLINE size_t add_element(RecordReader *reader, Target *list) {
    if (UNLIKELY(list->element_count == list->element_capacity)) {
        target_grow(reader->arena, list);
    }
    return list->element_count++;
}

/* Room is made as elements are read, and never for the count that the record claims. */
ALWAYS_INLINE Place read_elements(RecordReader *reader, ThriftProtocol protocol, Place at,
                                  const ThriftType *const parts[2], uint64_t count, Target *list) {
    for (uint64_t i = 0; i < count; i++) {
        const size_t row = list == NULL ? 0 : add_element(reader, list);
        for (size_t part = 0; part < 2 && parts[part] != NULL; part++) {
            at = read_value(reader, protocol, at, parts[part],
                            list == NULL ? NULL : &list->children[part], row);
            if (UNLIKELY(at == NULL || at > reader->end)) {
                return at == NULL ? NULL : fail_cut_off(reader);
            }
        }
    }
    return at;
}

ALWAYS_INLINE Place read_container(RecordReader *reader, ThriftProtocol protocol, Place at,
                                   const ThriftType *type, Target *list, size_t row) {
    const bool is_map = type->kind == THRIFT_MAP;
    Container head;
    at = read_container_head(reader, protocol, at, is_map, &head);
    if (UNLIKELY(at == NULL || !has_bytes(reader, at, head.count))) {
        return at == NULL ? NULL : fail_cut_off(reader);
    }
    const ThriftType *parts[2] = {NULL, NULL};
    for (size_t i = 0; head.count > 0 && i <= is_map; i++) {
        parts[i] = type->parts[i] != NULL ? type->parts[i] : &unknown_types[head.kinds[i]];
        if (UNLIKELY(!is_written_as(protocol, parts[i], head.kinds[i]))) {
            return fail_kind(reader, at, head.kinds[i], parts[i]);
        }
    }
    if (list == NULL) {
        return read_elements(reader, protocol, at, parts, head.count, NULL);
    }
    if (UNLIKELY(head.count * list->element_width > reader->values_left)) {
        return fail(reader, arena_printf(reader->arena,
                                         "the record's lists and maps hold more than %zu values",
                                         THRIFT_MOST_LIST_VALUES));
    }
    reader->values_left -= head.count * list->element_width;
    const size_t first = list->element_count;
    at = read_elements(reader, protocol, at, parts, head.count, list);
    list->vector.lists[row] = (ListRange){(uint32_t)first, (uint32_t)(list->element_count - first)};
    return at;
}

/* *id is that of the field before. */
ALWAYS_INLINE Place read_field_head(RecordReader *reader, ThriftProtocol protocol, Place at,
                                    int64_t *id, ThriftKind *kind) {
    const bool is_compact = protocol == THRIFT_PROTOCOL_COMPACT;
    *kind = thrift_kinds[protocol][is_compact ? *at & 0xf : *at];
    if (is_compact && LIKELY(*at >> 4 != 0)) {
        *id += *at >> 4;
        return at + 1;
    }
    return read_integer(reader, protocol, at + 1, sizeof(int16_t), id);
}

/* `head` is where the field starts, and `at` where its value does. */
ALWAYS_INLINE Place read_field_value(RecordReader *reader, ThriftProtocol protocol, Place head,
                                     Place at, const ThriftType *type, Target *target, size_t row) {
    if (protocol == THRIFT_PROTOCOL_BINARY || type->kind != THRIFT_BOOL) {
        return read_value(reader, protocol, at, type, target, row);
    }
    if (target != NULL) {
        target->vector.nulls[row] = 0;
        target->vector.bools[row] = (*head & 0xf) == THRIFT_COMPACT_TRUE;
    }
    return at;
}

static bool read_default(RecordReader *reader, ThriftProtocol protocol, const ThriftField *field,
                         Target *target, size_t row) {
    const Slice bytes = field->default_bytes[protocol];
    const Place record_end = reader->end;
    reader->end = (Place)bytes.data + bytes.length;
    const Place after = read_any(reader, protocol, (Place)bytes.data, &field->type, target, row);
    reader->end = record_end;
    return after != NULL;
}

/* `absent` has a bit for each expected field from `first` on that the record lacks. */
static bool make_up_for_absent(RecordReader *reader, ThriftProtocol protocol,
                               const ThriftStruct *structure, size_t first, uint64_t absent,
                               const Target *target, size_t row) {
    for (; absent != 0; absent &= absent - 1) {
        const size_t index = first + (size_t)__builtin_ctzll(absent);
        const ThriftField *field = &structure->fields.items[index];
        Target *child = target == NULL ? NULL : target->by_field[index];
        if (field->is_required) {
            fail(reader, arena_printf(reader->arena, "the required field %d of %s is missing",
                                      field->id, structure->name.text));
        } else if (child == NULL || read_default(reader, protocol, field, child, row)) {
            continue;
        }
        fail_in(reader, field);
        return false;
    }
    return true;
}

/* `seen` has a bit for each field that the record holds. */
ALWAYS_INLINE bool finish_struct(RecordReader *reader, ThriftProtocol protocol,
                                 const ThriftStruct *structure, const uint64_t *seen,
                                 size_t word_count, const Target *target, size_t row) {
    int union_field_count = 0;
    for (size_t word = 0; word < word_count; word++) {
        const uint64_t absent = structure->expected[word] & ~seen[word];
        TRY(absent == 0 ||
            make_up_for_absent(reader, protocol, structure, word * 64, absent, target, row));
        union_field_count += structure->is_union ? __builtin_popcountll(seen[word]) : 0;
    }
    if (UNLIKELY(union_field_count > 1)) {
        fail(reader, arena_printf(reader->arena, "the union %s holds %d fields, and not one",
                                  structure->name.text, union_field_count));
    }
    return union_field_count <= 1;
}

/* Most writers put fields in order of id, so their heads need only be compared with what is
 * expected. Reads the first fields for as long as that holds, and counts them. */
ALWAYS_INLINE Place read_usual_fields(RecordReader *reader, ThriftProtocol protocol, Place at,
                                      const ThriftStruct *structure, const Target *target,
                                      size_t row, size_t *count) {
    const bool is_compact = protocol == THRIFT_PROTOCOL_COMPACT;
    const Place end = reader->end;
    const size_t field_count = MIN(structure->fields.count, 63);
    const ThriftField *field = structure->fields.items;
    size_t index = 0;
    for (; index < field_count && at < end; index++, field++) {
        const uint32_t head = is_compact ? *at : load_u32(at) & 0xffffff;
        const uint32_t leeway = is_compact && field->type.kind == THRIFT_BOOL;
        if (head - field->usual_head[protocol] > leeway) {
            break;
        }
        at = read_field_value(reader, protocol, at, at + (is_compact ? 1 : 3), &field->type,
                              target == NULL ? NULL : target->by_field[index], row);
        if (UNLIKELY(at == NULL)) {
            return fail_in(reader, field);
        }
    }
    *count = index;
    return at;
}

ALWAYS_INLINE Place read_struct(RecordReader *reader, ThriftProtocol protocol, Place at,
                                const ThriftStruct *structure, const Target *target, size_t row) {
    uint64_t seen[THRIFT_MOST_FIELDS / 64 + 1];
    const size_t word_count = structure->fields.count / 64 + 1;
    if (UNLIKELY(word_count > 1)) {
        memset(seen, 0, sizeof(seen));
    }
    size_t usual_count = 0;
    at = read_usual_fields(reader, protocol, at, structure, target, row, &usual_count);
    if (UNLIKELY(at == NULL)) {
        return NULL;
    }
    seen[0] = (UINT64_C(1) << usual_count) - 1;
    int64_t id = usual_count == 0 ? 0 : structure->fields.items[usual_count - 1].id;
    const Place end = reader->end;
    while (LIKELY(at < end) && *at != THRIFT_STOP) {
        const Place head = at;
        ThriftKind kind = THRIFT_NONE;
        at = read_field_head(reader, protocol, at, &id, &kind);
        if (UNLIKELY(at == NULL || at > end)) {
            return at == NULL ? NULL : fail_cut_off(reader);
        }
        const ThriftField *field = thrift_field_with_id(structure, (int32_t)id);
        const ThriftType *type = field == NULL ? &unknown_types[kind] : &field->type;
        Target *child = NULL;
        if (LIKELY(field != NULL)) {
            const size_t index = (size_t)(field - structure->fields.items);
            const uint64_t bit = UINT64_C(1) << index % 64;
            child = target == NULL ? NULL : target->by_field[index];
            /* Of a field that is repeated, the last counts. */
            if (UNLIKELY(seen[index / 64] & bit) && child != NULL) {
                target_clear(child, row);
            }
            seen[index / 64] |= bit;
        }
        at = LIKELY(is_written_as(protocol, type, kind))
                 ? read_field_value(reader, protocol, head, at, type, child, row)
                 : fail_kind(reader, at, kind, type);
        if (UNLIKELY(at == NULL)) {
            return field == NULL ? NULL : fail_in(reader, field);
        }
    }
    if (UNLIKELY(at >= end)) {
        return fail_cut_off(reader);
    }
    return finish_struct(reader, protocol, structure, seen, word_count, target, row) ? at + 1
                                                                                     : NULL;
}

ALWAYS_INLINE Place descend(RecordReader *reader, ThriftProtocol protocol, Place at,
                            const ThriftType *type, Target *target, size_t row) {
    if (UNLIKELY(reader->depth == THRIFT_MOST_DEPTH)) {
        return fail(reader, arena_printf(reader->arena, "the record is nested more than %d deep",
                                         THRIFT_MOST_DEPTH));
    }
    reader->depth++;
    at = type->kind == THRIFT_STRUCT
             ? read_struct(reader, protocol, at, type->structure, target, row)
             : read_container(reader, protocol, at, type, target, row);
    reader->depth--;
    return at;
}

static Place read_nested(RecordReader *reader, ThriftProtocol protocol, Place at,
                         const ThriftType *type, Target *target, size_t row) {
    return protocol == THRIFT_PROTOCOL_COMPACT
               ? descend(reader, THRIFT_PROTOCOL_COMPACT, at, type, target, row)
               : descend(reader, THRIFT_PROTOCOL_BINARY, at, type, target, row);
}

static Place read_any(RecordReader *reader, ThriftProtocol protocol, Place at,
                      const ThriftType *type, Target *target, size_t row) {
    return read_value(reader, protocol, at, type, target, row);
}

bool record_read(RecordReader *reader, ThriftProtocol protocol, const ThriftType *type,
                 Slice record, Target *target, size_t row) {
    if (UNLIKELY(record.length == 0)) {
        fail_cut_off(reader);
        return false;
    }
    reader->end = (Place)record.data + record.length;
    reader->values_left = THRIFT_MOST_LIST_VALUES;
    const Place after = read_nested(reader, protocol, (Place)record.data, type, target, row);
    if (UNLIKELY(after != reader->end) && after != NULL) {
        fail(reader, arena_printf(reader->arena,
                                  "%td bytes follow the end of the Thrift struct; in a file, each "
                                  "record must follow its length in four bytes",
                                  reader->end - after));
    }
    return after == reader->end;
}
