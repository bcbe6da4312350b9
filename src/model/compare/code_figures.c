#include "model/compare/code_figures.h"

#include <string.h>

#include "model/run/names.h"

/* The hotspots of one item, summed as if they were one. */
typedef struct {
    Hotspot hotspot;
    bool lacks_flops;
    int64_t inlined_ns;
    Id hottest; /* of the hotspots */
} Sum;

typedef struct {
    const FlatProfile *flat;
    Item *const *items;
    Id *sum_of; /* by hotspot, or NONE */
    GArray *sums;
    GHashTable *inlined; /* by inlined_key: the nanoseconds in a function's code where it is inlined */
} Sums;

static Sum *sum_at(const Sums *sums, Id id)
{
    return &g_array_index(sums->sums, Sum, id);
}

/* An OpenMP loop, for one, is two nested loops of one line, and the time of the inner must not count twice.
 */
static bool is_outermost(const Sums *sums, Id id)
{
    const Hotspot *hotspots = sums->flat->hotspots;

    for (Id outer = hotspots[id].parent; outer != NONE; outer = hotspots[outer].parent)
        if (sums->items[outer] == sums->items[id])
            return false;
    return true;
}

static void add_hotspot(const Sums *sums, Id id)
{
    const Flops *flops = sums->flat->model->flops;
    const Hotspot *hotspots = sums->flat->hotspots, *part = &hotspots[id];
    Sum *sum = sum_at(sums, sums->sum_of[id]);

    sum->lacks_flops |= !flops->counted || !flops_are_known(flops, part->function);
    if (part->cpu_ns > hotspots[sum->hottest].cpu_ns)
        sum->hottest = id;
    sum->hotspot.function = hotspots[sum->hottest].function;
    sum->hotspot.exclusive_ns += part->exclusive_ns;
    sum->hotspot.exclusive_samples += part->exclusive_samples;
    operations_add(&sum->hotspot.exclusive, &part->exclusive);
    if (!is_outermost(sums, id))
        return;
    sum->hotspot.cpu_ns += part->cpu_ns;
    sum->hotspot.with_callees_ns += part->with_callees_ns;
    sum->hotspot.samples += part->samples;
    operations_add(&sum->hotspot.inclusive, &part->inclusive);
}

static void add_hotspots(const Sums *sums)
{
    g_autoptr(GHashTable) firsts = g_hash_table_new(NULL, NULL);

    for (Id id = 0; id < sums->flat->hotspot_count; id++) {
        const Hotspot *hotspot = &sums->flat->hotspots[id];
        const Id *first = g_hash_table_lookup(firsts, sums->items[id]);

        sums->sum_of[id] = !sums->items[id] ? NONE : first ? *first : rows_in(sums->sums);
        if (!sums->items[id])
            continue;
        if (!first) {
            const Sum empty = {{.loop = hotspot->loop}, .hottest = id};

            g_array_append_val(sums->sums, empty);
            g_hash_table_insert(firsts, sums->items[id], &sums->sum_of[id]);
        }
        add_hotspot(sums, id);
    }
}

/* An inlined call may lack the parameters that its function's symbol has. The caller frees it. */
static char *inlined_key(const char *name)
{
    return strchr(name, '<') ? g_strdup(name) : function_short_name(&(Function){.name = name});
}

/* A loop's own code is inlined as deeply as its head. */
static void add_inlined_time(const Sums *sums, const Location *location, Id hotspot, int64_t ns)
{
    const Run *run = sums->flat->model->run;
    const Id head = location->loop == NONE ? NONE : run_loop(run, location->loop)->site;
    const Id call = run_site(run, location->site)->parent;

    if (sums->items[location->function] && call != NONE)
        sum_at(sums, sums->sum_of[location->function])->inlined_ns += ns;
    if (sums->items[hotspot] && head != NONE && call != run_site(run, head)->parent)
        sum_at(sums, sums->sum_of[hotspot])->inlined_ns += ns;
}

static void add_inlining(const Sums *sums)
{
    const RunModel *model = sums->flat->model;
    const Run *run = model->run;
    g_autofree int64_t *site_ns = g_new0(int64_t, run->sites->len);

    for (Id id = 0; id < rows_in(run->stack_times); id++) {
        const StackTime *time = run_stack_time(run, id);
        const Location *location = run_location(run, run_stack(run, time->stack)->location);

        if (location->site == NONE || !run_model_counts(model, time->thread))
            continue;
        site_ns[location->site] += time->user_ns + time->kernel_ns;
        add_inlined_time(sums, location, flat_profile_hotspot_at(sums->flat, time->stack),
                         time->user_ns + time->kernel_ns);
    }
    for (Id id = rows_in(run->sites) - 1; id >= 0; id--) {
        const Site *site = run_site(run, id);

        if (site->parent == NONE || !site_ns[id])
            continue;
        site_ns[site->parent] += site_ns[id];

        char *key = inlined_key(site->function ?: "");
        const gsize known_ns = GPOINTER_TO_SIZE(g_hash_table_lookup(sums->inlined, key));

        g_hash_table_insert(sums->inlined, key, GSIZE_TO_POINTER(known_ns + site_ns[id]));
    }
}

