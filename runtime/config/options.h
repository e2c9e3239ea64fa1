/* Tables of options. One table checks a WITH clause or a SET, fills a config struct, and is the
 * source of the reference page. */
#pragma once
#include "runtime/base/arena.h"
#include "runtime/config/confinement.h"

/* One 'key' = 'value', as the user wrote it but with variables filled in. */
typedef struct Property {
    const char *key;
    const char *value;
    SqlPosition position;
} Property;

typedef LIST(Property) PropertyList;

typedef struct Format Format;

/* A format with its own options filled in. `format` is NULL if none was named. */
typedef struct FormatChoice {
    const Format *format;
    const void *config;
} FormatChoice;

typedef enum OptionType {
    OPTION_STRING,   /* const char *; NULL if absent */
    OPTION_BOOLEAN,  /* bool */
    OPTION_INTEGER,  /* int64_t, at least `minimum` */
    OPTION_REAL,     /* double, finite and at least `minimum` */
    OPTION_DURATION, /* int64_t, in milliseconds: '10 s', '1min', '500' */
    OPTION_SIZE,     /* int64_t, in bytes: '128 mb' */
    OPTION_CHOICE,   /* int or an enum: the index in `choices`, matched without regard to case */
    /* PropertyList of every key that begins with `name`, which ends in a dot, less that prefix. */
    OPTION_PREFIX,
    /* FormatChoice. `name` is "format" or ends in ".format", and the format's own options are those
     * under the same prefix and its name: 'key.format' = 'json' takes 'key.json.*'. */
    OPTION_FORMAT,
    /* Stores nothing: a tuning key of Flink's that means nothing here. A name that ends in a dot
     * stands for all keys that begin with it. */
    OPTION_IGNORED,
} OptionType;

/* A table ends with an all-zero row. Two rows with one offset are two spellings of one option. */
typedef struct Option {
    const char *name;
    OptionType type;
    bool required;
    bool secret;                /* Its value is never printed. */
    bool is_path;               /* A confined script must keep it within its folders. */
    size_t offset;              /* In the config struct. */
    const char *default_value;  /* As a user would write it. Without one the field is zero. */
    const char *const *choices; /* Ends with NULL. */
    int64_t minimum;            /* For numbers, durations and sizes. */
    const char *help;
    /* For a string: refuses a value that is malformed in itself. May be NULL. */
    MUST_CHECK bool (*check)(const Property *property, Error *error);
} Option;

typedef struct OptionSchema {
    const char *owner; /* For messages: "the kafka connector". */
    const Option *options;
    size_t config_size;
    const Format *const *formats;   /* What OPTION_FORMAT may name. Ends with NULL. */
    const Confinement *confinement; /* May be NULL. */
} OptionSchema;

/* Makes a config from the defaults and the properties; of two with one key the later wins. An
 * unknown key, a bad value or a missing required option is an ERROR_SQL, the last at `position`.
 * The keys of OPTION_IGNORED rows are added to `ignored`, which may be NULL. */
MUST_CHECK bool options_bind(Arena *arena, const OptionSchema *schema, const PropertyList *given,
                             SqlPosition position, void **config, PropertyList *ignored,
                             Error *error);

/* Parses one value as `option` says, for connectors whose keys are not fixed. */
MUST_CHECK bool option_parse(const Option *option, const Property *property, void *field,
                             Error *error);
/* The last property with this key, or NULL. */
const Property *property_find(const PropertyList *properties, const char *key);
void properties_append(Arena *arena, PropertyList *properties, const PropertyList *more);
