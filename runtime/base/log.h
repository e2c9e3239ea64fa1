/* Lines for the person who runs weir, on standard error. Any thread may call these. */
#pragma once
#include "runtime/base/macros.h"

#define LOG_WARNING_LABEL "warning: "

PRINTF_LIKE(1, 2) void log_notice(const char *format, ...);
PRINTF_LIKE(1, 2) void log_warning(const char *format, ...);
/* Shows a line that the next one overwrites; "" removes it. For terminals only. */
void log_status_line(const char *line);
