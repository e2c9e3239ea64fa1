/* The calls that help to write a job: on scripts, and on topics. */
#include "app/reference_json.h"
#include "app/rest/handlers.h"
#include "app/serve/served_job.h"

#define MOST_SAMPLE_LINES 1000
#define MOST_COLUMNS 1000
#define DEFAULT_RECORDS 50
#define MOST_RECORDS 1000

const BodyField validate_fields[] = {
    {"sql", FIELD_TEXT, true}, {"variables", FIELD_VARIABLES}, {"jid", FIELD_ID}, {0}};
const BodyField parser_fields[] = {
    {"lines", FIELD_TEXTS, true, MOST_SAMPLE_LINES},
    {"rule", FIELD_TEXT, true},
    {"pattern", FIELD_TEXT},
    {"delimiter", FIELD_TEXT},
    {"columns", FIELD_TEXTS, .most = MOST_COLUMNS},
    {"topic", FIELD_TEXT},
    {"output_topic", FIELD_TEXT},
    {0},
};

bool script_order(RestCall *call, const char *kind, json_t **order, Error *error) {
    const char *id = json_text_at(call->body, "jid");
    json_t *of_job = NULL;
    TRY(id == NULL || (rest_find_job(call, id, &call->job, error) &&
                       job_order(call->rest->config, &call->job.record, kind, &of_job, error)));
    *order = server_config_order(call->rest->config, kind);
    order_add_variables(*order, json_object_get(of_job, "variables"));
    order_add_variables(*order, json_object_get(call->body, "variables"));
    json_object_set(*order, "sql", json_object_get(call->body, "sql"));
    json_decref(of_job);
    return true;
}

bool validate_sql(RestCall *call, Error *error) {
    json_t *order = NULL;
    json_t *message = NULL;
    TRY(script_order(call, "validate", &order, error) &&
        rest_run_errand(call, order, &message, error));
    json_t *problems = json_object_get(message, "problems");
    call->reply = json_pack("{sb so}", "valid", problems == NULL, "problems",
                            problems == NULL ? json_array() : json_incref(problems));
    json_object_update(call->reply, json_object_get(message, "reply"));
    json_decref(message);
    return true;
}

bool get_reference(RestCall *call, Error *error) {
    return rest_reply(call, reference_json(call->arena));
}

static json_t *kafka_order(const RestCall *call, const char *kind) {
    const ServerConfig *config = call->rest->config;
    json_t *order = server_config_order(config, kind);
    json_object_update_new(order,
                           json_pack("{so* so}", "servers", json_text(config->kafka_servers),
                                     "properties", properties_as_json(&config->kafka_properties)));
    return order;
}

bool write_parser(RestCall *call, Error *error) {
    json_t *order = kafka_order(call, "parser");
    json_object_update_missing(order, call->body);
    return rest_pass_to_errand(call, order, error);
}

/* Takes over `request`. */
static bool ask_kafka(RestCall *call, const char *kind, json_t *request, Error *error) {
    if (call->rest->config->kafka_servers == NULL) {
        json_decref(request);
        error_set(error, ERROR_SQL, "this server knows no Kafka cluster");
        return error_hint(error, "Start it with --bootstrap-servers HOST:PORT.");
    }
    json_t *order = kafka_order(call, kind);
    json_object_update_new(order, request);
    return rest_pass_to_errand(call, order, error);
}

bool get_topics(RestCall *call, Error *error) {
    return ask_kafka(call, "topics", json_object(), error);
}

static json_t *topic_request(const RestCall *call) {
    return json_pack("{so}", "topic", json_text(call->path_parts[0]));
}

bool get_topic_records(RestCall *call, Error *error) {
    static const char *const passed_on[] = {"grep", "since", "cursor"};
    int64_t limit = DEFAULT_RECORDS;
    TRY(rest_query_number(call, "limit", 1, MOST_RECORDS, &limit, error));
    json_t *request = topic_request(call);
    json_object_set_new(request, "limit", json_integer(limit));
    for (size_t i = 0; i < COUNT_OF(passed_on); i++) {
        const char *value = http_call_parameter(call->http, passed_on[i]);
        if (value != NULL && value[0] != '\0') {
            json_object_set_new(request, passed_on[i], json_text(value));
        }
    }
    return ask_kafka(call, "records", request, error);
}

bool get_topic_ddl(RestCall *call, Error *error) {
    return ask_kafka(call, "ddl", topic_request(call), error);
}
