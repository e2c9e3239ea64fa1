#pragma once
#include "runtime/base/arena.h"

/* Valid text, with U+FFFD for each byte that is not UTF-8. It is `bytes` itself if there is none.
 */
Slice utf8_mend(Arena *arena, Slice bytes);
