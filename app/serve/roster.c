#include "app/serve/roster.h"

#include <pthread.h>

typedef struct Entry {
    JobView view;
    Timeline timeline;
} Entry;

struct Roster {
    pthread_mutex_t mutex; /* Guards the rest. */
    LIST(Entry) entries;
};

static JobView copy_view(const JobView *view) {
    JobView copy = *view;
    copy.record = job_record_copy(&view->record);
    json_incref(copy.report);
    return copy;
}

void job_view_free(JobView *view) {
    job_record_free(&view->record);
    json_decref(view->report);
    view->report = NULL;
}

void job_views_free(JobViews *views) {
    for (size_t i = 0; i < views->count; i++) {
        job_view_free(&views->items[i]);
    }
    free(views->items);
}

static void free_entry(Entry *entry) {
    job_view_free(&entry->view);
    timeline_free(&entry->timeline);
}

Roster *roster_create(void) {
    Roster *roster = MEMORY_NEW(Roster, 1);
    pthread_mutex_init(&roster->mutex, NULL);
    return roster;
}

void roster_destroy(Roster *roster) {
    for (size_t i = 0; i < roster->entries.count; i++) {
        free_entry(&roster->entries.items[i]);
    }
    free(roster->entries.items);
    free(roster);
}

/* The number of entries if it is not there. */
static size_t place_of(const Roster *roster, JobId id) {
    size_t place = 0;
    while (place < roster->entries.count &&
           !bytes_equal(roster->entries.items[place].view.record.id.text, id.text, JOB_ID_LENGTH)) {
        place++;
    }
    return place;
}

void roster_post(Roster *roster, const JobView *view) {
    pthread_mutex_lock(&roster->mutex);
    const size_t place = place_of(roster, view->record.id);
    if (place == roster->entries.count) {
        LIST_PUSH(&roster->entries, (Entry){0});
    }
    Entry *entry = &roster->entries.items[place];
    JobView former = entry->view;
    entry->view = copy_view(view);
    Timeline *timeline = &entry->timeline;
    if (view->is_live) {
        timeline_add(timeline, view->report);
    }
    if (view->is_live && timeline->points.count > 0) {
        entry->view.last = timeline->points.items[timeline->points.count - 1];
    }
    pthread_mutex_unlock(&roster->mutex);
    job_view_free(&former);
}

void roster_remove(Roster *roster, JobId id) {
    pthread_mutex_lock(&roster->mutex);
    const size_t place = place_of(roster, id);
    if (place < roster->entries.count) {
        free_entry(&roster->entries.items[place]);
        LIST_REMOVE(&roster->entries, place);
    }
    pthread_mutex_unlock(&roster->mutex);
}

JobViews roster_all(Roster *roster) {
    JobViews views = {0};
    pthread_mutex_lock(&roster->mutex);
    for (size_t i = 0; i < roster->entries.count; i++) {
        LIST_PUSH(&views, copy_view(&roster->entries.items[i].view));
    }
    pthread_mutex_unlock(&roster->mutex);
    return views;
}

bool roster_find(Roster *roster, JobId id, JobView *view) {
    pthread_mutex_lock(&roster->mutex);
    const size_t place = place_of(roster, id);
    const bool is_found = place < roster->entries.count;
    if (is_found) {
        *view = copy_view(&roster->entries.items[place].view);
    }
    pthread_mutex_unlock(&roster->mutex);
    return is_found;
}

json_t *roster_history(Roster *roster, JobId id) {
    pthread_mutex_lock(&roster->mutex);
    const size_t place = place_of(roster, id);
    json_t *timeline = place < roster->entries.count
                           ? timeline_json(&roster->entries.items[place].timeline)
                           : NULL;
    pthread_mutex_unlock(&roster->mutex);
    return timeline;
}
