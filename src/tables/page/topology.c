/* The tables of the topology: the hosts, their CPUs with the time spent on each, and where each lane ran.
 *
 * A thread's CPU time is divided among CPUs as its samples are. */
#include <inttypes.h>

#include "model/run/cores.h"
#include "tables/page/run_parts.h"

enum {
    MOST_CPUS = 4096,   /* no further host is drawn once there are so many */
    TENANT_PCT = 10,    /* of the run, from which a thread counts as using a core */
    AT_HOME_PCT = 90,   /* of its samples on one core, below which a thread migrates */
    ENOUGH_SAMPLES = 5, /* to tell */
};

static const Column HOST_COLUMNS[] = {
    TEXT_COLUMN("host", "Host", "Host", SHOWN | IS_LABEL, "the name of the node"),
    TEXT_COLUMN("cpu_model", "Processor", "Processor", SHOWN, "the model of its processors"),
    INTEGER_COLUMN("cores", "Cores", "Cores", SHOWN, "its physical cores"),
    INTEGER_COLUMN("usable_cores", "Allowed", "Allowed", SHOWN, "the cores that the run was allowed"),
    INTEGER_COLUMN("used_cores", "Used", "Used", SHOWN, "the cores on which samples were taken"),
    INTEGER_COLUMN("shared_cores", "Shared", "Shared", SHOWN,
                   "the cores on which several threads each ran for a tenth of the run or more"),
    INTEGER_COLUMN("migrating", "Migrating Threads", "Migrating", SHOWN,
                   "the computing threads with less than 90% of their samples on one core"),
};

static const Column CPU_COLUMNS[] = {
    INTEGER_COLUMN("host", "Host", "Host", SHOWN, "a row of chart-hosts"),
    INTEGER_COLUMN("number", "CPU", "CPU", SHOWN, "the kernel's number"),
    INTEGER_COLUMN("core", "Core", "Core", SHOWN, "its physical core"),
    INTEGER_COLUMN("package", "Package", "Package", SHOWN, "its socket"),
    INTEGER_COLUMN("numa_node", "NUMA Node", "NUMA", SHOWN, "the memory that is nearest"),
    INTEGER_COLUMN("l3", "L3", "L3", SHOWN, "which L3 cache it uses"),
    INTEGER_COLUMN("l1_kb", "L1 (KiB)", "L1", SHOWN, "the size of its L1 data cache"),
    INTEGER_COLUMN("l2_kb", "L2 (KiB)", "L2", SHOWN, "the size of its L2 cache"),
    INTEGER_COLUMN("l3_kb", "L3 (KiB)", "L3", SHOWN, "the size of its L3 cache"),
    INTEGER_COLUMN("numa_kb", "Memory (KiB)", "Memory", SHOWN, "the memory of its NUMA node"),
    INTEGER_COLUMN("busy_pct", "Busy (%)", "Busy", SHOWN, "the program's CPU time here, of the run's length"),
    INTEGER_COLUMN("shared", "Shared", "Shared", SHOWN, "1 if its core is shared"),
    INTEGER_COLUMN("lane", "Lane", "Lane", SHOWN, "of the thread that ran here longest"),
};

static const Column PLACE_COLUMNS[] = {
    INTEGER_COLUMN("lane", "Lane", "Lane", ONLY_DATA, "a row of chart-lanes"),
    INTEGER_COLUMN("host", "Host", "Host", ONLY_DATA, "a row of chart-hosts"),
    TEXT_COLUMN("cpus", "CPUs", "CPUs", SHOWN,
                "the CPUs on which its samples were taken, by the kernel's numbers"),
    INTEGER_COLUMN("migrating", "Migrating Threads", "Migrating", SHOWN, "how many of its threads migrate"),
};

typedef struct {
    const Cpu *cpu;
    Id core; /* the first row of the same core, which holds the members below */
    double ns, longest_ns;
    Id lane;

    bool used;
    int tenants;
    int64_t samples; /* of the thread in hand */
} CpuUse;

typedef struct {
    const RunPage *run;
    Table *hosts, *cpus, *places;
    GArray **seen; /* by thread: its ThreadCpus, or NULL */

    /* Of the host in hand. */
    GArray *uses;
    GHashTable *rows; /* a CPU's number → its row in uses, plus one */
} Topology;

static CpuUse *use_at(const Topology *topology, Id row)
{
    return &g_array_index(topology->uses, CpuUse, row);
}

