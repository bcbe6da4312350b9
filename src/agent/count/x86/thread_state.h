/* What replay needs of an interrupted thread. Async-signal-safe. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

/* Copies the general registers of CONTEXT as the original code would have them, and returns the address of
 * its instruction. */
uint64_t thread_state_registers(const ucontext_t *context, gregset_t registers);

/* Copies its vector state. Returns the size, or 0 if that exceeds CAPACITY. */
size_t thread_state_extended(const ucontext_t *context, void *bytes, size_t capacity);

uint64_t thread_state_pointer(void);
