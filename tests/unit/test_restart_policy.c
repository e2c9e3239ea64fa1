#include "runtime/config/settings.h"
#include "runtime/exec/restart_policy.h"
#include "tests/unit/testing.h"

#define EXPONENTIAL "restart-strategy.exponential-delay."
#define NEVER (-1)

typedef struct Trial {
    Arena arena;
    RestartPolicy policy;
    int64_t now_ms;
} Trial;

static Trial trial_new(Property *given, size_t count) {
    Trial trial = {.now_ms = 1};
    const Settings *settings = NULL;
    Error error = {0};
    ASSERT_OK(settings_bind(&trial.arena, &(PropertyList){given, count}, &settings, NULL, &error));
    trial.policy.settings = &settings->restart;
    return trial;
}

static void trial_free(Trial *trial) {
    restart_policy_free(&trial->policy);
    arena_free(&trial->arena);
}

/* The pause after a run that lasted so long, or NEVER. */
static int64_t fail_after(Trial *trial, int64_t run_ms, ErrorCode code, uint64_t commit_count) {
    trial->now_ms += run_ms;
    int64_t pause_ms = 0;
    const FailedRun run = {code, commit_count, trial->now_ms};
    if (restart_policy_judge(&trial->policy, run, &pause_ms) != RESTART_AFTER_PAUSE) {
        return NEVER;
    }
    trial->now_ms += pause_ms;
    return pause_ms;
}

static void test_only_passing_faults_are_retried(void **state) {
    for (ErrorCode code = ERROR_SQL; code <= ERROR_CANCELLED; code++) {
        Trial trial = trial_new(NULL, 0);
        assert_int_equal(fail_after(&trial, 0, code, 9) != NEVER,
                         code == ERROR_DISK || code == ERROR_UNAVAILABLE || code == ERROR_COMMIT);
        trial_free(&trial);
    }
}

static void test_by_default_a_service_is_awaited_but_a_disk_is_not(void **state) {
    Trial trial = trial_new(NULL, 0);
    assert_int_equal(fail_after(&trial, 0, ERROR_UNAVAILABLE, 0), NEVER);
    assert_in_range(fail_after(&trial, 0, ERROR_UNAVAILABLE, 1), 1000, 1100);
    for (int i = 0; i < 10000; i++) {
        assert_in_range(fail_after(&trial, 0, ERROR_UNAVAILABLE, 0), i < 20 ? 1000 : 54000, 60000);
    }
    for (int i = 0; i < 11; i++) {
        assert_int_not_equal(fail_after(&trial, 0, ERROR_DISK, i == 5 ? 2 : 1), NEVER);
    }
    assert_int_equal(fail_after(&trial, 0, ERROR_COMMIT, 1), NEVER);
    trial_free(&trial);
}

static void test_exponential_delay(void **state) {
    Property given[] = {{"restart-strategy.type", "ExponentialDelay"},
                        {EXPONENTIAL "backoff-multiplier", "2"},
                        {EXPONENTIAL "jitter-factor", "0"},
                        {EXPONENTIAL "max-backoff", "5 s"},
                        {EXPONENTIAL "reset-backoff-threshold", "1 min"},
                        {EXPONENTIAL "attempts-before-reset-backoff", "4"}};
    Trial trial = trial_new(given, COUNT_OF(given));
    const int64_t pauses_ms[] = {1000, 2000, 4000, 5000, 1000, 2000, 4000, 5000, NEVER};
    for (size_t i = 0; i < COUNT_OF(pauses_ms); i++) {
        assert_int_equal(fail_after(&trial, i == 4 ? 60000 : 59999, ERROR_DISK, 0), pauses_ms[i]);
    }
    trial_free(&trial);
}

static void test_failure_rate(void **state) {
    Property given[] = {{"restart-strategy", "failure-rate"},
                        {"restart-strategy.failure-rate.max-failures-per-interval", "2"}};
    Trial trial = trial_new(given, COUNT_OF(given));
    for (int i = 0; i < 10; i++) {
        assert_int_equal(fail_after(&trial, 30000, ERROR_COMMIT, 0), 1000);
    }
    assert_int_equal(fail_after(&trial, 20000, ERROR_COMMIT, 0), NEVER);
    trial_free(&trial);
}

static void test_each_spelling_of_none(void **state) {
    const char *const spellings[] = {"none", "off", "disable"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        Trial trial = trial_new(&(Property){"restart-strategy.type", spellings[i]}, 1);
        assert_int_equal(fail_after(&trial, 0, ERROR_UNAVAILABLE, 9), NEVER);
        trial_free(&trial);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_only_passing_faults_are_retried),
        cmocka_unit_test(test_by_default_a_service_is_awaited_but_a_disk_is_not),
        cmocka_unit_test(test_exponential_delay),
        cmocka_unit_test(test_failure_rate),
        cmocka_unit_test(test_each_spelling_of_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
