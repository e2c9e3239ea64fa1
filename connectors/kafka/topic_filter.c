#include "connectors/kafka/topic_filter.h"

#include "connectors/name_pattern.h"

#include <ctype.h>

#define TOPIC_NAME_MOST_BYTES 249

struct KafkaTopicFilter {
    const KafkaNames *names;
    NamePattern *pattern;
};

bool kafka_topic_name_is_legal(Slice name) {
    for (size_t i = 0; i < name.length; i++) {
        const unsigned char character = (unsigned char)name.data[i];
        TRY(isalnum(character) || character == '.' || character == '_' || character == '-');
    }
    return name.length > 0 && name.length <= TOPIC_NAME_MOST_BYTES &&
           !slice_equal(name, SLICE(".")) && !slice_equal(name, SLICE(".."));
}

bool kafka_topic_is_internal(Slice name) {
    return slice_equal(name, SLICE("__consumer_offsets")) ||
           slice_equal(name, SLICE("__transaction_state")) ||
           slice_equal(name, SLICE("__share_group_state"));
}

bool kafka_topic_filter_create(const KafkaConfig *config, KafkaTopicFilter **filter, Error *error) {
    NamePattern *pattern = NULL;
    TRY(name_pattern_create("topic-pattern", config->topic_pattern, &pattern, error));
    *filter = MEMORY_NEW(KafkaTopicFilter, 1);
    **filter = (KafkaTopicFilter){&config->topics, pattern};
    return true;
}

bool kafka_topic_filter_accepts(KafkaTopicFilter *filter, Slice name) {
    if (filter->pattern == NULL) {
        for (size_t i = 0; i < filter->names->count; i++) {
            if (slice_equal(slice_of(filter->names->items[i]), name)) {
                return true;
            }
        }
        return false;
    }
    return !kafka_topic_is_internal(name) && kafka_topic_name_is_legal(name) &&
           name_pattern_matches(filter->pattern, name);
}

void kafka_topic_filter_destroy(KafkaTopicFilter *filter) {
    if (filter != NULL) {
        name_pattern_destroy(filter->pattern);
        free(filter);
    }
}
