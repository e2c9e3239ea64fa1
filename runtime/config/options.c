#include "runtime/config/options.h"

#include "runtime/base/buffer.h"
#include "runtime/base/suggest.h"
#include "runtime/io/format.h"
#include "runtime/remote/s3_address.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <strings.h>

typedef struct Unit {
    const char *spellings; /* Each between two spaces. */
    int64_t factor;
} Unit;

static const Unit no_units[] = {{"  ", 1}, {0}};
static const Unit duration_units[] = {
    {"  ms milli millis millisecond milliseconds ", 1},
    {" s sec secs second seconds ", 1000},
    {" m min mins minute minutes ", 60000},
    {" h hour hours ", 3600000},
    {" d day days ", 86400000},
    {0},
};
static const Unit size_units[] = {
    {"  b bytes ", 1},
    {" k kb kibibytes ", INT64_C(1) << 10},
    {" m mb mebibytes ", INT64_C(1) << 20},
    {" g gb gibibytes ", INT64_C(1) << 30},
    {" t tb tebibytes ", INT64_C(1) << 40},
    {0},
};

const Property *property_find(const PropertyList *properties, const char *key) {
    for (size_t i = properties->count; i-- > 0;) {
        if (strcmp(properties->items[i].key, key) == 0) {
            return &properties->items[i];
        }
    }
    return NULL;
}

void properties_append(Arena *arena, PropertyList *properties, const PropertyList *more) {
    for (size_t i = 0; i < more->count; i++) {
        ARENA_PUSH(arena, properties, more->items[i]);
    }
}

static bool parse_quantity(const char *text, const Unit *units, int64_t *quantity) {
    char *rest = NULL;
    errno = 0;
    const int64_t number = strtoll(text, &rest, 10);
    TRY(errno == 0 && rest != text);
    rest += strspn(rest, " ");
    const size_t length = strcspn(rest, " ");
    TRY(rest[length + strspn(rest + length, " ")] == '\0');
    char *spelling = memory_printf(" %.*s ", (int)length, rest);
    while (units->spellings != NULL && strcasestr(units->spellings, spelling) == NULL) {
        units++;
    }
    free(spelling);
    return units->spellings != NULL && !__builtin_mul_overflow(number, units->factor, quantity);
}

static bool refuse_value(const Option *option, const Property *property, const char *wanted,
                         Error *error) {
    return error_at(error, property->position, "'%s' must be %s, not '%s'", property->key, wanted,
                    option->secret ? "***" : property->value);
}

static bool refuse_as_too_small(const Option *option, const Property *property, Error *error) {
    return error_at(error, property->position, "'%s' must be at least %" PRId64 ", not '%s'",
                    property->key, option->minimum, property->value);
}

static bool parse_real(const Option *option, const Property *property, double *field,
                       Error *error) {
    char *rest = NULL;
    *field = strtod(property->value, &rest);
    if (rest == property->value || rest[strspn(rest, " ")] != '\0' || !isfinite(*field)) {
        return refuse_value(option, property, "a number", error);
    }
    return *field >= (double)option->minimum || refuse_as_too_small(option, property, error);
}

static bool parse_number(const Option *option, const Property *property, const Unit *units,
                         const char *wanted, int64_t *field, Error *error) {
    if (!parse_quantity(property->value, units, field)) {
        return refuse_value(option, property, wanted, error);
    }
    return *field >= option->minimum || refuse_as_too_small(option, property, error);
}

static bool parse_choice(const Option *option, const char *const *choices, const Property *property,
                         int *field, Error *error) {
    for (int i = 0; choices[i] != NULL; i++) {
        if (strcasecmp(choices[i], property->value) == 0) {
            *field = i;
            return true;
        }
    }
    Buffer wanted = {0};
    for (size_t i = 0; choices[i] != NULL; i++) {
        const char *separator = choices[i + 1] == NULL ? " or " : ", ";
        buffer_printf(&wanted, "%s'%s'", i == 0 ? "" : separator, choices[i]);
    }
    refuse_value(option, property, buffer_string(&wanted), error);
    buffer_free(&wanted);
    return false;
}

bool option_parse(const Option *option, const Property *property, void *field, Error *error) {
    static const char *const booleans[] = {"false", "true", NULL};
    int truth = 0;
    switch (option->type) {
    case OPTION_STRING:
        *(const char **)field = property->value;
        return true;
    case OPTION_BOOLEAN:
        TRY(parse_choice(option, booleans, property, &truth, error));
        *(bool *)field = truth;
        return true;
    case OPTION_INTEGER:
        return parse_number(option, property, no_units, "a whole number", field, error);
    case OPTION_REAL:
        return parse_real(option, property, field, error);
    case OPTION_DURATION:
        return parse_number(option, property, duration_units,
                            "a duration such as '500 ms', '10 s' or '1 h'", field, error);
    case OPTION_SIZE:
        return parse_number(option, property, size_units, "a size such as '64 mb'", field, error);
    case OPTION_CHOICE:
        return parse_choice(option, option->choices, property, field, error);
    default:
        return true;
    }
}

/* One table of options being bound: a connector's, or that of one of its formats. */
typedef struct Section {
    const char *prefix;
    const Option *options;
    char *config;
} Section;

typedef struct Binding {
    Arena *arena;
    const OptionSchema *schema;
    const PropertyList *given;
    LIST(Section) sections;
} Binding;

