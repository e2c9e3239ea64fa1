/* A store may refuse rows of a job's last checkpoint. Their dead letters take one more, which is
 * made once the workers have ended, and for which only the way to the dead-letter table runs. */
#pragma once
#include "runtime/exec/cut.h"

bool afterword_is_needed(const Endpoints *endpoints);
/* Fills `cut`, which is new and the last. The workers have been started, and their threads do not
 * run. */
MUST_CHECK bool afterword_write(Worker *workers, Cut *cut, Error *error);
