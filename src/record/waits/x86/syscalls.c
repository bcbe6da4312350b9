#include "record/waits/syscalls.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include "format/replay_board.h"

enum { FUTEX_WAITV_NUMBER = 449, FUTEX_WAIT_NUMBER = 455 }; /* newer than some systems' headers */

/* Nearly every call that is not named here can block only on a file, a device or a socket. */
SeenState syscall_awaits(long number, const uint64_t arguments[SYSCALL_ARGUMENTS])
{
    switch (number) {
    case SYS_futex:
        return (int)arguments[1] == FUTEX_WAIT_BITSET && arguments[5] == ORDER_HOLD_BITSET ? SEEN_RUNNABLE
                                                                                           : SEEN_IN_LOCK;
    case FUTEX_WAITV_NUMBER:
    case FUTEX_WAIT_NUMBER:
    case SYS_flock:
    case SYS_semop:
    case SYS_semtimedop:
        return SEEN_IN_LOCK;
    case SYS_fcntl:
        return (int)arguments[1] == F_SETLKW || (int)arguments[1] == F_OFD_SETLKW ? SEEN_IN_LOCK : SEEN_IN_IO;
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_pause:
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
        return SEEN_IN_SLEEP;
    case SYS_select:
    case SYS_pselect6:
        return (int)arguments[0] ? SEEN_IN_IO : SEEN_IN_SLEEP;
    case SYS_poll:
    case SYS_ppoll:
        return (int)arguments[1] ? SEEN_IN_IO : SEEN_IN_SLEEP;
    case SYS_wait4:
    case SYS_waitid:
    case SYS_vfork:
    case SYS_clone:
    case SYS_clone3:
        return SEEN_IN_CHILD;
    case SYS_restart_syscall: /* of a sleep, a poll or a futex */
    case SYS_mmap:
    case SYS_munmap:
    case SYS_mremap:
    case SYS_mprotect:
    case SYS_madvise:
    case SYS_brk:
    case SYS_sched_yield:
    case SYS_sched_setaffinity:
    case SYS_membarrier:
    case SYS_exit:
    case SYS_exit_group:
        return SEEN_IN_OTHER;
    default:
        return SEEN_IN_IO;
    }
}
