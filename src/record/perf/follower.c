/* A thread's CPU time is the sum of its turns on the CPUs, which the kernel reports. That works for a thread
 * that is gone before /proc could be asked, and includes time in the kernel where samples may not. */
#include "record/perf/follower.h"

typedef struct {
    pid_t pid, tid;    /* 0 if none of our threads is known to run */
    uint64_t since_ns; /* the thread has been given its time up to here */
} Turn;

struct Follower {
    const SubjectContext *context;
    const char *agent;
    GHashTable *subjects; /* by pid */
    pid_t expected;
    uint64_t cpu_ns;
    Turn turns[]; /* by CPU */
};

Follower *follower_new(const SubjectContext *context, const char *agent)
{
    Follower *follower = g_malloc0(sizeof *follower + context->events.cpus * sizeof(Turn));

    follower->context = context;
    follower->agent = agent;
    follower->subjects = g_hash_table_new(NULL, NULL);
    return follower;
}

static Subject *find_subject(const Follower *follower, pid_t pid)
{
    return g_hash_table_lookup(follower->subjects, GINT_TO_POINTER(pid));
}

static SubjectThread *find_thread(const Subject *subject, pid_t tid)
{
    return subject ? g_hash_table_lookup(subject->threads, GINT_TO_POINTER(tid)) : NULL;
}

static Subject *add_subject(Follower *follower, pid_t pid, const Subject *parent, uint64_t time_ns)
{
    Subject *subject = subject_new(follower->context, pid, parent, time_ns);

    g_hash_table_insert(follower->subjects, GINT_TO_POINTER(pid), subject);
    return subject;
}

void follower_expect(Follower *follower, pid_t pid)
{
    follower->expected = pid;
}

void follower_adopt(Follower *follower, pid_t pid, uint64_t time_ns)
{
    subject_discover(add_subject(follower, pid, NULL, time_ns), time_ns);
    for (int cpu = 0; cpu < follower->context->events.cpus; cpu++)
        follower->turns[cpu].since_ns = time_ns;
}

/* ---- Time ---- */

static void settle_turn(Follower *follower, Turn *turn, uint64_t time_ns)
{
    SubjectThread *thread = find_thread(find_subject(follower, turn->pid), turn->tid);
    const uint64_t from_ns = MAX(turn->since_ns, follower->context->opens_ns);
    const uint64_t to_ns = MIN(time_ns, follower->context->closes_ns);

    turn->since_ns = MAX(turn->since_ns, time_ns);
    if (thread && from_ns < to_ns) {
        subject_add_time(thread, to_ns - from_ns);
        follower->cpu_ns += to_ns - from_ns;
    }
}

/* The thread of NEWS runs, and has done for AT_LEAST_NS. A turn that began before we looked starts here. */
static void note_running(Follower *follower, const RingRecord *entry, uint64_t at_least_ns)
{
    Turn *turn = &follower->turns[entry->cpu];

    if (turn->tid != entry->tid)
        *turn = (Turn){entry->pid, entry->tid, MAX(entry->time_ns - at_least_ns, turn->since_ns)};
    settle_turn(follower, turn, entry->time_ns);
}

static void end_turn(Follower *follower, const RingRecord *entry)
{
    note_running(follower, entry, 0);
    follower->turns[entry->cpu] = (Turn){.since_ns = entry->time_ns};
}

/* ---- Lives ---- */

static void set_name(SubjectThread *thread, const char *name)
{
    g_strlcpy(thread->name, name, sizeof thread->name);
}

static void take_fork(Follower *follower, Subject *parent, const RingRecord *entry)
{
    const SubjectThread *creator = find_thread(parent, entry->tid);
    Subject *subject = find_subject(follower, entry->child.pid);

    if (!subject)
        subject = add_subject(follower, entry->child.pid, parent, entry->time_ns);
    set_name(subject_thread(subject, entry->child.tid, entry->time_ns), creator ? creator->name : "");
}

