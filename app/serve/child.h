/* A `weir task` process, as the server sees it. */
#pragma once
#include "runtime/text/json_values.h"

#include <sys/types.h>

/* The lines of a pipe, which is never waited for. */
typedef struct LineReader {
    int descriptor;         /* -1 once it is closed. */
    size_t most_line_bytes; /* A longer line comes in parts. */
    Buffer bytes;
    size_t taken;
    size_t searched;
    bool has_ended;
} LineReader;

/* Gives the reader, and the end that the caller hands on and then closes. */
MUST_CHECK bool line_reader_open(LineReader *reader, size_t most_line_bytes, int *writing_end,
                                 Error *error);
/* Reads once, which ends the earlier lines' life. Returns whether there was anything. */
bool line_reader_fill(LineReader *reader);
/* Without its line end. */
bool line_reader_next(LineReader *reader, Slice *line);
void line_reader_close(LineReader *reader);

typedef struct Child {
    pid_t id; /* 0 if there is none. */
    LineReader messages;
} Child;

typedef struct ChildSetup {
    const char *label; /* For those who list the processes. */
    const json_t *order;
    int output; /* Takes what it prints. */
    int lock;   /* It keeps this open for as long as it lives. -1 for none. */
} ChildSetup;

/* The child is stopped when the calling thread ends. */
MUST_CHECK bool child_start(const ChildSetup *setup, Child *child, Error *error);
/* For one that ended without a last message, by its status from waitpid(). Returns false. */
bool child_explain_end(int status, Error *error);
