/* The job waits for an application, and that waits for compactions. The test stands in for
 * RocksDB's report on those, and so decides when each wait may end. */
#include "runtime/base/clock.h"
#include "runtime/base/files.h"
#include "runtime/base/thread.h"
#include "runtime/exec/control.h"
#include "tests/unit/testing.h"

#include <limits.h>
#include <rocksdb/c.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#define THRESHOLD_BYTES ((size_t)1000)
#define FOREVER INT_MAX
#define A_FEW_POLLS 5
/* Only a test that hangs takes so long. */
#define PATIENCE_S 100

typedef struct Rig {
    char *folder;
    Store *store;
    Settings settings;
    Archive *archive;
    Control control;
    Patience patience;
    uint64_t next_checkpoint;
    atomic_int busy_polls; /* How often a compaction is yet to be reported as running. */
    sem_t polled;
    atomic_int failure_count;
} Rig;

static Rig rig;

/* It takes the place of the shared library's. There are always too many files. */
char *rocksdb_property_value(rocksdb_t *db, const char *propname) {
    if (strcmp(propname, "rocksdb.num-running-compactions") != 0) {
        return memory_strdup("1000");
    }
    const bool is_busy = atomic_fetch_sub(&rig.busy_polls, 1) > 0;
    sem_post(&rig.polled);
    return memory_strdup(is_busy ? "1" : "0");
}

static void count_failure(void *context, const Error *error) {
    rig.failure_count++;
}

/* The archive goes by the size that it is told. */
static void add_checkpoint(size_t claimed_size) {
    Error error = {0};
    const Checkpoint checkpoint = {.id = rig.next_checkpoint++};
    size_t size = 0;
    ASSERT_OK(store_write_pending(rig.store, &checkpoint, &size, &error));
    ASSERT_OK(store_promote(rig.store, &checkpoint, &error));
    archive_add(rig.archive, checkpoint.id, claimed_size);
}

static void close_archive(void) {
    archive_destroy(rig.archive);
    rig.archive = NULL;
}

/* Leaves an application waiting for a compaction, and too much gathered behind it. */
static int fall_behind(void **state) {
    Error error = {0};
    alarm(PATIENCE_S);
    rig = (Rig){.folder = mkdtemp(memory_strdup(P_tmpdir "/weir-test-XXXXXX")),
                .settings = {.apply_threshold_bytes = THRESHOLD_BYTES,
                             .apply_interval_ms = TIME_NEVER,
                             .memory_limit_bytes = 64 * MIB},
                .control = control_new(NULL, NULL, &rig.patience),
                .busy_polls = FOREVER};
    sem_init(&rig.polled, 0, 0);
    ASSERT_OK(store_open(rig.folder, &rig.store, &error));
    rig.archive = archive_create(rig.store, &rig.settings, count_failure, NULL);
    add_checkpoint(THRESHOLD_BYTES);
    sem_wait(&rig.polled);
    add_checkpoint(2 * THRESHOLD_BYTES);
    assert_true(archive_has_room(rig.archive));
    add_checkpoint(THRESHOLD_BYTES);
    assert_false(archive_has_room(rig.archive));
    return 0;
}

static int clean_up(void **state) {
    Error error = {0};
    close_archive();
    store_close(rig.store);
    sem_destroy(&rig.polled);
    ASSERT_OK(file_remove(rig.folder, &error));
    free(rig.folder);
    return 0;
}

static void the_job_goes_on_once_the_compaction_is_done(void **state) {
    rig.busy_polls = A_FEW_POLLS;
    control_await_room(&rig.control, rig.archive);
    assert_true(rig.busy_polls < 0);
    assert_in_range(archive_apply_count(rig.archive), 1, 2);
    close_archive();
    assert_int_equal(rig.failure_count, 0);
}

static void an_application_that_fails_ends_the_wait(void **state) {
    Error error = {0};
    char *incoming = memory_printf("%s/incoming", store_database_path(rig.store));
    ASSERT_OK(file_remove(incoming, &error));
    free(incoming);
    rig.busy_polls = A_FEW_POLLS;
    control_await_room(&rig.control, rig.archive);
    assert_true(rig.busy_polls < 0);
    assert_int_equal(archive_apply_count(rig.archive), 0);
    close_archive();
    assert_int_equal(rig.failure_count, 1);
    assert_true(store_has(rig.store, 0, STORED_DELTA));
}

static void stop_after_a_few_polls(void *argument) {
    for (int poll = 0; poll < A_FEW_POLLS; poll++) {
        sem_wait(&rig.polled);
    }
    control_stop(&rig.control);
}

static void a_job_stops_although_a_compaction_never_ends(void **state) {
    Thread stopper = {0};
    thread_start(&stopper, "stopper", stop_after_a_few_polls, NULL);
    control_await_room(&rig.control, rig.archive);
    assert_true(control_is_stop_wanted(&rig.control));
    assert_int_equal(archive_apply_count(rig.archive), 0);
    thread_join(&stopper);
    close_archive();
    assert_int_equal(rig.failure_count, 0);
}

static void large_state_asks_for_small_deltas(void **state) {
    assert_false(archive_wants_delta(rig.archive, 0, 500 * MIB));
    assert_true(archive_wants_delta(rig.archive, 1500 * MIB, 100 * MIB));
    /* What has not reached the database counts too. */
    add_checkpoint(1500 * MIB);
    assert_true(archive_wants_delta(rig.archive, 0, 100 * MIB));
    assert_false(archive_wants_delta(rig.archive, 0, 50 * MIB));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_job_goes_on_once_the_compaction_is_done, fall_behind,
                                        clean_up),
        cmocka_unit_test_setup_teardown(an_application_that_fails_ends_the_wait, fall_behind,
                                        clean_up),
        cmocka_unit_test_setup_teardown(a_job_stops_although_a_compaction_never_ends, fall_behind,
                                        clean_up),
        cmocka_unit_test_setup_teardown(large_state_asks_for_small_deltas, fall_behind, clean_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
