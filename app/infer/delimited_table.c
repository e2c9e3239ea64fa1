#include "app/infer/delimited_table.h"

#include "app/infer/event_time.h"
#include "app/infer/header_row.h"
#include "app/infer/null_words.h"
#include "app/infer/reading.h"
#include "app/infer/shape_types.h"

typedef struct Gathering {
    Shapes shapes;
    unsigned *null_words; /* For each column, a bit for each that it has. */
} Gathering;

static const Type *row_of_strings(Arena *arena, const HeaderRow *header, size_t count) {
    Field *fields = ARENA_ARRAY(arena, Field, count);
    for (size_t i = 0; i < count; i++) {
        fields[i] = (Field){header->names[i], &type_string};
    }
    return type_row(arena, fields, count);
}

static void gather(void *context, const SampleChunk *chunk, const Decoded *decoded) {
    Gathering *gathering = context;
    Shapes *shapes = &gathering->shapes;
    const Batch *rows = &decoded->batch;
    shapes->part += chunk->starts_part;
    for (size_t row = 0; row < rows->row_count; row++) {
        shapes->row_count++;
        for (size_t column = 0; column < rows->column_count; column++) {
            const Slice field = rows->columns[column].strings[row];
            const size_t word = null_word_of(field);
            if (word < NULL_WORD_COUNT) {
                gathering->null_words[column] |= 1U << word;
            } else {
                shape_add_field(shapes, shapes->row.fields.items[column], field);
            }
        }
    }
}

/* The word that lets the most columns have a type, or NULL_WORD_COUNT if none is needed. */
static size_t choose_null_word(const Gathering *gathering) {
    const Shape *row = &gathering->shapes.row;
    size_t best = NULL_WORD_COUNT;
    size_t most = 0;
    for (size_t word = 0; word < NULL_WORD_COUNT; word++) {
        /* \N is never meant as text. */
        const bool is_plain_mark = slice_starts_with(null_word(word), SLICE("\\"));
        size_t count = 0;
        for (size_t column = 0; column < row->fields.count; column++) {
            const unsigned kinds = row->fields.items[column]->kinds;
            const bool is_typed = kinds != 0 && (kinds & SHAPE_TEXT) == 0;
            count += gathering->null_words[column] == 1U << word && (is_typed || is_plain_mark);
        }
        best = count > most ? word : best;
        most = MAX(count, most);
    }
    return best;
}

static bool has_empty_fields(const Gathering *gathering) {
    unsigned words = 0;
    for (size_t column = 0; column < gathering->shapes.row.fields.count; column++) {
        words |= gathering->null_words[column];
    }
    return (words & 1U << NULL_WORD_EMPTY) != 0;
}

static void settle_nulls(Gathering *gathering, const Sample *sample, InferredTable *table) {
    Arena *arena = gathering->shapes.arena;
    const Shape *row = &gathering->shapes.row;
    size_t word = choose_null_word(gathering);
    /* An empty number beyond the sample would otherwise be a bad record. */
    const bool expects_more = sample->is_messages || sample->is_partial || sample->most_records > 0;
    if (word == NULL_WORD_COUNT && expects_more && !has_empty_fields(gathering)) {
        word = NULL_WORD_EMPTY;
    }
    if (word < NULL_WORD_COUNT) {
        reading_add_option(arena, &table->options, "null-literal",
                           arena_string(arena, null_word(word)));
    }
    for (size_t column = 0; column < row->fields.count; column++) {
        if ((gathering->null_words[column] & ~(1U << word)) != 0) {
            row->fields.items[column]->kinds |= SHAPE_TEXT;
        }
    }
}

static bool find_header(Arena *arena, const Sample *sample, const Delimiting *delimiting,
                        HeaderRow *header, Error *error) {
    *header = header_row_absent(arena, delimiting->field_count);
    if (sample->is_messages) {
        return true;
    }
    /* The first file alone, since the headers of the others would count as values. */
    const Sample first_file = {{sample->parts.items, 1}};
    const FormatChoice format = reading_format(arena, &delimiting->options);
    const SampleRecords head = sample_head(arena, &first_file, format);
    const Decoded decoded = reading_decode(
        arena, format, row_of_strings(arena, header, delimiting->field_count), &head);
    return header_row_find(arena, &decoded, header, error);
}

bool delimited_table_infer(Arena *arena, const Sample *sample, const Delimiting *delimiting,
                           InferredTable *table, Error *error) {
    const size_t count = delimiting->field_count;
    if (count > SHAPE_MOST_COLUMNS) {
        return error_set(error, ERROR_DATA, "its records have %zu fields, and the limit is %d",
                         count, SHAPE_MOST_COLUMNS);
    }
    HeaderRow header;
    TRY(find_header(arena, sample, delimiting, &header, error));
    table->options = delimiting->options;
    table->has_header = header.is_present;
    if (header.is_present) {
        reading_add_option(arena, &table->options, "header", "true");
    }
    Gathering gathering = {shapes_new(arena), ARENA_NEW(arena, unsigned, count)};
    Shapes *shapes = &gathering.shapes;
    for (size_t column = 0; column < count; column++) {
        Shape *shape = ARENA_NEW(arena, Shape, 1);
        shape->name = header.names[column];
        ARENA_PUSH(arena, &shapes->row.fields, shape);
    }
    const bool succeeded = reading_run(arena, sample, row_of_strings(arena, &header, count), gather,
                                       &gathering, table, error);
    if (succeeded) {
        settle_nulls(&gathering, sample, table);
        table->row = shapes_row_type(shapes, SHAPE_SQL_TIME);
        shapes_note_strings(shapes, table);
        event_time_choose(shapes, header.is_present, table);
    }
    if (!header.is_certain) {
        ARENA_PUSH(arena, &table->notes,
                   header.is_present
                       ? "The first line is taken for a header. If it is data, remove 'csv.header'."
                       : "The first line is taken for data. If it is a header, add "
                         "'csv.header' = 'true'.");
    }
    shapes_free(shapes);
    return succeeded;
}
