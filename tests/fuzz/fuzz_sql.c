/* Any script gives a plan, or errors that say where they are. This covers the parser, the binder,
 * the optimizer, the options of connectors, and the functions whose arguments are constants. */
#include "sql/script.h"
#include "tests/fuzz/fuzzing.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Arena arena = {0};
    Error error = {0};
    Script script = {0};
    const ScriptInput input = {.text = {(const char *)data, size}, .result_style = "json"};
    if (script_compile(&arena, &input, &script, &error)) {
        for (size_t i = 0; i < script.jobs.count; i++) {
            Buffer plan = {0};
            script_explain(script.jobs.items[i].graph, &plan);
            buffer_free(&plan);
        }
    }
    for (size_t i = 0; i < script.errors.count; i++) {
        const Error *each = &script.errors.items[i];
        REQUIRE(each->code == ERROR_SQL && each->message[0] != '\0' && each->position.line > 0);
    }
    arena_free(&arena);
    return 0;
}
