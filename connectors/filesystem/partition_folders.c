#include "connectors/filesystem/partition_folders.h"

#include "connectors/filesystem/file_table.h"
#include "connectors/found_rows.h"
#include "runtime/data/scalar_text.h"
#include "runtime/types/time_text.h"

#include <ctype.h>

static Field key_field(const Table *table, size_t key) {
    return table->row->fields[table->partition_keys[key]];
}

static const char *default_name(const Table *table) {
    const FileConfig *config = table->config;
    return config->default_partition;
}

bool partitions_check(const Table *table, Error *error) {
    for (size_t key = 0; key < table->partition_key_count; key++) {
        const Field field = key_field(table, key);
        if (type_is_binary(field.type) || type_is_interval(field.type) ||
            type_is_nested(field.type)) {
            return error_set(error, ERROR_SQL, "the partition column \"%s\" cannot be of type %s",
                             field.name, type_kind_name(field.type->kind));
        }
        if (field.name[0] == '.' || field.name[0] == '_') {
            error_set(error, ERROR_SQL,
                      "the folders of the partition column \"%s\" would be hidden", field.name);
            return error_hint(error, "Begin its name with neither a dot nor an underscore.");
        }
    }
    return table->partition_key_count < table->row->field_count ||
           table->partition_key_count == 0 ||
           error_set(error, ERROR_SQL, "a table needs a column that is no partition column");
}

bool partitions_find_key(const Table *table, const char *column, size_t *key) {
    for (*key = 0; *key < table->partition_key_count; (*key)++) {
        if (strcmp(key_field(table, *key).name, column) == 0) {
            return true;
        }
    }
    return false;
}

const Type *partitions_stored_row(Arena *arena, const Table *table, const Type *row) {
    LIST(Field) fields = {0};
    for (size_t i = 0; i < row->field_count; i++) {
        size_t key = 0;
        if (!partitions_find_key(table, row->fields[i].name, &key)) {
            ARENA_PUSH(arena, &fields, row->fields[i]);
        }
    }
    return fields.count == row->field_count ? row : type_row(arena, fields.items, fields.count);
}

static void write_escaped(Slice text, Buffer *folder) {
    for (size_t i = 0; i < text.length; i++) {
        const uint8_t byte = (uint8_t)text.data[i];
        const Slice rest = slice_skip(text, i);
        /* S3 lists names in XML, which has no U+FFFE and U+FFFF. */
        if (slice_starts_with(rest, SLICE("\xef\xbf\xbe")) ||
            slice_starts_with(rest, SLICE("\xef\xbf\xbf"))) {
            buffer_printf(folder, "%%EF%%BF%%%02X", (uint8_t)rest.data[2]);
            i += 2;
        } else if (byte < ' ' || strchr("\"#%'*/:=?[\\]^{}\x7f", byte) != NULL) {
            buffer_printf(folder, "%%%02X", byte);
        } else {
            buffer_append_char(folder, (char)byte);
        }
    }
}

/* As Java's LocalDateTime has it: no seconds if they are zero, and a fraction in threes. */
static char *write_timestamp(char *to, const Vector *vector, size_t row) {
    char *end = timestamp_write(to, vector_timestamp(vector, row), 'T', 9);
    while (memcmp(end - 3, "000", 3) == 0) {
        end -= 3;
    }
    end -= end[-1] == '.';
    return memcmp(end - 3, ":00", 3) == 0 ? end - 3 : end;
}

static void write_value(const Table *table, const Vector *vector, size_t row, Buffer *folder) {
    char room[SCALAR_TEXT_BYTES];
    Slice text = {room, 0};
    if (vector_is_null(vector, row)) {
        text.length = 0;
    } else if (type_is_text(vector->type)) {
        text = vector->strings[row];
    } else {
        ScalarWriter *writer =
            type_is_timestamp(vector->type) ? write_timestamp : scalar_writer(vector->type, 'T');
        text.length = (size_t)(writer(room, vector, row) - room);
    }
    write_escaped(text.length > 0 ? text : slice_of(default_name(table)), folder);
}

static void write_folder(const Table *table, size_t key, const Vector *vector, size_t row,
                         Buffer *folder) {
    write_escaped(slice_of(key_field(table, key).name), folder);
    buffer_append_char(folder, '=');
    write_value(table, vector, row, folder);
    buffer_append_char(folder, '/');
}

