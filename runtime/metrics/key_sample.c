#include "runtime/metrics/key_sample.h"

#include "runtime/base/hash.h"
#include "runtime/data/value_text.h"

#define MOST_KEYS 512
/* With so many, a share is right to about 5 points. */
#define FEWEST_KEYS 100
#define SHOWN_BYTES 95

struct SampledKey {
    uint64_t hash;
    int64_t at_ms;
    size_t length;
    char text[SHOWN_BYTES + 1]; /* One more byte tells that it was cut. */
};

void key_sample_free(KeySample *sample) {
    free(sample->keys);
}

void key_sample_add(KeySample *sample, Slice text, int64_t now_ms) {
    SampledKey key = {hash_bytes(text), now_ms, MIN(text.length, sizeof(key.text))};
    bytes_copy(key.text, text.data, key.length);
    pthread_mutex_lock(&sample->mutex);
    if (sample->keys == NULL) {
        sample->keys = MEMORY_NEW(SampledKey, MOST_KEYS);
    }
    sample->keys[sample->added_count++ % MOST_KEYS] = key;
    pthread_mutex_unlock(&sample->mutex);
}

static int compare_hashes(const void *a, const void *b) {
    return ORDER_OF(((const SampledKey *)a)->hash, ((const SampledKey *)b)->hash);
}

TopKey key_sample_top(KeySample *sample, Arena *arena, int64_t since_ms) {
    LIST(SampledKey) recent = {0};
    pthread_mutex_lock(&sample->mutex);
    for (size_t i = 0; i < MIN(sample->added_count, MOST_KEYS); i++) {
        if (sample->keys[i].at_ms >= since_ms) {
            ARENA_PUSH(arena, &recent, sample->keys[i]);
        }
    }
    pthread_mutex_unlock(&sample->mutex);
    if (recent.count < FEWEST_KEYS) {
        return (TopKey){0};
    }
    LIST_SORT(&recent, compare_hashes);
    const SampledKey *top = recent.items;
    size_t top_count = 0;
    size_t count = 0;
    for (size_t i = 0; i < recent.count; i++) {
        count = i > 0 && recent.items[i].hash == recent.items[i - 1].hash ? count + 1 : 1;
        if (count > top_count) {
            top = &recent.items[i];
            top_count = count;
        }
    }
    return (TopKey){value_excerpt(arena, (Slice){top->text, top->length}, SHOWN_BYTES),
                    (double)top_count / (double)recent.count};
}
