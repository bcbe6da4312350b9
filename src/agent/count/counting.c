/* The collector of counts. It decides whether the process may be counted, and gets a plan for each module.
 *
 * Plans are requested by one thread at a time: at the start, and later under the loader's lock. No lock of
 * ours is held while waiting, for that would block the program's signals. */
#include <errno.h>
#include <sys/mman.h>

#include "agent/collector.h"
#include "agent/count/copies.h"
#include "agent/count/counters.h"
#include "agent/count/handlers.h"
#include "agent/count/mappings.h"
#include "agent/count/native/signal_context.h"
#include "agent/count/planner.h"
#include "agent/count/rules.h"
#include "agent/process/environment.h"
#include "agent/process/own_calls.h"
#include "agent/store.h"
#include "agent/system.h"

enum { GET_MDWE = 66 /* PR_GET_MDWE, from Linux 6.3 */, STATUS_SIZE = 8192 };
enum { MAX_REQUESTS = 128, CROWDED_TRIES = 100, CROWDED_PAUSE_NS = 20 * 1000 * 1000 };

#define IN_SANDBOX "the process has put itself in a seccomp sandbox"

typedef struct {
    const Module *module;
    int descriptor; /* of the connection, and then of the plan or -1 */
} Request;

static struct {
    const char *planner; /* the socket's path; NULL if counting has never begun */
    Request requests[MAX_REQUESTS];
    uint32_t request_count;
    bool needs_no_plan[MODULES_MAX], is_settled[MODULES_MAX]; /* by index; the second, until it is unloaded */
} counting;

/* ---- Eligibility. Each why_ function gives the reason against counting, for people, or NULL. ---- */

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

    if (!tracer)
        return false;
    text_format(path, sizeof path, "/proc/%lu/comm", tracer);
    system_read_file(path, name, sizeof name);
    return text_find(name, "gdb") || text_find(name, "lldb");
}

/* Asked before each round of patching: a program may confine itself as it runs. */
static const char *why_ineligible_in_process(void)
{
    static char status[STATUS_SIZE];

    system_read_file("/proc/thread-self/status", status, sizeof status);
    if (has_new_filter(status))
        return IN_SANDBOX;
    if (!may_make_code())
        return "the process forbids new executable mappings";
    if (is_being_debugged(status))
        return "a debugger is attached, whose breakpoints counting would disturb";
    return NULL;
}

/* These runtimes claim fixed ranges of addresses after we have mapped our code, and catch faults behind
 * libc's back, so that their reports would show a copy's addresses. */
static const char *why_ineligible_in_module(const Module *module)
{
    static const char *const starters[] = {"__asan_init", "__tsan_init", "__msan_init", "__lsan_init"};

    for (size_t i = 0; i < COUNT_OF(starters); i++)
        if (loaded_function(&module->loaded, starters[i]).start)
            return "the program runs under a sanitizer";
    return NULL;
}

static const char *why_ineligible_at_start(void)
{
    const char *reason = why_ineligible_in_process();

    for (uint32_t i = 0; !reason && modules_at(i); i++)
        reason = why_ineligible_in_module(modules_at(i));
    if (!reason && modules_may_be_stale())
        return "the dynamic loader could not be followed";
    if (!reason && !handlers_start())
        return "its signal handlers could not be followed";
    return reason;
}

/* ---- Plans ---- */

static void receive_answers(void)
{
    for (uint32_t i = 0; i < counting.request_count; i++) {
        Request *request = &counting.requests[i];
        PlanAnswer answer;

        request->descriptor = planner_receive(counting.planner, request->descriptor, &answer);
        if (answer.verdict == PLAN_REFUSED)
            counters_note_refusal(request->module, answer.reason);
        counting.needs_no_plan[request->module->index] = answer.verdict == PLAN_NOT_NEEDED;
        if ((answer.verdict == PLAN_GRANTED || answer.verdict == PLAN_NOT_NEEDED) &&
            request->module->record.kind == TRACE_LIBRARY)
            own_calls_rule_out(request->module);
        if (answer.verdict == PLAN_FORBIDDEN)
            copies_give_up(answer.reason);
    }
}

