#include "connectors/kafka/properties.h"

#include "connectors/kafka/jaas.h"
#include "runtime/base/log.h"
#include "runtime/base/suggest.h"

#include <inttypes.h>
#include <librdkafka/rdkafka.h>
#include <strings.h>

typedef struct Translation {
    Arena *arena;
    const PropertyList *given;
    PropertyList *translated;
    rd_kafka_conf_t *trial; /* Says whether librdkafka takes a name and its value. */
} Translation;

typedef enum Users {
    USED_BY_BOTH,
    USED_BY_CONSUMER,
    USED_BY_PRODUCER,
    USED_BY_NEITHER,
} Users;

typedef struct Rule Rule;

/* A property without a rule keeps its name and its value, in both roles. */
struct Rule {
    const char *name; /* One that ends in a dot stands for all that begin with it. */
    Users users;
    const char *native_name; /* If it differs. */
    bool (*translate)(Translation *translation, const Property *property, Error *error);
    const char *refusal; /* The hint, if the property cannot be honoured. */
};

const char *kafka_property_text(const PropertyList *properties, const char *key,
                                const char *otherwise) {
    const Property *property = property_find(properties, key);
    return property == NULL ? otherwise : property->value;
}

int64_t kafka_property_number(const PropertyList *properties, const char *key, int64_t otherwise) {
    const Property *property = property_find(properties, key);
    return property == NULL ? otherwise : strtoll(property->value, NULL, 10);
}

void kafka_properties_add(Arena *arena, PropertyList *properties, const char *key,
                          const char *value) {
    ARENA_PUSH(arena, properties, (Property){arena_strdup(arena, key), arena_strdup(arena, value)});
}

void kafka_properties_add_number(Arena *arena, PropertyList *properties, const char *key,
                                 int64_t value) {
    kafka_properties_add(arena, properties, key, arena_printf(arena, "%" PRId64, value));
}

void kafka_properties_add_all(Arena *arena, PropertyList *properties, const PropertyList *more) {
    for (size_t i = 0; i < more->count; i++) {
        kafka_properties_add(arena, properties, more->items[i].key, more->items[i].value);
    }
}

static bool refuse_name(Translation *translation, const Property *property, Error *error);

/* librdkafka takes any text for a secret, so its complaints never quote one. */
static bool emit(Translation *translation, const Property *origin, const char *name,
                 const char *value, Error *error) {
    char reason[256];
    switch (rd_kafka_conf_set(translation->trial, name, value, reason, sizeof(reason))) {
    case RD_KAFKA_CONF_OK:
        ARENA_PUSH(translation->arena, translation->translated,
                   (Property){name, value, origin->position});
        return true;
    case RD_KAFKA_CONF_UNKNOWN:
        return refuse_name(translation, origin, error);
    default:
        reason[strcspn(reason, "\n")] = '\0';
        return error_at(error, origin->position, "'properties.%s' cannot be used: %s", origin->key,
                        reason);
    }
}

static bool parse_whole_number(Translation *translation, const Property *property, int64_t minimum,
                               int64_t *number, Error *error) {
    const Option option = {.type = OPTION_INTEGER, .minimum = minimum};
    Property shown = *property;
    shown.key = arena_printf(translation->arena, "properties.%s", property->key);
    return option_parse(&option, &shown, number, error);
}

static bool emit_number(Translation *translation, const Property *origin, const char *name,
                        int64_t number, Error *error) {
    return emit(translation, origin, name, arena_printf(translation->arena, "%" PRId64, number),
                error);
}

static bool translate_buffer_memory(Translation *translation, const Property *property,
                                    Error *error) {
    int64_t bytes = 0;
    TRY(parse_whole_number(translation, property, 1, &bytes, error));
    return emit_number(translation, property, "queue.buffering.max.kbytes",
                       (bytes - 1) / (int64_t)KIB + 1, error);
}

/* The system's default is -1 in Java and 0 here. */
static bool translate_socket_buffer(Translation *translation, const Property *property,
                                    Error *error) {
    int64_t bytes = 0;
    TRY(parse_whole_number(translation, property, -1, &bytes, error));
    const char *name = arena_printf(translation->arena, "socket.%s", property->key);
    return emit_number(translation, property, name, MAX(bytes, 0), error);
}

