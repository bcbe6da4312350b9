/* Showing a signal handler the original code's registers, where the signal interrupted a counting copy. */
#pragma once

#include <signal.h>
#include <ucontext.h>

/* Changes INFO and CONTEXT to what they would be in the original. The handler must return into
 * disguise_return, or never. Async-signal-safe. */
void disguise_context(int number, siginfo_t *info, ucontext_t *context);

/* A restorer for rt_sigaction. It resumes the copy, or wherever the handler has sent the thread. */
__attribute__((visibility("hidden"))) void disguise_return(void);
