/* A poll misses what a process does after the last one. But when it has vanished, its parent's count of
 * reaped time has grown by its whole total, so the rest can be taken from there. */
#include "record/builds/poller.h"

#include <unistd.h>

#include "record/builds/tracer.h"

enum { PATIENCE = 5 }; /* in polls */

struct Poller {
    ProcessTable *table;
    GHashTable *strangers; /* the ids that were no part of the build at the last poll */

    /* To adopt orphans as a subreaper would change the build: a daemon may wait to become a child of init. */
    GHashTable *ancestors; /* we and ours, of whom one gets the orphans */
    uint64_t birth;        /* our own */
    char *mark;            /* VARIABLE=VALUE */
};

Poller *poller_new(ProcessTable *table, const char *variable, const char *value)
{
    Poller *poller = g_new0(Poller, 1);
    ProcStat stat;

    poller->table = table;
    poller->strangers = g_hash_table_new(NULL, NULL);
    poller->ancestors = g_hash_table_new(NULL, NULL);
    poller->mark = g_strconcat(variable, "=", value, NULL);
    g_hash_table_add(poller->ancestors, GINT_TO_POINTER(1));
    for (pid_t pid = getpid();
         g_hash_table_add(poller->ancestors, GINT_TO_POINTER(pid)) && procfs_stat(pid, &stat);
         pid = stat.parent)
        poller->birth = MAX(poller->birth, stat.birth);
    return poller;
}

void poller_free(Poller *poller)
{
    if (!poller)
        return;
    g_hash_table_unref(poller->strangers);
    g_hash_table_unref(poller->ancestors);
    g_free(poller->mark);
    g_free(poller);
}

bool poller_concerns(const Process *process)
{
    return !process->is_traced || process_table_has_polled_child(process);
}

static void update(ProcessTable *table, Process *process, const ProcStat *stat)
{
    process->birth = stat->birth;
    process->own = stat->own;
    process->reaped = stat->reaped;
    if (process->is_traced || !stat->has_executed || stat->has_ended || stat->image == process->image)
        return;
    if (process->image || !process->has_executed) {
        g_free(process_table_exec(table, process));
        process->has_new_image = true;
    }
    if (process->has_executed)
        process->image = stat->image;
}

/* The tracer is about to hear how it ended. */
static bool is_being_reaped(const Process *process)
{
    for (; process && !process->is_traced; process = process->parent)
        if (process->parent && process->parent->is_traced && process->parent->waits > 0)
            return kill(process->pid, 0) != 0 && process->polls_missed <= PATIENCE;
    return false;
}

/* Parents are read first. So a child that is found alive is not yet in its parent's figures. */
static void update_known(ProcessTable *table)
{
    for (GList *link = table->processes.head; link; link = link->next) {
        Process *process = link->data;
        ProcStat stat;

        if (!poller_concerns(process))
            continue;
        if (procfs_stat(process->pid, &stat) && (!process->birth || stat.birth == process->birth)) {
            update(table, process, &stat);
        } else if (!process->is_traced) {
            process->polls_missed++;
            process->has_vanished = !is_being_reaped(process);
        }
    }
}

/* Divides the time that PARENT has newly reaped, and that is not explained, among its vanished children. */
static void share_out(Process *parent)
{
    CpuTime explained = cpu_add(parent->logged, parent->unseen);
    int heirs = 0;

    for (GList *link = parent->children.head; link; link = link->next) {
        const Process *child = link->data;

        if (child->has_vanished) {
            CpuTime descendants = cpu_add(child->logged, cpu_excess(child->reaped, child->logged));

            explained = cpu_add(explained, cpu_add(child->own, descendants));
            heirs++;
        }
    }

    CpuTime rest = cpu_excess(parent->reaped, explained);

    if (heirs == 0) {
        parent->unseen = cpu_add(parent->unseen, rest);
        return;
    }
    for (GList *link = parent->children.head; link; link = link->next) {
        Process *child = link->data;

        if (child->has_vanished)
            child->own = cpu_add(child->own, (CpuTime){rest.user_ns / heirs, rest.kernel_ns / heirs});
    }
}

/* Children before their parents. */
static void end_vanished(ProcessTable *table)
{
    for (GList *link = table->processes.tail; link; link = link->prev) {
        Process *process = link->data;

        if (!process->has_vanished && !poller_concerns(process))
            continue;
        share_out(process);
        for (GList *next = process->children.head; next;) {
            Process *child = next->data;

            next = next->next;
            if (child->has_vanished)
                process_table_end(table, child);
        }
    }
    for (GList *next = table->processes.head; next;) {
        Process *orphan = next->data;

        next = next->next;
        if (orphan->has_vanished)
            process_table_end(table, orphan);
    }
}

static bool is_orphan(const Poller *poller, pid_t pid, const ProcStat *stat)
{
    if (stat->birth < poller->birth ||
        !g_hash_table_contains(poller->ancestors, GINT_TO_POINTER(stat->parent)))
        return false;

    g_auto(GStrv) environment = procfs_words(pid, "environ");

    return g_strv_contains((const char *const *)environment, poller->mark);
}

/* Returns PID's entry, which is new if it descends from a polled process, or NULL. A zombie is no news: the
 * tracer may have logged its end. */
static Process *discover(Poller *poller, pid_t pid)
{
    Process *process = process_table_find(poller->table, pid);
    ProcStat stat;

    if (process || pid <= 1 || g_hash_table_contains(poller->strangers, GINT_TO_POINTER(pid)) ||
        !procfs_stat(pid, &stat) || stat.has_ended)
        return process;

    Process *parent = discover(poller, stat.parent);

    if (parent ? parent->is_traced && !parent->was_seized_late : !is_orphan(poller, pid, &stat))
        return NULL;
    if (stat.parent != getpid() && tracer_traces(pid))
        return NULL; /* the tracer is about to meet it */
    process = process_table_start(poller->table, pid, parent, false);
    stat.has_executed |= !parent; /* nothing else tells what it runs */
    update(poller->table, process, &stat);
    return process;
}

static void discover_all(Poller *poller)
{
    g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);

    if (!proc)
        return;

    GHashTable *strangers = g_hash_table_new(NULL, NULL);

    for (pid_t pid; (pid = procfs_next_id(proc));)
        if (!discover(poller, pid))
            g_hash_table_add(strangers, GINT_TO_POINTER(pid));
    g_hash_table_unref(poller->strangers);
    poller->strangers = strangers;
}

void poller_poll(Poller *poller)
{
    if (poller->table->polled == 0 && !poller->table->needs_search)
        return;
    update_known(poller->table);
    end_vanished(poller->table);
    poller->table->needs_search = false;
    discover_all(poller);
}
