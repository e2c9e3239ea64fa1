#include "runtime/state/shedding.h"

#include "runtime/state/table_parts.h"

Shedding state_shedding_begin(StateScope *scope) {
    const ColdScope *cold = scope->cold;
    return cold == NULL ? (Shedding){scope}
                        : (Shedding){scope, cold->absent.records.count, cold->owners.records.count};
}

bool state_shedding_write(Shedding *shedding, Error *error) {
    StateScope *scope = shedding->scope;
    StateSet *set = scope->table->set;
    Delta delta = {0};
    scope_write_delta(scope, &delta);
    bool succeeded = true;
    for (size_t i = 0; succeeded && i < delta.sections.count; i++) {
        succeeded = spill_file_append(&set->shed, delta.sections.items[i], error);
    }
    delta_free(&delta);
    state_set_prepare_filter(set);
    scope->is_shedding = succeeded;
    scope->table->has_shed = true;
    return succeeded;
}

/* An eviction puts only those that are still in memory into the filter. */
void scope_note_shed(StateScope *scope, const void *record) {
    const uint64_t probe =
        owner_filter_probe(owner_filter_seed(scope_address(scope)), record_head(record)->key_group,
                           record_owner_hash(scope, record));
    owner_filter_add(&scope->table->set->filter, probe);
}

void state_shedding_end(Shedding *shedding) {
    StateScope *scope = shedding->scope;
    scope->is_shedding = false;
    if (scope->cold != NULL) {
        hash_table_truncate(&scope->cold->absent, shedding->absent_count);
        hash_table_truncate(&scope->cold->owners, shedding->owner_count);
    }
}
