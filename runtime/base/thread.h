/* A named thread. Like memory, one that cannot be had ends the process. */
#pragma once
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* All zeroes is a thread that has not started. It may not move while it runs. */
typedef struct Thread {
    pthread_t handle;
    bool is_running;
    void (*run)(void *argument);
    void *argument;
} Thread;

/* Those that ask a job to stop. */
sigset_t thread_stop_signals(void);
/* `name` has at most 15 bytes. The thread blocks the stop signals whenever it is started, since one
 * that it took would end the process without a last checkpoint. */
void thread_start(Thread *thread, const char *name, void (*run)(void *argument), void *argument);
/* Does nothing unless the thread was started. */
void thread_join(Thread *thread);
/* The same, but false if the thread still runs after `patience_ms`. It is then left to itself, so
 * whatever it uses, `thread` included, must never be freed. */
bool thread_join_within(Thread *thread, int64_t patience_ms);
/* Whether any thread was left so. The process must then end with quick_exit(), and free nothing. */
bool thread_any_is_left(void);
