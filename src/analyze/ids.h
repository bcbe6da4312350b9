/* Hash tables whose values are ids. */
#pragma once

#include "profile/facts.h"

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
