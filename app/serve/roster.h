/* The server's jobs as its callers see them. Nothing here waits for a disk or a process, so that
 * monitors are answered at once whatever the supervisor is doing. Any thread may call these. */
#pragma once
#include "app/serve/job_record.h"
#include "app/serve/timeline.h"

/* Nothing that it points to ever changes. */
typedef struct JobView {
    JobRecord record;
    ServedState state;
    bool awaits_memory;
    json_t *report;
    bool is_live;       /* The report is of a process that runs. */
    TimelinePoint last; /* Set by the roster. */
} JobView;

typedef LIST(JobView) JobViews;
typedef struct Roster Roster;

Roster *roster_create(void);
void roster_destroy(Roster *roster);

/* Adds the job, or replaces what is known of it. It takes references of its own. */
void roster_post(Roster *roster, const JobView *view);
void roster_remove(Roster *roster, JobId id);

/* Oldest first. The caller frees what these give. */
JobViews roster_all(Roster *roster);
bool roster_find(Roster *roster, JobId id, JobView *view);
/* NULL if there is no such job. */
json_t *roster_history(Roster *roster, JobId id);

void job_view_free(JobView *view);
void job_views_free(JobViews *views);
