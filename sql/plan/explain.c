/* The text of `weir explain`. */
#include "runtime/exec/operator.h"
#include "runtime/exec/sink_node.h"
#include "runtime/io/sink.h"
#include "sql/plan/side_jobs.h"
#include "sql/script.h"

static void explain_inputs(const Node *node, Buffer *text) {
    for (size_t i = 0; i < node->inputs.count; i++) {
        buffer_printf(text, "%s#%zu", i == 0 ? " <- " : ", ", node->inputs.items[i]->id);
    }
}

static const char *guarantee_of(const Graph *job, const Node *node) {
    const SinkType *type = node->table->connector->sink;
    for (size_t id = 0; type->guarantee_after != NULL && id < node->id; id++) {
        const Node *earlier = job->nodes.items[id];
        if (node_is_sink(earlier) &&
            earlier->table->connector->sink == node->table->connector->sink) {
            const char *guarantee = type->guarantee_after(node->table, earlier->table);
            if (guarantee != NULL) {
                return guarantee;
            }
        }
    }
    return type->guarantee(node->table);
}

static void explain_node(const Graph *job, const Node *node, Buffer *text) {
    buffer_printf(text, "#%zu %s", node->id, node->type->name);
    explain_inputs(node, text);
    buffer_append_text(text, node->is_updating ? " (updating)\n" : "\n");
    if (node->type->describe != NULL) {
        buffer_append_text(text, "     ");
        node->type->describe(node, text);
        buffer_append_char(text, '\n');
    }
    if (node->type->describe_state != NULL) {
        buffer_append_text(text, "     state: ");
        node->type->describe_state(node, text);
        buffer_append_char(text, '\n');
    }
    if (node->state_name != NULL) {
        buffer_printf(text, "     state name: %s\n", node->state_name);
    }
    if (node_is_sink(node) && node->table->connector->sink->guarantee != NULL) {
        buffer_printf(text, "     guarantee: %s%s\n", guarantee_of(job, node),
                      job->is_query && node->table->connector->location != NULL
                          ? " (only with --state-dir)"
                          : "");
    }
}

static void explain_growth(const Graph *job, Buffer *text) {
    size_t count = 0;
    for (size_t i = 0; i < job->nodes.count; i++) {
        const Node *node = job->nodes.items[i];
        if (node->type->has_unbounded_state != NULL && node->type->has_unbounded_state(node)) {
            buffer_printf(text, "%s#%zu %s", count++ == 0 ? "State grows without bound in " : ", ",
                          node->id, node->type->name);
        }
    }
    if (count == 0) {
        buffer_append_text(text, "No operator's state grows without bound.\n");
    } else if (graph_is_bounded(job)) {
        buffer_append_text(text, ", until the input ends.\n");
    } else {
        buffer_append_text(text, ". A window, a time bound or 'table.exec.state.ttl' limits it.\n");
    }
}

void script_explain(const Graph *job, Buffer *text) {
    buffer_printf(text, "%s, %s\n", job->is_query ? "Query" : "Job",
                  graph_is_bounded(job) ? "which ends with its input"
                                        : "which runs until it is stopped");
    for (size_t i = 0; i < job->nodes.count; i++) {
        explain_node(job, job->nodes.items[i], text);
    }
    explain_growth(job, text);
}

void script_explain_sides(const ScriptJob *job, Buffer *text) {
    for (SideKind kind = 0; kind < SIDE_KIND_COUNT; kind++) {
        const Graph *side = job->sides[kind].graph;
        for (size_t i = 0; side != NULL && i < side->nodes.count; i++) {
            const Node *node = side->nodes.items[i];
            if (node_is_sink(node)) {
                buffer_printf(text, "Beside the job, '%s' writes to ", side_job_setting(kind));
                node->type->describe(node, text);
                buffer_append_char(text, '\n');
            }
        }
    }
}
