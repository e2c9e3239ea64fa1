/* A split learns how far its input reaches when it is read. So while a job is behind or stuck, and
 * only while someone watches, a thread asks the sources instead. */
#pragma once
#include "runtime/exec/control.h"
#include "runtime/exec/status_board.h"

bool lag_gauge_is_needed(const Endpoints *endpoints);
/* The body of that thread. It sleeps on the board's `lag_waker`, and returns when that is woken
 * after the job is over. */
void lag_gauge_run(StatusBoard *board, const Endpoints *endpoints, Control *control);
