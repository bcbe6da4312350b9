/* The program's calls that change its own code, or make new code. */
#pragma once

/* Call it once the first plans are applied, while there is one thread. */
void mappings_start(void);

/* Takes back whatever patches the system call NUMBER would put at risk, before the code at CALLER makes it.
 */
void mappings_before_call(const void *caller, long number, long a, long b, long c, long d, long e, long f);
