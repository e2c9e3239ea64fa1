/* State TTL. A record expires when it has not counted as changed (state_table.h) for so long by
 * processing time. Reading it does not prolong its life, and nothing is emitted when it ends. */
#pragma once
#include "runtime/exec/operator.h"

/* Forgets an expired record, and all that points to it. It must either remove the record from its
 * scope, or keep it for another term with state_touch(). It may remove other records too, but may
 * neither emit nor create or drop a scope. */
typedef void (*ExpireRecord)(Operator *self, StateScope *scope, void *record);

/* In open() only. Before each step the runtime then hands the table's expired records to `expire`,
 * so the operator never sees one. A `ttl_ms` of 0 means never, and costs nothing. The table's codec
 * must decode no more bytes than it encoded, since the time of writing is stored after them. */
void operator_expire_table(Operator *self, StateTable *table, int64_t ttl_ms, ExpireRecord expire);

/* For describe_state(): "kept for ever", or "kept for 2 h after its last change". */
void expiry_describe(int64_t ttl_ms, Buffer *text);

/* The rest is for the worker. */

typedef struct ExpiringTable {
    Operator *owner;
    StateTable *table;
    ExpireRecord expire;
} ExpiringTable;

/* Returns whether any record expired. */
bool expiring_table_begin_step(const ExpiringTable *expiring);
/* Has a step run when more records expire, so that an idle job frees them too. */
void expiring_table_end_step(const ExpiringTable *expiring);
