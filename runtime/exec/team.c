#include "runtime/exec/team.h"

#include <pthread.h>

#define QUEUE_MOST_BYTES (4 * MIB)
/* A sleeping worker is woken only once this much waits for it, since a wake costs more than a small
 * parcel does. Less than that is handled when the meeting ends. */
#define QUEUE_WAKING_BYTES (256 * KIB)

typedef struct Queue {
    Parcel *first;
    Parcel *last;
    size_t bytes;
} Queue;

typedef struct Mailbox {
    pthread_cond_t changed;
    Queue *queues; /* By node id. */
    size_t parcel_count;
    bool awaits_room;
} Mailbox;

struct Team {
    size_t worker_count;
    size_t node_count;
    size_t queue_bytes;
    pthread_mutex_t mutex; /* Guards the rest. */
    Mailbox *mailboxes;
    size_t arrived_count;
    uint64_t meeting_number;
    bool is_cancelled;
};

Team *team_create(size_t worker_count, size_t node_count) {
    Team *team = MEMORY_NEW(Team, 1);
    *team = (Team){.worker_count = worker_count,
                   .node_count = node_count,
                   .queue_bytes = QUEUE_MOST_BYTES,
                   .mutex = PTHREAD_MUTEX_INITIALIZER,
                   .mailboxes = MEMORY_NEW(Mailbox, worker_count)};
    for (size_t i = 0; i < worker_count; i++) {
        team->mailboxes[i] =
            (Mailbox){.changed = PTHREAD_COND_INITIALIZER, .queues = MEMORY_NEW(Queue, node_count)};
    }
    return team;
}

void team_limit_queues(Team *team, size_t bytes) {
    team->queue_bytes = MIN(MAX(bytes, QUEUE_WAKING_BYTES), QUEUE_MOST_BYTES);
}

static void free_parcels(Parcel *parcel) {
    while (parcel != NULL) {
        Parcel *next = parcel->next;
        arena_free(&parcel->arena);
        free(parcel);
        parcel = next;
    }
}

void team_destroy(Team *team) {
    for (size_t i = 0; i < team->worker_count; i++) {
        for (size_t node = 0; node < team->node_count; node++) {
            free_parcels(team->mailboxes[i].queues[node].first);
        }
        free(team->mailboxes[i].queues);
    }
    free(team->mailboxes);
    free(team);
}

static void wake_members(Team *team, bool only_those_awaiting_room) {
    for (size_t i = 0; i < team->worker_count; i++) {
        if (!only_those_awaiting_room || team->mailboxes[i].awaits_room) {
            pthread_cond_signal(&team->mailboxes[i].changed);
        }
    }
}

void team_cancel(Team *team) {
    pthread_mutex_lock(&team->mutex);
    team->is_cancelled = true;
    wake_members(team, false);
    pthread_mutex_unlock(&team->mutex);
}

/* The functions from here to team_send() are called with the mutex held. */

static bool check_not_cancelled(const Team *team, Error *error) {
    return !team->is_cancelled || error_set(error, ERROR_CANCELLED, "the job has failed");
}

/* Takes the whole of the earliest queue that is not empty, or returns NULL. */
static Parcel *take_parcels(Team *team, Mailbox *mailbox, size_t first_exchange) {
    for (size_t node = first_exchange; mailbox->parcel_count > 0 && node < team->node_count;
         node++) {
        Parcel *parcels = mailbox->queues[node].first;
        if (parcels != NULL) {
            mailbox->queues[node] = (Queue){0};
            for (const Parcel *parcel = parcels; parcel != NULL; parcel = parcel->next) {
                mailbox->parcel_count--;
            }
            wake_members(team, true);
            return parcels;
        }
    }
    return NULL;
}

static bool handle_parcels(const TeamMember *member, Parcel *parcels, Error *error) {
    pthread_mutex_unlock(&member->team->mutex);
    bool succeeded = true;
    for (const Parcel *parcel = parcels; succeeded && parcel != NULL; parcel = parcel->next) {
        succeeded = member->receive(member->context, parcel, error);
    }
    free_parcels(parcels);
    pthread_mutex_lock(&member->team->mutex);
    return succeeded;
}

/* Handles some parcels if there are any, and otherwise sleeps until something changes. */
static bool work_or_wait(const TeamMember *member, size_t first_exchange, Error *error) {
    Team *team = member->team;
    Mailbox *mailbox = &team->mailboxes[member->index];
    TRY(check_not_cancelled(team, error));
    Parcel *parcels = take_parcels(team, mailbox, first_exchange);
    if (parcels != NULL) {
        return handle_parcels(member, parcels, error);
    }
    pthread_cond_wait(&mailbox->changed, &team->mutex);
    return true;
}

/* One pass, so that a busy sender cannot keep the receiver from its own input for ever. */
static bool handle_arrived(const TeamMember *member, Error *error) {
    Team *team = member->team;
    Mailbox *mailbox = &team->mailboxes[member->index];
    size_t first_exchange = 0;
    for (Parcel *parcels; (parcels = take_parcels(team, mailbox, first_exchange)) != NULL;) {
        first_exchange = parcels->exchange + 1;
        TRY(handle_parcels(member, parcels, error));
    }
    return check_not_cancelled(team, error);
}

static void enqueue(Mailbox *mailbox, Parcel *parcel) {
    Queue *queue = &mailbox->queues[parcel->exchange];
    *(queue->first == NULL ? &queue->first : &queue->last->next) = parcel;
    queue->last = parcel;
    queue->bytes += parcel->arena.held_bytes;
    mailbox->parcel_count++;
    if (queue->bytes >= QUEUE_WAKING_BYTES) {
        pthread_cond_signal(&mailbox->changed);
    }
}

bool team_send(const TeamMember *sender, size_t receiver, Parcel *parcel, Error *error) {
    Team *team = sender->team;
    const Queue *queue = &team->mailboxes[receiver].queues[parcel->exchange];
    bool succeeded = true;
    pthread_mutex_lock(&team->mutex);
    while (succeeded && queue->bytes >= team->queue_bytes) {
        team->mailboxes[sender->index].awaits_room = true;
        succeeded = work_or_wait(sender, parcel->exchange, error);
    }
    team->mailboxes[sender->index].awaits_room = false;
    enqueue(&team->mailboxes[receiver], parcel);
    pthread_mutex_unlock(&team->mutex);
    return succeeded;
}

bool team_receive(const TeamMember *member, Error *error) {
    pthread_mutex_lock(&member->team->mutex);
    const bool succeeded = handle_arrived(member, error);
    pthread_mutex_unlock(&member->team->mutex);
    return succeeded;
}

bool team_gather(const TeamMember *member, MeetingAction action, void *context, Error *error) {
    Team *team = member->team;
    bool succeeded = true;
    pthread_mutex_lock(&team->mutex);
    const uint64_t meeting_number = team->meeting_number;
    if (++team->arrived_count == team->worker_count) {
        pthread_mutex_unlock(&team->mutex);
        TRY(action == NULL || action(context, error));
        pthread_mutex_lock(&team->mutex);
        team->arrived_count = 0;
        team->meeting_number++;
        wake_members(team, false);
    }
    while (succeeded && team->meeting_number == meeting_number) {
        succeeded = work_or_wait(member, 0, error);
    }
    succeeded = succeeded && check_not_cancelled(team, error);
    pthread_mutex_unlock(&team->mutex);
    return succeeded;
}

bool team_meet(const TeamMember *member, MeetingAction action, void *context, Error *error) {
    return team_gather(member, action, context, error) && team_receive(member, error);
}
