/* What passes between `weir serve` and the processes that it starts as `weir task`. Whatever runs
 * or compiles a script, or talks to Kafka, is such a process, so that none of it can harm the
 * server.
 *
 * Standard input holds the *order*, one JSON object. So nothing secret is an argument or in the
 * environment. Its "kind" names the task, and "parent" the server, with which the task ends.
 *
 *   sql, name, variables, settings, data_folders, listen_addresses, plugin_folder   of a script
 *   state_folder, savepoint, allows_state_loss                    of its job's state
 *   fresh_flag    a file; while it exists, the job is to start over, and it removes it on doing so
 *
 * The task writes *messages* to MESSAGE_DESCRIPTOR, a JSON object on each line. The last has
 * "code", an ErrorCode, and with it "problems" or a "reply". Before that a job sends "report" about
 * once a second and "failure" when it restarts by itself, and a preview "columns" and then its
 * changes. */
#pragma once
#include "runtime/config/options.h"
#include "runtime/text/json_values.h"

#define MESSAGE_DESCRIPTOR 3
/* How long a job may take to stop. Ending it at once loses nothing. */
#define STOP_DEADLINE_MS 60000

/* A `Problem` of app/rest/openapi.yaml. */
json_t *problem_of_error(const Error *error);
/* The same, with its "kind" and its "time". */
json_t *failure_of_error(const Error *error);
/* A string of its position, its message and its hint. */
json_t *problem_as_text(const json_t *problem);
/* These two return false. The second takes the first of the problems in a last message. */
bool error_of_problem(const json_t *problem, ErrorCode code, Error *error);
bool error_of_message(const json_t *message, Error *error);

/* An object of strings, and the other way. The list borrows them. */
json_t *properties_as_json(const PropertyList *properties);
PropertyList properties_of_json(Arena *arena, const json_t *object);
