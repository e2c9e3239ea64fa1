#include "runtime/checkpoint/store_tip.h"

#include "runtime/base/files.h"

bool store_tip_next_id(const Store *store, uint64_t *next_id, Error *error) {
    uint64_t after_published = 0;
    uint64_t after_pending = 0;
    TRY(store_next_id(store, STORED_DELTA, next_id, error));
    TRY(store_next_id(store, STORED_PUBLISHED, &after_published, error));
    TRY(store_next_id(store, STORED_PENDING, &after_pending, error));
    /* A power cut may have kept the next pending file, and undone the rename before it. */
    if (after_pending >= 2 && store_has(store, after_pending - 2, STORED_PENDING)) {
        after_pending--;
    }
    *next_id = MAX(MAX(*next_id, after_published), MAX(after_pending, 1) - 1);
    return true;
}

bool store_tip_read(const Store *store, StoreTip *tip, Error *error) {
    *tip = (StoreTip){0};
    TRY(store_tip_next_id(store, &tip->pending_id, error));
    tip->has_pending = store_has(store, tip->pending_id, STORED_PENDING);
    if (tip->has_pending) {
        tip->is_pending_whole =
            store_read(store, tip->pending_id, STORED_PENDING, &tip->pending, error);
        TRY(tip->is_pending_whole || error->code == ERROR_STATE);
    }
    tip->has_latest = tip->pending_id > 0;
    if (tip->has_latest) {
        const uint64_t id = tip->pending_id - 1;
        TRY(store_read(store, id, STORED_DELTA, &tip->latest, error));
        tip->is_published = store_has(store, id, STORED_PUBLISHED);
        /* No checkpoint is written before the output of the last has been sent. */
        tip->latest.is_sent = tip->is_pending_whole || store_has(store, id, STORED_SENT);
    }
    return true;
}

bool store_tip_peek(const Store *store, StoreTip *tip, bool *is_found, Error *error) {
    *tip = (StoreTip){0};
    Store *view = NULL;
    const bool is_read =
        store_peek(store, &view, error) && (view == NULL || store_tip_read(view, tip, error));
    *is_found = view != NULL;
    store_close(view);
    const char *scratch = store_transfer_path(store);
    Error ignored;
    return (scratch == NULL || file_remove(scratch, is_read ? error : &ignored)) && is_read;
}

void store_tip_free(StoreTip *tip) {
    checkpoint_free(&tip->latest);
    checkpoint_free(&tip->pending);
    *tip = (StoreTip){0};
}
