/* Programs that give up rights: by a seccomp filter, or by a change of user or of root. */
#pragma once

#include <stdbool.h>

/* LEAVE is to finish the trace and stop all sampling, before a filter that the agent cannot live with. */
void sandbox_start(void (*leave)(void));

/* Call before the program makes the system call NUMBER, with its first arguments. */
void sandbox_note_call(long number, long a, long b, long c);

/* Finishes the trace, and puts the kernel off limits. */
void sandbox_leave(void);

/* Whether the agent of the next program, which would not know the filters, could be punished by one. */
bool sandbox_forbids_start(void);
