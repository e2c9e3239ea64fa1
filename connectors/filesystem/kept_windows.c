#include "connectors/filesystem/kept_windows.h"

#include "runtime/base/log.h"

#include <pthread.h>
#include <sys/queue.h>

/* Closing a window that is not so far into its file wastes little. */
#define COSTLY_POSITION ((int64_t)(8 * MIB))

typedef struct KeptWindow {
    FileWindow window; /* First, so that the one converts to the other. */
    size_t borrower_count;
    bool is_forgotten;
    size_t resting_bytes; /* 0 unless it is in `resting`. */
    TAILQ_ENTRY(KeptWindow) link;
} KeptWindow;

struct KeptWindows {
    pthread_mutex_t mutex;
    size_t most_bytes;
    size_t resting_bytes;
    TAILQ_HEAD(, KeptWindow) resting; /* Open and not borrowed, the longest so first. */
    bool has_warned;
};

KeptWindows *kept_windows_create(size_t most_bytes) {
    KeptWindows *windows = MEMORY_NEW(KeptWindows, 1);
    *windows = (KeptWindows){PTHREAD_MUTEX_INITIALIZER, most_bytes};
    TAILQ_INIT(&windows->resting);
    return windows;
}

void kept_windows_destroy(KeptWindows *windows) {
    free(windows);
}

static void end_rest(KeptWindows *windows, KeptWindow *kept) {
    if (kept->resting_bytes > 0) {
        TAILQ_REMOVE(&windows->resting, kept, link);
        windows->resting_bytes -= kept->resting_bytes;
        kept->resting_bytes = 0;
    }
}

static void close_oldest(KeptWindows *windows) {
    KeptWindow *oldest = TAILQ_FIRST(&windows->resting);
    if (!windows->has_warned && file_content_is_compressed(&oldest->window.content) &&
        oldest->window.position > COSTLY_POSITION) {
        windows->has_warned = true;
        log_warning("too many compressed files take turns, so some, such as %s, are decompressed "
                    "repeatedly. Raise 'memory.limit', or read them without a watermark.",
                    oldest->window.path);
    }
    end_rest(windows, oldest);
    file_window_free(&oldest->window);
}

static void begin_rest(KeptWindows *windows, KeptWindow *kept) {
    while (windows->resting_bytes > windows->most_bytes) {
        close_oldest(windows);
    }
    stored_file_rest(&kept->window.content.file);
    kept->resting_bytes = sizeof(*kept) + kept->window.bytes.capacity +
                          file_content_held_bytes(&kept->window.content);
    windows->resting_bytes += kept->resting_bytes;
    TAILQ_INSERT_TAIL(&windows->resting, kept, link);
}

static void settle(KeptWindows *windows, KeptWindow *kept) {
    if (kept->borrower_count > 0) {
        return;
    }
    if (!kept->is_forgotten) {
        begin_rest(windows, kept);
        return;
    }
    end_rest(windows, kept);
    file_window_free(&kept->window);
    free(kept);
}

FileWindow *kept_windows_borrow(KeptWindows *windows, Split *split) {
    if (split->cursor == NULL) {
        split->cursor = MEMORY_NEW(KeptWindow, 1);
    }
    KeptWindow *kept = split->cursor;
    pthread_mutex_lock(&windows->mutex);
    end_rest(windows, kept);
    kept->borrower_count++;
    pthread_mutex_unlock(&windows->mutex);
    return &kept->window;
}

void kept_windows_give_back(KeptWindows *windows, FileWindow *window) {
    KeptWindow *kept = (KeptWindow *)window;
    if (kept != NULL) {
        pthread_mutex_lock(&windows->mutex);
        kept->borrower_count--;
        settle(windows, kept);
        pthread_mutex_unlock(&windows->mutex);
    }
}

void kept_windows_forget(KeptWindows *windows, const Split *split) {
    KeptWindow *kept = split->cursor;
    pthread_mutex_lock(&windows->mutex);
    kept->is_forgotten = true;
    settle(windows, kept);
    pthread_mutex_unlock(&windows->mutex);
}
