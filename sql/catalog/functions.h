/* The plug-ins that a script has declared. They belong to no database, and their names are without
 * regard to case. */
#pragma once
#include "operators/plugin/instance.h"
#include "sql/parse/statement.h"

/* An operator has these two after its own parameters. */
#define ON_TIME_PARAMETER "on_time"
#define UID_PARAMETER "uid"

typedef struct UserFunction {
    Name name;
    Plugin plugin;
    ParameterList parameters;
    /* A ROW for a table function or an operator. NULL for the type of the first ANY argument. */
    const Type *returns;
} UserFunction;

typedef LIST(const UserFunction *) UserFunctions;

/* NULL if there is none. */
const UserFunction *user_function_find(const UserFunctions *functions, const char *name);

typedef struct PluginPlace {
    const char *folder; /* As in ScriptInput. */
    bool is_confined;   /* No path may leave it. */
} PluginPlace;

/* Carries out CREATE, ALTER or DROP FUNCTION. */
MUST_CHECK bool user_functions_apply(Arena *arena, UserFunctions *functions,
                                     const Statement *statement, PluginPlace libraries,
                                     Error *error);

/* The type without any NOT NULL, since nothing keeps a plug-in from giving NULL. */
const Type *plugin_result_type(Arena *arena, const Type *type);

/* Those that one job can call, and those that it does. */
typedef struct JobFunctions {
    const UserFunctions *declared;
    ExtensionList used;
} JobFunctions;

JobFunctions *job_functions_new(Arena *arena, const UserFunctions *declared);
/* All of a job's calls of a function share one instance. */
const PluginInstance *job_functions_use(Arena *arena, JobFunctions *functions,
                                        const UserFunction *function, const Settings *settings);
