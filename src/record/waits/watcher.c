/* When to look. Looks come at random intervals, so that no rhythm of the program can hide from them. They
 * grow rarer as the run grows longer, while they find nothing new, and as they grow dearer: the watcher lives
 * on a fixed share of a core. */
#include "record/waits/watcher.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "record/signals.h"
#include "record/waits/watched.h"

enum {
    SHORTEST_INTERVAL_US = 10000,
    LONGEST_INTERVAL_US = 1000000,
    LOOKS_SO_FAR = 2000, /* an interval is the run's age divided by this */

    LOOKS_IN_CALM = 16, /* or, up to the next limit, the time since the last change divided by this */
    CALM_INTERVAL_US = 40000,

    WALL_PER_CPU = 200,     /* half a percent */
    MOST_CREDIT_US = 40000, /* of CPU time, for bursts such as the start of many threads */
    LONGEST_DEBT_US = 5000000,

    EXPLORE_ANYWAY = 64, /* looks, for where /proc/loadavg is a container's imitation */
};

struct Watcher {
    Watch watch;
    GHashTable *processes; /* pid → Watched */
    int loadavg;
    long newest_pids[2]; /* of the machine, at the last two looks */

    GThread *thread;
    GMutex lock;
    GCond wake;
    bool must_stop;
};

/* A pid is handed out a moment before its task can be seen, so one change is good for two looks. */
static bool tasks_may_be_new(Watcher *watcher)
{
    char line[128] = "";
    const char *last = pread(watcher->loadavg, line, sizeof line - 1, 0) > 0 ? strrchr(line, ' ') : NULL;
    const long newest = last ? strtol(last, NULL, 10) : 0, earlier = watcher->newest_pids[1];

    watcher->newest_pids[1] = watcher->newest_pids[0];
    watcher->newest_pids[0] = newest;
    return !newest || newest != earlier;
}

static void adopt(Watcher *watcher, pid_t pid, GArray *children)
{
    Watched *process = g_hash_table_contains(watcher->processes, GINT_TO_POINTER(pid))
                           ? NULL
                           : watched_new(&watcher->watch, pid);

    if (process) {
        g_hash_table_insert(watcher->processes, GINT_TO_POINTER(pid), process);
        watched_explore(process, children);
    }
}

static void explore(Watcher *watcher)
{
    g_autoptr(GArray) children = g_array_new(false, false, sizeof(pid_t));
    GHashTableIter processes;

    g_hash_table_iter_init(&processes, watcher->processes);
    for (void *process; g_hash_table_iter_next(&processes, NULL, &process);)
        watched_explore(process, children);
    for (guint i = 0; i < children->len; i++)
        adopt(watcher, g_array_index(children, pid_t, i), children);
}

static gboolean is_gone_after_look(void *pid G_GNUC_UNUSED, void *process, void *look)
{
    return !watched_look(process, *(TraceLook *)look);
}

/* False if the watcher must stop. */
static bool rest(Watcher *watcher, int64_t interval_us)
{
    const int64_t end_us =
        g_get_monotonic_time() + (int64_t)((double)interval_us * g_random_double_range(0.5, 1.5));

    g_mutex_lock(&watcher->lock);
    while (!watcher->must_stop && g_cond_wait_until(&watcher->wake, &watcher->lock, end_us))
        continue;

    const bool goes_on = !watcher->must_stop;

    g_mutex_unlock(&watcher->lock);
    return goes_on;
}

static void *keep_watch(void *data)
{
    Watcher *watcher = data;
    const int64_t start_us = g_get_monotonic_time();
    int64_t interval_us = SHORTEST_INTERVAL_US, credit_us = MOST_CREDIT_US, spent_us = 0, calm_us = 0;
    TraceLook look = {.now_us = (uint64_t)start_us};

    signals_forgive_truncation();
    for (uint64_t looks = 1; rest(watcher, interval_us); looks++) {
        look = (TraceLook){look.now_us, (uint64_t)g_get_monotonic_time()};
        g_hash_table_foreach_remove(watcher->processes, is_gone_after_look, &look);
        if (tasks_may_be_new(watcher) || looks % EXPLORE_ANYWAY == 0)
            explore(watcher);

        const int64_t cost_us = clock_ns(CLOCK_THREAD_CPUTIME_ID) / 1000 - spent_us;
        const int64_t age_us = (int64_t)look.now_us - start_us;
        const int64_t passed_us = (int64_t)(look.now_us - look.before_us);

        spent_us += cost_us;
        credit_us = CLAMP(credit_us + passed_us / WALL_PER_CPU - cost_us, 0, MOST_CREDIT_US);
        calm_us = watcher->watch.saw_change ? 0 : calm_us + passed_us;
        watcher->watch.saw_change = false;

        /* With less credit left, a look must earn more of its own cost. */
        const int64_t earning_us = cost_us * WALL_PER_CPU * (MOST_CREDIT_US - credit_us) / MOST_CREDIT_US;

        interval_us = CLAMP(age_us / LOOKS_SO_FAR, SHORTEST_INTERVAL_US, LONGEST_INTERVAL_US);
        interval_us = MAX(interval_us, MIN(calm_us / LOOKS_IN_CALM, CALM_INTERVAL_US));
        interval_us = CLAMP(earning_us, interval_us, LONGEST_DEBT_US);
    }
    return NULL;
}

/* The rest are for the logs, and for the rest of hotloop. */
static int descriptors_to_keep(void)
{
    struct rlimit limit = {0};

    getrlimit(RLIMIT_NOFILE, &limit);
    return (int)MIN(limit.rlim_cur / 4, 1024);
}

Watcher *watcher_start(pid_t root, bool root_is_old, const char *raw, GError **error)
{
    g_autoptr(Watcher) watcher = g_new0(Watcher, 1);
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(pid_t));

    watcher->watch = (Watch){files_host_path(raw, g_get_host_name(), ""), code_files_new(),
                             descriptors_to_keep(), root_is_old};
    watcher->processes = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)watched_free);
    watcher->loadavg = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    g_mutex_init(&watcher->lock);
    g_cond_init(&watcher->wake);
    if (access("/proc/self/schedstat", R_OK) != 0) {
        fail_errno(error, "cannot read /proc/self/schedstat");
        return NULL;
    }
    g_array_append_val(found, root);
    for (guint i = 0; i < found->len; i++)
        adopt(watcher, g_array_index(found, pid_t, i), found);
    watcher->watch.threads_are_old = false;

    watcher->thread = signals_start_deaf_thread("watcher", keep_watch, watcher, error);
    return watcher->thread ? g_steal_pointer(&watcher) : NULL;
}

void watcher_free(Watcher *watcher)
{
    if (!watcher)
        return;
    if (watcher->thread) {
        g_mutex_lock(&watcher->lock);
        watcher->must_stop = true;
        g_cond_signal(&watcher->wake);
        g_mutex_unlock(&watcher->lock);
        g_thread_join(watcher->thread);
    }
    g_hash_table_unref(watcher->processes);
    code_files_free(watcher->watch.files);
    g_free(watcher->watch.trace_prefix);
    if (watcher->loadavg >= 0)
        close(watcher->loadavg);
    g_cond_clear(&watcher->wake);
    g_mutex_clear(&watcher->lock);
    g_free(watcher);
}
