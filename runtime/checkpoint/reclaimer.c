#include "runtime/checkpoint/reclaimer.h"

#include "runtime/base/clock.h"
#include "runtime/base/thread.h"
#include "runtime/base/waker.h"

#include <rocksdb/c.h>
#include <stdatomic.h>

/* A smaller database is not worth a compaction. */
#define FEWEST_BYTES (256 * KIB)
#define SHORTEST_INTERVAL_MS 200
/* BottommostLevelCompaction::kForce. */
#define FORCE_LAST_LEVEL 2

struct Reclaimer {
    const Disk *disk;
    int64_t interval_ms;
    atomic_size_t dropped_bytes;
    atomic_size_t removal_count;
    atomic_bool is_stopping;
    Waker waker;
    Thread thread;
};

static bool is_half_dead(const Disk *disk, DeadWeight dead) {
    const size_t bytes = disk_stored_bytes(disk);
    return bytes >= FEWEST_BYTES &&
           (dead.dropped_bytes >= bytes / 2 || dead.removal_count > disk_entry_count(disk));
}

/* It reports no failure. RocksDB remembers one, and the next application meets it. */
static void compact(const Disk *disk) {
    rocksdb_compactoptions_t *options = rocksdb_compactoptions_create();
    rocksdb_compactoptions_set_exclusive_manual_compaction(options, 0);
    rocksdb_compactoptions_set_bottommost_level_compaction(options, FORCE_LAST_LEVEL);
    rocksdb_compact_range_opt(disk->handle, options, NULL, 0, NULL, 0);
    rocksdb_compactoptions_destroy(options);
}

static void reclaim_forever(void *argument) {
    Reclaimer *reclaimer = argument;
    for (;;) {
        waker_wait(&reclaimer->waker, clock_after(clock_steady_ms(), reclaimer->interval_ms));
        if (reclaimer->is_stopping) {
            return;
        }
        const DeadWeight dead = reclaimer_dead_weight(reclaimer);
        if (is_half_dead(reclaimer->disk, dead)) {
            compact(reclaimer->disk);
            reclaimer->dropped_bytes -= dead.dropped_bytes;
            reclaimer->removal_count -= dead.removal_count;
        }
    }
}

Reclaimer *reclaimer_start(const Disk *disk, int64_t interval_ms, DeadWeight dead) {
    Reclaimer *reclaimer = MEMORY_NEW(Reclaimer, 1);
    *reclaimer = (Reclaimer){disk, MAX(interval_ms, SHORTEST_INTERVAL_MS), dead.dropped_bytes,
                             dead.removal_count, .waker = WAKER_INITIALIZER};
    thread_start(&reclaimer->thread, "weir-reclaimer", reclaim_forever, reclaimer);
    return reclaimer;
}

void reclaimer_stop(Reclaimer *reclaimer) {
    if (reclaimer == NULL) {
        return;
    }
    reclaimer->is_stopping = true;
    waker_wake(&reclaimer->waker);
    rocksdb_disable_manual_compaction(reclaimer->disk->handle);
    thread_join(&reclaimer->thread);
    free(reclaimer);
}

void reclaimer_add(Reclaimer *reclaimer, DeadWeight more) {
    reclaimer->dropped_bytes += more.dropped_bytes;
    reclaimer->removal_count += more.removal_count;
}

DeadWeight reclaimer_dead_weight(const Reclaimer *reclaimer) {
    return (DeadWeight){reclaimer->dropped_bytes, reclaimer->removal_count};
}
