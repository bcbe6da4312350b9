/* Policies, debuggers and sanitizers. */
#include "agent/count/eligibility.h"

#include <sys/mman.h>

#include "agent/system.h"

enum { GET_MDWE = 66 /* PR_GET_MDWE, from Linux 6.3 */, STATUS_SIZE = 8192 };

static bool may_make_code(void)
{
    void *page = system_allocate(KERNEL_PAGE_SIZE);
    bool may =
        KERNEL(prctl, GET_MDWE) <= 0 && KERNEL(mprotect, page, KERNEL_PAGE_SIZE, PROT_READ | PROT_EXEC) == 0;

    if (page)
        KERNEL(munmap, page, KERNEL_PAGE_SIZE);
    return may;
}

/* A filter that the program has added since its start may kill it for a call that it never makes itself. */
static bool has_new_filter(const char *status)
{
    static uint64_t at_start = UINT64_MAX;
    uint64_t filters =
        text_number(text_find(status, "\nSeccomp:")) + text_number(text_find(status, "\nSeccomp_filters:"));

    if (at_start == UINT64_MAX)
        at_start = filters;
    return filters > at_start;
}

/* A breakpoint that is set later would be missed by the copy, or land inside a patch. */
static bool is_being_debugged(const char *status)
{
    const uint64_t tracer = text_number(text_find(status, "\nTracerPid:"));
    char path[40], name[20];
    Text text = text_over(path, sizeof path);

    if (!tracer)
        return false;
    text_add(&text, "/proc/");
    text_add_number(&text, tracer);
    text_add(&text, "/comm");
    system_read_file(path, name, sizeof name);
    return text_find(name, "gdb") || text_find(name, "lldb");
}

const char *why_ineligible_in_process(void)
{
    static char status[STATUS_SIZE];

    system_read_file("/proc/thread-self/status", status, sizeof status);
    if (has_new_filter(status))
        return "the process has put itself in a seccomp sandbox";
    if (!may_make_code())
        return "the process forbids new executable mappings";
    if (is_being_debugged(status))
        return "a debugger is attached, whose breakpoints counting would disturb";
    return NULL;
}

/* These runtimes claim fixed ranges of addresses after we have mapped our code, and catch faults behind
 * libc's back, so that their reports would show a copy's addresses. */
const char *why_ineligible_in_module(const Module *module)
{
    static const char *const starters[] = {"__asan_init", "__tsan_init", "__msan_init", "__lsan_init"};

    for (size_t i = 0; i < COUNT_OF(starters); i++)
        if (loaded_function(&module->loaded, starters[i]).start)
            return "the program runs under a sanitizer";
    return NULL;
}
