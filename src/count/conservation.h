/* Chooses the arcs of a network that get a counter, and works out what each counter is worth. Internal to
 * this layer. */
#pragma once

#include "count/network.h"

typedef struct {
    int *counters; /* by arc; NO_COUNTER for most */
    int counter_count;
    GBytes *account;
} Conservation;

Conservation *conservation_new(const Network *network);
void conservation_free(Conservation *conservation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Conservation, conservation_free)
