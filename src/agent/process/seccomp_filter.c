/* Classic BPF only jumps forwards, so one pass finds every instruction that a call can reach. All that is
 * followed is whether the accumulator holds the call's number or its architecture. A branch on anything else
 * may go either way. */
#include "agent/process/seccomp_filter.h"

#include <linux/seccomp.h>

#include "agent/kernel.h"

/* Flags, so that paths that meet with different contents leave it unknown. */
enum { UNREACHED = 0, NUMBER = 1, ARCHITECTURE = 2, UNKNOWN = NUMBER | ARCHITECTURE };

static SeccompVerdict verdict_of(const struct sock_filter *ending)
{
    const uint32_t action = ending->k & SECCOMP_RET_ACTION_FULL;

    if (BPF_RVAL(ending->code) != BPF_K)
        return SECCOMP_FILTER_PUNISHES;
    if (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG)
        return SECCOMP_FILTER_ALLOWS;
    return action == SECCOMP_RET_ERRNO ? SECCOMP_FILTER_REFUSES : SECCOMP_FILTER_PUNISHES;
}

static uint8_t content_after(const struct sock_filter *step)
{
    if (step->code == (BPF_LD | BPF_W | BPF_ABS) && step->k == offsetof(struct seccomp_data, nr))
        return NUMBER;
    if (step->code == (BPF_LD | BPF_W | BPF_ABS) && step->k == offsetof(struct seccomp_data, arch))
        return ARCHITECTURE;
    return UNKNOWN;
}

static bool holds(const struct sock_filter *branch, uint32_t value)
{
    switch (BPF_OP(branch->code)) {
    case BPF_JEQ:
        return value == branch->k;
    case BPF_JGT:
        return value > branch->k;
    case BPF_JGE:
        return value >= branch->k;
    default:
        return value & branch->k;
    }
}

SeccompVerdict seccomp_filter_judge(const struct sock_fprog *filter, uint32_t number)
{
    uint8_t contents[BPF_MAXINSNS + UINT8_MAX + 1] = {UNKNOWN};
    SeccompVerdict worst = SECCOMP_FILTER_ALLOWS;

    for (uint32_t i = 0; i < filter->len; i++) {
        const struct sock_filter *step = &filter->filter[i];
        const uint8_t content = contents[i];
        uint8_t *next = &contents[i + 1];

        if (content == UNREACHED)
            continue;
        if (BPF_CLASS(step->code) == BPF_RET) {
            worst = verdict_of(step) > worst ? verdict_of(step) : worst;
        } else if (BPF_CLASS(step->code) != BPF_JMP) {
            *next |= content_after(step);
        } else if (BPF_OP(step->code) == BPF_JA) {
            next[step->k < filter->len - i ? step->k : 0] |= content;
        } else if (content == UNKNOWN || BPF_SRC(step->code) != BPF_K) {
            next[step->jt] |= content;
            next[step->jf] |= content;
        } else {
            next[holds(step, content == NUMBER ? number : KERNEL_AUDIT_ARCH) ? step->jt : step->jf] |=
                content;
        }
    }
    return worst;
}
