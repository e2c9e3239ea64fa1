#include "runtime/exec/stepper.h"

#include "runtime/base/clock.h"
#include "runtime/exec/split_watermarks.h"

/* Under a backlog. Longer steps reduce more before an exchange, and shorter ones fire sooner. */
#define LONGEST_READ_MS 50
/* While the job keeps up. A step costs a few wakes of each worker, however few rows it has. */
#define SHORTEST_STEP_MS 5
/* Kafka forgets a marker, and a transactional id, after a week by default. */
#define MARKER_REFRESH_MS MILLIS_PER_HOUR
/* The newest delta stays on disk. So a larger one is followed by another, even in an idle job. */
#define MOST_KEPT_DELTA_BYTES MIB
/* A transaction that timed out would do so in its replay too. By default it has 45 s to spare. */
#define LONGEST_COMMIT_DELAY_MS 10000

static const Settings *settings_of(const Stepper *stepper) {
    return stepper->workplace->graph->settings;
}

static int64_t cut_due_ms(const Stepper *stepper) {
    const Endpoints *endpoints = stepper->endpoints;
    const int64_t earliest_ms =
        clock_after(stepper->cut_at_ms, settings_of(stepper)->checkpoint_interval_ms);
    if (stepper->has_changed) {
        return earliest_ms;
    }
    int64_t due_ms =
        endpoints->committer.type == NULL ? TIME_NEVER : stepper->cut_at_ms + MARKER_REFRESH_MS;
    for (size_t worker = 0; worker < stepper->workplace->worker_count; worker++) {
        for (size_t i = 0; i < endpoints->sinks.count; i++) {
            const size_t id = endpoints->sinks.items[i]->node->id;
            due_ms = MIN(due_ms, sink_node_next_cut_ms(stepper->workers[worker].operators[id]));
        }
    }
    return MAX(due_ms, earliest_ms);
}

/* By the wall clock. */
static int64_t earliest_timer_ms(const Stepper *stepper) {
    int64_t earliest_ms = TIME_NEVER;
    for (size_t worker = 0; worker < stepper->workplace->worker_count; worker++) {
        for (size_t id = 0; id < stepper->workplace->graph->nodes.count; id++) {
            earliest_ms = MIN(earliest_ms, stepper->workers[worker].operators[id]->wake_at_ms);
        }
    }
    return earliest_ms;
}

static void plan_next_cut(Stepper *stepper) {
    /* The checkpoint thread wakes the job when the one in flight is done. */
    stepper->cut_due_ms =
        control_has_cut_in_flight(stepper->control) ? TIME_NEVER : cut_due_ms(stepper);
}

static void begin_step(Stepper *stepper) {
    Workplace *workplace = stepper->workplace;
    workplace->step = (Step){.now_ms = MAX(workplace->step.now_ms, clock_wall_ms()),
                             .timers_ms = workplace->step.timers_ms,
                             .checkpoint = stepper->next.id};
    stepper->has_changed |= earliest_timer_ms(stepper) <= workplace->step.now_ms;
    for (size_t i = 0; i < stepper->endpoints->sources.count; i++) {
        stepper->has_changed |=
            source_run_begin_step(stepper->endpoints->sources.items[i], workplace->worker_count);
    }
    memory_gauge_begin_step(&workplace->memory);
    eviction_plan_step(&stepper->eviction, stepper->is_held);
    node_watermarks_set_paces(stepper->watermarks);
    stepper->has_changed |= workplace->is_catching_up;
    plan_next_cut(stepper);
    stepper->began_at_ms = clock_steady_ms();
    const int64_t longest_ms = MIN(LONGEST_READ_MS, settings_of(stepper)->checkpoint_interval_ms);
    workplace->read_until_ms = MIN(stepper->began_at_ms + longest_ms, stepper->cut_due_ms);
}

static Cut *new_cut(Stepper *stepper, bool is_last) {
    Cut *cut = cut_create(stepper->endpoints, stepper->workplace->worker_count, stepper->store,
                          &stepper->next, is_last);
    stepper->next.id++;
    stepper->cut_at_ms = clock_steady_ms();
    stepper->has_changed = false;
    return cut;
}

Cut *stepper_first_cut(Stepper *stepper) {
    return new_cut(stepper, false);
}

