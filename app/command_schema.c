#include "app/commands.h"
#include "connectors/builtin/print_output.h"
#include "connectors/formats/thrift/breaking_changes.h"
#include "connectors/formats/thrift/idl.h"

bool command_schema(Arena *arena, const Arguments *arguments, const Script *script, Error *error) {
    const TextList *operands = &arguments->operands;
    if (operands->count != 3 || strcmp(operands->items[0], "check") != 0) {
        error_set(error, ERROR_SQL, "`weir schema` needs the word check and two Thrift IDL files");
        return error_hint(error, "Write `weir schema check OLD.thrift NEW.thrift`.");
    }
    const ThriftFile *old = NULL;
    const ThriftFile *new = NULL;
    TRY(idl_load(arena, operands->items[1], NULL, &old, error) &&
        idl_load(arena, operands->items[2], NULL, &new, error));
    Buffer lines = {0};
    const size_t count = thrift_list_breaking_changes(arena, old, new, &lines);
    const bool is_printed = count == 0 || print_output(stdout, buffer_slice(&lines), error);
    buffer_free(&lines);
    TRY(is_printed);
    return count == 0 ||
           error_set(error, ERROR_DATA, "%zu breaking change%s", count, count == 1 ? "" : "s");
}
