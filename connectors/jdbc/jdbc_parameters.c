#include "connectors/jdbc/jdbc_parameters.h"

#include "runtime/base/suggest.h"

#include <strings.h>

/* For choices, 0 means that the parameter is not given. */
typedef enum Switch {
    SWITCH_UNSET,
    SWITCH_OFF,
    SWITCH_ON,
} Switch;

typedef struct Parameters {
    JdbcUrl url;
    int ssl_mode;
    Switch use_ssl;
    Switch require_ssl;
    Switch verify_certificate;
    Switch trust_certificate;
    const char *trust_store;
    const char *key_store;
    const char *zone_name;
    int zero_dates;
} Parameters;

typedef struct Spelling {
    const char *text;
    int meaning;
} Spelling;

static const Spelling switches[] = {
    {"false", SWITCH_OFF}, {"no", SWITCH_OFF}, {"0", SWITCH_OFF}, {"true", SWITCH_ON},
    {"yes", SWITCH_ON},    {"1", SWITCH_ON},   {"", SWITCH_ON},   {0},
};
/* The client library cannot check a certificate's chain without its host name. */
static const Spelling ssl_modes[] = {
    {"DISABLED", 1 + JDBC_TLS_DISABLED},        {"PREFERRED", 1 + JDBC_TLS_PREFERRED},
    {"REQUIRED", 1 + JDBC_TLS_REQUIRED},        {"VERIFY_CA", 1 + JDBC_TLS_VERIFIED},
    {"VERIFY_IDENTITY", 1 + JDBC_TLS_VERIFIED}, {"disable", 1 + JDBC_TLS_DISABLED},
    {"trust", 1 + JDBC_TLS_REQUIRED},           {"verify-ca", 1 + JDBC_TLS_VERIFIED},
    {"verify-full", 1 + JDBC_TLS_VERIFIED},     {0},
};
static const Spelling zero_date_behaviors[] = {
    {"EXCEPTION", ZERO_DATES_REJECT},
    {"CONVERT_TO_NULL", ZERO_DATES_NULL},
    {"convertToNull", ZERO_DATES_NULL},
    {"ROUND", ZERO_DATES_ROUND},
    {0},
};

typedef struct Parameter {
    const char *name;
    OptionType type; /* A string, an integer or a choice. */
    size_t offset;
    const Spelling *spellings;
} Parameter;

#define AT(field) offsetof(Parameters, field)

static const Parameter known[] = {
    {"user", OPTION_STRING, AT(url.user)},
    {"password", OPTION_STRING, AT(url.password)},
    {"connectTimeout", OPTION_INTEGER, AT(url.connect_timeout_ms)},
    {"socketTimeout", OPTION_INTEGER, AT(url.socket_timeout_ms)},
    {"sslMode", OPTION_CHOICE, AT(ssl_mode), ssl_modes},
    {"useSSL", OPTION_CHOICE, AT(use_ssl), switches},
    {"requireSSL", OPTION_CHOICE, AT(require_ssl), switches},
    {"verifyServerCertificate", OPTION_CHOICE, AT(verify_certificate), switches},
    {"trustServerCertificate", OPTION_CHOICE, AT(trust_certificate), switches},
    {"serverSslCert", OPTION_STRING, AT(url.ca_file)},
    {"trustCertificateKeyStoreUrl", OPTION_STRING, AT(trust_store)},
    {"trustStore", OPTION_STRING, AT(trust_store)},
    {"clientCertificateKeyStoreUrl", OPTION_STRING, AT(key_store)},
    {"keyStore", OPTION_STRING, AT(key_store)},
    {"tlsVersions", OPTION_STRING, AT(url.tls_versions)},
    {"enabledTLSProtocols", OPTION_STRING, AT(url.tls_versions)},
    {"enabledSslProtocolSuites", OPTION_STRING, AT(url.tls_versions)},
    {"serverTimezone", OPTION_STRING, AT(zone_name)},
    {"connectionTimeZone", OPTION_STRING, AT(zone_name)},
    {"zeroDateTimeBehavior", OPTION_CHOICE, AT(zero_dates), zero_date_behaviors},
};

/* These tune the Java drivers, batch their writes, or choose Java types. Text is always UTF-8. */
static const char *const ignored[] = {
    "allowLoadLocalInfile",
    "allowMultiQueries",
    "allowPublicKeyRetrieval",
    "allowUrlInLocalInfile",
    "autoDeserialize",
    "autoReconnect",
    "autoReconnectForPools",
    "cacheCallableStmts",
    "cachePrepStmts",
    "cacheResultSetMetadata",
    "cacheServerConfiguration",
    "characterEncoding",
    "characterSetResults",
    "connectionAttributes",
    "connectionCollation",
    "createDatabaseIfNotExist",
    "defaultFetchSize",
    "elideSetAutoCommits",
    "failOverReadOnly",
    "forceConnectionTimeZoneToSession",
    "initialTimeout",
    "interactiveClient",
    "jdbcCompliantTruncation",
    "maintainTimeStats",
    "maxAllowedPacket",
    "maxReconnects",
    "noAccessToProcedureBodies",
    "nullCatalogMeansCurrent",
    "nullNamePatternMatchesAll",
    "permitMysqlScheme",
    "prepStmtCacheSize",
    "prepStmtCacheSqlLimit",
    "preserveInstants",
    "rewriteBatchedStatements",
    "tcpKeepAlive",
    "tcpNoDelay",
    "tinyInt1isBit",
    "transformedBitIsBoolean",
    "trustCertificateKeyStorePassword",
    "trustCertificateKeyStoreType",
    "trustStorePassword",
    "useAffectedRows",
    "useCompression",
    "useConfigs",
    "useCursorFetch",
    "useInformationSchema",
    "useJDBCCompliantTimezoneShift",
    "useLegacyDatetimeCode",
    "useLocalSessionState",
    "useLocalTransactionState",
    "useOldAliasMetadataBehavior",
    "useServerPrepStmts",
    "useTimezone",
    "useUnicode",
    "yearIsDateType",
};

