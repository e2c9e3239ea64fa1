#include "app/topics/grep.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <inttypes.h>
#include <pcre2.h>

#define FIRST_STACK_BYTES (32 * KIB)
#define MOST_STACK_BYTES (8 * MIB)

struct Grep {
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *context;
    pcre2_jit_stack *stack;
};

static int search(const Grep *grep, Slice bytes) {
    return bytes.data == NULL ? PCRE2_ERROR_NOMATCH
                              : pcre2_match(grep->code, (PCRE2_SPTR)bytes.data, bytes.length, 0, 0,
                                            grep->match, grep->context);
}

static bool test_record(void *grep, const KafkaRecord *record, bool *is_wanted, Error *error) {
    int outcome = search(grep, record->value);
    if (outcome == PCRE2_ERROR_NOMATCH) {
        outcome = search(grep, record->key);
    }
    *is_wanted = outcome >= 0;
    if (outcome >= PCRE2_ERROR_NOMATCH) {
        return true;
    }
    PCRE2_UCHAR reason[256];
    pcre2_get_error_message(outcome, reason, sizeof(reason));
    error_set(error, ERROR_SQL,
              "the pattern is too costly for the record at offset %" PRId64 " of partition %" PRId32
              ": %s",
              record->offset, record->partition, (const char *)reason);
    return error_hint(error, "Avoid a repetition inside a repetition, as in (a+)+.");
}

bool grep_attach(const char *pattern, KafkaBrowsing *browsing, Grep **grep, Error *error) {
    *grep = NULL;
    if (pattern == NULL || pattern[0] == '\0') {
        return true;
    }
    int failure = 0;
    PCRE2_SIZE offset = 0;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
                      PCRE2_MATCH_INVALID_UTF | PCRE2_NEVER_BACKSLASH_C, &failure, &offset, NULL);
    if (code == NULL) {
        PCRE2_UCHAR reason[256];
        pcre2_get_error_message(failure, reason, sizeof(reason));
        return error_set(error, ERROR_SQL,
                         "the pattern is not a regular expression: %s, after byte %zu",
                         (const char *)reason, offset);
    }
    /* Where this fails, PCRE2 interprets the pattern. */
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
    *grep = MEMORY_NEW(Grep, 1);
    **grep = (Grep){code, memory_checked(pcre2_match_data_create(1, NULL)),
                    memory_checked(pcre2_match_context_create(NULL)),
                    pcre2_jit_stack_create(FIRST_STACK_BYTES, MOST_STACK_BYTES, NULL)};
    pcre2_jit_stack_assign((*grep)->context, NULL, (*grep)->stack);
    pcre2_set_heap_limit((*grep)->context, MOST_STACK_BYTES / KIB);
    browsing->test = test_record;
    browsing->test_context = *grep;
    return true;
}

void grep_destroy(Grep *grep) {
    if (grep != NULL) {
        pcre2_jit_stack_free(grep->stack);
        pcre2_match_context_free(grep->context);
        pcre2_match_data_free(grep->match);
        pcre2_code_free(grep->code);
        free(grep);
    }
}
