/* A clock with a constant rate, and how the core's own speed compares with it just now. */
#pragma once

#include <stdint.h>

/* No instruction before it or after it overlaps the reading. It leaves the vector registers alone. */
uint64_t clock_ticks(void);

double clock_ticks_a_cycle(void);

/* For each of a long series of instructions that do nothing. */
double clock_ticks_an_instruction(void);
