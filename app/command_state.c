#include "app/commands.h"

#include "app/state/entry_json.h"
#include "app/state/state_listing.h"
#include "app/state/state_place.h"
#include "app/state/state_tables.h"
#include "runtime/base/files.h"
#include "runtime/text/json_text.h"

#include <unistd.h>

#define FLUSH_BYTES (64 * KIB)

typedef struct Dump {
    StateTables known;
    size_t only_item; /* Counted from 1, or 0 for all. */
    Arena scratch;
    Buffer *text;
} Dump;

static bool flush(Buffer *text, Error *error) {
    TRY(file_write(STDOUT_FILENO, "standard output", buffer_slice(text), error));
    text->length = 0;
    return true;
}

static bool dump_entry(void *context, ScopeAddress address, const DeltaEntry *entry, Error *error) {
    Dump *dump = context;
    Buffer *text = dump->text;
    const KnownTable *table = state_tables_find(&dump->known, address.table);
    if (table == NULL || (dump->only_item != 0 && dump->only_item != table->item + 1)) {
        return true;
    }
    arena_reset(&dump->scratch);
    buffer_printf(text, "{\"operator\":%zu,\"table\":", table->item + 1);
    json_write_text(text, slice_of(table->name));
    if (table->layout.scope.count > 0) {
        buffer_append_text(text, ",\"scope\":");
        entry_write_scope(&table->layout, address.scope, &dump->scratch, text);
    }
    buffer_append_text(text, ",\"key\":");
    entry_write_key(&table->layout, entry->key, &dump->scratch, text);
    buffer_append_text(text, ",\"value\":");
    entry_write_value(&table->layout, entry->value, &dump->scratch, text);
    buffer_append_text(text, "}\n");
    return text->length < FLUSH_BYTES || flush(text, error);
}

static bool dump_entries(Arena *arena, const Arguments *arguments, Snapshot *snapshot, Buffer *text,
                         Error *error) {
    Dump dump = {.only_item = (size_t)arguments->operator_number, .text = text};
    TRY(state_tables_read(arena, snapshot->last.manifest, &dump.known, error));
    if (dump.only_item > dump.known.manifest.items.count) {
        error_set(error, ERROR_SQL, "there is no operator %zu in %s", dump.only_item,
                  snapshot->name);
        return error_hint(error, "`weir state` lists the operators with their numbers.");
    }
    const bool succeeded = snapshot_scan(snapshot, dump_entry, &dump, error);
    arena_free(&dump.scratch);
    return succeeded;
}

bool command_state(Arena *arena, const Arguments *arguments, const Script *script, Error *error) {
    const bool dumps = arguments->wants_dump || arguments->operator_number != 0;
    const bool as_json = strcmp(arguments->result_style, "json") == 0;
    if (strcmp(arguments->result_style, "csv") == 0) {
        return error_set(error, ERROR_SQL, "`weir state` prints a table or JSON, and no CSV");
    }
    Snapshot snapshot;
    Buffer text = {0};
    const bool succeeded = state_place_take(arena, arguments, script, &snapshot, error) &&
                           (dumps ? dump_entries(arena, arguments, &snapshot, &text, error)
                                  : state_listing_write(arena, &snapshot, as_json, &text, error)) &&
                           flush(&text, error);
    buffer_free(&text);
    snapshot_free(&snapshot);
    return succeeded;
}
