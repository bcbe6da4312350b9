/* Any bytes as a seccomp filter. The agent judges one before the kernel has checked it. */
#include <glib.h>

#include "agent/process/seccomp_filter.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const size_t count = MIN(size / sizeof(struct sock_filter), BPF_MAXINSNS);
    g_autofree struct sock_filter *steps = g_memdup2(data, count * sizeof *steps);

    seccomp_filter_judge(&(struct sock_fprog){(unsigned short)count, steps}, (uint32_t)size);
    return 0;
}
