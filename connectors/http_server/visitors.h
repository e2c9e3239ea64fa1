/* The cookie that tells visitors apart. */
#pragma once
#include "connectors/http_server/collector_table.h"
#include "runtime/remote/http_server.h"

/* Random bytes, drawn for many ids at once since that is a system call. All zeroes has none. */
typedef struct Visitors {
    uint8_t random[4 * KIB];
    size_t random_count;
} Visitors;

MUST_CHECK bool visitors_check_cookie_name(const Property *property, Error *error);
MUST_CHECK bool visitors_check_cookie_attributes(const Property *property, Error *error);

/* The id in the call's cookie, or else a new one, which the reply then sets. It is empty if the
 * table has no cookie, and lasts as long as the call. */
Slice visitors_identify(Visitors *visitors, const CollectorConfig *config, HttpCall *call);
