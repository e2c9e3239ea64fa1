/* Rows as bytes, for keys and for stored values. Equal rows have equal bytes, and the bytes of a
 * row are those of its columns end to end, so a key can be extended by appending.
 *
 * This is a stored format. A value is the byte 0 if it is NULL, and otherwise, by layout:
 *   BOOL           the byte 1 for false, 2 for true
 *   INT64, DOUBLE  the byte 1, then 8 bytes, little-endian; every NaN is the same NaN
 *   INT128         the byte 1, then 16 bytes, little-endian
 *   STRING         a varint of the length plus one, then the bytes
 *   LIST           a varint of the length plus one, then each element (a map's key, then its value)
 *   ROW            the byte 1, then each field
 *
 * In a *packed* row, an INT64 column whose zigzag form (wire.h) has n < 8 significant bytes is
 * instead the byte 2 + n, then those bytes, little-endian.
 */
#pragma once
#include "runtime/base/error.h"
#include "runtime/data/vector.h"

/* One slice per row, in `arena`. */
Slice *rows_encode(Arena *arena, const Vector *columns, size_t column_count, size_t row_count);
/* The same, with each row's bytes led by its prefix. */
Slice *rows_encode_after(Arena *arena, const Slice *prefixes, const Vector *columns,
                         size_t column_count, size_t row_count);
/* The same for rows that are kept in bulk. They are shorter, and do not equal unpacked ones.
 * `prefixes` may be NULL. */
Slice *rows_pack(Arena *arena, const Slice *prefixes, const Vector *columns, size_t column_count,
                 size_t row_count);
/* Decodes one column per field, and moves each of `rows` past what it read. Strings point into the
 * encoded bytes. Fails only on damaged input. */
MUST_CHECK bool rows_decode(Arena *arena, const Field *fields, size_t field_count, Slice *rows,
                            size_t row_count, Vector *columns, Error *error);
/* The bytes of a row's first fields, which are not packed. Empty if the row is damaged. */
Slice row_leading_fields(Slice row, const Field *fields, size_t field_count);
