#include "runtime/base/thread.h"

#include "runtime/base/clock.h"
#include "runtime/base/macros.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Plans and values are walked by recursion, to a depth that the limits bound. The default size
 * follows `ulimit -s`, and is only 2 MiB where that is unlimited. */
#define STACK_BYTES (8 * MIB)

static atomic_bool has_left_any;

static void *enter(void *argument) {
    const Thread *thread = argument;
    thread->run(thread->argument);
    return NULL;
}

sigset_t thread_stop_signals(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    return signals;
}

void thread_start(Thread *thread, const char *name, void (*run)(void *argument), void *argument) {
    *thread = (Thread){.is_running = true, .run = run, .argument = argument};
    const sigset_t stop_signals = thread_stop_signals();
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, &stop_signals, &mask);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    const int status = pthread_create(&thread->handle, &attributes, enter, thread);
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    if (status != 0) {
        fprintf(stderr, "error: cannot start the thread %s: %s\n", name, strerror(status));
        _exit(1);
    }
    pthread_setname_np(thread->handle, name);
}

void thread_join(Thread *thread) {
    if (thread->is_running) {
        pthread_join(thread->handle, NULL);
        thread->is_running = false;
    }
}

bool thread_join_within(Thread *thread, int64_t patience_ms) {
    const struct timespec deadline = clock_timespec(clock_wall_ms() + patience_ms);
    if (thread->is_running && pthread_timedjoin_np(thread->handle, NULL, &deadline) != 0) {
        pthread_detach(thread->handle);
        has_left_any = true;
        return false;
    }
    thread->is_running = false;
    return true;
}

bool thread_any_is_left(void) {
    return has_left_any;
}
