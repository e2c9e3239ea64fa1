/* Cuts the body of a POST into records, as the table's format does with a file. */
#pragma once
#include "connectors/http_server/request_columns.h"
#include "runtime/remote/http_server.h"

/* One thread at a time uses it. */
typedef struct BodyRecords {
    const TableAccess *access;
    BodyDecoder judge; /* All zeroes if bad records are let through. */
    Arena arena;
    Buffer unpacked;
    LIST(Slice) records; /* Of the last call, whose body they may point into. */
} BodyRecords;

BodyRecords body_records_open(const TableAccess *access, bool refuses_bad_records);
void body_records_close(BodyRecords *body);
/* Sets `records`. A failure sets the call's status, and the error says why. */
MUST_CHECK bool body_records_take(BodyRecords *body, HttpCall *call, Error *error);
