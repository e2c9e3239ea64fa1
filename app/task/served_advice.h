/* Hints are written once, in the terms of `weir run`. This rewords them for a server's users. */
#pragma once
#include "runtime/text/json_values.h"

/* A string in which each flag is followed by what stands for it in REST and in the console. The
 * sentences on --state-dir are left out, since the server chooses that folder. */
json_t *served_advice(Slice text);
/* Does that to the "hint" of a problem, which it returns. */
json_t *with_served_hint(json_t *problem);
