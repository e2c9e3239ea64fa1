/* Adds JSON that is known to be well formed to shapes. Positions are as in json_syntax.h. */
#pragma once
#include "app/infer/shape.h"
#include "runtime/text/json_syntax.h"

/* Adds the object at `at` as a row, and any other value not at all. Returns its end. */
size_t json_shapes_add_row(Shapes *shapes, JsonReader *reader, size_t at);
/* The same for each element, if the value is an array. */
void json_shapes_add_rows(Shapes *shapes, JsonReader *reader, size_t at);
/* Where a record's value starts. */
size_t json_shapes_start(const JsonText *text);
