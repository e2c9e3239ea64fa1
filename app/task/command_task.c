/* Reads the order, carries it out, and sends the last message. */
#include "app/commands.h"
#include "app/parser/parser_task.h"
#include "app/task/served_advice.h"
#include "app/task/task.h"
#include "app/topics/topic_tasks.h"
#include "runtime/base/files.h"
#include "runtime/base/secrets.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

typedef struct TaskKind {
    const char *name;
    /* One of these two. */
    bool (*run)(Task *task, Error *error);
    bool (*answer)(const json_t *request, json_t **reply, Error *error);
} TaskKind;

static const TaskKind kinds[] = {
    {"job", task_run_job},
    {"validate", task_validate},
    {"prepare", task_prepare},
    {"preview", task_preview},
    {"savepoint", task_savepoint},
    {"topics", .answer = topics_task_list},
    {"records", .answer = topics_task_records},
    {"ddl", .answer = topics_task_ddl},
    {"parser", .answer = parser_task},
};

/* The members that hold weir's own words, into which an option's value may have found its way. */
static bool is_prose(const char *key) {
    static const char *const keys[] = {"message", "hint",   "description", "explanation",
                                       "problem", "remedy", "reason"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        TRY_ELSE(strcmp(keys[i], key) != 0, return true);
    }
    return false;
}

static void hide_passwords(json_t *value) {
    size_t index = 0;
    const char *key = NULL;
    json_t *member = NULL;
    json_array_foreach(value, index, member) {
        hide_passwords(member);
    }
    json_object_foreach(value, key, member) {
        if (!json_is_string(member) || !is_prose(key)) {
            hide_passwords(member);
            continue;
        }
        Buffer text = {0};
        buffer_append(&text, json_string_value(member), json_string_length(member));
        if (secrets_star_out(&text)) {
            json_string_setn(member, text.data, text.length);
        }
        buffer_free(&text);
    }
}

bool task_send(json_t *message) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    Buffer line = {0};
    Error ignored;
    pthread_mutex_lock(&mutex);
    hide_passwords(message);
    json_append(&line, message);
    buffer_append_char(&line, '\n');
    const bool is_sent = file_write(MESSAGE_DESCRIPTOR, "a message", buffer_slice(&line), &ignored);
    pthread_mutex_unlock(&mutex);
    buffer_free(&line);
    json_decref(message);
    return is_sent;
}

static bool carry_out(Task *task, Error *error) {
    const char *name = json_text_at(task->order, "kind");
    for (const TaskKind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
        if (strcmp(kind->name, name) == 0) {
            return kind->run != NULL ? kind->run(task, error)
                                     : kind->answer(task->order, &task->reply, error);
        }
    }
    return error_set(error, ERROR_SQL, "there is no task \"%s\"", name);
}

static json_t *problems_of(const Task *task, const Error *error) {
    json_t *problems = json_pack("[o]", with_served_hint(problem_of_error(error)));
    for (size_t i = 1; i < task->script.errors.count; i++) {
        json_array_append_new(problems,
                              with_served_hint(problem_of_error(&task->script.errors.items[i])));
    }
    return problems;
}

/* The server may have gone before it could be asked for. */
static bool end_with_parent(const json_t *order) {
    return prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && getppid() == json_integer_at(order, "parent");
}

bool command_task(Arena *arena, const Arguments *arguments, const Script *script, Error *error) {
    json_t *order =
        fcntl(MESSAGE_DESCRIPTOR, F_GETFD) < 0 ? NULL : json_loadf(stdin, JSON_ALLOW_NUL, NULL);
    if (json_text_at(order, "kind") == NULL || !end_with_parent(order)) {
        json_decref(order);
        return error_set(error, ERROR_SQL, "`weir task` runs only under `weir serve`");
    }
    prctl(PR_SET_NAME, "weir");
    Task task = {arena, order};
    const bool succeeded = carry_out(&task, error);
    task_send(json_pack("{si so* so*}", "code", succeeded ? ERROR_NONE : error->code, "reply",
                        task.reply, "problems", succeeded ? NULL : problems_of(&task, error)));
    json_decref(order);
    return succeeded;
}
