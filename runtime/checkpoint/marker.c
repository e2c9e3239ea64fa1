#include "runtime/checkpoint/marker.h"

#include <inttypes.h>
#include <stdio.h>

#define FROM " from "
#define FINISHED " finished "

void marker_write(const Checkpoint *checkpoint, char marker[MARKER_BYTES]) {
    int length = snprintf(marker, MARKER_BYTES, "weir1 %" PRIu64 " %016" PRIx64, checkpoint->id,
                          checkpoint->nonce);
    if (checkpoint->origin != 0) {
        length += snprintf(marker + length, MARKER_BYTES - (size_t)length, FROM "%016" PRIx64,
                           checkpoint->origin);
    }
    if (checkpoint->is_finished) {
        snprintf(marker + length, MARKER_BYTES - (size_t)length, FINISHED "%016" PRIx64,
                 checkpoint->fingerprint);
    }
}

bool marker_names(const char *marker, const Checkpoint *checkpoint) {
    char expected[MARKER_BYTES];
    marker_write(checkpoint, expected);
    return strcmp(marker, expected) == 0;
}

bool marker_is_finished(const char *marker, uint64_t *fingerprint) {
    const char *word = strstr(marker, FINISHED);
    if (word != NULL) {
        *fingerprint = strtoull(word + strlen(FINISHED), NULL, 16);
    }
    return word != NULL;
}

uint64_t marker_id(const char *marker) {
    const char *space = strchr(marker, ' ');
    return space == NULL ? 0 : strtoull(space, NULL, 10);
}

uint64_t marker_origin(const char *marker) {
    const char *word = strstr(marker, FROM);
    return word == NULL ? 0 : strtoull(word + strlen(FROM), NULL, 16);
}
