/* Figures as people say them. */
#pragma once
#include "runtime/base/arena.h"
#include "runtime/base/buffer.h"

/* 12, 3.4k, 560M */
void wording_append_quantity(Buffer *text, double quantity);
/* 1 row, 3.4k rows */
const char *wording_count(Arena *arena, double count, const char *noun);
/* 0.4 ms, 12 s, 5 min, 3 h, 2 days */
const char *wording_duration(Arena *arena, double duration_ms);
/* 0.2 %, 35 % */
const char *wording_share(Arena *arena, double share);
/* A round SQL literal that is at least so long: INTERVAL '5' MINUTE */
const char *wording_interval(Arena *arena, int64_t duration_ms);
