/* A plug-in's operator. */
#pragma once
#include "operators/plugin/process.h"
#include "sql/logical/rel.h"

typedef struct ProcessDetails {
    ProcessSpec spec;
    /* If set, it names the state, which then outlasts changes to the arguments and to what lies
     * between the operator and its sources. */
    const char *uid;
    SqlPosition position;
} ProcessDetails;

/* Has the keys, the plug-in's columns, and then, if the call has a time, `rowtime`. */
Rel *rel_process(const Planner *planner, Rel *input, const ProcessDetails *details);
