/* A regular expression that is searched for in the keys and values of records, whatever their
 * bytes. One thread at a time may use it. */
#pragma once
#include "connectors/kafka/browser.h"

typedef struct Grep Grep;

/* Has `browsing` want only the records that match. With a NULL or empty pattern it wants all, and
 * *grep is NULL. */
MUST_CHECK bool grep_attach(const char *pattern, KafkaBrowsing *browsing, Grep **grep,
                            Error *error);
/* Accepts NULL. */
void grep_destroy(Grep *grep);
