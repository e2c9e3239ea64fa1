#include "sql/plan/job_plan.h"

#include "connectors/hybrid/hybrid.h"
#include "sql/logical/kinds.h"
#include "sql/logical/shape.h"
#include "sql/optimize/passes.h"

/* Whether they are the same place, or the one is a path inside the other. */
static bool locations_overlap(const char *a, const char *b) {

    const size_t shared = MIN(strlen(a), strlen(b));
    const char *rest = a[shared] != '\0' ? a + shared : b + shared;
    return strncmp(a, b, shared) == 0 &&
           (*rest == '\0' || *rest == '/' || (shared > 0 && a[shared - 1] == '/'));
}

static bool reads_once(Arena *arena, const Table *table, const char *location) {
    if (table->connector != &hybrid_connector) {
        return table->connector->source->is_bounded(table) &&
               locations_overlap(location, table_location(arena, table));
    }
    const HybridConfig *config = table->config;
    bool reads = false;
    for (size_t i = 0; i < config->parts.count; i++) {
        reads |= reads_once(arena, &config->parts.items[i].table, location);
    }
    return reads;
}

static bool reads_bounded_output(const Planner *planner, const RelList *rels, const Rel *sink) {
    if (sink->table->connector->location == NULL) {
        return false;
    }
    const char *written = table_location(planner->arena, sink->table);
    for (size_t i = 0; i < rels->count; i++) {
        const Table *table = rels->items[i]->table;
        if (rel_is_scan(rels->items[i]) && reads_once(planner->arena, table, written)) {
            return true;
        }
    }
    return false;
}

bool job_plan_feeds(const JobPlan *job, const RelList *sinks) {
    const Planner *planner = &job->binder.planner;
    const RelList rels = rel_list(planner, sinks);
    bool feeds = false;
    for (size_t i = 0; i < job->sinks.count; i++) {
        feeds |= reads_bounded_output(planner, &rels, job->sinks.items[i]);
    }
    for (size_t i = 0; i < job->reject_sinks.count; i++) {
        feeds |= reads_bounded_output(planner, &rels, job->reject_sinks.items[i]);
    }
    return feeds;
}

bool job_plan_finish(JobPlan *job, const Graph **graph) {
    const Planner *planner = &job->binder.planner;
    /* The rejects come last, as the runtime asks. A job that is reading them adds none. */
    const RelList own = rel_list(planner, &job->sinks);
    for (size_t i = 0; i < job->reject_sinks.count; i++) {
        if (!reads_bounded_output(planner, &own, job->reject_sinks.items[i])) {
            ARENA_PUSH(planner->arena, &job->sinks, job->reject_sinks.items[i]);
        }
    }
    TRY(optimize(planner, &job->sinks));

    Graph *lowered = ARENA_NEW(planner->arena, Graph, 1);
    *lowered = (Graph){.arena = planner->arena,
                       .settings = planner->settings,
                       .is_query = job->is_query,
                       .is_side = job->is_side,
                       .extensions = planner->functions->used};
    const RelList rels = rel_list(planner, &job->sinks);
    for (size_t i = 0; i < rels.count; i++) {
        TRY(rels.items[i]->rules->lower(planner, lowered, rels.items[i]));
        shape_finish(planner, rels.items[i]);
    }
    *graph = lowered;
    return true;
}
