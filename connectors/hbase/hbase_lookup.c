/* Makes a table's rows from the cells that the gateway sends. */
#include "connectors/hbase/hbase_bytes.h"
#include "connectors/hbase/hbase_multiget.h"
#include "runtime/text/base64.h"
#include "runtime/text/json_values.h"

typedef struct HbaseLookup {
    const TableAccess *access;
    const HbaseConfig *config;
    Multiget *multiget;
    json_t *column_numbers; /* By their names in base64. */
} HbaseLookup;

/* It has a row for every key, until those that were found are picked out. */
typedef struct Answer {
    Arena *arena;
    Batch rows;
    Vector **targets;    /* Per column of the table; NULL if the job does not read it. */
    json_t *key_numbers; /* By their bytes in base64. */
    uint8_t *is_found;
    Faults faults;
} Answer;

static bool hbase_check_keys(const LookupContext *context, Error *error) {
    const Table *table = context->access->table;
    const HbaseConfig *config = table->config;
    return (context->key_count == 1 && context->key_fields[0] == config->key_field) ||
           error_at(error, table->position,
                    "the hbase table %s can only be looked up by its row key, \"%s\"", table->name,
                    table->row->fields[config->key_field].name);
}

static LookupPolicy hbase_policy(const Table *table) {
    return lookup_options_policy(&((const HbaseConfig *)table->config)->lookup);
}

static bool hbase_open(const LookupContext *context, const Patience *patience, void **client,
                       Error *error) {
    const Table *table = context->access->table;
    HbaseLookup *lookup = *client = MEMORY_NEW(HbaseLookup, 1);
    *lookup = (HbaseLookup){context->access, table->config, .column_numbers = json_object()};
    for (size_t i = 0; i < lookup->config->columns.count; i++) {
        json_object_set_new(lookup->column_numbers, lookup->config->columns.items[i].encoded,
                            json_integer((json_int_t)i));
    }
    return hbase_multiget_open(table, patience, &lookup->multiget, error);
}

static void hbase_close(void *client) {
    HbaseLookup *lookup = client;
    hbase_multiget_close(lookup->multiget);
    json_decref(lookup->column_numbers);
    free(lookup);
}

static Vector *find_target(const HbaseLookup *lookup, const HbaseColumn *column, Vector *read) {
    const Field *declared = &lookup->access->table->row->fields[column->family];
    size_t family = 0;
    size_t qualifier = 0;
    const bool is_read =
        type_find_field(lookup->access->row, declared->name, &family) &&
        type_find_field(read[family].type, declared->type->fields[column->qualifier].name,
                        &qualifier);
    return is_read ? &read[family].children[qualifier] : NULL;
}

static Answer start_answer(const HbaseLookup *lookup, Arena *arena, const Batch *keys) {
    const Type *row = lookup->access->row;
    const size_t count = keys->row_count;
    const Answer answer = {
        .arena = arena,
        .rows = {count, row->field_count, ARENA_ARRAY(arena, Vector, row->field_count)},
        .targets = ARENA_ARRAY(arena, Vector *, lookup->config->columns.count),
        .key_numbers = json_object(),
        .is_found = arena_zeroed(arena, count),
        .faults = {arena, count},
    };
    for (size_t i = 0; i < row->field_count; i++) {
        Vector *column = &answer.rows.columns[i];
        *column = keys->columns[0];
        if (row->fields[i].type->kind == TYPE_ROW) {
            *column = vector_all_null(arena, row->fields[i].type, count);
            column->nulls = NULL;
        }
    }
    for (size_t i = 0; i < lookup->config->columns.count; i++) {
        answer.targets[i] =
            find_target(lookup, &lookup->config->columns.items[i], answer.rows.columns);
    }
    return answer;
}

static const Slice *encode_keys(Answer *answer, const Batch *keys) {
    Slice *encoded = ARENA_ARRAY(answer->arena, Slice, keys->row_count);
    for (size_t key = 0; key < keys->row_count; key++) {
        char *room = arena_bytes(answer->arena, HBASE_SCALAR_BYTES);
        encoded[key] = hbase_bytes_write(&keys->columns[0], key, room);
        char *text = arena_bytes(answer->arena, base64_length(encoded[key].length) + 1);
        *base64_write(text, encoded[key]) = '\0';
        json_object_set_new_nocheck(answer->key_numbers, text, json_integer((json_int_t)key));
    }
    return encoded;
}

