/* A host's processors, as hwloc sees them. Recording saves them, so that analysis can run elsewhere. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "format/trace.h"

typedef struct {
    int number;                       /* the kernel's */
    int core, package, numa_node, l3; /* these and the sizes are -1 if unknown */
    int64_t l1_bytes, l2_bytes, l3_bytes, numa_bytes;
} TopologyCpu;

typedef struct {
    char *cpu_model;  /* or NULL */
    GArray *cpus;     /* of TopologyCpu */
    int usable_cores; /* physical cores in the recording process's affinity mask */
    int vector_bits;  /* of its widest vectors, or -1 */
} Topology;

/* Describes this host in the directory RAW. */
bool topology_save(const char *raw, GError **error);

/* What topology_save wrote on HOST, or NULL. */
Topology *topology_load(const char *raw, const char *host);

/* NULL if it cannot be read. */
Topology *topology_of_this_host(void);

void topology_free(Topology *topology);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Topology, topology_free)
