/* Looks for the names of the columns at the start of a file. Where all columns are text, a header
 * that is taken for data, or that has another order, would fail no conversion. */
#include "connectors/formats/csv.h"
#include "runtime/text/trim.h"

#include <strings.h>

#define MOST_LEADING_RECORDS 16

typedef enum Naming {
    NAMES_NONE,
    NAMES_IN_ORDER,
    NAMES_OUT_OF_ORDER,
} Naming;

static bool is_name(const CsvDialect *dialect, Slice field, const char *name) {
    field = text_trim(field);
    if (field.length >= 2 && (uint8_t)field.data[0] == dialect->quote) {
        field = (Slice){field.data + 1, field.length - 2};
    }
    return field.length == strlen(name) && strncasecmp(field.data, name, field.length) == 0;
}

static bool is_any_name(const CsvDialect *dialect, Slice field, const Type *row) {
    bool is_found = false;
    for (size_t i = 0; !is_found && i < row->field_count; i++) {
        is_found = is_name(dialect, field, row->fields[i].name);
    }
    return is_found;
}

static Naming naming_of(const CsvDialect *dialect, Slice record, const Type *row) {
    Naming naming = NAMES_IN_ORDER;
    for (size_t i = 0; i < row->field_count; i++) {
        const char *end =
            memmem(record.data, record.length, dialect->delimiter, dialect->delimiter_length);
        const Slice field = {record.data,
                             end == NULL ? record.length : (size_t)(end - record.data)};
        if (!is_name(dialect, field, row->fields[i].name)) {
            if (!is_any_name(dialect, field, row)) {
                return NAMES_NONE;
            }
            naming = NAMES_OUT_OF_ORDER;
        }
        record = slice_skip(record, field.length + (end == NULL ? 0 : dialect->delimiter_length));
    }
    return naming;
}

static bool judge_names(const CsvConfig *config, Naming naming, size_t records_above,
                        const char **advice, Error *error) {
    if (!config->has_header) {
        *advice = records_above > 0 ? NULL
                                    : "begins with the names of the columns, which are read as a "
                                      "row. To skip them, set 'csv.header' = 'true'";
        return true;
    }
    if (records_above > 0) {
        error_set(error, ERROR_DATA, "it has other lines above the names of the columns");
        return error_hint(error, "Remove them: 'csv.header' skips one line only.");
    }
    if (naming == NAMES_OUT_OF_ORDER) {
        error_set(error, ERROR_DATA, "its header has the table's columns in another order");
        return error_hint(error, "Fields are matched by position, so declare the columns in the "
                                 "order of the file.");
    }
    return true;
}

bool csv_review_start(const void *config, const Type *row, const Framing *start,
                      const char **advice, Error *error) {
    CsvConfig with_all = *(const CsvConfig *)config;
    with_all.has_header = false;
    const CsvDialect dialect = csv_dialect(config);
    Slice records[MOST_LEADING_RECORDS];
    /* With one column, a value may well be its name. */
    Framing framing = {start->bytes, true, start->is_file_end, records,
                       row->field_count > 1 ? MOST_LEADING_RECORDS : 1};
    csv_frame(&with_all, &framing);
    size_t records_above = 0;
    for (size_t i = 0; i < framing.record_count; i++) {
        const Slice text = text_trim(records[i]);
        if (text.length == 0 || csv_is_comment(&dialect, text, 0)) {
            continue;
        }
        const Naming naming = naming_of(&dialect, records[i], row);
        if (naming == NAMES_IN_ORDER || (naming == NAMES_OUT_OF_ORDER && records_above == 0)) {
            return judge_names(config, naming, records_above, advice, error);
        }
        records_above++;
    }
    return true;
}