static bool stands_for_null(const HbaseConfig *config, const Type *type, Slice bytes) {
    if (type->not_null && type_layout(type) == LAYOUT_STRING) {
        return false;
    }
    return type_is_text(type) ? slice_equal(bytes, slice_of(config->null_text)) : bytes.length == 0;
}

/* These return whether the JSON is as the gateway writes it. */
static bool read_cell(const HbaseLookup *lookup, const json_t *cell, size_t key, Answer *answer) {
    const char *name = json_text_at(cell, "column");
    const char *text = json_text_at(cell, "$");
    TRY(name != NULL && text != NULL);
    const json_t *number = json_object_get(lookup->column_numbers, name);
    if (number == NULL) {
        return true;
    }
    answer->is_found[key] = true;
    const size_t column = (size_t)json_integer_value(number);
    Vector *target = answer->targets[column];
    Slice bytes = {0};
    TRY(target == NULL || base64_parse(answer->arena, slice_of(text), &bytes));
    if (target == NULL || stands_for_null(lookup->config, target->type, bytes)) {
        return true;
    }
    const char *fault = hbase_bytes_read(answer->arena, bytes, target, key);
    target->nulls[key] = fault != NULL;
    if (fault != NULL) {
        faults_add(&answer->faults, key, lookup->config->columns.items[column].name, fault);
    }
    return true;
}

/* Rows that are missing are left out, so each is matched by its key. */
static bool read_row(const HbaseLookup *lookup, const json_t *row, Answer *answer) {
    const json_t *number = json_object_get(answer->key_numbers, json_text_at(row, "key"));
    const json_t *cells = json_object_get(row, "Cell");
    TRY(number != NULL);
    for (size_t i = 0; i < json_array_size(cells); i++) {
        TRY(read_cell(lookup, json_array_get(cells, i), (size_t)json_integer_value(number),
                      answer));
    }
    return true;
}

static bool read_reply(const HbaseLookup *lookup, Slice reply, Answer *answer, Error *error) {
    json_t *parsed = json_loadb(reply.data, reply.length, 0, NULL);
    const json_t *rows = json_object_get(parsed, "Row");
    bool is_sound = json_is_array(rows);
    for (size_t i = 0; is_sound && i < json_array_size(rows); i++) {
        is_sound = read_row(lookup, json_array_get(rows, i), answer);
    }
    json_decref(parsed);
    return is_sound || error_set(error, ERROR_REFUSED, "these are not the rows asked for: %s",
                                 fault_quote(answer->arena, reply));
}

static void finish_answer(const Answer *answer, Decoded *found) {
    uint32_t *keys = ARENA_ARRAY(answer->arena, uint32_t, answer->rows.row_count);
    size_t count = 0;
    for (size_t key = 0; key < answer->rows.row_count; key++) {
        keys[count] = (uint32_t)key;
        count += answer->is_found[key];
    }
    found->batch = batch_gather(answer->arena, &answer->rows, keys, count);
    found->batch.origin.record_of_row = keys;
    faults_report(&answer->faults, found);
}

static bool hbase_fetch(void *client, Arena *arena, const Batch *keys, Decoded *found,
                        Error *error) {
    const HbaseLookup *lookup = client;
    Answer answer = start_answer(lookup, arena, keys);
    MultigetReplies replies = {0};
    bool succeeded = hbase_multiget_fetch(lookup->multiget, encode_keys(&answer, keys),
                                          keys->row_count, &answer.faults, &replies, error);
    for (size_t i = 0; succeeded && i < replies.count; i++) {
        succeeded = read_reply(lookup, replies.items[i], &answer, error);
    }
    json_decref(answer.key_numbers);
    if (succeeded) {
        finish_answer(&answer, found);
    }
    return succeeded;
}

const LookupType hbase_lookup = {
    .check_keys = hbase_check_keys,
    .policy = hbase_policy,
    .open = hbase_open,
    .fetch = hbase_fetch,
    .close = hbase_close,
};
