/* How many workers and how much memory a job gets. A change takes a clean stop and a start.
 *
 * Limits that added up to the budget would leave most of it idle, since most jobs stay far below
 * the least limit. So a job counts with what it uses, and only a limit that it was given beyond the
 * first is set aside for it. */
#pragma once
#include "app/serve/job_record.h"
#include "app/serve/server_config.h"

/* What the reviews remember of one run. All zeroes at first. */
typedef struct Review {
    json_t *report; /* As of the last. */
    int underworked_count;
    int oversized_count;
} Review;

/* What the other jobs leave. */
typedef struct Room {
    int64_t memory_bytes;
    double cores;
} Room;

typedef struct JobSize {
    int64_t worker_count;
    int64_t memory_limit_bytes;
    const char *reason; /* NULL if nothing is to change. */
} JobSize;

int64_t sizing_first_limit(const ServerConfig *config);
/* How much of the budget the job takes. `report` is NULL if it has yet to give one. */
int64_t sizing_claim(const ServerConfig *config, const JobRecord *record, const json_t *report);
/* The limit for a job that is short of memory, which is its own if there is no room. */
int64_t sizing_larger_limit(const ServerConfig *config, const JobRecord *record,
                            int64_t room_bytes);
/* The limit for a job that must give memory back, which is its own if that would gain nothing. */
int64_t sizing_smaller_limit(const ServerConfig *config, const JobRecord *record,
                             const json_t *report);

JobSize sizing_review(const ServerConfig *config, const JobRecord *record, json_t *report,
                      Room room, Review *review);