/* Returns whether all sources are finished. */
static bool hear_sources(Stepper *stepper) {
    bool are_finished = true;
    stepper->has_backlog = false;
    stepper->sources_wake_at_ms = TIME_NEVER;
    for (size_t i = 0; i < stepper->endpoints->sources.count; i++) {
        SourceRun *source = stepper->endpoints->sources.items[i];
        const SourceReport report = source_run_end_step(source);
        NodeRun *node = &stepper->workplace->nodes[source->node->id];
        node->watermark = report.watermark;
        node->is_idle = report.is_idle;
        are_finished &= report.is_finished;
        stepper->has_changed |= report.has_changed;
        stepper->next.is_blank &= !report.has_changed;
        stepper->has_backlog |= report.has_backlog;
        stepper->sources_wake_at_ms = MIN(stepper->sources_wake_at_ms, report.wake_at_ms);
    }
    return are_finished;
}

static void name_silent_splits(Stepper *stepper) {
    for (size_t i = 0; i < stepper->endpoints->sources.count; i++) {
        SourceRun *source = stepper->endpoints->sources.items[i];
        const int64_t merged = node_watermarks_highest_merged(stepper->watermarks, source->node);
        split_watermarks_measure_hold(source, merged);
        split_watermarks_name_silent(source, merged, &stepper->sources_wake_at_ms);
    }
}

/* State is taken to change as fast as it did for the last checkpoint. */
static bool has_changed_much(const Stepper *stepper) {
    const size_t changed_bytes = stepper->last_delta_bytes * (size_t)stepper->reading_ms /
                                 (size_t)MAX(stepper->last_reading_ms, LONGEST_READ_MS);
    const size_t in_flight_bytes =
        control_has_cut_in_flight(stepper->control) ? stepper->last_delta_bytes : 0;
    return stepper->archive != NULL && stepper->has_changed &&
           archive_wants_delta(stepper->archive, in_flight_bytes, changed_bytes);
}

/* While the watermarks are held back, the output lacks results that the input read so far calls
 * for. So it is committed only if the job cannot go on otherwise. */
static bool should_put_off_cut(const Stepper *stepper) {
    const bool may_time_out = stepper->endpoints->committer.type != NULL &&
                              clock_steady_ms() - stepper->held_at_ms >= LONGEST_COMMIT_DELAY_MS;
    return stepper->is_held && !may_time_out && !stepper->workplace->graph->is_query;
}

static bool is_ready_to_stop(Stepper *stepper) {
    if (!control_is_stop_wanted(stepper->control)) {
        return false;
    }
    stepper->sources_wake_at_ms = clock_steady_ms();
    return endpoints_wind_down(stepper->endpoints);
}

static void decide_on_cut(Stepper *stepper, bool is_finished) {
    Workplace *workplace = stepper->workplace;
    Eviction *eviction = &stepper->eviction;
    const bool needs_eviction = eviction_is_needed(eviction);
    const bool needs_cut = needs_eviction || endpoints_need_cut(stepper->endpoints);
    eviction->is_due = false;
    if (!needs_cut && should_put_off_cut(stepper)) {
        return;
    }
    const bool is_last =
        is_finished || workplace->record_allowance <= 0 || is_ready_to_stop(stepper);
    eviction->is_due =
        !is_last && (needs_eviction || (workplace->memory.is_always_full && stepper->has_changed));
    if (is_last || needs_cut || eviction->is_due || clock_steady_ms() >= stepper->cut_due_ms ||
        has_changed_much(stepper)) {
        stepper->cut = new_cut(stepper, is_last);
        stepper->cut->keeps_state |= eviction->is_due && eviction->has_evictable;
        workplace->step.checkpoint_follows = true;
    }
}

/* Other workers may be handling parcels meanwhile, so this touches no operator. */
static bool after_reading(void *context, Error *error) {
    Stepper *stepper = context;
    Workplace *workplace = stepper->workplace;
    stepper->reading_ms += clock_steady_ms() - stepper->began_at_ms;
    const bool has_read_all = hear_sources(stepper);
    if (!stepper->is_held) {
        stepper->held_at_ms = clock_steady_ms();
    }
    stepper->is_held = node_watermarks_hold_back(stepper->watermarks);
    const bool is_finished = has_read_all && !stepper->is_held;
    stepper->has_backlog |= atomic_exchange(&workplace->has_more_survey, false) ||
                            stepper->is_held || workplace->is_catching_up;
    stepper->has_changed |= atomic_exchange(&workplace->has_expired, false);
    stepper->has_changed |= node_watermarks_spread(stepper->watermarks);
    name_silent_splits(stepper);
    if (is_finished) {
        stepper->next.is_finished = true;
        stepper->next.fingerprint = endpoints_fingerprint(stepper->endpoints, stepper->script_hash);
    }
    decide_on_cut(stepper, is_finished);
    return true;
}

