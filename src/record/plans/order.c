#include "record/plans/order.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "count/ledger.h"
#include "record/plans/packet.h"

/* The program waits meanwhile, so even a planner that is caught in a loop must end. */
enum { LONGEST_PLANNING_S = 300 };

PlanAnswer answer_refusing(const char *reason)
{
    PlanAnswer answer = {PLAN_REFUSED};

    g_strlcpy(answer.reason, reason, sizeof answer.reason);
    return answer;
}

static PlanAnswer answer_with(const Plan *plan, const GError *error)
{
    if (plan)
        return (PlanAnswer){plan->header->patches.count || plan->header->rules.count ? PLAN_GRANTED
                                                                                     : PLAN_NOT_NEEDED};

    PlanAnswer answer = answer_refusing(error->message);

    if (g_error_matches(error, PLANNER_ERROR, PLAN_FORBIDDEN))
        answer.verdict = PLAN_FORBIDDEN;
    return answer;
}

static void close_if_open(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

static void settle(Order *order, PlanAnswer answer)
{
    order->state = ORDER_SETTLED;
    order->answer = answer;
    close_if_open(&order->file);
    close_if_open(&order->result);
}

/* The agent's path may be of another mount namespace, or of a file that has since been replaced. */
static char *path_of(int descriptor)
{
    return g_strdup_printf("/proc/self/fd/%d", descriptor);
}

Order *order_new(int file, const char *path)
{
    Order *order = g_new(Order, 1);
    g_autofree char *own_path = path_of(file);
    g_autoptr(GError) error = NULL;

    *order = (Order){.title = g_path_get_basename(path), .file = file, .result = -1, .plan = -1};

    g_autoptr(Plan) plan = plan_name(own_path, &order->name, &error) ? plan_find(&order->name) : NULL;

    if (plan)
        order->plan = dup(plan->descriptor);
    if (plan ? order->plan >= 0 : error != NULL)
        settle(order, answer_with(plan, error));
    return order;
}

/* A worker leaves no core file, and does not outlive the server. */
static void seclude(void)
{
    sigset_t alarm_only;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    signal(SIGALRM, SIG_DFL);
    sigemptyset(&alarm_only);
    sigaddset(&alarm_only, SIGALRM);
    sigprocmask(SIG_UNBLOCK, &alarm_only, NULL);
    alarm(LONGEST_PLANNING_S);
}

static void work(int file, int result)
{
    g_autofree char *path = path_of(file);
    g_autoptr(GError) error = NULL;
    g_autoptr(Plan) plan = plan_obtain(path, &error);
    const PlanAnswer answer = answer_with(plan, error);

    packet_send(result, &answer, sizeof answer, plan ? plan->descriptor : -1);
}

void order_start(Order *order, bool trims_cache)
{
    const PlanAnswer failure = answer_refusing("the planner could not start");
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends)) {
        settle(order, failure);
        return;
    }
    order->state = ORDER_AT_WORK;
    order->result = ends[0];
    order->worker = fork();
    if (order->worker == 0) {
        seclude();
        if (trims_cache)
            plan_cache_trim();
        work(order->file, ends[1]);
        _exit(0);
    }
    close(ends[1]);
    close_if_open(&order->file);
    if (order->worker < 0)
        settle(order, failure);
}

void order_collect(Order *order)
{
    PlanAnswer answer;
    int status = 0;
    const bool answered =
        packet_receive(order->result, &answer, sizeof answer, &order->plan) == sizeof answer;

    waitpid(order->worker, &status, 0);
    if (!answered)
        answer = answer_refusing(WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM
                                     ? "planning took too long"
                                     : "the planner crashed, or was killed");
    else if (answer.verdict == PLAN_GRANTED && order->plan < 0)
        answer = answer_refusing("the planner has too many open files");
    settle(order, answer);
}

void order_save_ledger(Order *order, const char *raw)
{
    g_autoptr(GMappedFile) file = order->plan >= 0 && !order->is_ledger_saved
                                      ? g_mapped_file_new_from_fd(order->plan, false, NULL)
                                      : NULL;
    g_autoptr(GBytes) bytes = file ? g_mapped_file_get_bytes(file) : NULL;
    g_autoptr(Ledger) ledger = bytes ? ledger_from_plan(bytes) : NULL;

    if (!ledger)
        return;

    const PlanHeader *plan = g_bytes_get_data(bytes, NULL);
    const uint64_t key = ledger_file_key(plan->build_id, (uint64_t)order->status.st_size,
                                         (uint64_t)timespec_ns(order->status.st_mtim));
    g_autofree char *path = ledger_path(raw, key, plan->checksum);

    ledger_save(ledger, path);
    order->is_ledger_saved = true;
}

void order_free(Order *order)
{
    if (order->state == ORDER_AT_WORK) {
        kill(order->worker, SIGKILL);
        waitpid(order->worker, NULL, 0);
    }
    close_if_open(&order->file);
    close_if_open(&order->result);
    close_if_open(&order->plan);
    g_free(order->title);
    g_free(order);
}
