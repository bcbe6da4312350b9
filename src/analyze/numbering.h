/* Gives each distinct pair of integers a number: 0, 1, 2… in the order in which they were first seen.
 *
 * This is the inner loop of analysis, several look-ups a sample. A GHashTable would need an allocation for
 * each key of two words, and twice the memory. */
#pragma once

#include "profile/facts.h"

typedef struct {
    uint64_t first, second;
} Pair;

/* Starts as all zeros. */
typedef struct {
    Pair *pairs; /* by number */
    Id count;
    Id *slots; /* open addressing; NONE is free */
    uint32_t slot_count;
} Numbering;

void numbering_clear(Numbering *numbering);

/* The pair's number. It is new if it equals the count from before the call. */
Id numbering_add(Numbering *numbering, uint64_t first, uint64_t second);

/* NONE if the pair has no number. */
Id numbering_find(const Numbering *numbering, uint64_t first, uint64_t second);

/* For other keys: hash tables whose values are ids. */

/* NONE if KEY is not in TABLE. */
static inline Id id_find(GHashTable *table, const void *key)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(table, key)) - 1;
}

/* Returns ID. */
static inline Id id_remember(GHashTable *table, const void *key, Id id)
{
    g_hash_table_insert(table, (void *)key, GINT_TO_POINTER(id + 1));
    return id;
}