static void wait_for_work(Stepper *stepper) {
    plan_next_cut(stepper);
    int64_t deadline_ms = MIN(stepper->sources_wake_at_ms, stepper->cut_due_ms);
    const int64_t timer_ms = earliest_timer_ms(stepper);
    const int64_t now_ms = clock_steady_ms();
    if (timer_ms != TIME_NEVER) {
        deadline_ms = MIN(deadline_ms, clock_after(now_ms, MAX(timer_ms - clock_wall_ms(), 0)));
    }
    const int64_t pause_ms = MIN(stepper->began_at_ms + SHORTEST_STEP_MS, stepper->cut_due_ms);
    if (pause_ms > now_ms) {
        clock_sleep_ms(pause_ms - now_ms);
    }
    waker_wait(&stepper->control->step_waker, deadline_ms);
}

static size_t change_bytes(const Checkpoint *checkpoint) {
    size_t bytes = 0;
    for (size_t i = 0; i < checkpoint->changes.count; i++) {
        bytes += checkpoint->changes.items[i].length;
    }
    return bytes;
}

static bool prepare_step(void *context, Error *error) {
    Stepper *stepper = context;
    Meters *meters = &stepper->workplace->meters;
    stopwatch_start(&meters->stalled);
    control_await_room(stepper->control, stepper->archive);
    stopwatch_stop(&meters->stalled);
    if (stepper->began_at_ms != 0 && !stepper->has_backlog && !stepper->workplace->must_evict) {
        stopwatch_start(&meters->idle);
        wait_for_work(stepper);
        stopwatch_stop(&meters->idle);
    }
    begin_step(stepper);
    return true;
}

/* An operator may demand it after the cut was decided on. */
static void evict_after_all(Stepper *stepper, Cut *cut) {
    stepper->eviction.is_due = true;
    if (!cut->keeps_state) {
        cut->keeps_state = true;
        for (size_t worker = 0; worker < stepper->workplace->worker_count; worker++) {
            cut_add_state(cut, &stepper->workers[worker]);
        }
    }
}

static bool submit_cut(Stepper *stepper, Cut *cut, Error *error) {
    stopwatch_start(&stepper->workplace->meters.stalled);
    const bool succeeded = control_submit(stepper->control, cut, error);
    stopwatch_stop(&stepper->workplace->meters.stalled);
    return succeeded;
}

static bool between_steps(void *context, Error *error) {
    Stepper *stepper = context;
    status_board_post_step(stepper->board, stepper->workers, stepper->endpoints,
                           stepper->has_backlog);
    Cut *cut = stepper->cut;
    if (cut != NULL) {
        stepper->cut = NULL;
        stepper->is_over = cut->is_last;
        if (stepper->workplace->must_evict && !cut->is_last) {
            evict_after_all(stepper, cut);
        }
        cut_seal(cut, stepper->state);
        stepper->last_delta_bytes = change_bytes(&cut->checkpoint);
        stepper->last_reading_ms = stepper->reading_ms;
        stepper->reading_ms = 0;
        stepper->has_changed |= stepper->last_delta_bytes > MOST_KEPT_DELTA_BYTES;
        if (stepper->eviction.is_due) {
            eviction_begin(&stepper->eviction, cut);
            return true;
        }
        TRY(submit_cut(stepper, cut, error));
    }
    return stepper->is_over || prepare_step(stepper, error);
}

/* All workers take part, since each frees and loads its own state. */
static bool evict(Stepper *stepper, Worker *worker, Error *error) {
    worker_turn_to_upkeep(worker);
    TRY(eviction_run(&stepper->eviction, worker, error));
    worker_turn_to(worker, NULL);
    return team_gather(&worker->member, prepare_step, stepper, error);
}

bool stepper_run(Stepper *stepper, Worker *worker, Error *error) {
    for (bool is_first = true;; is_first = false) {
        /* A worker expires its state before it takes any row of the new step. */
        TRY(team_gather(&worker->member, between_steps, stepper, error));
        TRY(!stepper->eviction.is_due || evict(stepper, worker, error));
        if (stepper->is_over) {
            return true;
        }
        TRY(!is_first || resend_run(&stepper->resend, worker, error));
        TRY(worker_read(worker, error));
        TRY(team_meet(&worker->member, after_reading, stepper, error));
        TRY(worker_end_step(worker, error));
        TRY(stepper->cut == NULL || cut_add_worker(stepper->cut, worker, error));
    }
}
