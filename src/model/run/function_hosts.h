/* The hosts that ran each function. Nodes may differ, and a figure of the CPU must be of one that ran the
 * code. A host whose CPU is unknown is passed over. */
#pragma once

#include "model/run/run_model.h"

typedef struct FunctionHosts {
    const Host *narrowest, *best; /* by their vectors, then by their peak; NULL if none is known */
    int64_t l2_bytes, l3_bytes;   /* the largest and the smallest; 0 if none is known */
} FunctionHosts;

/* By function. One without samples or counts gets the hosts of the whole program. The caller frees it. */
FunctionHosts *function_hosts_find(const RunModel *model);

/* The widest vectors that FUNCTION could use wherever it ran; 0 if that is unknown. */
static inline int64_t function_vector_bits(const RunModel *model, Id function)
{
    const Host *host = model->function_hosts[function].narrowest;

    return host ? host->vector_bits : 0;
}
