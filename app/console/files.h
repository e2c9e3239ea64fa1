/* The table that embed.py writes during the build. */
#pragma once
#include "app/console/console.h"

extern const ConsoleFile console_files[]; /* The last has no path. */
