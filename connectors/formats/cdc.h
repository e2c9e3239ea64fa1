/* What the formats for change data capture share. Their records are JSON objects, "messages", that
 * wrap rows and say what happened to them.
 *
 * The JSON decoder reads the messages into cells. A dialect then picks the cells of each change,
 * and only those are converted. */
#pragma once
#include "connectors/formats/cells.h"
#include "connectors/formats/json.h"
#include "connectors/name_pattern.h"

typedef struct CdcConfig {
    JsonConfig json; /* First, so that the json format's options fit. */
    bool includes_schema;
    const char *database_pattern;
    const char *table_pattern;
} CdcConfig;

/* A place in the cells of the messages. `column` is NULL for a value that is not there. */
typedef struct CdcValue {
    const CellColumn *column;
    size_t row;
} CdcValue;

/* Where a metadata field is found in a message. */
typedef struct CdcMetadata {
    const char *member;
    const char *key;         /* Of the entry, if the member is a map that holds the value. */
    int64_t millis_per_unit; /* If the value is a number that stands for an instant. */
    bool is_beside_payload;
} CdcMetadata;

typedef struct CdcDecoder CdcDecoder;

/* The Format's `dialect`. */
typedef struct CdcDialect {
    const char *name;
    const MetadataField *metadata;
    const CdcMetadata *metadata_places; /* One for each of `metadata`. */
    /* The members that read() needs, for rows of this type. */
    const Type *(*message_type)(Arena *arena, const CdcConfig *config, const Type *row);
    /* Calls cdc_add() for each change, or gives the reason why the message is bad. */
    const char *(*read)(CdcDecoder *decoder, CdcValue message);
    /* The members of a message for each row of the batch. `rows` is the batch as one ROW column. */
    const Type *(*written_type)(Arena *arena, const Type *row);
    void (*write)(Arena *arena, const Batch *batch, Vector rows, Vector *members);
} CdcDialect;

struct CdcDecoder {
    const CdcDialect *dialect;
    const CdcConfig *config;
    Arena *call_arena;
    NamePattern *databases; /* NULL if all are wanted. */
    NamePattern *tables;
    bool has_latin1_bytes; /* A dialect sets it for a message whose bytes are not in Base64. */

    /* The rest is cdc_decoder.c's own. */
    void *json;
    CellColumn *changed_rows; /* The wanted fields, then the metadata. */
    LIST(uint8_t) changes;
    const size_t *metadata;
    size_t metadata_count;
    size_t *metadata_members;
    size_t record;
    CdcValue outer;   /* The record as a whole. */
    CdcValue message; /* The same, or its payload. */
    Arena arena;
};

/* cdc_decoder.c */
extern const Type cdc_name_list; /* ARRAY<STRING> */
extern const DecoderType cdc_decoder_type;
/* Adds a change with the fields of `row`, or those of `overlay` wherever it mentions them. */
void cdc_add(CdcDecoder *decoder, Change change, CdcValue row, CdcValue overlay);
/* The reason for a message whose `member` holds nothing that the dialect knows. */
const char *cdc_unknown_operation(const CdcDecoder *decoder, const char *member, CdcValue value);

/* cdc_encoder.c */
extern const EncoderType cdc_encoder_type;
/* Per row, one of two texts. */
Vector cdc_operation_names(Arena *arena, const Batch *batch, Slice if_added, Slice if_retracted);

static inline Cell cdc_cell(CdcValue value) {
    return value.column == NULL ? (Cell){.kind = CELL_ABSENT} : value.column->cells[value.row];
}

/* Whether it is the object or the array that its type calls for. */
static inline bool cdc_is_nested(CdcValue value) {
    return cdc_cell(value).kind == CELL_NESTED;
}

/* Empty unless it is a string, a number or a truth value. */
static inline Slice cdc_text(CdcValue value) {
    return cdc_cell(value).kind >= CELL_TEXT ? cell_text(cdc_cell(value)) : SLICE("");
}

static inline CdcValue cdc_member(CdcValue object, size_t index) {
    return (CdcValue){&object.column->children[index], object.row};
}

static inline size_t cdc_length(CdcValue list) {
    return cdc_is_nested(list) ? cdc_cell(list).length : 0;
}

/* An array's element, or with `part` 0 and 1 a map's key and value. */
static inline CdcValue cdc_element(CdcValue list, size_t index, size_t part) {
    return (CdcValue){&list.column->children[part], cdc_cell(list).first_element + index};
}