/* Any of the answers may forbid counting, so all are heard before the first plan is applied. */
static void settle_requests(void)
{
    receive_answers();
    for (uint32_t i = 0; i < counting.request_count; i++) {
        const Request *request = &counting.requests[i];

        if (request->descriptor < 0)
            continue;

        const bool has_patches = rules_adopt(request->module, request->descriptor);

        counting.needs_no_plan[request->module->index] = !has_patches;
        if (has_patches)
            copies_add(request->module, request->descriptor);
        KERNEL(close, request->descriptor);
    }
    counting.request_count = 0;
}

/* Descriptors on their way through sockets are limited for each user, so other ranks may be in the way too.
 */
static void request_plan(const Module *module)
{
    int connection = planner_send(counting.planner, module->record.path);

    if (planner_is_crowded(connection) && counting.request_count) {
        settle_requests();
        connection = planner_send(counting.planner, module->record.path);
    }
    for (int i = 0; connection == -ETOOMANYREFS && i < CROWDED_TRIES; i++) {
        KERNEL(nanosleep, &(struct timespec){.tv_nsec = CROWDED_PAUSE_NS}, NULL);
        connection = planner_send(counting.planner, module->record.path);
    }
    if (connection >= 0)
        counting.requests[counting.request_count++] = (Request){module, connection};
    else
        counters_note_refusal(module, planner_has_failed()             ? PLANNER_FAILURE
                                      : planner_is_crowded(connection) ? PLANNER_CROWDED
                                                                       : "its file cannot be read");
    if (counting.request_count == MAX_REQUESTS)
        settle_requests();
}

static bool awaits_plan(uint32_t index)
{
    const Module *module = modules_at(index);

    return module->present && !counting.is_settled[index] && !counting.needs_no_plan[index] &&
           module->record.kind != TRACE_VDSO && module->record.kind != TRACE_AGENT;
}

static bool has_new_modules(void)
{
    for (uint32_t i = 0; modules_at(i); i++)
        if (awaits_plan(i))
            return true;
    return false;
}

/* With a REASON against it, what is counted already stays so. */
static void count_new_modules(const char *reason)
{
    for (uint32_t i = 0; !copies_are_given_up() && modules_at(i); i++) {
        if (!awaits_plan(i))
            continue;
        counting.is_settled[i] = true;
        if (reason)
            counters_note_refusal(modules_at(i), reason);
        else
            request_plan(modules_at(i));
    }
    settle_requests();
}

/* ---- The hooks ---- */

static void ready(void)
{
    if (!environment_planner())
        return;

    const char *reason = why_ineligible_at_start();

    if (reason || !counters_start(&reason)) {
        counters_note_refusal(NULL, reason);
        return;
    }
    counting.planner = environment_planner();
    copies_start();
    count_new_modules(NULL);
    if (planner_found_nobody()) {
        store_mark_counts(TRACE_COUNTS_OUT_OF_REACH);
        copies_give_up(PLAN_OUT_OF_REACH);
    }
    mappings_start();
}

/* Another thread may have been in dlopen. The answers to its requests are the parent's. */
static void after_fork(void)
{
    counters_after_fork();
    copies_after_fork();
    counting.request_count = 0;
}

static void module_unloaded(const Module *module)
{
    counting.is_settled[module->index] = false;
}

static void modules_changed(void)
{
    if (!counting.planner)
        return;
    copies_forget_unloaded();
    if (!copies_are_given_up() && has_new_modules())
        count_new_modules(why_ineligible_in_process());
}

static void take_sample(Thread *thread, const Sample *sample)
{
    (void)thread;
    signal_context_leave_abandoned(sample->context);
}

static void end(Ending ending)
{
    if (ending == ENDING_SANDBOX)
        copies_give_up(IN_SANDBOX);
    counters_save(ending != ENDING_EXEC);
}

Collector counting_collector = {
    .ready = ready,
    .after_fork = after_fork,
    .module_unloaded = module_unloaded,
    .modules_changed = modules_changed,
    .sample = take_sample,
    .end = end,
    .after_failed_exec = counters_resume,
    .end_untraced = counters_note_untraced_child,
};
