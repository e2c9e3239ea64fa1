/* A packed document is its head, the text, padding, and the root's keys. */
#include "operators/expr/json/document.h"

#include "runtime/base/error.h"
#include "runtime/text/text_search.h"

#include <ctype.h>

#define SCAN_PADDING_BYTES (SCAN_BLOCK_BYTES + 1)
/* An object whose members are shorter than this on average gets no list of keys. */
#define LEAST_MEMBER_BYTES 6

typedef struct PackedHead {
    uint32_t length;
    uint32_t root;
} PackedHead;

static JsonReader reader_of(Arena *arena, JsonItem item) {
    return (JsonReader){.text = item.document->text, .arena = arena};
}

ALWAYS_INLINE TextLanes is_control(TextLanes bytes, const void *context) {
    return (TextLanes)(bytes < ' ');
}

/* The formats let a string hold a control character, but the functions do not. */
static bool has_control_in_string(Slice text) {
    TRY(text_has_special(text, is_control, NULL));
    bool is_in_string = false;
    for (size_t at = 0; at < text.length; at++) {
        if (is_in_string && (uint8_t)text.data[at] < ' ') {
            return true;
        }
        is_in_string ^= text.data[at] == '"';
        at += text.data[at] == '\\';
    }
    return false;
}

/* Whether what follows a number or a word sets it apart from the text that is ignored. */
static bool ends_cleanly(const JsonText *text, size_t root, size_t end) {
    const char first = text->bytes[root];
    const uint8_t next = (uint8_t)json_peek(text, end);
    if (json_starts_number(first)) {
        return end == text->length || json_is_space((char)next);
    }
    return !isalpha((uint8_t)first) || !(isalnum(next) || next == '_' || next >= 0x80);
}

/* Steps over the root object, and notes where its keys are while there is room. */
static size_t skip_root_object(JsonReader *reader, size_t at, char *keys, size_t most_keys,
                               size_t *key_count) {
    const JsonText text = reader->text;
    size_t count = 0;
    for (; json_next_item(reader, &text, &at, count == 0, '}'); count++) {
        if (count < most_keys) {
            memcpy(keys + count * sizeof(uint32_t), &(uint32_t){(uint32_t)at}, sizeof(uint32_t));
        }
        Slice name;
        at = json_skip_value(reader, json_read_key(reader, &text, at, &name), 1);
    }
    *key_count = count <= most_keys ? count : 0;
    return at;
}

Slice json_document_pack(Arena *arena, Slice text) {
    if (text.length >= JSON_FAILED) {
        text.length = 0;
    }
    const size_t most_keys = text.length / LEAST_MEMBER_BYTES;
    const size_t keys_offset = sizeof(PackedHead) + text.length + SCAN_PADDING_BYTES;
    char *packed = arena_alloc(arena, keys_offset + most_keys * sizeof(uint32_t));
    char *copy = packed + sizeof(PackedHead);
    memset(bytes_copy(copy, text.data, text.length), 0, SCAN_PADDING_BYTES);

    JsonReader reader = {.text = {copy, text.length}, .arena = arena};
    const size_t root = json_skip_space(&reader.text, 0);
    size_t key_count = 0;
    const size_t end =
        json_peek(&reader.text, root) == '{'
            ? skip_root_object(&reader, root, packed + keys_offset, most_keys, &key_count)
            : json_skip_value(&reader, root, 0);
    const bool is_valid = reader.expected == NULL && ends_cleanly(&reader.text, root, end) &&
                          !has_control_in_string((Slice){copy, end});
    *(PackedHead *)packed = (PackedHead){(uint32_t)text.length, is_valid ? root : JSON_FAILED};
    return (Slice){packed, keys_offset + key_count * sizeof(uint32_t)};
}

JsonDocument json_document_unpack(Slice packed) {
    PackedHead head;
    memcpy(&head, packed.data, sizeof(head));
    return (JsonDocument){.text = {packed.data + sizeof(head), head.length},
                          .root = head.root,
                          .keys =
                              slice_skip(packed, sizeof(head) + head.length + SCAN_PADDING_BYTES)};
}

bool json_parse(Arena *arena, Slice text, JsonItem *root) {
    JsonDocument *document = ARENA_ARRAY(arena, JsonDocument, 1);
    *document = json_document_unpack(json_document_pack(arena, text));
    *root = (JsonItem){document, document->root};
    return document->root != JSON_FAILED;
}

Slice json_source(Arena *arena, JsonItem item) {
    JsonReader reader = reader_of(arena, item);
    return (Slice){reader.text.bytes + item.at, json_skip_value(&reader, item.at, 0) - item.at};
}

Slice json_contents(Arena *arena, JsonItem item) {
    if (json_kind(item) != JSON_STRING) {
        return json_source(arena, item);
    }
    JsonReader reader = reader_of(arena, item);
    Slice contents;
    json_read_string(&reader, &item.document->text, item.at, true, &contents);
    return contents;
}