static bool translate_batch_size(Translation *translation, const Property *property, Error *error) {
    int64_t bytes = 0;
    TRY(parse_whole_number(translation, property, 0, &bytes, error));
    if (bytes < (int64_t)(128 * KIB)) {
        log_warning("'properties.batch.size' = '%s' slows the Kafka sink down: weir's default is "
                    "1000000",
                    property->value);
    }
    return emit_number(translation, property, property->key, MAX(bytes, 1), error);
}

static bool translate_endpoint_check(Translation *translation, const Property *property,
                                     Error *error) {
    const char *value = property->value[0] == '\0' ? "none" : property->value;
    return emit(translation, property, property->key, value, error);
}

static bool translate_jaas(Translation *translation, const Property *property, Error *error) {
    JaasLogin login;
    TRY(jaas_parse(translation->arena, property, &login, error));
    if (property_find(translation->given, "sasl.mechanism") == NULL &&
        property_find(translation->given, "sasl.mechanisms") == NULL) {
        return error_at(error, property->position,
                        "this login needs 'properties.sasl.mechanism' = %s",
                        login.is_scram ? "'SCRAM-SHA-256' or 'SCRAM-SHA-512'" : "'PLAIN'");
    }
    TRY(emit(translation, property, "sasl.username", login.username, error));
    return emit(translation, property, "sasl.password", login.password, error);
}

/* Java's default type is JKS, but it opens a PKCS #12 file under that type as well. So without a
 * type, the file's name decides. */
static const char *store_type(const Translation *translation, const char *type_key,
                              const char *path) {
    const char *ending = strrchr(path, '.') == NULL ? "" : strrchr(path, '.');
    const char *by_name = "PEM";
    if (strcasecmp(ending, ".jks") == 0) {
        by_name = "JKS";
    } else if (strcasecmp(ending, ".p12") == 0 || strcasecmp(ending, ".pfx") == 0) {
        by_name = "PKCS12";
    }
    return kafka_property_text(translation->given, type_key, by_name);
}

static bool translate_truststore(Translation *translation, const Property *property, Error *error) {
    const char *type = store_type(translation, "ssl.truststore.type", property->value);
    if (strcasecmp(type, "PEM") != 0) {
        error_at(error, property->position, "a truststore of type %s cannot be read", type);
        return error_hint(error, "Convert it with `keytool -list -rfc -keystore FILE > ca.pem`, "
                                 "and set 'properties.ssl.truststore.type' = 'PEM'.");
    }
    return emit(translation, property, "ssl.ca.location", property->value, error);
}

static bool translate_keystore(Translation *translation, const Property *property, Error *error) {
    const char *type = store_type(translation, "ssl.keystore.type", property->value);
    if (strcasecmp(type, "PKCS12") == 0) {
        return emit(translation, property, property->key, property->value, error);
    }
    if (strcasecmp(type, "PEM") != 0) {
        error_at(error, property->position, "a keystore of type %s cannot be read", type);
        return error_hint(error, "Convert it with `keytool -importkeystore -srckeystore FILE "
                                 "-destkeystore client.p12 -deststoretype PKCS12`, and set "
                                 "'properties.ssl.keystore.type' = 'PKCS12'.");
    }
    TRY(emit(translation, property, "ssl.certificate.location", property->value, error));
    return emit(translation, property, "ssl.key.location", property->value, error);
}

