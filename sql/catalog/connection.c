#include "sql/catalog/connection.h"

#include "connectors/hybrid/hybrid.h"
#include "connectors/registry.h"
#include "runtime/base/suggest.h"

#define WATERMARK_PREFIX "scan.watermark."
#define AT(field) .offset = offsetof(WatermarkOptions, field)

const Option watermark_options[] = {
    {WATERMARK_PREFIX "idle-timeout", OPTION_DURATION, AT(idle_timeout_ms),
     .help = "Takes the place of the setting `table.exec.source.idle-timeout` for this table."},
    {WATERMARK_PREFIX "max-ahead", OPTION_DURATION, AT(max_ahead_ms),
     .help = "Takes the place of the setting of this name for this table."},
    {WATERMARK_PREFIX "alignment.max-drift", OPTION_DURATION, AT(max_drift_ms), .minimum = 1,
     .help = "Takes the place of the setting of this name for this table."},
    {WATERMARK_PREFIX "alignment.group", OPTION_IGNORED},
    {WATERMARK_PREFIX "alignment.update-interval", OPTION_IGNORED},
    {WATERMARK_PREFIX "emit.strategy", OPTION_IGNORED},
    {0},
};

static bool bind_watermark_options(Arena *arena, const ConnectionRequest *request,
                                   const PropertyList *given, WatermarkOptions *watermark,
                                   Error *error) {
    static const OptionSchema schema = {"a table", watermark_options, sizeof(WatermarkOptions)};
    void *checked = NULL;
    TRY(options_bind(arena, &schema, given, request->position, &checked, request->ignored, error));
    const Settings *settings = request->settings;
    *watermark = (WatermarkOptions){settings->idle_timeout_ms, settings->max_ahead_ms,
                                    settings->max_drift_ms};
    for (const Option *option = watermark_options; option->name != NULL; option++) {
        const Property *property = property_find(given, option->name);
        TRY(property == NULL ||
            option_parse(option, property, (char *)watermark + option->offset, error));
    }
    return true;
}

static bool find_connector(const PropertyList *options, Table *table, Error *error) {
    const Property *named = property_find(options, "connector");
    if (named == NULL) {
        error_at(error, table->position, "the table \"%s\" names no connector", table->name);
        return error_hint(error, "Add WITH ('connector' = '...'). `weir reference` lists them.");
    }
    table->connector = registry_find_connector(named->value);
    if (table->connector != NULL) {
        return true;
    }
    Suggestion suggestion = {.typed = named->value};
    Buffer names = {0};
    for (const Connector *const *known = registry_connectors; *known != NULL; known++) {
        suggestion_offer(&suggestion, (*known)->name);
        buffer_printf(&names, "%s%s", names.length == 0 ? "" : ", ", (*known)->name);
    }
    error_at(error, named->position, "unknown connector \"%s\"", named->value);
    if (!suggestion_hint(&suggestion, error)) {
        error_hint(error, "The connectors are: %s. Other systems can be reached through Kafka.",
                   buffer_string(&names));
    }
    buffer_free(&names);
    return false;
}

static bool check_use(const ConnectionRequest *request, const Table *table, Error *error) {
    static const char *const verbs[] = {"be scanned", "be written", "be looked up"};
    const Connector *connector = table->connector;
    const bool is_possible[] = {connector->source != NULL, connector->sink != NULL,
                                connector->lookup != NULL};
    if (is_possible[request->use]) {
        return true;
    }
    error_at(error, request->position, "\"%s\" is a %s table, which cannot %s", table->name,
             connector->name, verbs[request->use]);
    if (request->use == TABLE_SOURCE && is_possible[TABLE_LOOKUP]) {
        error_hint(error, "Look rows up by key: JOIN %s FOR SYSTEM_TIME AS OF a PROCTIME() column.",
                   table->name);
    }
    return false;
}

static bool bind_options(Arena *arena, const ConnectionRequest *request, Table *table,
                         WatermarkOptions *watermark, Error *error) {
    PropertyList for_connector = {0};
    PropertyList for_watermark = {0};
    for (size_t i = 0; i < request->options->count; i++) {
        const Property option = request->options->items[i];
        if (slice_starts_with(slice_of(option.key), SLICE(WATERMARK_PREFIX))) {
            ARENA_PUSH(arena, &for_watermark, option);
        } else if (strcmp(option.key, "connector") != 0) {
            ARENA_PUSH(arena, &for_connector, option);
        }
    }
    TRY(bind_watermark_options(arena, request, &for_watermark, watermark, error));

    const Connector *connector = table->connector;
    const OptionSchema schema = {arena_printf(arena, "the %s connector", connector->name),
                                 connector->options, connector->config_size, registry_formats,
                                 request->confinement};
    table->confinement = request->confinement;
    table->settings = request->settings;
    return options_bind(arena, &schema, &for_connector, table->position, &table->config,
                        request->ignored, error);
}

