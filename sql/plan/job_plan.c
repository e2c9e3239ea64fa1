#include "sql/plan/job_plan.h"

#include "connectors/hybrid/hybrid.h"
#include "runtime/io/sink.h"
#include "runtime/io/source.h"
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

static bool overwrites(const Rel *sink) {
    const TableAccess *access = sink->details;
    return access->overwrite != NULL;
}

bool sinks_overwrite(const RelList *sinks) {
    bool has_overwrite = false;
    for (size_t i = 0; i < sinks->count; i++) {
        has_overwrite |= overwrites(sinks->items[i]);
    }
    return has_overwrite;
}

static const char *written_location(Arena *arena, const Rel *sink) {
    return overwrites(sink)
               ? sink->table->connector->sink->overwritten_location(arena, sink->details)
               : table_location(arena, sink->table);
}

/* A job whose input has changed since it finished is run anew. So one that replaced its own input
 * would be applied twice if it was killed as it ended. */
static bool check_overwrite(const Planner *planner, const RelList *sinks, const Rel *sink) {
    const Table *table = sink->table;
    const RelList rels = rel_list(planner, sinks);
    for (size_t i = 0; i < rels.count; i++) {
        const Table *read = rels.items[i]->table;
        if (rel_is_scan(rels.items[i]) && !read->connector->source->is_bounded(read)) {
            error_at(planner->error, read->position,
                     "\"%s\" does not end, so \"%s\" would never be overwritten", read->name,
                     table->name);
            return error_hint(planner->error, "Give the table an end, or use INSERT INTO.");
        }
    }
    if (reads_bounded_output(planner, &rels, sink)) {
        error_at(planner->error, table->position,
                 "the job reads \"%s\", and cannot overwrite it too", table->name);
        return error_hint(planner->error, "Overwrite another table, and then this one from that.");
    }
    const char *replaced = written_location(planner->arena, sink);
    for (size_t i = 0; i < sinks->count; i++) {
        const Rel *other = sinks->items[i];
        TRY(other == sink ||
            !locations_overlap(replaced, written_location(planner->arena, other)) ||
            error_at(planner->error, table->position,
                     "the job overwrites %s, and writes there by \"%s\" too", replaced,
                     other->table->name));
    }
    return true;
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
    for (size_t i = 0; i < job->sinks.count; i++) {
        const Rel *sink = job->sinks.items[i];
        TRY(!overwrites(sink) || check_overwrite(planner, &job->sinks, sink));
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
