/* Writes commands as Redis's protocol has them. Each word is led by its length, so no bytes in it
 * mean anything. This is what redisAppendCommandArgv() does, less its allocations. */
#pragma once
#include "runtime/base/buffer.h"

/* Begins a command. So many words must follow. */
void redis_command_begin(Buffer *commands, size_t word_count);
void redis_command_add_word(Buffer *commands, Slice word);
void redis_command_add_number(Buffer *commands, int64_t number);
/* A whole command. */
void redis_command_write(Buffer *commands, const Slice *words, size_t word_count);
