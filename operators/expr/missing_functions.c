#include "operators/expr/missing_functions.h"

#include <stddef.h>
#include <strings.h>

#define NO_VARIANT              \
    "weir has no VARIANT type", \
        "Keep the JSON as a STRING, and read it with JSON_VALUE and JSON_QUERY."
#define NO_OBJECTS "a structured type stands for a Java class", "Use a ROW."
#define INTERNAL "it is internal to Flink's planner"

static const struct {
    const char *name;
    const char *reason;
    const char *hint;
} missing_functions[] = {
    {"PARSE_JSON", NO_VARIANT},
    {"TRY_PARSE_JSON", NO_VARIANT},
    {"OBJECT_OF", NO_OBJECTS},
    {"OBJECT_UPDATE", NO_OBJECTS},
    {"PRINT", "an expression has no output of its own",
     "Insert into a table of the print connector."},
    {"AGG_DECIMAL_PLUS", INTERNAL, "Use +."},
    {"HIVE_AGG_DECIMAL_PLUS", INTERNAL, "Use +."},
    {"AGG_DECIMAL_MINUS", INTERNAL, "Use -."},
    {"PROCTIME_MATERIALIZE", INTERNAL, "Use PROCTIME()."},
    {"JSON_ARRAYAGG_ABSENT_ON_NULL", INTERNAL, "Use JSON_ARRAYAGG."},
    {"JSON_ARRAYAGG_NULL_ON_NULL", INTERNAL, "Use JSON_ARRAYAGG with NULL ON NULL."},
    {"JSON_OBJECTAGG_ABSENT_ON_NULL", INTERNAL, "Use JSON_OBJECTAGG with ABSENT ON NULL."},
    {"JSON_OBJECTAGG_NULL_ON_NULL", INTERNAL, "Use JSON_OBJECTAGG."},
    {"SOURCE_WATERMARK", "no connector has a watermark of its own",
     "Give the delay, as in WATERMARK FOR ts AS ts - INTERVAL '5' SECOND."},
};

bool refuse_missing_function(const char *name, SqlPosition position, Error *error) {
    for (size_t i = 0; i < COUNT_OF(missing_functions); i++) {
        if (strcasecmp(name, missing_functions[i].name) == 0) {
            error_at(error, position, "%s is not supported: %s", missing_functions[i].name,
                     missing_functions[i].reason);
            return error_hint(error, "%s", missing_functions[i].hint);
        }
    }
    return true;
}
