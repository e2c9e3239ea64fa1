/* What every stage after the parser needs at hand, for one job. */
#pragma once
#include "operators/expr/expr.h"
#include "runtime/checkpoint/manifest.h"

typedef struct Planner {
    Arena *arena;
    const Settings *settings;
    Error *error;
    const char *const *database; /* The name of the one that is in use. */
    const StateShapes *shapes;   /* Of stored state that is to be kept. May be NULL. */
    struct JobFunctions *functions;
} Planner;

typedef LIST(const Expr *) ExprList;

static inline bool planner_is_batch(const Planner *planner) {
    return planner->settings->runtime_mode == RUNTIME_BATCH;
}

/* In batch mode, rows can be put in order of such a column although it is no time attribute. */
static inline bool planner_is_batch_time(const Planner *planner, const Type *type) {
    return planner_is_batch(planner) && type_is_timestamp(type) && type->precision <= 3;
}

static inline ExprBuilder planner_at(const Planner *planner, SqlPosition position) {
    return (ExprBuilder){planner->arena, planner->settings, position};
}

/* For an expression that the planner adds of its own accord. It lives to the end of the block. */
#define PLANNER_BUILDER(planner) (&(ExprBuilder){(planner)->arena, (planner)->settings, {0}})

/* False. Gives the error that is set this position, unless it has one. */
static inline bool planner_locate_error(const Planner *planner, SqlPosition position) {
    if (planner->error->position.line == 0) {
        planner->error->position = position;
    }
    return false;
}