static const Rule rules[] = {
    {"sasl.jaas.config", .translate = translate_jaas},
    {"sasl.mechanisms", .native_name = "sasl.mechanism"},
    {"ssl.truststore.location", .translate = translate_truststore},
    {"ssl.truststore.certificates", .native_name = "ssl.ca.pem"},
    {"ssl.keystore.location", .translate = translate_keystore},
    {"ssl.keystore.key", .native_name = "ssl.key.pem"},
    {"ssl.keystore.certificate.chain", .native_name = "ssl.certificate.pem"},
    {"ssl.endpoint.identification.algorithm", .translate = translate_endpoint_check},
    {"send.buffer.bytes", .translate = translate_socket_buffer},
    {"receive.buffer.bytes", .translate = translate_socket_buffer},
    {"metadata.max.age.ms", .native_name = "topic.metadata.refresh.interval.ms"},
    {"client.id.prefix", .native_name = "client.id"},

    {"fetch.max.wait.ms", USED_BY_CONSUMER, "fetch.wait.max.ms"},
    {"fetch.message.max.bytes", USED_BY_CONSUMER, "max.partition.fetch.bytes"},
    {"max.partition.fetch.bytes", USED_BY_CONSUMER},
    {"fetch.", USED_BY_CONSUMER},
    {"queued.", USED_BY_CONSUMER},
    {"isolation.level", USED_BY_CONSUMER},
    {"check.crcs", USED_BY_CONSUMER},
    {"client.rack", USED_BY_CONSUMER},

    {"max.request.size", USED_BY_PRODUCER, "message.max.bytes"},
    {"buffer.memory", USED_BY_PRODUCER, .translate = translate_buffer_memory},
    {"batch.size", USED_BY_PRODUCER, .translate = translate_batch_size},
    {"acks", USED_BY_PRODUCER},
    {"request.required.acks", USED_BY_PRODUCER, "acks"},
    {"retries", USED_BY_PRODUCER},
    {"message.send.max.retries", USED_BY_PRODUCER, "retries"},
    {"max.in.flight.requests.per.connection", USED_BY_PRODUCER},
    {"max.in.flight", USED_BY_PRODUCER, "max.in.flight.requests.per.connection"},
    {"delivery.timeout.ms", USED_BY_PRODUCER},
    {"message.timeout.ms", USED_BY_PRODUCER, "delivery.timeout.ms"},
    {"compression.type", USED_BY_PRODUCER},
    {"compression.codec", USED_BY_PRODUCER, "compression.type"},
    {"compression.gzip.level", USED_BY_PRODUCER, "compression.level"},
    {"compression.lz4.level", USED_BY_PRODUCER, "compression.level"},
    {"compression.zstd.level", USED_BY_PRODUCER, "compression.level"},
    {"enable.idempotence", USED_BY_PRODUCER},
    {"linger.ms", USED_BY_PRODUCER},
    {"request.timeout.ms", USED_BY_PRODUCER},
    {"transaction.timeout.ms", USED_BY_PRODUCER},

    /* weir joins no group, and commits offsets itself. */
    {"enable.auto.commit", USED_BY_NEITHER},
    {"auto.commit.interval.ms", USED_BY_NEITHER},
    {"commit.offsets.on.checkpoint", USED_BY_NEITHER},
    {"group.instance.id", USED_BY_NEITHER},
    {"group.protocol", USED_BY_NEITHER},
    {"heartbeat.interval.ms", USED_BY_NEITHER},
    {"session.timeout.ms", USED_BY_NEITHER},
    {"max.poll.interval.ms", USED_BY_NEITHER},
    {"max.poll.records", USED_BY_NEITHER},
    {"partition.assignment.strategy", USED_BY_NEITHER},
    {"allow.auto.create.topics", USED_BY_NEITHER},
    /* These concern the insides of Flink or of the Java client. */
    {"key.serializer", USED_BY_NEITHER},
    {"value.serializer", USED_BY_NEITHER},
    {"key.deserializer", USED_BY_NEITHER},
    {"value.deserializer", USED_BY_NEITHER},
    {"max.block.ms", USED_BY_NEITHER},
    {"auto.include.jmx.reporter", USED_BY_NEITHER},
    {"default.api.timeout.ms", USED_BY_NEITHER},
    {"client.dns.lookup", USED_BY_NEITHER},
    {"metadata.max.idle.ms", USED_BY_NEITHER},
    {"retry.backoff.max.ms", USED_BY_NEITHER},
    {"socket.connection.setup.timeout.max.ms", USED_BY_NEITHER},
    {"metric.reporters", USED_BY_NEITHER},
    {"metrics.", USED_BY_NEITHER},
    {"enable.metrics.push", USED_BY_NEITHER},
    {"register.consumer.metrics", USED_BY_NEITHER},
    {"register.producer.metrics", USED_BY_NEITHER},
    {"ssl.protocol", USED_BY_NEITHER},
    {"ssl.enabled.protocols", USED_BY_NEITHER},
    {"ssl.truststore.password", USED_BY_NEITHER},
    /* Java's clients do not know these either, but Flink jobs often carry them. */
    {"zookeeper.connect", USED_BY_NEITHER},
    {"transaction.max.timeout.ms", USED_BY_NEITHER},
    /* These are read with the store's location. */
    {"ssl.truststore.type", USED_BY_NEITHER},
    {"ssl.keystore.type", USED_BY_NEITHER},

    {"transactional.id", .refusal = "Set 'sink.transactional-id-prefix' in its place."},
    {"metadata.broker.list", .refusal = "Set 'properties.bootstrap.servers' in its place."},
    {"partition.discovery.interval.ms",
     .refusal = "Set 'scan.topic-partition-discovery.interval' in its place."},
    {"partitioner.class", .refusal = "weir runs no Java classes. See 'sink.partitioner'."},
    {"interceptor.classes", .refusal = "weir runs no Java classes."},
    {"sasl.client.callback.handler.class", .refusal = "weir runs no Java classes."},
    {"sasl.login.callback.handler.class", .refusal = "weir runs no Java classes."},
    {"plugin.library.paths", .refusal = "A table's options may not load code."},
    {"sasl.kerberos.kinit.cmd", .refusal = "A table's options may not run commands."},
};

