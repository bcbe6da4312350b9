/* The hosts that ran each function. Nodes may differ, and a figure of the CPU must be of one that ran the
 * code. A host whose CPU is unknown is passed over. */
#pragma once

#include "arch/architecture.h"
#include "model/run/run_model.h"

typedef struct FunctionHosts {
    const Host *narrowest; /* by its vectors; NULL if none is known */
} FunctionHosts;

/* By function. One without samples or counts gets the hosts of the whole program. The caller frees it. */
FunctionHosts *function_hosts_find(const RunModel *model);

/* The widest vectors that FUNCTION could use wherever it ran; 0 if that is unknown. */
static inline int64_t function_vector_bits(const RunModel *model, Id function)
{
    const Host *host = model->function_hosts[function].narrowest;

    return host ? host->vector_bits : 0;
}

/* That of its module. One that was not read has no loops and no options, and gets the host's. */
const Architecture *architecture_of_function(const Run *run, Id function);