static bool prepare_formats(Arena *arena, const ConnectionRequest *request, const Table *table,
                            Error *error) {
    for (const Option *option = table->connector->options; option->name != NULL; option++) {
        const Property *named = property_find(request->options, option->name);
        if (option->type != OPTION_FORMAT || named == NULL) {
            continue;
        }
        const FormatChoice *choice = (FormatChoice *)((char *)table->config + option->offset);
        if (request->use == TABLE_SINK && choice->format->encoder == NULL) {
            error_at(error, request->position,
                     "\"%s\" cannot be written, since the %s format can only be read", table->name,
                     choice->format->name);
            return error_hint(error, "To write lines of text, use 'format' = 'raw'.");
        }
        if (choice->format->take_settings != NULL) {
            choice->format->take_settings((void *)choice->config, request->settings);
        }
        if (choice->format->load != NULL &&
            !choice->format->load(arena, (void *)choice->config, request->use, request->confinement,
                                  error)) {
            error->position = named->position;
            return false;
        }
    }
    return true;
}

static HybridColumns hybrid_columns(Arena *arena, const TableDefinition *definition) {
    HybridColumns columns = {0};
    for (size_t i = 0; i < definition->columns.count; i++) {
        const ColumnDefinition *column = &definition->columns.items[i];
        if (column->kind != COLUMN_COMPUTED) {
            const char *key = column->kind == COLUMN_METADATA ? column->metadata_key : NULL;
            ARENA_PUSH(arena, &columns, (HybridColumn){{column->name.text, column->type}, key});
        }
    }
    return columns;
}

/* Each part is a table to its own connector, and is checked and confined as one. */
static bool bind_part(Arena *arena, ConnectionRequest request, const Table *table, HybridPart *part,
                      Error *error) {
    WatermarkOptions unused = {0};
    request.options = &part->options;
    part->table.name = table->name;
    part->table.position = table->position;
    if (request.definition == NULL) {
        return connection_check_options(arena, &request, &part->table, error);
    }
    TRY(find_connector(&part->options, &part->table, error));
    hybrid_describe_part(arena, table, part);
    return connection_bind(arena, &request, &part->table, &unused, error);
}

static bool bind_options_and_parts(Arena *arena, const ConnectionRequest *request, Table *table,
                                   WatermarkOptions *watermark, Error *error) {
    if (table->connector != &hybrid_connector) {
        return bind_options(arena, request, table, watermark, error);
    }
    HybridConfig divided = {0};
    PropertyList own = {0};
    ConnectionRequest for_own = *request;
    for_own.options = &own;
    TRY(hybrid_divide_options(arena, request->options, table->position, &divided, &own, error));
    TRY(bind_options(arena, &for_own, table, watermark, error));
    HybridConfig *config = table->config;
    config->parts = divided.parts;
    if (request->definition != NULL) {
        config->columns = hybrid_columns(arena, request->definition);
    }
    for (size_t i = config->parts.count; i-- > 0;) {
        HybridPart *part = &config->parts.items[i];
        TRY(bind_part(arena, *request, table, part, error) ||
            error_context(error, "the part \"%s\"", part->identifier));
    }
    return true;
}

bool connection_bind(Arena *arena, const ConnectionRequest *request, Table *table,
                     WatermarkOptions *watermark, Error *error) {
    TRY(find_connector(request->options, table, error) && check_use(request, table, error));
    TRY(bind_options_and_parts(arena, request, table, watermark, error));
    TRY(prepare_formats(arena, request, table, error));
    const Connector *connector = table->connector;
    table->metadata = connector->metadata;
    return connector->check == NULL || connector->check(arena, table, request->use, error);
}

bool connection_check_options(Arena *arena, const ConnectionRequest *request, Table *table,
                              Error *error) {
    WatermarkOptions watermark = {0};
    return find_connector(request->options, table, error) &&
           bind_options_and_parts(arena, request, table, &watermark, error);
}
