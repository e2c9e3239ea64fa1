#include "connectors/formats/json_group.h"

/* Deeper objects are left to the reader of single records, which limits the depth. */
#define MOST_DEPTH 16
/* Costs, in comparisons with a lead: of parsing a leader's lead and starting the passes, and of
 * looking a member up. Reading in step is given up once the leads that some records missed have
 * cost MOST_EXTRA_COST more than looking every member up would have. */
#define LEADER_COST 32
#define LOOK_UP_COST 4
#define MOST_EXTRA_COST 256
/* After objects that were soon out of step, those of so many groups are not tried in step. */
#define UNORDERED_VISITS 31
/* If one string of a field is shorter than this, most are likely to fit in 32 bytes. */
#define SHORT_STRING_BYTES 26

/* The objects at one place in the records. */
typedef struct Objects {
    JsonKeys *keys;
    size_t depth;       /* Of their members' values. */
    RecordSet open;     /* The records whose object has not ended. */
    RecordSet unopened; /* Those of them whose cursor is still at the brace. */
} Objects;

/* The next member of one record. */
typedef struct Lead {
    Slice bytes;
    const JsonField *field; /* NULL if the bytes end the object. */
} Lead;

static bool read_objects(JsonGroup *group, JsonKeys *keys, RecordSet records, size_t depth);

/* Returns the cursor as an offset into the record. */
static size_t turn_to(JsonGroup *group, size_t record) {
    json_record_turn_to(group->single, group->records, group->first_record + record);
    return (size_t)(group->cursors.at[record] - group->single->reader.text.bytes);
}

static bool read_singly(JsonGroup *group, const JsonField *field, RecordSet records, size_t offset,
                        size_t depth) {
    JsonRecordReader *single = group->single;
    FOR_EACH_RECORD(record, records) {
        const size_t at = turn_to(group, record) + offset;
        const size_t end =
            json_record_read_value(single, field, at, group->first_row + record, depth);
        TRY(end <= single->reader.text.length);
        group->cursors.at[record] = single->reader.text.bytes + end;
    }
    return true;
}

/* The pass for values like this one, or NULL. */
static JsonValuePass *pass_for(const JsonPasses *passes, const char *value) {
    switch (value[0]) {
    case '"': {
        const size_t length = bits_first_or_last(bits_of_stops(value + 1));
        return length < SHORT_STRING_BYTES && value[1 + length] == '"' ? passes->short_strings
                                                                       : passes->long_strings;
    }
    case 'n':
        return passes->nulls;
    case 't':
    case 'f':
        return passes->booleans;
    default:
        break;
    }
    if (!json_starts_number(value[0])) {
        return NULL;
    }
    const char after_digits = value[bits_first_or_last(bits_of_non_digits(value))];
    return after_digits == ',' || after_digits == '}' ? passes->naturals : passes->decimals;
}

static RecordSet match_bytes(const JsonGroup *group, RecordSet records, Slice bytes) {
    for (size_t at = 0; at < bytes.length && records != 0; at += BITS_BYTES) {
        const Slice piece = {bytes.data + at, MIN(bytes.length - at, BITS_BYTES)};
        records = group->passes->match(&group->cursors, records, at, piece);
    }
    return records;
}

/* A ROW's key that is repeated must clear what it held before, which a group does not do. */
static bool meet_row(const JsonGroup *group, JsonKeys *keys, RecordSet records) {
    if (keys->group_number != group->number) {
        keys->group_number = group->number;
        keys->records_met = 0;
    }
    TRY((keys->records_met & records) == 0);
    keys->records_met |= records;
    return true;
}

/* Returns the records whose value it has read. `lead` points into one of the records. */
static RecordSet run_pass(JsonGroup *group, JsonValuePass *pass, const JsonField *field, Slice lead,
                          RecordSet records) {
    const bool is_long = lead.length > BITS_BYTES;
    const JsonValues values = {
        .cursors = &group->cursors,
        .offset = lead.length,
        .lead = {lead.data, is_long ? 0 : lead.length},
        .cells =
            field->row_mask != 0 ? field->column->cells + group->first_row : group->spare_cells,
        .wanted = field->row_mask,
        .arena = group->single->reader.arena,
    };
    const RecordSet tried = is_long ? match_bytes(group, records, lead) : records;
    return tried & ~pass(&values, tried);
}