static bool refuse_name(Translation *translation, const Property *property, Error *error) {
    error_at(error, property->position, "Kafka has no property '%s'", property->key);
    Suggestion suggestion = {.typed = property->key};
    suggestion_offer(&suggestion, "group.id");
    suggestion_offer(&suggestion, "auto.offset.reset");
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        suggestion_offer(&suggestion, rules[i].name);
    }
    size_t count = 0;
    const char **names_and_values = rd_kafka_conf_dump(translation->trial, &count);
    for (size_t i = 0; i < count; i += 2) {
        suggestion_offer(&suggestion, names_and_values[i]);
    }
    suggestion_hint(&suggestion, error);
    rd_kafka_conf_dump_free(names_and_values, count);
    return false;
}

static const Rule unchanged = {0};

static const Rule *find_rule(const char *key) {
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        const Slice name = slice_of(rules[i].name);
        if (name.data[name.length - 1] == '.' ? slice_starts_with(slice_of(key), name)
                                              : slice_equal(slice_of(key), name)) {
            return &rules[i];
        }
    }
    return &unchanged;
}

static bool translate_one(Translation *translation, const Property *property, KafkaRole role,
                          Error *error) {
    const Rule *rule = find_rule(property->key);
    if (rule->refusal != NULL) {
        error_at(error, property->position, "'properties.%s' is not supported", property->key);
        return error_hint(error, "%s", rule->refusal);
    }
    const Users this_role = role == KAFKA_CONSUMER ? USED_BY_CONSUMER : USED_BY_PRODUCER;
    if (rule->users != USED_BY_BOTH && rule->users != this_role) {
        return true;
    }
    if (rule->translate != NULL) {
        return rule->translate(translation, property, error);
    }
    const char *name = rule->native_name != NULL ? rule->native_name : property->key;
    return emit(translation, property, name, property->value, error);
}

bool kafka_properties_translate(Arena *arena, const PropertyList *given, KafkaRole role,
                                PropertyList *translated, Error *error) {
    *translated = (PropertyList){0};
    Translation translation = {arena, given, translated, rd_kafka_conf_new()};
    bool succeeded = true;
    for (size_t i = 0; succeeded && i < given->count; i++) {
        succeeded = translate_one(&translation, &given->items[i], role, error);
    }
    rd_kafka_conf_destroy(translation.trial);
    return succeeded;
}

