/* How the workers of a job pass rows to each other and keep in step.
 *
 * Each worker has a bounded queue per exchange. A sender that finds one full takes rows from its
 * own queues, but only those of the same exchange or a later one. Their operators come after all
 * that the sender is in the middle of, so none is entered twice; and whoever waits at the latest
 * exchange is always served, so nothing deadlocks. */
#pragma once
#include "runtime/base/error.h"
#include "runtime/data/batch.h"

/* Rows on their way. Make it with MEMORY_NEW; the team frees it. */
typedef struct Parcel {
    struct Parcel *next;
    size_t exchange; /* The node's id. */
    Arena arena;     /* Holds all of the batch. */
    Batch batch;
} Parcel;

typedef struct Team Team;

/* Runs on the receiving worker's thread. */
typedef bool (*ParcelHandler)(void *context, const Parcel *parcel, Error *error);
typedef bool (*MeetingAction)(void *context, Error *error);

typedef struct TeamMember {
    Team *team;
    size_t index;
    ParcelHandler receive;
    void *context;
} TeamMember;

Team *team_create(size_t worker_count, size_t node_count);
/* Before it is used: keeps each queue to about this size, if that is less than usual. */
void team_limit_queues(Team *team, size_t bytes);
void team_destroy(Team *team);
/* From any thread. From then on the calls below fail with ERROR_CANCELLED. */
void team_cancel(Team *team);

/* Takes over the parcel, even if it fails. */
MUST_CHECK bool team_send(const TeamMember *sender, size_t receiver, Parcel *parcel, Error *error);
/* Handles what has arrived, without waiting. No operator may be running on this thread. */
MUST_CHECK bool team_receive(const TeamMember *member, Error *error);
/* Waits for all workers, and handles parcels meanwhile. The last to come runs `action`, which may
 * be NULL, before any goes on. Nothing that the others send afterwards is handled here. */
MUST_CHECK bool team_gather(const TeamMember *member, MeetingAction action, void *context,
                            Error *error);
/* The same, but on return all that was sent to this worker before has been handled, and perhaps
 * some of what was sent afterwards. */
MUST_CHECK bool team_meet(const TeamMember *member, MeetingAction action, void *context,
                          Error *error);