/* The cursors are at the braces. */
static bool read_rows(JsonGroup *group, const JsonField *field, RecordSet records, size_t depth) {
    if (record_set_count(records) < JSON_GROUP_LEAST_RECORDS || depth >= MOST_DEPTH) {
        return read_singly(group, field, records, 0, depth);
    }
    return read_objects(group, field->keys != NULL ? field->keys : group->unwanted_keys, records,
                        depth + 1);
}

/* Reads the leader's value, and those of `*records` that have its lead and are like it. Takes them
 * out of `*records`. */
static bool read_alike(JsonGroup *group, const JsonField *field, size_t leader, size_t lead_length,
                       RecordSet *records, size_t depth) {
    const Slice lead = {group->cursors.at[leader], lead_length};
    if (lead.data[lead.length] == '{' && (field->keys != NULL || field->row_mask == 0)) {
        const RecordSet opened = run_pass(group, group->passes->openings, field, lead, *records);
        *records &= ~opened;
        return read_rows(group, field, opened, depth);
    }
    JsonValuePass *pass = pass_for(group->passes, lead.data + lead.length);
    if (pass == NULL) {
        const RecordSet alike = match_bytes(group, *records, (Slice){lead.data, lead.length + 1});
        *records &= ~alike;
        return alike != 0 && read_singly(group, field, alike, lead.length, depth);
    }
    const RecordSet read = run_pass(group, pass, field, lead, *records);
    *records &= ~read & ~record_set_of(leader);
    return read_singly(group, field, record_set_of(leader) & ~read, lead.length, depth);
}

/* Reads the member in those of `*records` that have the leader's lead, and leaves only them. */
ALWAYS_INLINE bool read_member(JsonGroup *group, Lead lead, size_t leader, RecordSet *records,
                               size_t depth) {
    const JsonField *field = lead.field;
    RecordSet rest = *records;
    TRY(read_alike(group, field, leader, lead.bytes.length, &rest, depth));
    RecordSet unlike = match_bytes(group, rest, lead.bytes);
    *records &= ~rest | unlike;
    while (unlike != 0) {
        TRY(read_alike(group, field, record_set_first(unlike), lead.bytes.length, &unlike, depth));
    }
    return field->keys == NULL || meet_row(group, field->keys, *records);
}

ALWAYS_INLINE bool parse_lead(JsonGroup *group, const Objects *objects, size_t record, Lead *lead) {
    JsonReader *reader = &group->single->reader;
    const size_t start = turn_to(group, record);
    const bool is_first = (objects->unopened & record_set_of(record)) != 0;
    size_t at = start;
    Slice name;
    const bool is_member = json_read_lead(reader, &reader->text, is_first, &at, &name);
    TRY(at <= reader->text.length);
    *lead = (Lead){{reader->text.bytes + start, at - start},
                   is_member ? &json_keys_find(objects->keys, name)->field : NULL};
    return true;
}

/* Reads members for as long as most records have them in one order. */
static bool read_in_step(JsonGroup *group, Objects *objects) {
    const size_t record_count = record_set_count(objects->open);
    size_t cost = 0;
    size_t match_count = 0;
    RecordSet missed = 0;
    while (objects->open != 0 && cost <= match_count * LOOK_UP_COST + MOST_EXTRA_COST) {
        const size_t leader = record_set_first(missed != 0 ? missed : objects->open);
        const RecordSet peers = objects->unopened & record_set_of(leader)
                                    ? objects->unopened
                                    : objects->open & ~objects->unopened;
        Lead lead;
        TRY(parse_lead(group, objects, leader, &lead));
        RecordSet matched = peers;
        if (lead.field != NULL) {
            TRY(read_member(group, lead, leader, &matched, objects->depth));
        } else {
            matched = run_pass(group, group->passes->leads, &group->unwanted_keys->stranger.field,
                               lead.bytes, peers);
            objects->open &= ~matched;
        }
        objects->unopened &= ~matched;
        missed = objects->open & ~matched;
        if (matched != peers) {
            cost += LEADER_COST + record_set_count(peers) + record_set_count(peers & ~matched);
        }
        match_count += record_set_count(matched);
    }
    if (record_set_count(objects->open) * 2 > record_count) {
        objects->keys->unordered_visits = UNORDERED_VISITS;
    }
    return true;
}

