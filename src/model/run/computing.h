/* Which threads compute, how many do at one time, and how long the run takes when nothing else runs. */
#pragma once

#include "model/run/run_model.h"

/* Sets each thread's helper, computing and slot, the model's slots, and their totals. Needs the threads'
 * times. */
void computing_assign_slots(RunModel *model);

/* The most threads of PROCESS that compute at one time. */
int computing_slots_of_process(const RunModel *model, const ProcessModel *process);

/* The slot with most CPU time; all zeros if there is none. */
Slot computing_largest(const RunModel *model);

/* Whether ranks or a team spun for each other in a run that lost much of its time to other programs. */
bool computing_was_forced_to_spin(const RunModel *model);

/* The elapsed time, less what was lost to other programs on the same cores. Needs the other totals. */
int64_t computing_undisturbed_ns(const RunModel *model);
