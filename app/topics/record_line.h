/* A record as `weir tail` prints it: on one line that a terminal shows and does not obey. */
#pragma once
#include "connectors/kafka/browser.h"
#include "runtime/base/buffer.h"

/* Its time in UTC, partition:offset, its key in brackets if it has one, and its value. */
void record_line_text(Buffer *output, const KafkaRecord *record);
/* A key or a value that is not UTF-8 is also given exactly, as key_base64 or value_base64. */
void record_line_json(Buffer *output, const KafkaRecord *record);