/* For a lead whose spelling is not known, or the end of the object. */
static bool parse_member(JsonGroup *group, Objects *objects, size_t record, JsonMembers *members) {
    Lead lead;
    TRY(parse_lead(group, objects, record, &lead));
    group->cursors.at[record] += lead.bytes.length;
    if (lead.field == NULL) {
        objects->open &= ~record_set_of(record);
        return true;
    }
    members->fields[record] = lead.field;
    members->traits[record] =
        json_field_traits(lead.field) | json_value_traits(lead.bytes.data[lead.bytes.length]);
    if (!json_is_space(lead.bytes.data[0])) {
        json_spellings_learn(objects->keys->spellings, slice_skip(lead.bytes, 1), lead.field);
    }
    return true;
}

/* Passes the closing braces that the cursors are at. Returns the other records. */
static RecordSet end_objects(JsonGroup *group, Objects *objects, RecordSet records) {
    JsonCursors *cursors = &group->cursors;
    RecordSet ended = 0;
    FOR_EACH_RECORD(record, records) {
        const char *at = cursors->at[record];
        const bool has_ended = (at < cursors->ends[record]) & (*at == '}');
        cursors->at[record] = at + has_ended;
        ended |= (RecordSet)has_ended << record;
    }
    objects->open &= ~ended;
    return records & ~ended;
}

/* Moves the cursors to their next values, or past the ends of their objects. */
static bool find_members(JsonGroup *group, Objects *objects, RecordSet records,
                         JsonMembers *members) {
    JsonCursors *cursors = &group->cursors;
    const JsonSpellings *spellings = objects->keys->spellings;
    const RecordSet opened = records & ~objects->unopened;
    /* Objects tend to have equally many members, and so to end together. */
    const bool is_ending = opened != 0 && *cursors->at[record_set_first(opened)] == '}';
    RecordSet rest = is_ending ? end_objects(group, objects, opened) : opened;
    rest = group->passes->look_up(cursors, rest, spellings, ',', members);
    rest = end_objects(group, objects, rest);
    if (objects->unopened != 0) {
        rest |= group->passes->look_up(cursors, objects->unopened, spellings, '{', members);
    }
    FOR_EACH_RECORD(record, rest) {
        TRY(parse_member(group, objects, record, members));
    }
    objects->unopened = 0;
    return true;
}

ALWAYS_INLINE RecordSet having(const JsonMembers *members, JsonTrait trait) {
    RecordSet records = 0;
    for (size_t first = 0; first < JSON_GROUP_RECORDS; first += sizeof(TextLanes)) {
        const TextLanes traits = text_load((const char *)members->traits + first);
        records |= (RecordSet)lanes_high_bits((TextLanes)((traits & (uint8_t)trait) != 0)) << first;
    }
    return records;
}

/* Reads the members of one field after another. */
static bool read_by_field(JsonGroup *group, const JsonMembers *members, RecordSet records,
                          size_t depth) {
    while (records != 0) {
        const JsonField *field = members->fields[record_set_first(records)];
        RecordSet alike = 0;
        FOR_EACH_RECORD(record, records) {
            alike |= (RecordSet)(members->fields[record] == field) << record;
        }
        records &= ~alike;
        TRY(read_member(group, (Lead){.field = field}, record_set_first(alike), &alike, depth));
    }
    return true;
}

/* Runs the pass that the first value calls for, until none is left. Returns the records whose
 * values no pass takes. */
