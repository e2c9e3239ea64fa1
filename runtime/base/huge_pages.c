#include "runtime/base/huge_pages.h"

#include "runtime/base/clock.h"
#include "runtime/base/thread.h"
#include "runtime/base/waker.h"

#include <sys/mman.h>

/* Longer than the usual time between checkpoints, each of which needs the same room again. */
#define SPARE_TERM_MS 3000

typedef struct SparePage {
    struct SparePage *next;
} SparePage;

static struct {
    pthread_mutex_t mutex;
    SparePage *first;
    size_t count;
    size_t unused_count; /* The least `count` of this term. */
    Thread trimmer;
    Waker waker;
} spares = {.mutex = PTHREAD_MUTEX_INITIALIZER, .waker = WAKER_INITIALIZER};

void huge_pages_advise(void *memory, size_t size) {
    const size_t lead = (uintptr_t)memory % HUGE_PAGE_BYTES;
    const size_t page_count = (lead + size + HUGE_PAGE_BYTES - 1) / HUGE_PAGE_BYTES;
    /* A system without huge pages refuses, and the memory works all the same. */
    madvise((char *)memory - lead, page_count * HUGE_PAGE_BYTES, MADV_HUGEPAGE);
}

/* Mappings grow downwards, so the upper aligned block adjoins the one before, and the two count as
 * one against the limit on mappings. */
static void *map_page(void) {
    char *area =
        mmap(NULL, 2 * HUGE_PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    area = memory_checked(area == MAP_FAILED ? NULL : area);
    const size_t above = (uintptr_t)area % HUGE_PAGE_BYTES;
    char *page = area + HUGE_PAGE_BYTES - above;
    munmap(area, HUGE_PAGE_BYTES - above);
    if (above > 0) {
        munmap(page + HUGE_PAGE_BYTES, above);
    }
    huge_pages_advise(page, HUGE_PAGE_BYTES);
    return page;
}

/* NULL if there is none, or with `only_unused` if all have been in use during this term. */
static SparePage *take_spare(bool only_unused) {
    pthread_mutex_lock(&spares.mutex);
    SparePage *page = only_unused && spares.unused_count == 0 ? NULL : spares.first;
    if (page != NULL) {
        spares.first = page->next;
        spares.count--;
        spares.unused_count = MIN(spares.unused_count - only_unused, spares.count);
    }
    pthread_mutex_unlock(&spares.mutex);
    return page;
}

void *huge_page_take(void) {
    void *page = take_spare(false);
    return page != NULL ? page : map_page();
}

void huge_pages_trim(void) {
    for (SparePage *page; (page = take_spare(false)) != NULL;) {
        munmap(page, HUGE_PAGE_BYTES);
    }
}

static void trim_forever(void *argument) {
    for (;;) {
        pthread_mutex_lock(&spares.mutex);
        const size_t count = spares.count;
        spares.unused_count = count;
        pthread_mutex_unlock(&spares.mutex);
        if (count == 0) {
            waker_wait(&spares.waker, TIME_NEVER);
            continue;
        }
        clock_sleep_ms(SPARE_TERM_MS);
        for (SparePage *page; (page = take_spare(true)) != NULL;) {
            munmap(page, HUGE_PAGE_BYTES);
        }
    }
}

void huge_page_give_back(void *page) {
    pthread_mutex_lock(&spares.mutex);
    *(SparePage *)page = (SparePage){spares.first};
    spares.first = page;
    const bool is_first = spares.count++ == 0;
    if (!spares.trimmer.is_running) {
        thread_start(&spares.trimmer, "weir-trimmer", trim_forever, NULL);
    }
    pthread_mutex_unlock(&spares.mutex);
    if (is_first) {
        waker_wake(&spares.waker);
    }
}
