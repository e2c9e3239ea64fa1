/* Shows any bytes to a person, as valid UTF-8. A byte that is not part of a character becomes \xff.
 * Characters that would break a line, or that a terminal would obey, become \n or \u001b. */
#pragma once
#include "runtime/base/buffer.h"

typedef enum Visibility {
    VISIBLE_ON_ONE_LINE,
    VISIBLE_ON_LINES,      /* Line ends and tabs stay. */
    VISIBLE_AS_CHARACTERS, /* Every character stays. */
} Visibility;

void visible_text_append(Buffer *text, Slice bytes, Visibility visibility);
/* The columns that such a line takes on a screen. */
size_t visible_text_width(Slice text);