void partition_folder_write(const Table *table, const Vector *columns, size_t row, Buffer *folder) {
    for (size_t key = 0; key < table->partition_key_count; key++) {
        write_folder(table, key, &columns[table->partition_keys[key]], row, folder);
    }
}

bool partition_folder_write_named(const Table *table, const Overwrite *overwrite, Buffer *folder) {
    for (size_t key = 0; key < table->partition_key_count; key++) {
        TRY(overwrite->partition[key] != NULL);
        write_folder(table, key, overwrite->partition[key], 0, folder);
    }
    return true;
}

/* A percent sign without two hexadecimal digits stands for itself. */
static Slice unescape(Arena *arena, Slice text) {
    char *bytes = arena_bytes(arena, text.length);
    size_t length = 0;
    for (size_t i = 0; i < text.length; i++) {
        const char *at = text.data + i;
        if (*at == '%' && i + 2 < text.length && isxdigit((uint8_t)at[1]) &&
            isxdigit((uint8_t)at[2])) {
            bytes[length++] = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
            i += 2;
        } else {
            bytes[length++] = *at;
        }
    }
    return (Slice){bytes, length};
}

/* Of the innermost folder that names the column. */
static bool find_value(Arena *arena, const char *path, const char *column, Slice *value) {
    bool is_found = false;
    for (const char *slash = strchr(path, '/'); slash != NULL; slash = strchr(path, '/')) {
        const char *equals = memchr(path, '=', (size_t)(slash - path));
        if (equals != NULL && slice_equal(unescape(arena, (Slice){path, (size_t)(equals - path)}),
                                          slice_of(column))) {
            *value = unescape(arena, (Slice){equals + 1, (size_t)(slash - equals - 1)});
            is_found = true;
        }
        path = slash + 1;
    }
    return is_found;
}

bool partition_path_is_complete(const Table *table, const char *path) {
    Arena arena = {0};
    bool is_complete = true;
    for (size_t key = 0; is_complete && key < table->partition_key_count; key++) {
        Slice value = {0};
        is_complete = find_value(&arena, path, key_field(table, key).name, &value);
    }
    arena_free(&arena);
    return is_complete;
}

bool partition_path_value(Arena *arena, const Table *table, const char *path, size_t key,
                          Slice *text) {
    return find_value(arena, path, key_field(table, key).name, text) &&
           !slice_equal(*text, slice_of(default_name(table)));
}

/* From a folder's spelling to that of found_rows.h. Flink writes a DATE as a number of days. */
static Slice respell(Arena *arena, const Type *type, Slice text) {
    int64_t days = 0;
    if (type->kind == TYPE_DATE && integer_parse(text, &days) && days > -719528 && days < 2932897) {
        char *date = arena_bytes(arena, TIME_TEXT_BYTES);
        return (Slice){date, (size_t)(date_write(date, days) - date)};
    }
    if (!type_is_timestamp(type)) {
        return text;
    }
    char *spelt = arena_printf(arena, "%.*s%s", (int)text.length, text.data,
                               type->kind == TYPE_TIMESTAMP_LTZ ? "Z" : "");
    char *separator = strchr(spelt, 'T');
    if (separator != NULL) {
        *separator = ' ';
    }
    return slice_of(spelt);
}

bool partition_path_read(Arena *arena, const Table *table, const char *path, const Vector **values,
                         Error *error) {
    Field *fields = ARENA_ARRAY(arena, Field, table->partition_key_count);
    for (size_t key = 0; key < table->partition_key_count; key++) {
        fields[key] = key_field(table, key);
    }
    FoundRows rows = found_rows_open(arena, type_row(arena, fields, table->partition_key_count));
    found_rows_start(&rows, arena, 1);
    found_rows_add(&rows, 0);
    for (size_t key = 0; key < table->partition_key_count; key++) {
        Slice text = {0};
        if (partition_path_value(arena, table, path, key, &text)) {
            found_rows_set(&rows, key, respell(arena, fields[key].type, text));
        }
    }
    Decoded found = {0};
    found_rows_finish(&rows, &found);
    found_rows_close(&rows);
    *values = found.batch.columns;
    if (found.bad.count > 0) {
        error_set(error, ERROR_DATA, "the partition \"%s\" of %s: %s", found.bad.items[0].field,
                  path, found.bad.items[0].reason);
        return error_hint(error, "Rename the folder, or declare the column as STRING.");
    }
    return true;
}
