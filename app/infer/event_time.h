/* Picks the field that most likely says when each record's event happened. */
#pragma once
#include "app/infer/infer.h"
#include "app/infer/shape.h"

/* Sets the table's `time` from the shapes that gave its `row`, and notes why. Where fields have
 * names, a number counts as a time only if its name says so. */
void event_time_choose(const Shapes *shapes, bool has_names, InferredTable *table);
