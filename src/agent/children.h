/* Notes in the trace that a child crashed, from libc's functions that wait for one. */
#pragma once

/* Call it at the start: a signal handler may wait, and must not look a symbol up. */
void children_find_originals(void);