static bool add_section(Binding *binding, const char *prefix, const Option *options,
                        size_t config_size, void **config, Error *error) {
    const Section section = {prefix, options, arena_zeroed(binding->arena, config_size)};
    ARENA_PUSH(binding->arena, &binding->sections, section);
    *config = section.config;
    for (const Option *option = options; option->name != NULL; option++) {
        if (option->default_value != NULL) {
            const Property property = {.key = option->name, .value = option->default_value};
            TRY(option_parse(option, &property, section.config + option->offset, error));
        }
    }
    return true;
}

static bool add_format(Binding *binding, const Property *property, FormatChoice *choice,
                       Error *error) {
    Suggestion suggestion = {.typed = property->value};
    for (const Format *const *known = binding->schema->formats; *known != NULL; known++) {
        const Format *format = *known;
        suggestion_offer(&suggestion, format->name);
        if (strcmp(format->name, property->value) == 0) {
            const int stem_length = (int)(strlen(property->key) - strlen("format"));
            const char *prefix =
                arena_printf(binding->arena, "%.*s%s.", stem_length, property->key, format->name);
            void *config = NULL;
            TRY(add_section(binding, prefix, format->options, format->config_size, &config, error));
            *choice = (FormatChoice){format, config};
            return true;
        }
    }
    error_at(error, property->position, "unknown format \"%s\"", property->value);
    if (!suggestion_hint(&suggestion, error)) {
        error_hint(error, "`weir reference` lists the formats.");
    }
    return false;
}

static bool option_takes(const Option *option, const char *key) {
    const Slice name = slice_of(option->name);
    return name.data[name.length - 1] == '.' ? slice_starts_with(slice_of(key), name)
                                             : strcmp(option->name, key) == 0;
}

static bool refuse_key(const Binding *binding, const Property *property, Error *error) {
    Suggestion suggestion = {.typed = property->key};
    for (size_t i = 0; i < binding->sections.count; i++) {
        const Section *section = &binding->sections.items[i];
        for (const Option *option = section->options; option->name != NULL; option++) {
            suggestion_offer(&suggestion,
                             arena_printf(binding->arena, "%s%s", section->prefix, option->name));
        }
    }
    error_at(error, property->position, "%s has no option '%s'", binding->schema->owner,
             property->key);
    if (!suggestion_hint(&suggestion, error)) {
        error_hint(error, "`weir reference` lists the options.");
    }
    return false;
}

static bool store(const Binding *binding, const Option *option, Property property, void *field,
                  PropertyList *ignored, Error *error) {
    if (option->is_path && property.value[0] != '\0' && !s3_is_uri(property.value)) {
        TRY(confinement_check_path(binding->schema->confinement, property.key, property.value,
                                   property.position, error));
    }
    if (option->type == OPTION_PREFIX) {
        property.key = strstr(property.key, option->name) + strlen(option->name);
        ARENA_PUSH(binding->arena, (PropertyList *)field, property);
    } else if (option->type == OPTION_IGNORED && ignored != NULL) {
        ARENA_PUSH(binding->arena, ignored, property);
    }
    TRY(option->check == NULL || option->check(&property, error));
    return option_parse(option, &property, field, error);
}

static bool bind_property(const Binding *binding, const Property *property, PropertyList *ignored,
                          Error *error) {
    for (size_t i = 0; i < binding->sections.count; i++) {
        const Section *section = &binding->sections.items[i];
        if (!slice_starts_with(slice_of(property->key), slice_of(section->prefix))) {
            continue;
        }
        for (const Option *option = section->options; option->name != NULL; option++) {
            if (option_takes(option, property->key + strlen(section->prefix))) {
                return store(binding, option, *property, section->config + option->offset, ignored,
                             error);
            }
        }
    }
    return refuse_key(binding, property, error);
}

static bool is_given(const Binding *binding, const Section *section, const Option *option) {
    for (const Option *spelling = section->options; spelling->name != NULL; spelling++) {
        const char *key = arena_printf(binding->arena, "%s%s", section->prefix, spelling->name);
        if (spelling->offset == option->offset && spelling->type == option->type &&
            property_find(binding->given, key) != NULL) {
            return true;
        }
    }
    return false;
}

static bool check_required(const Binding *binding, const Section *section, SqlPosition position,
                           Error *error) {
    for (const Option *option = section->options; option->name != NULL; option++) {
        if (option->required && !is_given(binding, section, option)) {
            error_at(error, position, "%s needs the option '%s%s'", binding->schema->owner,
                     section->prefix, option->name);
            return error_hint(error, "%s", option->help);
        }
    }
    return true;
}

bool options_bind(Arena *arena, const OptionSchema *schema, const PropertyList *given,
                  SqlPosition position, void **config, PropertyList *ignored, Error *error) {
    Binding binding = {.arena = arena, .schema = schema, .given = given};
    TRY(add_section(&binding, "", schema->options, schema->config_size, config, error));
    for (const Option *option = schema->options; option->name != NULL; option++) {
        const Property *property = property_find(given, option->name);
        const Property usual = {option->name, option->default_value};
        if (option->type == OPTION_FORMAT && (property != NULL || usual.value != NULL)) {
            TRY(add_format(&binding, property != NULL ? property : &usual,
                           (FormatChoice *)((char *)*config + option->offset), error));
        }
    }
    for (size_t i = 0; i < given->count; i++) {
        const Property *property = &given->items[i];
        if (property_find(given, property->key) == property) {
            TRY(bind_property(&binding, property, ignored, error));
        }
    }
    for (size_t i = 0; i < binding.sections.count; i++) {
        TRY(check_required(&binding, &binding.sections.items[i], position, error));
    }
    return true;
}
