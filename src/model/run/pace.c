#include "model/run/pace.h"

#include "arch/host.h"
#include "model/run/function_hosts.h"

/* The peak understates the clock of a core with one vector unit, and a slow clock would understate gains. */
static const double LEAST_GHZ = 3;

const Architecture *architecture_of_function(const Run *run, Id function)
{
    return architecture_named(run_module(run, run_function(run, function)->module)->architecture)
               ?: &HOST_ARCHITECTURE;
}

/* AMOUNT, of the whole loop, for one iteration. Time that was not counted would make each seem slow. */
static double each_iteration(const FlatProfile *flat, const Hotspot *hotspot, double amount)
{
    const bool is_counted = flat->model->flops->functions[hotspot->function].uncounted_ns == 0;

    return is_counted ? ratio_of(amount, (double)hotspot->exclusive.iterations) : NAN;
}

Pace pace_of_loop(const FlatProfile *flat, const Hotspot *hotspot)
{
    const CoreLimits core = architecture_of_function(flat->model->run, hotspot->function)->best_core;
    const Host *host = flat->model->function_hosts[hotspot->function].best;
    const Loop loop = flat_profile_loop(flat, hotspot);
    const Operations *counts = &hotspot->exclusive;
    const double vector_bytes = (double)(host ? host->vector_bits : core.vector_bits) / 8;
    const double dp_flops = core.lane_flops * vector_bytes / sizeof(double);
    const double ghz = fmax(LEAST_GHZ, host ? (double)host->dp_peak_mflops / 1000 / dp_flops : 0);
    const double computing = ((double)counts->dp_flops + (double)counts->sp_flops / 2) / dp_flops;
    const double moving = or_unknown(counts->bytes) / (core.vectors_moved * vector_bytes);
    /* Where there is a choice of paths, an iteration may skip nearly all of the instructions. */
    const double issuing = loop.paths > 1 ? 0 : (double)loop.instructions / core.instructions;
    const double loading = loop.paths > 1 ? 0 : (double)loop.loads / core.loads;
    /* A gather is no faster than the loads that it replaces. */
    const double gathering = loop.indirect_accesses > 0 ? loading : 0;

    return (Pace){
        .measured = each_iteration(flat, hotspot, (double)hotspot->exclusive_ns * ghz),
        .in_place = fmax(1, fmax(issuing, loading)),
        .at_best = fmax(gathering, each_iteration(flat, hotspot, fmax(computing, moving))),
    };
}
