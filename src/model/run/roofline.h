/* The cache-aware roofline: the roofs over a run's cores, and where each loop stands beneath them. */
#pragma once

#include "model/run/flat_profile.h"

typedef struct Roofs Roofs;

Roofs *roofs_new(const RunModel *model);
void roofs_free(Roofs *roofs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Roofs, roofs_free)

/* In GFLOPS or GB/s, for CORES of the run's cores, spread over its hosts as they all are. NaN unless every
 * host in use has that ceiling. */
double roofs_height(const Roofs *roofs, CeilingKind kind, double cores);

/* The same for all the cores that the ceilings were measured on, whose number goes to *CORES. */
double roofs_full_height(const Roofs *roofs, CeilingKind kind, int64_t *cores);

/* Why the roofs are missing or less certain, and the remedy; or NULL. */
const char *roofs_caveat(const Roofs *roofs);

/* Figures that are unknown are NaN. */
typedef struct {
    double intensity; /* FLOPs for each byte loaded or stored; infinite without any */
    double gflops;
    double cores;     /* how many ran it at once, on average */
    CeilingKind roof; /* the lower of its arithmetic's and its level's; CEILING_KINDS if unknown */
    double roof_gflops;
    bool at_roof;
    double limit_gflops; /* with its data in L1, and in vector FMAs */
    const char *verdict; /* in words; NULL without a speed */
} RooflinePoint;

/* Of the hotspot of a loop, without its nested loops. */
RooflinePoint roofs_locate(const Roofs *roofs, const Hotspot *hotspot);
