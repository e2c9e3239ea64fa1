#include "app/commands.h"
#include "app/infer/ddl.h"
#include "app/infer/file_ddl.h"
#include "app/infer/shape.h"
#include "app/topics/topic_ddl.h"
#include "connectors/builtin/print_output.h"

#define USUAL_TOPIC_RECORDS 100000
#define TOPIC_READING_MS 60000

static bool check_arguments(Arena *arena, const Arguments *arguments, Error *error) {
    const bool names_topic = arguments->servers != NULL && arguments->topic != NULL;
    const bool mentions_kafka =
        arguments->servers != NULL || arguments->topic != NULL || arguments->properties.count > 0;
    if (arguments->operands.count > 0 ? mentions_kafka : !names_topic) {
        return error_set(error, ERROR_SQL,
                         "`weir infer` needs either a file, or --bootstrap-servers and --topic");
    }
    return arguments->name == NULL || shape_usable_name(arena, slice_of(arguments->name)) != NULL ||
           error_set(error, ERROR_SQL, "--name must be printable text, and not empty");
}

static bool write_for_topic(Arena *arena, const Arguments *arguments, Buffer *sql, Error *error) {
    const TopicAccess access = {{arguments->servers, arguments->properties}, arguments->variables};
    const TopicDdlRequest request = {
        arguments->topic,
        arguments->name != NULL ? arguments->name
                                : ddl_plain_name(arena, slice_of(arguments->topic)),
        arguments->limit > 0 ? (size_t)arguments->limit : USUAL_TOPIC_RECORDS,
        TOPIC_READING_MS,
    };
    return topic_ddl_write(arena, &access, request, sql, error);
}

bool command_infer(Arena *arena, const Arguments *arguments, const Script *script, Error *error) {
    TRY(check_arguments(arena, arguments, error));
    Buffer sql = {0};
    const bool was_inferred =
        arguments->operands.count > 0
            ? file_ddl_write(arena, arguments->operands.items[0], arguments->name,
                             (size_t)arguments->limit, &sql, error)
            : write_for_topic(arena, arguments, &sql, error);
    const bool succeeded = was_inferred && print_output(stdout, buffer_slice(&sql), error);
    buffer_free(&sql);
    return succeeded;
}