static bool find_listed_member(JsonReader *reader, const JsonDocument *document, Slice name,
                               JsonItem *value) {
    for (size_t end = document->keys.length; end > 0; end -= sizeof(uint32_t)) {
        const size_t key_at = load_u32(document->keys.data + end - sizeof(uint32_t));
        const char first = document->text.bytes[key_at + 1];
        if (name.length > 0 && first != name.data[0] && first != '\\') {
            continue;
        }
        Slice key;
        const size_t at = json_read_key(reader, &document->text, key_at, &key);
        if (slice_equal(key, name)) {
            *value = (JsonItem){document, at};
            return true;
        }
    }
    return false;
}

bool json_find_member(Arena *arena, JsonItem object, Slice name, JsonItem *value) {
    const JsonDocument *document = object.document;
    JsonReader reader = reader_of(arena, object);
    if (object.at == document->root && document->keys.length > 0) {
        return find_listed_member(&reader, document, name, value);
    }
    bool is_found = false;
    size_t at = object.at;
    for (bool is_first = true; json_next_item(&reader, &document->text, &at, is_first, '}');
         is_first = false) {
        Slice key;
        at = json_read_key(&reader, &document->text, at, &key);
        if (slice_equal(key, name)) {
            *value = (JsonItem){document, at};
            is_found = true;
        }
        at = json_skip_value(&reader, at, 0);
    }
    return is_found;
}

/* Stops after `most` of them. Lists them unless `elements` is NULL. Returns how many it saw. */
static size_t walk_elements(Arena *arena, JsonItem array, size_t most, JsonItem *last,
                            JsonItems *elements) {
    JsonReader reader = reader_of(arena, array);
    size_t count = 0;
    size_t at = array.at;
    while (json_next_item(&reader, &array.document->text, &at, count == 0, ']')) {
        *last = (JsonItem){array.document, at};
        if (elements != NULL) {
            ARENA_PUSH(arena, elements, *last);
        }
        if (++count == most) {
            break;
        }
        at = json_skip_value(&reader, at, 0);
    }
    return count;
}

bool json_find_element(Arena *arena, JsonItem array, int64_t index, JsonItem *element) {
    if (index < 0) {
        index += (int64_t)walk_elements(arena, array, SIZE_MAX, element, NULL);
    }
    const size_t count = (size_t)index + 1;
    return index >= 0 && walk_elements(arena, array, count, element, NULL) == count;
}

int json_compare_names(Slice a, Slice b) {
    const size_t shared = MIN(a.length, b.length);
    size_t at = 0;
    while (at < shared && a.data[at] == b.data[at]) {
        at++;
    }
    if (at == shared) {
        return ORDER_OF(a.length, b.length);
    }
    const uint8_t a_byte = (uint8_t)a.data[at];
    const uint8_t b_byte = (uint8_t)b.data[at];
    /* The surrogates of a four-byte character come before U+E000, whose first byte is 0xee. */
    const bool is_reversed = MIN(a_byte, b_byte) >= 0xee && (a_byte >= 0xf0) != (b_byte >= 0xf0);
    return is_reversed ? ORDER_OF(b_byte, a_byte) : ORDER_OF(a_byte, b_byte);
}

static int compare_by_place(const void *a, const void *b) {
    return ORDER_OF(((const JsonMember *)a)->place, ((const JsonMember *)b)->place);
}

static int compare_by_name(const void *a, const void *b) {
    const int order =
        json_compare_names(((const JsonMember *)a)->name, ((const JsonMember *)b)->name);
    return order != 0 ? order : compare_by_place(a, b);
}

JsonMembers json_sorted_members(Arena *arena, JsonItem object) {
    const JsonText *text = &object.document->text;
    JsonReader reader = reader_of(arena, object);
    JsonMembers members = {0};
    size_t at = object.at;
    while (json_next_item(&reader, text, &at, members.count == 0, '}')) {
        Slice name;
        at = json_read_key(&reader, text, at, &name);
        ARENA_PUSH(arena, &members, (JsonMember){name, {object.document, at}, at});
        at = json_skip_value(&reader, at, 0);
    }
    LIST_SORT(&members, compare_by_name);
    size_t kept = 0;
    for (size_t i = 0; i < members.count; i++) {
        if (kept > 0 && slice_equal(members.items[kept - 1].name, members.items[i].name)) {
            members.items[kept - 1].value = members.items[i].value;
        } else {
            members.items[kept++] = members.items[i];
        }
    }
    members.count = kept;
    return members;
}

JsonItems json_children(Arena *arena, JsonItem item) {
    JsonItems children = {0};
    if (json_kind(item) == JSON_ARRAY) {
        JsonItem last;
        walk_elements(arena, item, SIZE_MAX, &last, &children);
    } else if (json_kind(item) == JSON_OBJECT) {
        JsonMembers members = json_sorted_members(arena, item);
        LIST_SORT(&members, compare_by_place);
        for (size_t i = 0; i < members.count; i++) {
            ARENA_PUSH(arena, &children, members.items[i].value);
        }
    }
    return children;
}
