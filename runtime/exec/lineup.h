/* Lines a job's sources, stateful operators and sinks up with those of a stored manifest. It needs
 * the graph alone, and connects to nothing. */
#pragma once
#include "runtime/checkpoint/manifest.h"
#include "runtime/exec/graph.h"

typedef struct NodeLineup {
    bool is_item; /* It has state, or is a sink. Otherwise `item` and `stored` are empty. */
    ManifestItem item;
    const ManifestItem *stored; /* Whose place it takes, or NULL if it is new. */
    const char *conflict;       /* Why a plug-in cannot read what would be its state, or NULL. */

    /* What holds for a consumer that is new to its rows. */
    bool gives_all_rows;   /* That can be given the whole result so far. */
    bool retracts_unseen;  /* That may be sent retractions of rows which it was never sent. */
    bool can_resend;       /* That is sent rows from state which is kept. */
    bool repeats_old_rows; /* And what holds for any: it is sent anew what it has had. */
} NodeLineup;

typedef struct Lineup {
    Arena *arena;
    const Graph *graph;
    const Manifest *stored;
    NodeLineup *nodes; /* By id. */
    bool *is_claimed;  /* Per stored item. */
} Lineup;

/* Gives the graph's nodes their state numbers, such that each finds the stored state that is its
 * own, and no other. `stored` has no items for a new job. The result lives in `arena`. */
Lineup lineup_create(Arena *arena, const Graph *graph, const Manifest *stored);

/* Whether it is a sink of upserts, which takes no harm from getting a row twice, or the deletion of
 * one that it never had. */
bool node_takes_upserts(const Node *node);
