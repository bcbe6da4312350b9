/* The proof that a function is code and nothing else, and that all the ways into it are known. */
#pragma once

#include "binary/elf/image.h"
#include "count/entrances.h"
#include "format/ledger.h"

enum { NO_SITE = -1 };

/* An instruction, as a place for a patch. */
typedef struct {
    uint64_t address;
    int block;
    uint8_t size;
    uint8_t kind; /* a ScanKind */
    bool may_compute, is_extended;
    bool is_way_in;
    bool is_case;    /* of a switch that can be steered */
    bool is_entered; /* by something that is surely no such switch */
} Site;

typedef struct {
    const FlowGraph *graph;
    const Image *image;
    const Entrances *entrances;
    const BinaryFunction *parts[2]; /* the second may be NULL */
    GArray *all;                    /* of Site: the graph's instructions, by address */
    int *first_site;                /* by block, and one past the last */
    bool *reached;                  /* by block: a way in leads there. The others are never patched */
} Sites;

/* SITES is to be cleared whatever the result, and is complete only if there is no refusal. */
Refusal sites_find(Sites *sites, Binary *binary, const Entrances *entrances, const FlowGraph *graph);
void sites_clear(Sites *sites);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sites, sites_clear)

static inline Site *sites_get(const Sites *sites, int index)
{
    return &g_array_index(sites->all, Site, index);
}

/* Loading moves code by whole pages, so these bits of an address are the same in every process. */
enum { STEERING_BITS = 12 };

/* Whether BLOCK ends in a switch whose cases a copy can tell apart, by those bits of the jump's target. */
bool sites_can_steer(const FlowGraph *graph, const Block *block);

/* Whether that instruction has FLOPs. */
bool sites_computes(const Sites *sites, int index);
