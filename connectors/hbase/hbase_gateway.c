#include "connectors/hbase/hbase_gateway.h"

#include "runtime/text/base64.h"
#include "runtime/text/json_values.h"
#include "runtime/text/utf8.h"

#include <ctype.h>

void hbase_gateway_open(HbaseGateway *gateway, const HbaseConfig *config,
                        const Patience *patience) {
    *gateway = (HbaseGateway){config, patience};
    http_caller_open(&gateway->caller, &config->http);
}

void hbase_gateway_close(HbaseGateway *gateway) {
    http_caller_close(&gateway->caller);
}

static bool reply_says(HbaseGateway *gateway, const char *text) {
    return strstr(buffer_string(&gateway->caller.reply.body), text) != NULL;
}

/* The gateway's errors are a line with the status, one with the cause, and Java's stack. */
static void drop_stack_trace(char *message) {
    char *stack = strstr(message, "\n\tat ");
    if (stack != NULL) {
        *stack = '\0';
    }
    char *line_end = strstr(message, "\r\n");
    if (line_end != NULL) {
        line_end[0] = ':';
        line_end[1] = ' ';
    }
}

bool hbase_gateway_send(HbaseGateway *gateway, const char *method, const char *url, Slice body,
                        Error *error) {
    Property headers[] = {{"Accept", "application/json"}, {"Content-Type", "application/json"}};
    const HttpRequest request = {method, url, .headers = {headers, body.length > 0 ? 2 : 1},
                                 .body = body,
                                 .patience = strcmp(method, "GET") == 0 ? gateway->patience : NULL};
    if (http_caller_send(&gateway->caller, request, error)) {
        return true;
    }
    drop_stack_trace(error->message);
    const bool blames_rows = body.length > 0 && (gateway->caller.reply.status == 413 ||
                                                 reply_says(gateway, "IllegalArgumentException"));
    if (error->code == ERROR_DATA && !blames_rows) {
        error->code = ERROR_REFUSED;
    }
    return false;
}

bool hbase_gateway_get_rows(HbaseGateway *gateway, const char *url, Error *error) {
    Error failure = {0};
    if (hbase_gateway_send(gateway, "GET", url, (Slice){0}, &failure)) {
        return true;
    }
    /* A proxy that has lost the gateway says 404 too. */
    if (gateway->caller.reply.status == 404 && reply_says(gateway, "No rows found")) {
        gateway->caller.reply.body.length = 0;
        return true;
    }
    *error = failure;
    return false;
}

static bool has_family(const json_t *families, const char *name) {
    bool has_it = false;
    for (size_t i = 0; i < json_array_size(families); i++) {
        const char *known = json_text_at(json_array_get(families, i), "name");
        has_it |= known != NULL && strcmp(known, name) == 0;
    }
    return has_it;
}

static bool check_families(const HbaseGateway *gateway, const Table *table, Error *error) {
    const HbaseConfig *config = gateway->config;
    const Buffer *body = &gateway->caller.reply.body;
    json_t *schema = json_loadb(body->data, body->length, JSON_ALLOW_NUL, NULL);
    const json_t *families = json_object_get(schema, "ColumnSchema");
    bool succeeded = families != NULL ||
                     error_set(error, ERROR_REFUSED, "'rest.url' is not HBase's REST gateway");
    for (size_t i = 0; succeeded && i < table->row->field_count; i++) {
        const char *name = table->row->fields[i].name;
        succeeded =
            i == config->key_field || has_family(families, name) ||
            error_set(error, ERROR_REFUSED, "the HBase table %s has no column family \"%s\"",
                      config->table_name, name);
    }
    json_decref(schema);
    return succeeded;
}

static bool check_schema(HbaseGateway *gateway, const Table *table, const char *url, Error *error) {
    if (hbase_gateway_send(gateway, "GET", url, (Slice){0}, error)) {
        return check_families(gateway, table, error);
    }
    if (reply_says(gateway, "TableNotFoundException")) {
        error_set(error, ERROR_REFUSED, "HBase has no table %s", gateway->config->table_name);
        return error_hint(error, "Create it first, or correct 'table-name'.");
    }
    return false;
}

/* No version number tells, and an older gateway ignores the request for base64. But it then looks
 * for the row "!", which a newer one fails to decode. That one must still answer a sound request,
 * or else the failure says nothing. */
static bool learn_spelling(HbaseGateway *gateway, Arena *arena, Error *error) {
    const char *stem = arena_printf(arena, "%s/multiget?e=b64&row=", gateway->config->table_url);
    gateway->takes_base64 =
        !hbase_gateway_get_rows(gateway, arena_printf(arena, "%s%%21", stem), error);
    if (!gateway->takes_base64) {
        return true;
    }
    const long status = gateway->caller.reply.status;
    return (status == 400 || status == 500) &&
           hbase_gateway_get_rows(gateway, arena_printf(arena, "%sIQ", stem), error);
}

bool hbase_gateway_check(HbaseGateway *gateway, const Table *table, Error *error) {
    Arena arena = {0};
    const char *url = arena_printf(&arena, "%s/schema", gateway->config->table_url);
    const bool succeeded =
        check_schema(gateway, table, url, error) && learn_spelling(gateway, &arena, error);
    arena_free(&arena);
    return succeeded;
}

const char *hbase_gateway_key_fault(const HbaseGateway *gateway, Slice key, UrlPart part) {
    const bool is_plain =
        gateway->takes_base64 ||
        (utf8_valid_length(key) == key.length && !slice_ends_with(key, SLICE("*")) &&
         (part == URL_QUERY || memchr(key.data, '\0', key.length) == NULL));
    return is_plain ? NULL
                    : "this gateway cannot address a row key that is binary or ends in *, as that "
                      "of HBase 2.6 can";
}

static void spell_in_base64(Slice name, UrlPart part, Buffer *url) {
    char *start = buffer_reserve(url, base64_length(name.length) + strlen("%00"));
    char *text = start + (part == URL_PATH ? strlen("%0") : 0);
    char *end = base64_write(text, name);
    while (end[-1] == '=') {
        end--;
    }
    for (char *at = text; at < end; at++) {
        *at = (char)(*at == '+' ? '-' : *at == '/' ? '_' : *at);
    }
    if (part == URL_PATH) {
        const uint8_t first = (uint8_t)*text;
        start[0] = '%';
        start[1] = "0123456789ABCDEF"[first >> 4];
        start[2] = "0123456789ABCDEF"[first & 15];
    }
    buffer_commit(url, end);
}

/* In a path the first character is always escaped, so that the row "schema" is not taken for the
 * table's schema. A query's values are decoded twice. */
void hbase_gateway_spell(const HbaseGateway *gateway, Slice name, UrlPart part, Buffer *url) {
    if (gateway->takes_base64) {
        spell_in_base64(name, part, url);
        return;
    }
    for (size_t i = 0; i < name.length; i++) {
        const uint8_t byte = (uint8_t)name.data[i];
        if (isalnum(byte) && (i > 0 || part == URL_QUERY)) {
            buffer_append_char(url, (char)byte);
        } else {
            buffer_printf(url, "%s%02X", part == URL_QUERY ? "%25" : "%", byte);
        }
    }
}

const char *hbase_gateway_query(const HbaseGateway *gateway) {
    return gateway->takes_base64 ? "?e=b64" : "?v=1";
}
