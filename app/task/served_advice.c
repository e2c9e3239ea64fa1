#include "app/task/served_advice.h"

#include "runtime/config/options.h"
#include "runtime/exec/edit.h"

#include <ctype.h>

#define UNUSABLE_FLAG "--state-dir"
#define ALTERNATIVE "Otherwise "

/* `weir submit` and `weir start` take these too. */
static const Property counterparts[] = {
    {"--fresh", "\"fresh\" over REST, Start over in the console"},
    {"--from-savepoint", "\"savepointPath\" over REST"},
    {EDIT_CONSENT_FLAG, "\"allowNonRestoredState\" over REST"},
};

/* With the space or the line end after it. */
static Slice first_sentence(Slice text) {
    size_t length = 0;
    while (length < text.length && text.data[length] != '\n' &&
           !(text.data[length] == ' ' && length > 0 && text.data[length - 1] == '.')) {
        length++;
    }
    return (Slice){text.data, MIN(length + 1, text.length)};
}

static void append_with_counterparts(Buffer *advice, Slice sentence) {
    for (size_t at = 0; at < sentence.length; at++) {
        buffer_append_char(advice, sentence.data[at]);
        for (size_t i = 0; i < COUNT_OF(counterparts); i++) {
            if (slice_ends_with(buffer_slice(advice), slice_of(counterparts[i].key))) {
                buffer_printf(advice, " (%s)", counterparts[i].value);
            }
        }
    }
}

json_t *served_advice(Slice text) {
    Buffer advice = {0};
    bool has_left_out = false;
    while (text.length > 0) {
        Slice sentence = first_sentence(text);
        text = slice_skip(text, sentence.length);
        const bool follows_gap = has_left_out;
        has_left_out =
            memmem(sentence.data, sentence.length, UNUSABLE_FLAG, strlen(UNUSABLE_FLAG)) != NULL;
        if (has_left_out) {
            continue;
        }
        if (follows_gap && sentence.length > strlen(ALTERNATIVE) &&
            slice_starts_with(sentence, SLICE(ALTERNATIVE))) {
            buffer_append_char(&advice, (char)toupper((uint8_t)sentence.data[strlen(ALTERNATIVE)]));
            sentence = slice_skip(sentence, strlen(ALTERNATIVE) + 1);
        }
        append_with_counterparts(&advice, sentence);
    }
    advice.length -= slice_ends_with(buffer_slice(&advice), SLICE(" "));
    json_t *string = json_bytes(buffer_slice(&advice));
    buffer_free(&advice);
    return string;
}

json_t *with_served_hint(json_t *problem) {
    const char *hint = json_text_at(problem, "hint");
    json_object_set_new(problem, "hint", served_advice(slice_of(hint == NULL ? "" : hint)));
    if (json_text_at(problem, "hint")[0] == '\0') {
        json_object_del(problem, "hint");
    }
    return problem;
}
