/* How the two protocols spell a type, and how they write values.
 *
 *            Binary                              Compact
 * Field      code, id in 2 bytes                 The id's step from the last and the code in a
 *                                                byte; if that step is 0, the id follows
 * bool       1 or 0                              1 or 2; in a field, that is the code
 * Integers   Big-endian                          Zigzag varints, but an i8 is a byte
 * double     Big-endian                          Little-endian
 * string     Length in 4 bytes                   Length as a varint
 * list, set  code, count in 4 bytes              Count and code in a byte; if that count is 15,
 *                                                the real one follows as a varint
 * map        Two codes, count in 4 bytes         Count as a varint; unless 0, two codes in a byte
 *
 * A struct is its fields, in any order, and a zero byte. */
#pragma once
#include "connectors/formats/thrift/schema.h"

#define THRIFT_STOP 0
#define THRIFT_COMPACT_TRUE 1
#define THRIFT_COMPACT_FALSE 2
#define THRIFT_COMPACT_LONG_LIST 15
/* In a file, each record follows its length, which is big-endian. */
#define THRIFT_FRAME_BYTES 4

/* The code of each kind, and the kind of each code: an i32 or a string where two share it. */
extern const uint8_t thrift_codes[THRIFT_PROTOCOL_COUNT][THRIFT_KIND_COUNT];
extern const uint8_t thrift_kinds[THRIFT_PROTOCOL_COUNT][UINT8_MAX + 1];

/* The three bytes of a binary head or the one of a compact head, as a little-endian number. If it
 * takes more bytes, a number that so few cannot be. */
uint32_t thrift_short_head(ThriftProtocol protocol, const ThriftField *field, int32_t last_id);

typedef struct ThriftWriter {
    Buffer *output;
    ThriftProtocol protocol;
} ThriftWriter;

/* For a bool that is not a field's. */
void thrift_put_bool(ThriftWriter writer, bool value);
void thrift_put_integer(ThriftWriter writer, ThriftKind kind, int64_t value);
void thrift_put_double(ThriftWriter writer, double value);
void thrift_put_bytes(ThriftWriter writer, Slice bytes);
/* The head of a list, a set or a map. */
void thrift_put_container(ThriftWriter writer, const ThriftType *type, size_t count);
/* The head of a field. *last_id is 0 at the start of a struct. After the value, the result goes to
 * thrift_end_field(). */
size_t thrift_begin_field(ThriftWriter writer, const ThriftField *field, int32_t *last_id);
void thrift_end_field(ThriftWriter writer, const ThriftField *field, size_t head);