static void take_exec(Follower *follower, Subject *subject, const RingRecord *entry)
{
    g_autoptr(GList) threads = g_hash_table_get_values(subject->threads);

    for (const GList *thread = threads; thread; thread = thread->next)
        if (thread->data != find_thread(subject, entry->tid))
            subject_end_thread(thread->data, entry->time_ns);
    set_name(subject_thread(subject, entry->tid, entry->time_ns), entry->name);
    note_running(follower, entry, 0);
    subject_exec(subject);
}

static void take_mapping(Follower *follower, Subject *subject, const RingRecord *entry)
{
    if (follower->agent && g_str_has_suffix(entry->mapping.path, follower->agent)) {
        g_hash_table_remove(follower->subjects, GINT_TO_POINTER(entry->pid));
        follower->cpu_ns -= subject->cpu_ns;
        subject_discard(subject);
    } else {
        subject_map(subject, &entry->mapping, entry->time_ns);
    }
}

static void take_exit(Follower *follower, Subject *subject, const RingRecord *entry)
{
    SubjectThread *thread = find_thread(subject, entry->tid);

    end_turn(follower, entry);
    if (thread)
        subject_end_thread(thread, entry->time_ns);
    if (g_hash_table_size(subject->threads) == 0) {
        g_hash_table_remove(follower->subjects, GINT_TO_POINTER(entry->pid));
        subject_end(subject, TRACE_EXITED, entry->time_ns);
    }
}

static void take_sample(Follower *follower, Subject *subject, const RingRecord *entry)
{
    SubjectThread *thread = subject_thread(subject, entry->tid, entry->time_ns);

    note_running(follower, entry, follower->context->events.period_us * UINT64_C(1000));
    if (entry->time_ns >= follower->context->opens_ns && entry->time_ns < follower->context->closes_ns)
        subject_add_sample(thread, entry);
}

void follower_take(const RingRecord *entry, void *data)
{
    Follower *follower = data;
    Subject *subject = find_subject(follower, entry->pid);

    /* The end of the turn may be among what was lost. */
    if (entry->kind == RING_LOSS || entry->kind == RING_SWITCH_IN)
        follower->turns[entry->cpu] = (Turn){.since_ns = entry->time_ns};
    if (entry->kind == RING_EXEC && entry->pid == follower->expected) {
        subject = add_subject(follower, entry->pid, NULL, entry->time_ns);
        follower->expected = 0;
    }
    if (!subject)
        return;
    switch (entry->kind) {
    case RING_SAMPLE:
        take_sample(follower, subject, entry);
        break;
    case RING_SWITCH_IN:
        note_running(follower, entry, 0);
        break;
    case RING_SWITCH_OUT:
        end_turn(follower, entry);
        break;
    case RING_FORK:
        take_fork(follower, subject, entry);
        break;
    case RING_EXEC:
        take_exec(follower, subject, entry);
        break;
    case RING_NAME:
        set_name(subject_thread(subject, entry->tid, entry->time_ns), entry->name);
        break;
    case RING_MAPPING:
        take_mapping(follower, subject, entry);
        break;
    case RING_EXIT:
        take_exit(follower, subject, entry);
        break;
    case RING_LOSS:
        subject->file.header.lost_samples += entry->lost;
        break;
    case RING_OTHER:
        break;
    }
}

void follower_flush(Follower *follower, uint64_t time_ns)
{
    g_autoptr(GList) subjects = g_hash_table_get_values(follower->subjects);

    for (const GList *subject = subjects; subject; subject = subject->next)
        subject_flush(subject->data, time_ns);
}

uint64_t follower_finish(Follower *follower, TraceEnding ending, uint64_t time_ns)
{
    g_autoptr(GList) subjects = g_hash_table_get_values(follower->subjects);
    const uint64_t cpu_ns = follower->cpu_ns;

    for (const GList *subject = subjects; subject; subject = subject->next)
        subject_end(subject->data, ending, time_ns);
    g_hash_table_unref(follower->subjects);
    g_free(follower);
    return cpu_ns;
}
