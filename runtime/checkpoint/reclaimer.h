/* Frees the disk of what was dropped or removed. RocksDB does that only as new files arrive, so a
 * job whose state has shrunk and that writes little would keep the room for ever. */
#pragma once
#include "runtime/state/disk_reader.h"

/* Since the last full compaction. */
typedef struct DeadWeight {
    size_t dropped_bytes;
    size_t removal_count;
} DeadWeight;

typedef struct Reclaimer Reclaimer;

/* Looks once in each interval, on a thread of its own, and compacts the whole database if about
 * half of it is dead. */
Reclaimer *reclaimer_start(const Disk *disk, int64_t interval_ms, DeadWeight dead);
/* Gives up a compaction that is under way. Accepts NULL. */
void reclaimer_stop(Reclaimer *reclaimer);
void reclaimer_add(Reclaimer *reclaimer, DeadWeight more);
DeadWeight reclaimer_dead_weight(const Reclaimer *reclaimer);
