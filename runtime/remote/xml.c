#include "runtime/remote/xml.h"

#include <expat.h>
#include <limits.h>

typedef struct LeafReader {
    Arena *arena;
    PropertyList *leaves;
    Buffer text;
    bool is_in_leaf;
} LeafReader;

static void open_element(void *context, const char *name, const char **attributes) {
    LeafReader *reader = context;
    reader->text.length = 0;
    reader->is_in_leaf = true;
}

static void add_text(void *context, const char *text, int length) {
    LeafReader *reader = context;
    buffer_append(&reader->text, text, (size_t)length);
}

static void close_element(void *context, const char *name) {
    LeafReader *reader = context;
    if (reader->is_in_leaf) {
        const Property leaf = {arena_strdup(reader->arena, name),
                               arena_strdup(reader->arena, buffer_string(&reader->text))};
        ARENA_PUSH(reader->arena, reader->leaves, leaf);
    }
    reader->is_in_leaf = false;
}

bool xml_read_leaves(Arena *arena, Slice document, PropertyList *leaves) {
    TRY(document.length > 0 && document.length <= INT_MAX);
    LeafReader reader = {arena, leaves};
    XML_Parser parser = memory_checked(XML_ParserCreate(NULL));
    XML_SetUserData(parser, &reader);
    XML_SetElementHandler(parser, open_element, close_element);
    XML_SetCharacterDataHandler(parser, add_text);
    const bool is_read = XML_Parse(parser, document.data, (int)document.length, 1) == XML_STATUS_OK;
    XML_ParserFree(parser);
    buffer_free(&reader.text);
    return is_read;
}

const char *xml_leaf_text(const PropertyList *leaves, const char *name) {
    const Property *leaf = property_find(leaves, name);
    return leaf == NULL ? "" : leaf->value;
}

void xml_write_text(const char *text, Buffer *document) {
    for (; *text != '\0'; text++) {
        if (strchr("<>&", *text) != NULL) {
            buffer_printf(document, "&#%d;", *text);
        } else {
            buffer_append_char(document, *text);
        }
    }
}
