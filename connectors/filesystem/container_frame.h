/* Cuts what a container file unpacks to into records. */
#pragma once
#include "runtime/io/format.h"

/* As a Format's frame(). */
static inline void container_frame(Framing *framing) {
    Slice rest = framing->bytes;
    framing->record_count = 0;
    while (rest.length >= sizeof(RecordHead) && framing->record_count < framing->most_records) {
        RecordHead head;
        memcpy(&head, rest.data, sizeof(head));
        if (head.length > rest.length - sizeof(head)) {
            break;
        }
        framing->records[framing->record_count++] = (Slice){rest.data + sizeof(head), head.length};
        rest = slice_skip(rest, sizeof(head) + head.length);
    }
    framing->consumed_bytes = framing->bytes.length - rest.length;
}
