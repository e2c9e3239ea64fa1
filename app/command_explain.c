#include "app/commands.h"

#include "app/job_options.h"
#include "app/state/edit_preview.h"
#include "runtime/base/files.h"

#include <unistd.h>

static void write_heading(const Script *script, size_t index, Buffer *text) {
    if (script->jobs.count > 1) {
        buffer_printf(text, "%sJob %zu of %zu\n", index == 0 ? "" : "\n", index + 1,
                      script->jobs.count);
    }
}

/* The preview is made first, since it settles the plan and its state names. */
static bool explain_job(Arena *arena, const Script *script, size_t index, const JobOptions *options,
                        Buffer *text, bool *is_refused, Error *error) {
    EditPreview preview = {script->jobs.items[index].graph};
    const bool succeeded = options == NULL || options->number == 0 || options->is_passed_over ||
                           options->state_folder == NULL ||
                           edit_preview_make(arena, script, index, options, &preview, error);
    script_explain(preview.graph, text);
    script_explain_sides(&script->jobs.items[index], text);
    if (preview.text.length > 0) {
        buffer_printf(text, "\n%s", buffer_string(&preview.text));
    }
    *is_refused |= preview.is_refused;
    buffer_free(&preview.text);
    return succeeded;
}

bool command_explain(Arena *arena, const Arguments *arguments, const Script *script, Error *error) {
    const bool reads_state = arguments->state_folder != NULL || arguments->savepoint_path != NULL;
    JobOptions *options = NULL;
    Buffer text = {0};
    bool is_refused = false;
    bool succeeded =
        !reads_state || job_options_choose_all(arena, arguments, script, &options, error);
    for (size_t i = 0; succeeded && i < script->jobs.count; i++) {
        write_heading(script, i, &text);
        succeeded = explain_job(arena, script, i, reads_state ? &options[i] : NULL, &text,
                                &is_refused, error);
    }
    succeeded =
        succeeded && file_write(STDOUT_FILENO, "standard output", buffer_slice(&text), error);
    for (size_t i = 0; reads_state && i < script->jobs.count; i++) {
        job_options_close(&options[i]);
    }
    buffer_free(&text);
    TRY(succeeded);
    return !is_refused || error_set(error, ERROR_STATE, "`weir run` would refuse this edit");
}
