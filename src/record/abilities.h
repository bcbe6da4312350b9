/* What this machine lets hotloop do, found by trying it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define PTRACE_REMEDY \
    "ask for kernel.yama.ptrace_scope of 1 or less; in a container, add --cap-add=SYS_PTRACE"

/* Says what works, for g_free; or fails with the cause and a remedy. */
typedef char *AbilityTrial(GError **error);

AbilityTrial ability_perf_event, ability_ptrace, ability_waiting_stacks, ability_plan_cache,
    ability_shared_mappings, ability_limits, ability_libc_debug_info;

/* Spends SECONDS of this thread's CPU time, and does exactly EXERCISE_FLOPS floating-point operations. */
void ability_exercise(double seconds);
enum { EXERCISE_FLOPS = 2000000 };
