/* Threads in the wrong places: too many for the cores, heaped on a few, or moving about. */
#include "model/findings/rules.h"
#include "model/run/cores.h"
#include "model/run/crowding.h"
#include "model/words.h"

/* Code that uses another node's memory is taken to run at no less than half its speed. */
static const double REMOTE_LOSS = 0.5;

/* After a move, a core fetches its cache's contents anew, at no fewer bytes a second than these. */
static const double REFILL_RATE = 4e9;

/* A thread is stuck on a CPU that has this share of its samples, if it waits for it this share of its time.
 */
enum { STUCK_SAMPLES_PCT = 80, STUCK_WAITING_PCT = 25 };

static gpointer key_of(Id owner, int64_t number)
{
    return GSIZE_TO_POINTER((gsize)owner << 32 | (guint32)number);
}

/* Threads that take turns. */
typedef struct {
    int threads, cpus;
    bool bound; /* there were other cores for them */
    int64_t cpu_ns, useful_ns;
    double mended_s; /* what their work alone needs on all the cores that it could have */
} Heap;

static void report_heap(Findings *findings, const Heap *heap)
{
    const int64_t spinning_ns = heap->cpu_ns - heap->useful_ns;
    const double spinning_pct = percent_of(spinning_ns, heap->cpu_ns);
    const char *spinning =
        findings_text(findings, ", and wait for each other in %.0f%% of their CPU time", spinning_pct);

    findings_add(
        findings,
        &(Finding){
            heap->bound ? "shared-core" : "oversubscribed",
            heap->bound ? "Threads share a core" : "More threads than cores",
            findings_text(findings, "%d threads take turns on %s%s", heap->threads,
                          words_count(heap->cpus, "core", "cores").text, spinning_pct >= 1 ? spinning : ""),
            heap->bound ? "the node has more cores: check mpirun --bind-to, OMP_PLACES and taskset"
                        : "run one thread a core: use fewer ranks or a smaller OMP_NUM_THREADS",
            NONE,
            to_seconds(heap->cpu_ns) / heap->cpus - heap->mended_s,
            sampling_noise_s(findings->model, heap->bound ? heap->cpu_ns : spinning_ns) / heap->cpus,
        });
}

static Heap heap_of_host(const RunModel *model, const Crowding *crowding)
{
    Heap heap = {crowding->threads, crowding->cpus, crowding->bound};

    for (int i = 0; i < model->totals.threads; i++) {
        const Id id = model->thread_order[i];

        if (host_of_thread(model->run, id) == crowding->host) {
            heap.cpu_ns += model->threads[id].cpu_ns;
            heap.useful_ns += model->threads[id].useful_ns;
        }
    }
    heap.mended_s = to_seconds(heap.useful_ns) / (heap.bound ? heap.threads : heap.cpus);
    return heap;
}

static bool is_stuck(const RunModel *model, const ThreadCpu *seen)
{
    const ThreadModel *thread = &model->threads[seen->thread];

    return thread->computing &&
           percent_of(seen->samples, run_thread(model->run, seen->thread)->samples) >= STUCK_SAMPLES_PCT &&
           percent_of(thread->core_wait_ns, thread->cpu_ns) >= STUCK_WAITING_PCT;
}

/* The threads that are stuck on one CPU, and the stretch in which all of them lived. */
typedef struct {
    Heap heap;
    int64_t start_ns, end_ns;
} Queue;

static void join_queue(Queue *queue, const RunModel *model, Id id)
{
    const Thread *thread = run_thread(model->run, id);

    if (thread->start_ns >= queue->end_ns || thread->end_ns <= queue->start_ns)
        return;
    queue->start_ns = MAX(queue->start_ns, thread->start_ns);
    queue->end_ns = MIN(queue->end_ns, thread->end_ns);
    queue->heap.threads++;
    queue->heap.cpu_ns += model->threads[id].cpu_ns;
    queue->heap.useful_ns += model->threads[id].useful_ns;
    queue->heap.mended_s = fmax(queue->heap.mended_s, to_seconds(model->threads[id].useful_ns));
}

/* A node that looks roomy as a whole may have threads that were bound to one CPU after their start. */
static Heap busiest_shared_cpu(const RunModel *model)
{
    g_autoptr(GHashTable) queues = g_hash_table_new_full(packed_hash, NULL, NULL, g_free);
    Heap busiest = {0};

    for (Id id = 0; id < rows_in(model->run->thread_cpus); id++) {
        const ThreadCpu *seen = run_thread_cpu(model->run, id);

        if (!is_stuck(model, seen))
            continue;

        const gpointer key = key_of(host_of_thread(model->run, seen->thread), seen->cpu);
        Queue *queue = g_hash_table_lookup(queues, key);

        if (!queue) {
            queue = g_new(Queue, 1);
            *queue = (Queue){{.cpus = 1, .bound = true}, INT64_MIN, INT64_MAX};
            g_hash_table_insert(queues, key, queue);
        }
        join_queue(queue, model, seen->thread);
        if (queue->heap.threads > 1 && queue->heap.cpu_ns > busiest.cpu_ns)
            busiest = queue->heap;
    }
    return busiest;
}

