/* The architecture that this hotloop runs on, as constants. Its abi.h defines:
 *
 *     HOST_ARCHITECTURE, HOST_NAME, HOST_ELF_MACHINE    its descriptor, and two members of that
 *     HOST_LOADER                 the soname of glibc's dynamic loader
 *     HOST_REMEDY                 what to do about a program for another architecture
 *     COUNTER_BASE                the name of the register through which a thread finds its counters
 *     SYS_SET_COUNTER_BASE        the system call that sets it
 *     LARGEST_PAGE                that a kernel may use. The running kernel's is AT_PAGESZ
 *     RED_ZONE                    the bytes below the stack pointer that a signal leaves alone
 *     UNWIND_*, unwind_callee_saved    DWARF's numbers, and where a call leaves its return address */
#pragma once

#include "arch/architecture.h"
#include "arch/native/abi.h"

extern const Architecture HOST_ARCHITECTURE;
