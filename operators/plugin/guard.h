/* Names the plug-in that ends the process. Nothing is unwound, since a plug-in that has crashed may
 * have damaged any memory, and a job survives being ended at any moment. */
#pragma once
#include "operators/plugin/library.h"

/* Put these around every entry into a plug-in. They nest: pass what the first gives to the second.
 */
const Plugin *plugin_guard_enter(const Plugin *plugin);
void plugin_guard_leave(const Plugin *outer);
/* For a plug-in that breaks the rules of its header. `format` follows its name. */
PRINTF_LIKE(2, 3) _Noreturn void plugin_guard_stop(const Plugin *plugin, const char *format, ...);
