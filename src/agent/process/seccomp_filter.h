/* What a seccomp filter would say to a system call, worked out without making it. */
#pragma once

#include <linux/filter.h>
#include <stdint.h>

/* From the best to the worst. */
typedef enum {
    SECCOMP_FILTER_ALLOWS,
    SECCOMP_FILTER_REFUSES,  /* with an error */
    SECCOMP_FILTER_PUNISHES, /* with death, a signal, or a report to another process */
} SeccompVerdict;

/* The worst that FILTER can do to the call with this NUMBER, whatever its arguments. FILTER need not be
 * valid, but has BPF_MAXINSNS instructions at most. */
SeccompVerdict seccomp_filter_judge(const struct sock_fprog *filter, uint32_t number);
