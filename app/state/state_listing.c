#include "app/state/state_listing.h"

#include "app/state/entry_json.h"
#include "app/state/state_tables.h"
#include "runtime/checkpoint/savepoint.h"
#include "runtime/data/value_text.h"
#include "runtime/text/json_values.h"

#include <inttypes.h>
#include <jansson.h>

typedef struct Size {
    uint64_t entries;
    uint64_t bytes; /* Of keys and values, uncompressed. */
} Size;

typedef struct ListedSplit {
    const char *name;
    json_t *fields;
} ListedSplit;

typedef LIST(ListedSplit) ListedSplits;

typedef struct Listing {
    Arena *arena;
    StateTables known;
    Size *sizes;          /* Per known table. */
    ListedSplits *splits; /* Per item. */
    Buffer scratch;
} Listing;

const char *size_text(Arena *arena, uint64_t bytes) {
    static const char *const units[] = {"KB", "MB", "GB", "TB"};
    if (bytes < KIB) {
        return arena_printf(arena, "%" PRIu64 " B", bytes);
    }
    double amount = (double)bytes / KIB;
    size_t unit = 0;
    for (; amount >= KIB && unit + 1 < COUNT_OF(units); unit++) {
        amount /= KIB;
    }
    return arena_printf(arena, "%.1f %s", amount, units[unit]);
}

static json_t *take_scratch(Listing *listing) {
    json_t *value =
        json_loadb(listing->scratch.data, listing->scratch.length, JSON_DECODE_ANY, NULL);
    listing->scratch.length = 0;
    return value;
}

static bool count_entry(void *context, ScopeAddress address, const DeltaEntry *entry,
                        Error *error) {
    Listing *listing = context;
    const KnownTable *table = state_tables_find(&listing->known, address.table);
    if (table == NULL) {
        return true;
    }
    Size *size = &listing->sizes[table - listing->known.tables.items];
    size->entries++;
    size->bytes += entry->key.length + entry->value.length;
    if (listing->known.manifest.items.items[table->item].kind == ITEM_SOURCE) {
        entry_write_value(&table->layout, entry->value, listing->arena, &listing->scratch);
        const ListedSplit split = {arena_string(listing->arena, entry->key), take_scratch(listing)};
        ARENA_PUSH(listing->arena, &listing->splits[table->item], split);
    }
    return true;
}

static int compare_splits(const void *a, const void *b) {
    return strverscmp(((const ListedSplit *)a)->name, ((const ListedSplit *)b)->name);
}

static json_t *list_splits(const Listing *listing, ListedSplits *splits) {
    LIST_SORT(splits, compare_splits);
    json_t *list = json_array();
    for (size_t i = 0; i < splits->count; i++) {
        json_t *split = json_pack("{s:o}", "split", json_text(splits->items[i].name));
        json_object_update_new(split, splits->items[i].fields);
        json_array_append_new(list, split);
    }
    return list;
}

static json_t *size_of(Size size) {
    return json_pack("{s:I, s:I}", "entries", (json_int_t)size.entries, "bytes",
                     (json_int_t)size.bytes);
}

static void add_sizes(const Listing *listing, size_t index, json_t *object) {
    json_t *tables = json_object();
    Size total = {0};
    for (size_t i = 0; i < listing->known.tables.count; i++) {
        const KnownTable *table = &listing->known.tables.items[i];
        if (table->item == index) {
            json_object_set_new(tables, table->name, size_of(listing->sizes[i]));
            total.entries += listing->sizes[i].entries;
            total.bytes += listing->sizes[i].bytes;
        }
    }
    json_object_update_new(object, size_of(total));
    json_object_set_new(object, "tables", tables);
}

static json_t *list_item(const Listing *listing, size_t index) {
    static const char *const kinds[] = {"source", "operator", "sink"};
    const ManifestItem *item = &listing->known.manifest.items.items[index];
    const char *name = manifest_numbered_name(listing->arena, item->meaning, item->number);
    json_t *object = json_pack("{s:I, s:s, s:o, s:o}", "operator", (json_int_t)index + 1, "kind",
                               kinds[item->kind], "title", json_text(item->title), "state_name",
                               json_text(name));
    add_sizes(listing, index, object);
    if (item->kind == ITEM_SOURCE) {
        json_object_set_new(object, "unit", json_text(item->unit));
        json_object_set_new(object, "splits", list_splits(listing, &listing->splits[index]));
    }
    return object;
}

