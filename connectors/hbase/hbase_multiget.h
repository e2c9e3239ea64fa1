/* Fetches rows by their keys. An older gateway reads a request's rows one by one, so the keys go in
 * small requests, side by side. */
#pragma once
#include "connectors/formats/faults.h"
#include "connectors/hbase/hbase.h"

typedef struct Multiget Multiget;
typedef LIST(Slice) MultigetReplies;

/* It leaves what it has made in *multiget even if it fails, for hbase_multiget_close(). */
MUST_CHECK bool hbase_multiget_open(const Table *table, const Patience *patience,
                                    Multiget **multiget, Error *error);
void hbase_multiget_close(Multiget *multiget);
/* The replies are the gateway's JSON, borrowed until the next call. They leave out the rows that
 * have none of the table's families. A key that cannot be asked for is added to `faults`. */
MUST_CHECK bool hbase_multiget_fetch(Multiget *multiget, const Slice *keys, size_t key_count,
                                     Faults *faults, MultigetReplies *replies, Error *error);
