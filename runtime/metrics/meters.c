#include "runtime/metrics/meters.h"

void meters_open(Meters *meters, size_t node_count, size_t worker_count) {
    *meters =
        (Meters){node_count, worker_count, MEMORY_NEW(NodeMeters, node_count),
                 MEMORY_NEW(Meter, worker_count), .rejects = {.mutex = PTHREAD_MUTEX_INITIALIZER}};
    for (size_t id = 0; id < node_count; id++) {
        meters->nodes[id].workers = MEMORY_NEW(Meter, worker_count);
        meters->nodes[id].keys = (KeySample){.mutex = PTHREAD_MUTEX_INITIALIZER};
    }
}

void meters_close(Meters *meters) {
    for (size_t id = 0; id < meters->node_count; id++) {
        free(meters->nodes[id].workers);
        key_sample_free(&meters->nodes[id].keys);
    }
    free(meters->nodes);
    free(meters->upkeep);
    reject_log_free(&meters->rejects);
}

/* A stopwatch that is stopped while it is read may have shown a little too much. */
static void advance(int64_t *total_us, int64_t reading_us) {
    *total_us = MAX(*total_us, reading_us);
}

static void read_node(const NodeMeters *node, size_t worker_count, int64_t now_us,
                      OperatorStatus *entry) {
    int64_t busy_us = 0;
    int64_t blocked_us = 0;
    entry->waiting_us = stopwatch_lap_us(&node->commit, now_us);
    for (size_t worker = 0; worker < worker_count; worker++) {
        const Meter *meter = &node->workers[worker];
        blocked_us += stopwatch_read_us(&meter->blocked, now_us);
        busy_us += stopwatch_read_us(&meter->busy, now_us);
        advance(&entry->waiting_us, stopwatch_lap_us(&meter->blocked, now_us));
    }
    advance(&entry->busy_us, busy_us);
    advance(&entry->blocked_us, blocked_us);
    advance(&entry->commit_us, stopwatch_read_us(&node->commit, now_us));
}

void meters_read_times(const Meters *meters, JobStatus *status) {
    const int64_t now_us = stopwatch_now_us();
    status->at_ms = now_us / 1000;
    for (size_t id = 0; id < meters->node_count; id++) {
        read_node(&meters->nodes[id], meters->worker_count, now_us, &status->operators.items[id]);
    }
    int64_t upkeep_us = 0;
    for (size_t worker = 0; worker < meters->worker_count; worker++) {
        upkeep_us += stopwatch_read_us(&meters->upkeep[worker].busy, now_us);
    }
    advance(&status->upkeep_us, upkeep_us);
    advance(&status->idle_us, stopwatch_read_us(&meters->idle, now_us));
    advance(&status->stalled_us, stopwatch_read_us(&meters->stalled, now_us));
}

void meters_read_samples(Meters *meters, Arena *arena, JobStatus *status) {
    for (size_t id = 0; id < meters->node_count; id++) {
        status->operators.items[id].top_key = key_sample_top(
            &meters->nodes[id].keys, arena, status->at_ms - job_status_pace_ms(status));
    }
    reject_log_read(&meters->rejects, arena, status);
    status->eviction_count = meters->eviction_count;
}
