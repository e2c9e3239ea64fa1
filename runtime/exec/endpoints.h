/* The sources and sinks of a running job, taken together. */
#pragma once
#include "runtime/exec/lineup.h"
#include "runtime/exec/sink_node.h"
#include "runtime/exec/source_run.h"
#include "runtime/exec/worker.h"

/* All zeroes is closed. */
typedef struct Endpoints {
    Arena arena;
    LIST(SourceRun *) sources;
    LIST(SinkRun *) sinks;
    Committer committer;
    const SinkRun *committing_sink; /* The one that set the committer up, or NULL. */
    Buffer manifest;
} Endpoints;

/* Opens them, and puts each in its NodeRun. Close them even after a failure. */
MUST_CHECK bool endpoints_open(Endpoints *endpoints, Workplace *workplace, const JobOptions *job,
                               Waker *waker, Error *error);
/* Once the state names are settled. The sources keep their splits in `state`, which must outlast
 * them. */
void endpoints_open_state(Endpoints *endpoints, StateSet *state);
void endpoints_close(Endpoints *endpoints);

/* Finds the splits of all sources, and takes them up. A source that takes no stored one's place
 * begins where its options say. */
MUST_CHECK bool endpoints_discover(Endpoints *endpoints, const Lineup *lineup, Error *error);
/* Of a script and of the input that its job has found. */
uint64_t endpoints_fingerprint(const Endpoints *endpoints, uint64_t script_hash);
/* Has every sink publish again what `last` holds for it, and discard all that came after. See
 * SinkRecovery. */
MUST_CHECK bool endpoints_recover(const Endpoints *endpoints, const Checkpoint *last,
                                  bool is_left_behind, Error *error);
/* Before a commit. See SourceType. */
MUST_CHECK bool endpoints_verify_sources(const Endpoints *endpoints, Error *error);
/* Returns whether the sources are ready for the last checkpoint. See SourceType. */
bool endpoints_wind_down(const Endpoints *endpoints);
/* Whether a sink holds all the output that it can until the next checkpoint. */
bool endpoints_need_cut(const Endpoints *endpoints);
MUST_CHECK bool endpoints_finish(const Endpoints *endpoints, Error *error);
