/* Chooses the types with which a format reads all that the shapes have seen. */
#pragma once
#include "app/infer/infer.h"
#include "app/infer/shape.h"

/* A format reads one spelling of timestamps: SHAPE_SQL_TIME or SHAPE_ISO_TIME. This gives the one
 * that more fields have. */
unsigned shapes_usual_time_kind(const Shapes *shapes);
/* The columns that have a name. Timestamps that are spelt otherwise are STRINGs. */
const Type *shapes_row_type(Shapes *shapes, unsigned time_kind);
/* Says why columns that look like numbers or times are STRINGs. */
void shapes_note_strings(const Shapes *shapes, InferredTable *table);
