#include "operators/plugin/guard.h"

#include "runtime/base/log.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

#define SIGNAL_STACK_BYTES (64 * KIB)
#define RESUME_HINT                                                                            \
    "hint: Nothing is lost. Mend the plug-in and run the job again: it resumes from its last " \
    "checkpoint."

static const struct {
    int number;
    const char *deed;
} crashes[] = {
    {SIGSEGV, "crashed with SIGSEGV"}, {SIGBUS, "crashed with SIGBUS"},
    {SIGFPE, "crashed with SIGFPE"},   {SIGILL, "crashed with SIGILL"},
    {SIGABRT, "crashed with SIGABRT"}, {SIGTRAP, "crashed with SIGTRAP"},
};

static struct sigaction earlier_actions[COUNT_OF(crashes)];
static pthread_key_t signal_stack_key;
static _Thread_local const Plugin *running;
static _Thread_local bool is_thread_ready;

static struct iovec piece(const char *text) {
    return (struct iovec){(void *)text, strlen(text)};
}

/* Safe in a signal handler. */
static void report(const Plugin *plugin, const char *deed) {
    const struct iovec inside[] = {piece("error: the plug-in "),
                                   piece(plugin == NULL ? "" : plugin->name),
                                   piece(" in "),
                                   piece(plugin == NULL ? "" : plugin->path),
                                   piece(" "),
                                   piece(deed),
                                   piece("\n" RESUME_HINT "\n")};
    const struct iovec outside[] = {
        piece("error: weir "), piece(deed),
        piece(" outside any call of a plug-in\nhint: A plug-in's own thread, or one that writes "
              "out of bounds, can cause this.\n")};
    const ssize_t written = plugin != NULL ? writev(STDERR_FILENO, inside, COUNT_OF(inside))
                                           : writev(STDERR_FILENO, outside, COUNT_OF(outside));
    (void)written; /* There is nowhere else to say it. */
}

/* The signal then takes its usual course, which leaves a core for the plug-in's author. */
static void handle_crash(int number) {
    for (size_t i = 0; i < COUNT_OF(crashes); i++) {
        if (crashes[i].number == number) {
            report(running, crashes[i].deed);
            sigaction(number, &earlier_actions[i], NULL);
        }
    }
    raise(number);
}

/* With status 0 it would pass for the end of the job. */
static void handle_exit(void) {
    if (running != NULL) {
        report(running, "called exit()");
        _exit(1);
    }
}

static void free_signal_stack(void *stack) {
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    free(stack);
}

static void prepare_process(void) {
    pthread_key_create(&signal_stack_key, free_signal_stack);
    const struct sigaction action = {.sa_handler = handle_crash, .sa_flags = SA_ONSTACK};
    for (size_t i = 0; i < COUNT_OF(crashes); i++) {
        sigaction(crashes[i].number, &action, &earlier_actions[i]);
    }
    atexit(handle_exit);
}

/* The handler needs a stack of its own, as the thread's may be what has overflowed. */
static void prepare_thread(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_process);
    is_thread_ready = true;
    stack_t stack;
    sigaltstack(NULL, &stack);
    if (stack.ss_flags & SS_DISABLE) {
        stack = (stack_t){.ss_sp = memory_alloc(SIGNAL_STACK_BYTES), .ss_size = SIGNAL_STACK_BYTES};
        sigaltstack(&stack, NULL);
        pthread_setspecific(signal_stack_key, stack.ss_sp);
    }
}

const Plugin *plugin_guard_enter(const Plugin *plugin) {
    if (UNLIKELY(!is_thread_ready)) {
        prepare_thread();
    }
    const Plugin *outer = running;
    running = plugin;
    return outer;
}

void plugin_guard_leave(const Plugin *outer) {
    running = outer;
}

void plugin_guard_stop(const Plugin *plugin, const char *format, ...) {
    char deed[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(deed, sizeof(deed), format, arguments);
    va_end(arguments);
    log_status_line("");
    report(plugin, deed);
    _exit(1);
}