static CpuUse *find_use(const Topology *topology, int64_t number)
{
    Id row = GPOINTER_TO_INT(g_hash_table_lookup(topology->rows, GSIZE_TO_POINTER(number))) - 1;

    return row == NONE ? NULL : use_at(topology, row);
}

/* hwloc lists the hardware threads of a core together. */
static void list_cpus(Topology *topology, Id host)
{
    const Run *run = topology->run->model->run;

    g_array_set_size(topology->uses, 0);
    g_hash_table_remove_all(topology->rows);
    for (Id id = 0; id < rows_in(run->cpus); id++) {
        CpuUse use = {run_cpu(run, id), rows_in(topology->uses), .lane = NONE};

        if (use.cpu->host != host)
            continue;
        if (use.core > 0 && use.cpu->core != NONE &&
            use.cpu->core == use_at(topology, use.core - 1)->cpu->core)
            use.core = use_at(topology, use.core - 1)->core;
        g_array_append_val(topology->uses, use);
        g_hash_table_insert(topology->rows, GSIZE_TO_POINTER(use.cpu->number),
                            GUINT_TO_POINTER(topology->uses->len));
    }
}

/* Adds the thread's time to its CPUs and their numbers to NUMBERS. Returns whether it migrates. */
static bool place_thread(const Topology *topology, Id thread, GArray *numbers)
{
    const RunModel *model = topology->run->model;
    const GArray *seen = topology->seen[thread];
    const int64_t samples = run_thread(model->run, thread)->samples;
    const double ns_per_sample = (double)model->threads[thread].cpu_ns / (double)MAX(samples, 1);
    g_autoptr(GPtrArray) cores = g_ptr_array_new();
    int64_t at_home = 0;

    for (guint i = 0; seen && i < seen->len; i++) {
        const ThreadCpu *row = &g_array_index(seen, ThreadCpu, i);
        CpuUse *use = find_use(topology, row->cpu);
        double ns = ns_per_sample * (double)row->samples;

        g_array_append_val(numbers, row->cpu);
        if (!use)
            continue;
        use->ns += ns;
        if (ns > use->longest_ns) {
            use->longest_ns = ns;
            use->lane = topology->run->lanes.of_thread[thread];
        }
        use_at(topology, use->core)->samples += row->samples;
        g_ptr_array_add(cores, use_at(topology, use->core));
    }
    for (guint i = 0; i < cores->len; i++) {
        CpuUse *core = cores->pdata[i];

        core->used = true;
        core->tenants +=
            100 * ns_per_sample * (double)core->samples > TENANT_PCT * (double)model->totals.elapsed_ns;
        at_home = MAX(at_home, core->samples);
        core->samples = 0;
    }
    return model->threads[thread].computing && cores->len > 1 && samples >= ENOUGH_SAMPLES &&
           percent_of(at_home, samples) < AT_HOME_PCT;
}

static int compare_numbers(gconstpointer first, gconstpointer second)
{
    return COMPARE(*(const int64_t *)first, *(const int64_t *)second);
}

/* "0-3,8", as taskset takes it. */
static char *list_numbers(GArray *numbers)
{
    GString *text = g_string_new("");

    g_array_sort(numbers, compare_numbers);
    for (guint i = 0; i < numbers->len;) {
        int64_t first = g_array_index(numbers, int64_t, i), last = first;

        for (; i < numbers->len && (uint64_t)g_array_index(numbers, int64_t, i) - last <= 1; i++)
            last = g_array_index(numbers, int64_t, i);
        g_string_append_printf(text, "%s%" PRId64, text->len ? "," : "", first);
        if (last > first)
            g_string_append_printf(text, "-%" PRId64, last);
    }
    return g_string_free(text, false);
}

/* Returns how many of the threads migrate. */
static int place_lanes(const Topology *topology, const Id *threads, int count)
{
    const Id *lane_of = topology->run->lanes.of_thread;
    int all_migrating = 0;

    for (int first = 0, end = 0; first < count; first = end) {
        g_autoptr(GArray) numbers = g_array_new(false, false, sizeof(int64_t));
        int migrating = 0;

        for (; end < count && lane_of[threads[end]] == lane_of[threads[first]]; end++)
            migrating += place_thread(topology, threads[end], numbers);
        all_migrating += migrating;
        if (numbers->len == 0)
            continue;

        table_add_row(topology->places, (RowShape){0});
        table_set_integer(topology->places, "lane", lane_of[threads[first]]);
        table_set_integer(topology->places, "host", rows_in(topology->hosts->rows) - 1);
        table_take_text(topology->places, "cpus", list_numbers(numbers));
        table_set_integer(topology->places, "migrating", migrating);
    }
    return all_migrating;
}

