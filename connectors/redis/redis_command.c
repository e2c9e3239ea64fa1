#include "connectors/redis/redis_command.h"

#include "runtime/types/number_text.h"

#define LINE_END SLICE("\r\n")

static void append_header(Buffer *commands, char marker, size_t number) {
    char *to = buffer_reserve(commands, 1 + NUMBER_TEXT_BYTES + LINE_END.length);
    *to = marker;
    to = integer_write(to + 1, (int64_t)number);
    buffer_commit(commands, bytes_copy(to, LINE_END.data, LINE_END.length));
}

void redis_command_begin(Buffer *commands, size_t word_count) {
    append_header(commands, '*', word_count);
}

void redis_command_add_word(Buffer *commands, Slice word) {
    append_header(commands, '$', word.length);
    buffer_append_slice(commands, word);
    buffer_append_slice(commands, LINE_END);
}

void redis_command_add_number(Buffer *commands, int64_t number) {
    char digits[NUMBER_TEXT_BYTES];
    const char *end = integer_write(digits, number);
    redis_command_add_word(commands, (Slice){digits, (size_t)(end - digits)});
}

void redis_command_write(Buffer *commands, const Slice *words, size_t word_count) {
    redis_command_begin(commands, word_count);
    for (size_t i = 0; i < word_count; i++) {
        redis_command_add_word(commands, words[i]);
    }
}