static bool store_choice(const Parameter *parameter, const Property *given, int *field,
                         Error *error) {
    for (const Spelling *spelling = parameter->spellings; spelling->text != NULL; spelling++) {
        if (strcasecmp(spelling->text, given->value) == 0) {
            *field = spelling->meaning;
            return true;
        }
    }
    error_at(error, given->position, "the parameter %s of 'url' has an unknown value",
             parameter->name);
    Suggestion suggestion = {.typed = given->value};
    for (const Spelling *spelling = parameter->spellings; spelling->text != NULL; spelling++) {
        suggestion_offer(&suggestion, spelling->text);
    }
    suggestion_hint(&suggestion, error);
    return false;
}

static bool store(const Parameter *parameter, const Property *given, Parameters *parameters,
                  Error *error) {
    void *field = (char *)parameters + parameter->offset;
    if (parameter->type == OPTION_CHOICE) {
        return store_choice(parameter, given, field, error);
    }
    return option_parse(&(Option){.type = parameter->type, .secret = true}, given, field, error);
}

/* A password with a raw & or ? leaves pieces that look like parameters, so those go by number. */
static bool refuse_unknown(const PropertyList *given, size_t index, Error *error) {
    const Property *unknown = &given->items[index];
    bool may_be_secret = false;
    for (size_t i = 0; i < given->count; i++) {
        const Property *other = &given->items[i];
        may_be_secret |= (i < index && strcasestr(other->key, "password") != NULL) ||
                         strchr(other->key, '@') != NULL || strchr(other->value, '@') != NULL;
    }
    if (may_be_secret) {
        error_at(error, unknown->position, "parameter %zu of 'url' is not supported", index + 1);
        return error_hint(error, "In a URL's password, write & as %%26 and ? as %%3F.");
    }
    error_at(error, unknown->position, "the parameter \"%s\" of 'url' is not supported",
             unknown->key);
    Suggestion suggestion = {.typed = unknown->key};
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        suggestion_offer(&suggestion, known[i].name);
    }
    if (!suggestion_hint(&suggestion, error)) {
        error_hint(error, "docs/jdbc.md lists the parameters.");
    }
    return false;
}

static bool read_parameter(const PropertyList *given, size_t index, Parameters *parameters,
                           Error *error) {
    const Property *property = &given->items[index];
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (strcasecmp(known[i].name, property->key) == 0) {
            return store(&known[i], property, parameters, error);
        }
    }
    for (size_t i = 0; i < COUNT_OF(ignored); i++) {
        if (strcasecmp(ignored[i], property->key) == 0) {
            return true;
        }
    }
    return refuse_unknown(given, index, error);
}

/* Where the drivers' versions disagree, this takes a reading that never drops to plain text. */
static JdbcTls choose_tls(const Parameters *parameters, bool is_mariadb) {
    if (parameters->ssl_mode != 0) {
        return (JdbcTls)(parameters->ssl_mode - 1);
    }
    if (parameters->use_ssl == SWITCH_OFF && parameters->require_ssl != SWITCH_ON) {
        return JDBC_TLS_DISABLED;
    }
    if (parameters->verify_certificate == SWITCH_ON || parameters->url.ca_file != NULL) {
        return JDBC_TLS_VERIFIED;
    }
    if (parameters->use_ssl != SWITCH_ON && parameters->require_ssl != SWITCH_ON) {
        return JDBC_TLS_PREFERRED;
    }
    const bool verifies = is_mariadb && parameters->trust_certificate != SWITCH_ON &&
                          parameters->verify_certificate != SWITCH_OFF;
    return verifies ? JDBC_TLS_VERIFIED : JDBC_TLS_REQUIRED;
}

static bool refuse_key_stores(const Parameters *parameters, SqlPosition position, Error *error) {
    if (parameters->key_store != NULL) {
        return error_at(error, position, "the jdbc connector does not support client certificates");
    }
    if (parameters->trust_store != NULL) {
        error_at(error, position, "the jdbc connector cannot read a Java trust store");
        return error_hint(error, "Export the certificate with `keytool -exportcert -rfc`, and name "
                                 "that PEM file in the parameter serverSslCert.");
    }
    return true;
}

static bool load_zone(Arena *arena, Parameters *parameters, SqlPosition position, Error *error) {
    const char *name = parameters->zone_name;
    if (name == NULL || strcasecmp(name, "LOCAL") == 0 || strcasecmp(name, "SERVER") == 0) {
        return true;
    }
    if (!time_zone_load(arena, name, &parameters->url.zone, error)) {
        error_at(error, position, "'url' names an unknown time zone");
        return error_hint(error, "Write it like Asia/Shanghai, UTC or GMT%%2B08:00.");
    }
    return true;
}

bool jdbc_parameters_apply(Arena *arena, const PropertyList *given, bool is_mariadb, JdbcUrl *url,
                           Error *error) {
    Parameters parameters = {.url = *url};
    SqlPosition position = {0};
    for (size_t i = 0; i < given->count; i++) {
        TRY(read_parameter(given, i, &parameters, error));
        position = given->items[i].position;
    }
    TRY(refuse_key_stores(&parameters, position, error));
    TRY(load_zone(arena, &parameters, position, error));
    *url = parameters.url;
    url->tls = choose_tls(&parameters, is_mariadb);
    url->zero_dates = (ZeroDates)parameters.zero_dates;
    return true;
}
