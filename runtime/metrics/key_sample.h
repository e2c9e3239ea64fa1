/* The latest of the keys that were drawn at random from a stream. Any thread may use it. */
#pragma once
#include "runtime/metrics/job_status.h"

#include <pthread.h>

typedef struct SampledKey SampledKey;

/* All zeroes, but for the mutex, is empty. */
typedef struct KeySample {
    pthread_mutex_t mutex; /* Guards the rest. */
    SampledKey *keys;      /* A ring. */
    size_t added_count;
} KeySample;

void key_sample_free(KeySample *sample);
/* `text` is the key as people read it. Only the start of a long one is kept. */
void key_sample_add(KeySample *sample, Slice text, int64_t now_ms);
/* The commonest of those added since then. All zeroes if they are too few to tell. */
TopKey key_sample_top(KeySample *sample, Arena *arena, int64_t since_ms);