static RecordSet read_scalars(const JsonGroup *group, const JsonValues *values, RecordSet records) {
    RecordSet rest = 0;
    while (records != 0) {
        const size_t first = record_set_first(records);
        JsonValuePass *pass = pass_for(group->passes, group->cursors.at[first]);
        records = pass == NULL ? records : pass(values, records);
        rest |= records & record_set_of(first);
        records &= ~record_set_of(first);
    }
    return rest;
}

/* Reads members of different fields together. Those of a ROW are null. */
static bool read_mixed(JsonGroup *group, const JsonMembers *members, RecordSet records,
                       size_t depth) {
    const JsonValues values = {
        .cursors = &group->cursors,
        .lead = {group->records[group->first_record].data, 0},
        .cells = group->spare_cells,
        .wanted = having(members, JSON_IS_WANTED),
        .arena = group->single->reader.arena,
    };
    const RecordSet strings = records & having(members, JSON_HOLDS_STRING);
    const RecordSet nulls = records & having(members, JSON_HOLDS_NULL);
    const RecordSet rest = group->passes->long_strings(&values, strings) |
                           group->passes->nulls(&values, nulls) |
                           read_scalars(group, &values, records & ~strings & ~nulls);
    const size_t first_row = group->first_row;
    /* As in meet_row(). */
    FOR_EACH_RECORD(record, nulls & having(members, JSON_IS_ROW)) {
        TRY(members->fields[record]->column->cells[first_row + record].kind != CELL_NESTED);
    }
    FOR_EACH_RECORD(record, records & ~rest & values.wanted) {
        members->fields[record]->column->cells[first_row + record] = values.cells[record];
    }
    return read_by_field(group, members, rest, depth);
}

/* A record that has come to a ROW's object waits until all have, so that they can enter it
 * together. */
static bool read_in_any_order(JsonGroup *group, Objects *objects) {
    if (objects->keys->spellings == NULL) {
        objects->keys->spellings = json_spellings_create(objects->keys->arena);
    }
    JsonMembers members;
    memset(members.traits, 0, sizeof(members.traits));
    RecordSet waiting = 0;
    while (objects->open != 0) {
        if (objects->open != waiting) {
            TRY(find_members(group, objects, objects->open & ~waiting, &members));
            waiting =
                objects->open & having(&members, JSON_IS_ROW) & ~having(&members, JSON_HOLDS_NULL);
            TRY(read_mixed(group, &members, objects->open & ~waiting, objects->depth));
        } else {
            TRY(read_by_field(group, &members, waiting, objects->depth));
            waiting = 0;
        }
    }
    return true;
}

static bool read_objects(JsonGroup *group, JsonKeys *keys, RecordSet records, size_t depth) {
    Objects objects = {keys, depth, records, records};
    if (keys->unordered_visits > 0) {
        keys->unordered_visits--;
    } else {
        TRY(read_in_step(group, &objects));
    }
    return objects.open == 0 || read_in_any_order(group, &objects);
}

static bool are_at_ends(JsonGroup *group, size_t count) {
    for (size_t record = 0; record < count; record++) {
        if (UNLIKELY(group->cursors.at[record] != group->cursors.ends[record])) {
            const size_t at = turn_to(group, record);
            const JsonText *text = &group->single->reader.text;
            TRY(json_skip_space(text, at) == text->length);
        }
    }
    return true;
}

bool json_group_read(JsonGroup *group, const Slice *records, size_t first, size_t count) {
    const JsonField *rows = group->single->rows;
    group->number++;
    group->records = records;
    group->first_record = first;
    group->first_row = rows->column->element_count;
    for (size_t record = 0; record < count; record++) {
        const Slice text = records[first + record];
        group->cursors.at[record] = text.data;
        group->cursors.ends[record] = text.data + text.length;
        const size_t row = cells_add_element(rows->column, first + record);
        rows->children->column->cells[row].kind = CELL_NESTED;
    }
    const RecordSet all = count < JSON_GROUP_RECORDS ? low_bits(count) : UINT64_MAX;
    if (read_rows(group, rows->children, all, 0) && are_at_ends(group, count)) {
        return true;
    }
    cells_take_back(rows->column, first);
    return false;
}
