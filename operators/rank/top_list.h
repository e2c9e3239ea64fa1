/* The best rows of one partition of an append-only input. A row that is no better than the last is
 * turned away with one comparison. A short list takes any other at once. In a long one they wait
 * behind the sorted ones until they are as many, and are then merged in, so that a row costs a
 * logarithm of the list's length.
 *
 * A stored value is whether the list is full (a byte), the number of rows and of the sorted ones
 * (varints), and each row's order and encoding (slices). */
#pragma once
#include "operators/rank/standings.h"

typedef struct HeldRow HeldRow;

/* A state table's record. */
typedef struct TopList {
    HeldRow **rows;
    HeldRow *only_row; /* What `rows` points to while one is enough. */
    uint32_t count;
    uint32_t sorted_count;
    uint32_t candidate; /* While a batch is sifted for one row per list: its number plus one. */
    uint8_t capacity_bits;
    bool is_full;    /* The sorted rows reach the last rank. */
    bool is_changed; /* For the operator. Not stored. */
} TopList;

/* Its context is the TopLists. */
extern const StateCodec top_list_codec;

/* What the lists of one operator share. Set `spec`, and leave the rest zero. */
typedef struct TopLists {
    const RankSpec *spec;
    Pool pool;            /* Of the rows, and the arrays that point to them. */
    LIST(HeldRow *) lent; /* Dropped, but standings may still point to them. */
    LIST(HeldRow *) spare;
} TopLists;

/* The rows of a batch that may enter their lists. */
typedef struct Candidates {
    size_t count;
    uint32_t *places; /* In the batch. */
    Slice *orders;
    Slice *rows;
} Candidates;

/* Has the CPU fetch what a list points to. */
void top_list_prefetch(const void *record);
/* Some time after that: has it fetch the first rows. */
void top_list_prefetch_rows(const TopList *list);
/* `records` has each row's list. */
Candidates top_lists_select(const TopLists *lists, Arena *arena, const Batch *batch,
                            void *const *records);
/* A candidate may be turned away after all, for the sake of one before it. */
bool top_list_admits(const TopLists *lists, const TopList *list, Slice order);
/* For a row that it admits. Copies both. */
void top_list_add(TopLists *lists, TopList *list, Slice order, Slice row);
/* Appends the rows within the range of ranks. They stay readable, even if they are dropped from the
 * list, until top_lists_release(). */
void top_list_stand(TopLists *lists, TopList *list, Standings *standings);
void top_lists_release(TopLists *lists);
void top_lists_free(TopLists *lists);