/* Beside those that have a rule, a confined script may set these. None loads code, runs a command
 * or reads a file, as those of Kerberos and of OpenSSL's engines and providers can. */
static const char *const harmless_names[] = {
    "security.protocol",
    "sasl.mechanism",
    "sasl.username",
    "sasl.password",
    "ssl.ca.pem",
    "ssl.certificate.pem",
    "ssl.key.pem",
    "ssl.key.password",
    "ssl.keystore.password",
    "ssl.cipher.suites",
    "enable.ssl.certificate.verification",
    "client.id",
    "broker.address.family",
    "connections.max.idle.ms",
    "reconnect.backoff.ms",
    "reconnect.backoff.max.ms",
    "retry.backoff.ms",
    "socket.timeout.ms",
    "socket.connection.setup.timeout.ms",
    "socket.keepalive.enable",
    "socket.send.buffer.bytes",
    "socket.receive.buffer.bytes",
    "topic.metadata.refresh.interval.ms",
    "message.max.bytes",
    "receive.message.max.bytes",
    "batch.num.messages",
    "compression.level",
    "queue.buffering.max.kbytes",
    "queue.buffering.max.messages",
    "queue.buffering.max.ms",
    NULL,
};

static const char *const path_names[] = {
    "ssl.truststore.location",
    "ssl.keystore.location",
    "ssl.ca.location",
    "ssl.certificate.location",
    "ssl.key.location",
    "ssl.crl.location",
    NULL,
};

static bool is_among(const char *const *names, const char *key) {
    while (*names != NULL && strcmp(*names, key) != 0) {
        names++;
    }
    return *names != NULL;
}

bool kafka_properties_check_confined(Arena *arena, const PropertyList *given,
                                     const Confinement *confinement, Error *error) {
    for (size_t i = 0; i < given->count; i++) {
        const Property *property = &given->items[i];
        const char *key = arena_printf(arena, "properties.%s", property->key);
        if (is_among(path_names, property->key)) {
            TRY(confinement_check_path(confinement, key, property->value, property->position,
                                       error));
        } else if (find_rule(property->key) == &unchanged &&
                   !is_among(harmless_names, property->key)) {
            error_at(error, property->position,
                     "'%s' is not among the Kafka properties that a server lets jobs set", key);
            return error_hint(error, "Check its spelling. docs/serve.md says which they are.");
        }
    }
    return true;
}

const Property *kafka_properties_against_idempotence(const PropertyList *properties) {
    static const char in_flight[] = "max.in.flight.requests.per.connection";
    if (strcasecmp(kafka_property_text(properties, "enable.idempotence", "true"), "true") != 0) {
        return property_find(properties, "enable.idempotence");
    }
    const char *acks = kafka_property_text(properties, "acks", "all");
    if (strcasecmp(acks, "all") != 0 && strcmp(acks, "-1") != 0) {
        return property_find(properties, "acks");
    }
    if (kafka_property_number(properties, "retries", 1) < 1) {
        return property_find(properties, "retries");
    }
    return kafka_property_number(properties, in_flight, 1) > 5
               ? property_find(properties, in_flight)
               : NULL;
}

static bool concerns_security(const char *key) {
    return strstr(key, "sasl.") != NULL || strstr(key, "ssl.") != NULL ||
           strcmp(key, "security.protocol") == 0;
}

/* One table's tuning may serve another that has none, but its login may not. */
static const char *first_unacceptable(const PropertyList *properties, const PropertyList *other) {
    for (size_t i = 0; i < properties->count; i++) {
        const Property *property = &properties->items[i];
        const Property *counterpart = property_find(other, property->key);
        const bool conflicts = counterpart == NULL
                                   ? concerns_security(property->key)
                                   : strcmp(counterpart->value, property->value) != 0;
        if (conflicts && strcmp(property->key, "client.id") != 0) {
            return property->key;
        }
    }
    return NULL;
}

const char *kafka_properties_conflict(const PropertyList *a, const PropertyList *b) {
    const char *key = first_unacceptable(a, b);
    return key != NULL ? key : first_unacceptable(b, a);
}
