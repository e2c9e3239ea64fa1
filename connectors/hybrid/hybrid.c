#include "connectors/hybrid/hybrid.h"

#include "connectors/hybrid/kafka_sequel.h"

#define IDENTIFIERS "source-identifiers"
#define IDENTIFIER_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

static const Option hybrid_options[] = {
    {.name = IDENTIFIERS,
     .type = OPTION_STRING,
     .required = true,
     .offset = offsetof(HybridConfig, identifiers),
     .help = "The names of the parts in the order of reading, such as `past,live`. A part's "
             "options go under its name, as in `past.connector` and `past.path`."},
    {.name = "switched-start-position-enabled",
     .type = OPTION_BOOLEAN,
     .offset = offsetof(HybridConfig, may_follow_offsets),
     .default_value = "true",
     .help = "Whether a last part in Kafka goes on after the offsets that the history has in the "
             "table's columns for `partition` and `offset`."},
    {0},
};

static HybridPart *find_part(const HybridConfig *config, Slice identifier) {
    for (size_t i = 0; i < config->parts.count; i++) {
        if (slice_equal(identifier, slice_of(config->parts.items[i].identifier))) {
            return &config->parts.items[i];
        }
    }
    return NULL;
}

static bool name_parts(Arena *arena, const Property *named, HybridConfig *config, Error *error) {
    char *rest = arena_strdup(arena, named->value);
    for (const char *name = NULL; (name = strtok_r(rest, ", ", &rest)) != NULL;) {
        if (name[strspn(name, IDENTIFIER_CHARACTERS)] != '\0') {
            return error_at(error, named->position,
                            "a part's name may have only letters, digits and '_', unlike \"%s\"",
                            name);
        }
        if (find_part(config, slice_of(name)) != NULL) {
            return error_at(error, named->position, "'" IDENTIFIERS "' has \"%s\" twice", name);
        }
        ARENA_PUSH(arena, &config->parts, (HybridPart){.identifier = name});
    }
    return config->parts.count >= 2 ||
           error_at(error, named->position,
                    "'" IDENTIFIERS "' must name two parts or more, as in 'past,live'");
}

static bool check_connector_named(const HybridPart *part, SqlPosition position, Error *error) {
    const Property *named = property_find(&part->options, "connector");
    if (named == NULL) {
        return error_at(error, position, "the hybrid connector needs the option '%s.connector'",
                        part->identifier);
    }
    return strcmp(named->value, hybrid_connector.name) != 0 ||
           error_at(error, named->position, "a part of a hybrid table cannot be one itself");
}

bool hybrid_divide_options(Arena *arena, const PropertyList *options, SqlPosition position,
                           HybridConfig *divided, PropertyList *own, Error *error) {
    const Property *named = property_find(options, IDENTIFIERS);
    if (named == NULL) {
        error_at(error, position, "the hybrid connector needs the option '" IDENTIFIERS "'");
        return error_hint(error, "%s", hybrid_options[0].help);
    }
    TRY(name_parts(arena, named, divided, error));
    for (size_t i = 0; i < options->count; i++) {
        Property option = options->items[i];
        const Slice stem = {option.key, strcspn(option.key, ".")};
        HybridPart *part = option.key[stem.length] == '.' ? find_part(divided, stem) : NULL;
        if (part == NULL) {
            ARENA_PUSH(arena, own, option);
            continue;
        }
        option.key += stem.length + 1;
        if (slice_starts_with(slice_of(option.key), SLICE("scan.watermark."))) {
            return error_at(error, option.position, "'%s' is an option of the table, not of a part",
                            option.key);
        }
        ARENA_PUSH(arena, &part->options, option);
    }
    for (size_t i = 0; i < divided->parts.count; i++) {
        TRY(check_connector_named(&divided->parts.items[i], position, error));
    }
    return true;
}

static bool check_history_ends(const HybridConfig *config, SqlPosition position, Error *error) {
    for (const HybridPart *part = config->parts.items; part < hybrid_last_part(config); part++) {
        if (!part->table.connector->source->is_bounded(&part->table)) {
            error_at(error, position, "the part \"%s\" does not end, so \"%s\" would never be read",
                     part->identifier, part[1].identifier);
            return error_hint(error, "Only the last part may be unbounded.");
        }
    }
    return true;
}

/* Inserts are changes of either other kind too. */
static bool combine_changelogs(const HybridConfig *config, Table *table, Error *error) {
    for (size_t i = 0; i < config->parts.count; i++) {
        const TableChangelog changelog = config->parts.items[i].table.changelog;
        if (changelog == CHANGELOG_INSERTS) {
            continue;
        }
        if (table->changelog != CHANGELOG_INSERTS && table->changelog != changelog) {
            return error_at(error, table->position,
                            "one part of \"%s\" gives upserts and another whole changes, which "
                            "cannot be mixed",
                            table->name);
        }
        table->changelog = changelog;
    }
    return true;
}

/* Of two with one name the planner finds the first, which is the later part's. */
static const MetadataField *combine_metadata(Arena *arena, const HybridConfig *config) {
    LIST(MetadataField) fields = {0};
    for (size_t i = config->parts.count; i-- > 0;) {
        const MetadataField *field = config->parts.items[i].table.metadata;
        for (; field != NULL && field->name != NULL; field++) {
            ARENA_PUSH(arena, &fields, *field);
        }
    }
    ARENA_PUSH(arena, &fields, (MetadataField){0});
    return fields.items;
}

static bool hybrid_check(Arena *arena, Table *table, TableUse use, Error *error) {
    const HybridConfig *config = table->config;
    table->metadata = combine_metadata(arena, config);
    return check_history_ends(config, table->position, error) &&
           combine_changelogs(config, table, error) && kafka_sequel_check(table, error);
}

static const char *hybrid_location(Arena *arena, const Table *table) {
    const HybridConfig *config = table->config;
    const char *text = "";
    for (size_t i = 0; i < config->parts.count; i++) {
        const HybridPart *part = &config->parts.items[i];
        const Connector *connector = part->table.connector;
        text = arena_printf(arena, "%s%s%s: %s", text, i == 0 ? "" : ", then ", part->identifier,
                            connector->location == NULL ? connector->name
                                                        : connector->location(arena, &part->table));
    }
    return text;
}

const Connector hybrid_connector = {
    .name = "hybrid",
    .help = "Reads several sources one after the other, such as history from files and then Kafka.",
    .options = hybrid_options,
    .config_size = sizeof(HybridConfig),
    .check = hybrid_check,
    .location = hybrid_location,
    .has_queues = true,
    .source = &hybrid_source_type,
};
