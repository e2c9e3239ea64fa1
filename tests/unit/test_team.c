/* Workers that flood a chain of exchanges neither deadlock, lose a parcel, nor reorder a sender's.
 */
#include "runtime/base/thread.h"
#include "runtime/exec/team.h"
#include "tests/unit/testing.h"

enum {
    WORKERS = 4,
    EXCHANGES = 3,
    STEPS = 5,
    PARCELS = 40,
    FAN_OUT = 3
};

typedef struct Flooder {
    TeamMember member;
    Thread thread;
    uint64_t seed;
    size_t sent_count[EXCHANGES][WORKERS];
    size_t received_count[EXCHANGES][WORKERS];
    size_t handled_count;
    size_t final_count;
    size_t *steps_begun;
    bool is_faulty;
} Flooder;

/* A parcel says who sent it and its number, and claims to be large so that queues fill. */
static bool send_one(Flooder *flooder, size_t exchange, Error *error) {
    const size_t receiver = random_below(&flooder->seed, WORKERS);
    Parcel *parcel = MEMORY_NEW(Parcel, 1);
    *parcel = (Parcel){.exchange = exchange,
                       .arena = {.held_bytes = MIB},
                       .batch = {.row_count = flooder->sent_count[exchange][receiver]++,
                                 .column_count = flooder->member.index}};
    return team_send(&flooder->member, receiver, parcel, error);
}

static bool pass_on(void *context, const Parcel *parcel, Error *error) {
    Flooder *flooder = context;
    size_t *count = &flooder->received_count[parcel->exchange][parcel->batch.column_count];
    flooder->is_faulty |= parcel->batch.row_count != (*count)++;
    flooder->handled_count++;
    flooder->final_count += parcel->exchange + 1 == EXCHANGES;
    for (size_t i = 0; parcel->exchange + 1 < EXCHANGES && i < FAN_OUT; i++) {
        TRY(send_one(flooder, parcel->exchange + 1, error));
    }
    return true;
}

static bool count_step(void *steps_begun, Error *error) {
    ++*(size_t *)steps_begun;
    return true;
}

static bool run_step(Flooder *flooder, Error *error) {
    /* No parcel of this step may come before the worker has begun it. */
    const size_t handled_before = flooder->handled_count;
    TRY(team_gather(&flooder->member, count_step, flooder->steps_begun, error));
    flooder->is_faulty |= flooder->handled_count != handled_before;
    for (size_t i = 0; i < PARCELS; i++) {
        TRY(send_one(flooder, 0, error));
    }
    for (size_t exchange = 0; exchange < EXCHANGES; exchange++) {
        TRY(team_meet(&flooder->member, NULL, NULL, error));
    }
    return true;
}

static void flood(void *argument) {
    Flooder *flooder = argument;
    Error error = {0};
    for (size_t step = 0; step < STEPS; step++) {
        flooder->is_faulty |= !run_step(flooder, &error);
    }
}

static void full_queues_lose_nothing_and_never_deadlock(void **state) {
    Team *team = team_create(WORKERS, EXCHANGES);
    Flooder *flooders = MEMORY_NEW(Flooder, WORKERS);
    size_t steps_begun = 0;
    for (size_t i = 0; i < WORKERS; i++) {
        flooders[i] = (Flooder){
            .member = {team, i, pass_on, &flooders[i]}, .seed = i, .steps_begun = &steps_begun};
        thread_start(&flooders[i].thread, "flooder", flood, &flooders[i]);
    }
    size_t final_count = 0;
    for (size_t i = 0; i < WORKERS; i++) {
        thread_join(&flooders[i].thread);
        assert_false(flooders[i].is_faulty);
        final_count += flooders[i].final_count;
    }
    assert_int_equal(steps_begun, STEPS);
    assert_int_equal(final_count, WORKERS * STEPS * PARCELS * FAN_OUT * FAN_OUT);
    free(flooders);
    team_destroy(team);
}

static void a_cancelled_team_waits_for_nobody(void **state) {
    Team *team = team_create(2, 1);
    Error error = {0};
    team_cancel(team);
    assert_false(team_meet(&(TeamMember){.team = team}, NULL, NULL, &error));
    assert_int_equal(error.code, ERROR_CANCELLED);
    team_destroy(team);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(full_queues_lose_nothing_and_never_deadlock),
        cmocka_unit_test(a_cancelled_team_waits_for_nobody),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
