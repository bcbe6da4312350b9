/* Showing a signal handler the original code's registers, where the signal interrupted a counting copy. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <ucontext.h>

/* Changes INFO and CONTEXT to what they would be in the original. The handler must return into
 * signal_context_return, or never. Async-signal-safe. */
void signal_context_translate(int number, siginfo_t *info, ucontext_t *context);

/* A restorer for rt_sigaction. It resumes the copy, or wherever the handler has sent the thread. */
__attribute__((visibility("hidden"))) void signal_context_return(void);

/* Where the kernel has put the address to which the handler of CONTEXT returns. */
static inline void **signal_context_return_slot(void *context)
{
    return (void **)context - 1;
}

/* Whether that may be changed, which a shadow stack forbids. */
bool signal_context_may_redirect(void);

/* Moves a thread that is in a copy to the original, if the patches have been taken back. Or a loop without
 * calls would never see the program's edit of it. */
void signal_context_leave_abandoned(ucontext_t *context);
