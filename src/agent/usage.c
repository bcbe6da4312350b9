/* The process's start and peak memory, from /proc and getrusage. */
#include "agent/usage.h"

#include <sys/resource.h>

#include "agent/system.h"
#include "agent/text.h"

enum { FIELDS_FROM_NAME_TO_START = 20, STATUS_PERIOD_US = 1000 * 1000 };

static uint64_t inherited_peak_kb, status_due_us;
static bool is_reading_status;

uint64_t usage_start_ticks(void)
{
    char line[512];

    system_read_file("/proc/self/stat", line, sizeof line);

    /* The name is in parentheses, and may hold spaces and parentheses itself. */
    const char *field = text_after_last(line, ')');

    for (int i = 0; field && i < FIELDS_FROM_NAME_TO_START; i++)
        field = text_find(field, " ");
    return text_number(field);
}

static uint64_t peak_from_rusage(void)
{
    struct rusage usage = {0};

    KERNEL(getrusage, RUSAGE_THREAD, &usage);
    return (uint64_t)usage.ru_maxrss;
}

static uint64_t peak_from_status(void)
{
    static char status[8192]; /* too large for a handler's stack */

    if (__atomic_test_and_set(&is_reading_status, __ATOMIC_ACQUIRE))
        return 0;
    system_read_file("/proc/thread-self/status", status, sizeof status);

    uint64_t peak_kb = text_number(text_find(status, "\nVmHWM:"));

    __atomic_clear(&is_reading_status, __ATOMIC_RELEASE);
    return peak_kb;
}

uint32_t usage_sleeps(void)
{
    struct rusage usage = {0};

    KERNEL(getrusage, RUSAGE_SELF, &usage);
    return usage.ru_nvcsw < UINT32_MAX ? (uint32_t)usage.ru_nvcsw : UINT32_MAX;
}

void usage_start(void)
{
    inherited_peak_kb = peak_from_rusage();
    status_due_us = 0;
    is_reading_status = false; /* another thread may have been, in the parent */
}

uint64_t usage_peak_rss_kb(uint64_t now_us, bool insist)
{
    uint64_t peak_kb = peak_from_rusage();

    /* ru_maxrss survives exec: it is this program's own only once it has grown. */
    if (peak_kb > inherited_peak_kb)
        return peak_kb;
    if (!insist && now_us < status_due_us)
        return 0;
    status_due_us = now_us + STATUS_PERIOD_US;
    return peak_from_status();
}