/* BY_HOTSPOT has a thread's inclusive times. */
static void tally_sums(const Sums *sums, const Tally *by_hotspot, Tally *exclusive, Tally *inclusive)
{
    const Hotspot *hotspots = sums->flat->hotspots;

    tally_reset(exclusive);
    tally_reset(inclusive);
    for (guint i = 0; i < by_hotspot->ids->len; i++) {
        const Id id = tally_id(by_hotspot, i);
        int64_t own_ns = by_hotspot->ns[id];

        if (!sums->items[id])
            continue;
        for (Id child = hotspots[id].first_child; child != NONE; child = hotspots[child].next_sibling)
            own_ns -= by_hotspot->ns[child];
        tally_add(exclusive, sums->sum_of[id], own_ns);
        if (is_outermost(sums, id))
            tally_add(inclusive, sums->sum_of[id], by_hotspot->ns[id]);
    }
}

static void add_threads(const Sums *sums)
{
    const RunModel *model = sums->flat->model;
    g_autoptr(Tally) by_hotspot = tally_new(sums->flat->hotspot_count);
    g_autoptr(Tally) exclusive = tally_new(rows_in(sums->sums));
    g_autoptr(Tally) inclusive = tally_new(rows_in(sums->sums));

    for (Id thread = 0; thread < rows_in(model->run->threads); thread++) {
        if (!run_model_counts(model, thread))
            continue;
        flat_profile_tally_thread(sums->flat, thread, by_hotspot);
        tally_sums(sums, by_hotspot, exclusive, inclusive);
        for (guint i = 0; i < inclusive->ids->len; i++) {
            const Id id = tally_id(inclusive, i);
            Hotspot *hotspot = &sum_at(sums, id)->hotspot;

            hotspot->max_exclusive_s = fmax(hotspot->max_exclusive_s, to_seconds(exclusive->ns[id]));
            spread_add(&hotspot->seconds, thread, to_seconds(inclusive->ns[id]));
            spread_add(&hotspot->percent, thread,
                       percent_of(inclusive->ns[id], model->threads[thread].cpu_ns));
        }
    }
}

static void set_figures(const FlatProfile *flat, const Sum *sum, double *figures)
{
    const RunTotals *totals = &flat->model->totals;
    const Hotspot *hotspot = &sum->hotspot;
    const Operations *operations = flat_profile_operations(hotspot);

    figures[FIGURE_EXCLUSIVE_PCT] = percent_of(hotspot->exclusive_ns, totals->cpu_ns);
    figures[FIGURE_INCLUSIVE_PCT] = percent_of(hotspot->cpu_ns, totals->cpu_ns);
    figures[FIGURE_MAX_EXCLUSIVE_S] = hotspot->max_exclusive_s;
    figures[FIGURE_MAX_INCLUSIVE_S] = hotspot->seconds.max;
    figures[FIGURE_WALL_EXCLUSIVE_S] = figures[FIGURE_EXCLUSIVE_PCT] / 100 * to_seconds(totals->busiest_ns);
    figures[FIGURE_WALL_INCLUSIVE_S] = figures[FIGURE_INCLUSIVE_PCT] / 100 * to_seconds(totals->busiest_ns);
    figures[FIGURE_THREADS] = hotspot->seconds.count;
    figures[FIGURE_SAMPLES] = (double)hotspot->samples;
    figures[FIGURE_CALLEES_S] = to_seconds(MAX(hotspot->with_callees_ns - hotspot->cpu_ns, 0));
    figures[FIGURE_INLINED_S] = to_seconds(sum->inlined_ns);
    figures[FIGURE_DEVIATION_PCT] = spread_deviation(&hotspot->percent);
    figures[FIGURE_DEVIATION_S] = spread_deviation(&hotspot->seconds);
    figures[FIGURE_FLOPS] = sum->lacks_flops ? NAN : (double)operations_flops(operations);
    figures[FIGURE_GFLOPS] = sum->lacks_flops ? NAN : flat_profile_speed(flat, hotspot).gflops;
    figures[FIGURE_VECTORIZED_PCT] = sum->lacks_flops ? NAN : operations_vector_pct(operations);
}

static const char *options_of(const Run *run, Id function)
{
    const Id compilation = function == NONE ? NONE : run_function(run, function)->compilation;

    return compilation == NONE ? NULL : run_compilation(run, compilation)->options;
}

static void fill_measurement(const Sums *sums, const Sum *sum, int member)
{
    const FlatProfile *flat = sums->flat;
    const Hotspot *hottest = &flat->hotspots[sum->hottest];
    Item *item = sums->items[sum->hottest];
    Measurement *measurement = &item->measurements[member];

    item_add(item, member,
             to_seconds(hottest->loop == NONE ? sum->hotspot.cpu_ns : sum->hotspot.exclusive_ns));
    set_figures(flat, sum, measurement->figures);
    if (hottest->function != NONE && run_function(flat->model->run, hottest->function)->file == NONE)
        measurement->figures[FIGURE_INLINED_S] = NAN; /* only debug information tells */
    if (hottest->loop != NONE)
        return;

    g_autofree char *key = inlined_key(item->name);

    measurement->figures[FIGURE_ELSEWHERE_S] =
        to_seconds((int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(sums->inlined, key)));
    measurement->texts[TEXT_CATEGORY] = g_intern_string(flat_profile_category(flat, hottest));
    measurement->texts[TEXT_OPTIONS] = g_intern_string(options_of(flat->model->run, hottest->function));
}

void measure_code(const RunModel *model, Item *const *items, int member)
{
    g_autofree Id *sum_of = g_new(Id, model->flat->hotspot_count);
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(Sum));
    g_autoptr(GHashTable) inlined = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const Sums sums = {model->flat, items, sum_of, all, inlined};

    add_hotspots(&sums);
    add_inlining(&sums);
    add_threads(&sums);
    for (Id id = 0; id < rows_in(all); id++)
        fill_measurement(&sums, sum_at(&sums, id), member);
}
