/* Follows each thread from its creation to its end, and tells the collectors. Signals must be blocked. */
#pragma once

/* Enters the calling thread, whose stack ends at STACK_TOP, and every thread that is created from now on. */
void thread_life_start(const void *stack_top);

/* In a forked child: forgets the parent's threads, and enters the one that is left if there is a trace. */
void thread_life_after_fork(void);
