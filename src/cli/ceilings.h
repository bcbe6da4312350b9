/* The option --roofline of each command: when the machine's ceilings are measured, and what is said of it. */
#pragma once

#include "profile/run.h"

/* For a run that has ended: leaves this host's peak and cached ceilings in its directory RAW. If WANTED, it
 * first measures the ceilings that the cache lacks. */
void ceilings_leave_in(const char *raw, bool wanted, bool quiet);

/* Gives them to RUN if this machine took part in it. Otherwise it complains, and
 * returns false. */
bool ceilings_add_to(Run *run);

/* Measures them afresh, prints them, and returns the exit status. */
int ceilings_print(void);
