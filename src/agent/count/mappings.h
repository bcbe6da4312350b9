/* The program's calls that change its own code, or make new code. */
#pragma once

/* Takes back whatever patches the system call NUMBER would put at risk, before the code at CALLER makes it.
 */
void mappings_before_call(const void *caller, long number, long a, long b, long c, long d, long e, long f);