static const char *status_of(const Snapshot *snapshot) {
    if (savepoint_exists(snapshot->name)) {
        return "savepoint";
    }
    if (snapshot->last.is_finished) {
        return "finished";
    }
    if (snapshot->is_running) {
        return "running";
    }
    return snapshot->is_published ? "stopped" : "not stopped cleanly";
}

static json_t *list_job(Listing *listing, const Snapshot *snapshot) {
    json_t *items = json_array();
    for (size_t i = 0; i < listing->known.manifest.items.count; i++) {
        json_array_append_new(items, list_item(listing, i));
    }
    entry_write_time(snapshot->last.cut_at_ms, &listing->scratch);
    return json_pack("{s:o, s:s, s:I, s:o, s:o}", "job",
                     json_text(listing->known.manifest.job_name), "status", status_of(snapshot),
                     "checkpoint", (json_int_t)snapshot->last.id, "taken_at", take_scratch(listing),
                     "operators", items);
}

static const char *string_at(const json_t *object, const char *key) {
    const char *text = json_text_at(object, key);
    return text == NULL ? "" : text;
}

static void write_split(const json_t *split, const char *unit, Buffer *text) {
    buffer_printf(text, "     %s: %s %lld", string_at(split, "split"), unit,
                  json_integer_at(split, "position"));
    if (json_is_true(json_object_get(split, "finished"))) {
        buffer_append_text(text, ", finished");
    } else if (json_is_integer(json_object_get(split, "end"))) {
        buffer_printf(text, " of %lld", json_integer_at(split, "end"));
    }
    if (json_is_string(json_object_get(split, "watermark"))) {
        buffer_printf(text, ", watermark %s", string_at(split, "watermark"));
    }
    buffer_append_char(text, '\n');
}

static void write_size(Arena *arena, const char *name, const json_t *size, Buffer *text) {
    const json_int_t entries = json_integer_at(size, "entries");
    buffer_printf(text, "     %s: %lld %s, %s\n", name, entries, entries == 1 ? "entry" : "entries",
                  size_text(arena, (uint64_t)json_integer_at(size, "bytes")));
}

static void write_item(Arena *arena, const json_t *item, Buffer *text) {
    buffer_printf(text, "#%lld %s\n", json_integer_at(item, "operator"), string_at(item, "title"));
    const json_t *splits = json_object_get(item, "splits");
    for (size_t i = 0; i < json_array_size(splits); i++) {
        write_split(json_array_get(splits, i), string_at(item, "unit"), text);
    }
    if (strcmp(string_at(item, "kind"), "operator") != 0) {
        return;
    }
    const char *name = NULL;
    json_t *size = NULL;
    json_object_foreach(json_object_get(item, "tables"), name, size) {
        write_size(arena, name, size, text);
    }
}

static void write_job(Arena *arena, const json_t *job, Buffer *text) {
    buffer_printf(text, "Job %s (%s), checkpoint %lld of %s UTC\n", string_at(job, "job"),
                  string_at(job, "status"), json_integer_at(job, "checkpoint"),
                  string_at(job, "taken_at"));
    const json_t *items = json_object_get(job, "operators");
    for (size_t i = 0; i < json_array_size(items); i++) {
        write_item(arena, json_array_get(items, i), text);
    }
}

bool state_listing_write(Arena *arena, Snapshot *snapshot, bool as_json, Buffer *text,
                         Error *error) {
    Listing listing = {arena};
    TRY(state_tables_read(arena, snapshot->last.manifest, &listing.known, error));
    listing.sizes = ARENA_NEW(arena, Size, listing.known.tables.count);
    listing.splits = ARENA_NEW(arena, ListedSplits, listing.known.manifest.items.count);
    const bool succeeded = snapshot_scan(snapshot, count_entry, &listing, error);
    /* It takes over the splits, so it is made even after a failure. */
    json_t *job = list_job(&listing, snapshot);
    if (as_json) {
        char *dumped = memory_checked(json_dumps(job, JSON_INDENT(2)));
        buffer_printf(text, "%s\n", dumped);
        free(dumped);
    } else {
        write_job(arena, job, text);
    }
    json_decref(job);
    buffer_free(&listing.scratch);
    return succeeded;
}
