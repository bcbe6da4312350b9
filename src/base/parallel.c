#include "base/parallel.h"

#include <signal.h>

/* A job may hold one binary's debug information, which can take gigabytes. */
enum { MOST_THREADS = 8 };

typedef struct {
    ParallelJob *job;
    int count;
    void *context;
    int next; /* atomic */
} Queue;

typedef struct {
    GThreadFunc body;
    void *data;
} Start;

static void *run_with_signal_stack(void *data)
{
    g_autofree Start *start = data;
    char stack[64 * 1024];
    stack_t previous;

    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, &previous);

    void *result = start->body(start->data);

    sigaltstack(&previous, NULL);
    return result;
}

GThread *parallel_start_thread(const char *name, GThreadFunc body, void *data, GError **error)
{
    Start *start = g_memdup2(&(Start){body, data}, sizeof(Start));
    GThread *thread = g_thread_try_new(name, run_with_signal_stack, start, error);

    if (!thread)
        g_free(start);
    return thread;
}

static void drain(Queue *queue, Progress *progress, const char *stage)
{
    for (int i; (i = g_atomic_int_add(&queue->next, 1)) < queue->count;) {
        progress_update(progress, stage, (double)i / queue->count);
        queue->job(i, queue->context);
    }
}

static void *help(void *queue)
{
    drain(queue, NULL, NULL);
    return NULL;
}

int parallel_width(void)
{
    return MIN((int)g_get_num_processors(), MOST_THREADS);
}

/* The caller works too, so a limit on processes costs only time. A GThreadPool would then never finish. */
void parallel_run(ParallelJob *job, int count, void *context, Progress *progress, const char *stage)
{
    const int wanted = MIN(parallel_width(), count) - 1;
    Queue queue = {job, count, context};
    GThread *helpers[MOST_THREADS];
    int started = 0;

    while (started < wanted && (helpers[started] = parallel_start_thread("parallel", help, &queue, NULL)))
        started++;
    drain(&queue, progress, stage);
    while (started > 0)
        g_thread_join(helpers[--started]);
}