static int64_t kilobytes(int64_t bytes)
{
    return bytes > 0 ? bytes / 1024 : NONE;
}

static void add_cpu(const Topology *topology, const CpuUse *use)
{
    Table *table = topology->cpus;
    double busy_pct = 100 * use->ns / (double)MAX(topology->run->model->totals.elapsed_ns, 1);

    table_add_row(table, (RowShape){0});
    table_set_integer(table, "host", rows_in(topology->hosts->rows) - 1);
    table_set_integer(table, "number", use->cpu->number);
    table_set_integer(table, "core", use->cpu->core);
    table_set_integer(table, "package", use->cpu->package);
    table_set_integer(table, "numa_node", use->cpu->numa_node);
    table_set_integer(table, "l3", use->cpu->l3);
    table_set_integer(table, "l1_kb", kilobytes(use->cpu->l1_bytes));
    table_set_integer(table, "l2_kb", kilobytes(use->cpu->l2_bytes));
    table_set_integer(table, "l3_kb", kilobytes(use->cpu->l3_bytes));
    table_set_integer(table, "numa_kb", kilobytes(use->cpu->numa_bytes));
    table_set_integer(table, "busy_pct", lround(MIN(busy_pct, 100)));
    table_set_integer(table, "shared", use_at(topology, use->core)->tenants > 1);
    table_set_integer(table, "lane", use->lane);
}

static void add_host(Topology *topology, Id id, const Id *threads, int count)
{
    const Host *host = run_host(topology->run->model->run, id);
    const bool is_drawn = topology->cpus->rows->len < MOST_CPUS;
    Table *table = topology->hosts;
    int cores = 0, used = 0, shared = 0;

    table_add_row(table, (RowShape){0});
    table_set_text(table, "host", host->name);
    table_set_text(table, "cpu_model", host->cpu_model);
    table_set_integer(table, "usable_cores", host->usable_cores);
    list_cpus(topology, id);

    int migrating = place_lanes(topology, threads, count);

    for (Id row = 0; row < rows_in(topology->uses); row++) {
        const CpuUse *use = use_at(topology, row);

        cores += use->core == row;
        used += use->used;
        shared += use->tenants > 1;
        if (is_drawn)
            add_cpu(topology, use);
    }
    if (cores == 0)
        return;
    table_set_integer(table, "cores", cores);
    table_set_integer(table, "used_cores", used);
    table_set_integer(table, "shared_cores", shared);
    table_set_integer(table, "migrating", migrating);
}

void page_add_topology(const RunPage *run)
{
    const RunModel *model = run->model;
    const Id *order = model->thread_order;
    g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autofree GArray **seen = g_new0(GArray *, model->run->threads->len);
    g_autoptr(GArray) uses = g_array_new(false, false, sizeof(CpuUse));
    g_autoptr(GHashTable) rows = g_hash_table_new(NULL, NULL);
    Topology topology = {run, .seen = seen, .uses = uses, .rows = rows};

    topology.hosts = page_add_chart(run->page, "chart-hosts", "Nodes", HOST_COLUMNS);
    topology.cpus = page_add_chart(run->page, "chart-cpus", "CPUs", CPU_COLUMNS);
    topology.places = page_add_chart(run->page, "chart-places", "Places", PLACE_COLUMNS);
    for (Id id = 0; id < rows_in(model->run->thread_cpus); id++) {
        const ThreadCpu *row = run_thread_cpu(model->run, id);

        if (!seen[row->thread])
            g_ptr_array_add(owned, seen[row->thread] = g_array_new(false, false, sizeof(ThreadCpu)));
        g_array_append_val(seen[row->thread], *row);
    }
    for (int first = 0, end = 0; first < model->totals.threads; first = end) {
        while (end < model->totals.threads &&
               host_of_thread(model->run, order[end]) == host_of_thread(model->run, order[first]))
            end++;
        add_host(&topology, host_of_thread(model->run, order[first]), order + first, end - first);
    }
}
