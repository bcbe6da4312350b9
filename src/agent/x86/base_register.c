/* A program may set %gs for code that it generates, in which no plan can have seen the register. */
#include <unistd.h>

#include "agent/system.h"

/* Goes through the agent's own `syscall`, which stops counting first. */
INTERPOSED int arch_prctl(int request, unsigned long address);

int arch_prctl(int request, unsigned long address)
{
    return (int)syscall(SYS_arch_prctl, request, address);
}