static void find_crowding(Findings *findings)
{
    const Crowding crowding = crowding_find(findings->model);
    const Heap heap = crowding.host != NONE ? heap_of_host(findings->model, &crowding)
                                            : busiest_shared_cpu(findings->model);

    if (heap.threads > 0)
        report_heap(findings, &heap);
}

/* By thread: its samples on the NUMA node that has most of them, and on any. */
typedef struct {
    int64_t at_home, samples;
} Stay;

static Stay *measure_stays(const Run *run)
{
    Stay *stays = g_new0(Stay, run->threads->len);
    g_autoptr(GHashTable) cpus = g_hash_table_new(packed_hash, NULL);
    g_autoptr(GHashTable) sums = g_hash_table_new(packed_hash, NULL);

    for (Id id = 0; id < rows_in(run->cpus); id++)
        g_hash_table_insert(cpus, key_of(run_cpu(run, id)->host, run_cpu(run, id)->number),
                            (gpointer)run_cpu(run, id));
    for (Id id = 0; id < rows_in(run->thread_cpus); id++) {
        const ThreadCpu *seen = run_thread_cpu(run, id);
        const Cpu *cpu = g_hash_table_lookup(cpus, key_of(host_of_thread(run, seen->thread), seen->cpu));

        if (!cpu || cpu->numa_node == NONE)
            continue;

        const gpointer key = key_of(seen->thread, cpu->numa_node);
        const int64_t sum = (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(sums, key)) + seen->samples;

        g_hash_table_insert(sums, key, GSIZE_TO_POINTER(sum));
        stays[seen->thread].at_home = MAX(stays[seen->thread].at_home, sum);
        stays[seen->thread].samples += seen->samples;
    }
    return stays;
}

static Finding measure_straying(Findings *findings)
{
    const RunModel *model = findings->model;
    g_autofree Stay *stays = measure_stays(model->run);
    Spread away = {0};

    for (int i = 0; i < model->totals.threads; i++) {
        const Id id = model->thread_order[i];
        const Stay *stay = &stays[id];

        if (model->threads[id].computing && stay->at_home < stay->samples)
            spread_add(&away, id,
                       (double)model->threads[id].useful_ns *
                           (1 - ratio_of((double)stay->at_home, (double)stay->samples)));
    }
    return (Finding){
        .evidence = findings_text(
            findings, "%s moved between NUMA nodes, and worked away from home for up to %s",
            words_count(away.count, "thread", "threads").text, words_duration((int64_t)away.max).text),
        .gain_s = REMOTE_LOSS * away.max / 1e9,
        .noise_s = REMOTE_LOSS * sampling_noise_s(model, (int64_t)away.max),
    };
}

/* The most that a core of HOST keeps to itself: its L2 cache, or the usual size of one if that is more. */
static double core_cache_bytes(const Run *run, Id host)
{
    const int64_t usual = 1 << 20;

    for (Id id = 0; id < rows_in(run->cpus); id++)
        if (run_cpu(run, id)->host == host)
            return (double)MAX(run_cpu(run, id)->l2_bytes, usual);
    return (double)usual;
}

/* Only one move is seen between two samples, however many there were. */
static Finding measure_hopping(Findings *findings)
{
    const RunModel *model = findings->model;
    Spread moves = {0};

    for (int i = 0; i < model->totals.threads; i++) {
        const Id id = model->thread_order[i];

        if (model->threads[id].computing && run_thread(model->run, id)->moves > 0)
            spread_add(&moves, id, (double)run_thread(model->run, id)->moves);
    }
    if (moves.count == 0)
        return (Finding){0};

    const Thread *worst = run_thread(model->run, moves.largest);
    const double refill_s =
        core_cache_bytes(model->run, host_of_thread(model->run, moves.largest)) / REFILL_RATE;
    g_autofree char *name = run_model_thread_name(model, moves.largest);

    return (Finding){
        .evidence =
            findings_text(findings, "%s changed core at least %.0f times in %s, and left its caches behind",
                          name, moves.max, words_duration(worst->cpu_ns).text),
        .gain_s = refill_s * moves.max,
        .noise_s = refill_s * NORMAL_95 * sqrt(moves.max),
    };
}

static void find_migration(Findings *findings)
{
    const Finding straying = measure_straying(findings), hopping = measure_hopping(findings);
    Finding finding = hopping.gain_s > straying.gain_s ? hopping : straying;

    finding.code = "migration";
    finding.title = "Threads migrate";
    finding.advice = "bind them: OMP_PROC_BIND=true, mpirun --bind-to core, or taskset";
    finding.hotspot = NONE;
    findings_add(findings, &finding);
}

void find_misplacement(Findings *findings)
{
    find_crowding(findings);
    find_migration(findings);
}
