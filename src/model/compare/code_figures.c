#include "model/compare/code_figures.h"

#include <string.h>

#include "model/run/names.h"

/* The regions of one item, summed as if they were one. */
typedef struct {
    Region region;
    bool lacks_flops;
    int64_t inlined_ns;
    Id hottest; /* of the regions */
} Sum;

typedef struct {
    const FlatProfile *flat;
    Item *const *items;
    Id *sum_of; /* by region, or NONE */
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
    const Region *regions = sums->flat->regions;

    for (Id outer = regions[id].parent; outer != NONE; outer = regions[outer].parent)
        if (sums->items[outer] == sums->items[id])
            return false;
    return true;
}

static void add_region(const Sums *sums, Id id)
{
    const Flops *flops = sums->flat->model->flops;
    const Region *regions = sums->flat->regions, *part = &regions[id];
    Sum *sum = sum_at(sums, sums->sum_of[id]);

    sum->lacks_flops |= !flops->counted || !flops_are_known(flops, part->function);
    if (part->cpu_ns > regions[sum->hottest].cpu_ns)
        sum->hottest = id;
    sum->region.function = regions[sum->hottest].function;
    sum->region.exclusive_ns += part->exclusive_ns;
    sum->region.exclusive_samples += part->exclusive_samples;
    operations_add(&sum->region.exclusive, &part->exclusive);
    if (!is_outermost(sums, id))
        return;
    sum->region.cpu_ns += part->cpu_ns;
    sum->region.with_callees_ns += part->with_callees_ns;
    sum->region.samples += part->samples;
    operations_add(&sum->region.inclusive, &part->inclusive);
}

static void add_regions(const Sums *sums)
{
    g_autoptr(GHashTable) firsts = g_hash_table_new(NULL, NULL);

    for (Id id = 0; id < sums->flat->region_count; id++) {
        const Region *region = &sums->flat->regions[id];
        const Id *first = g_hash_table_lookup(firsts, sums->items[id]);

        sums->sum_of[id] = !sums->items[id] ? NONE : first ? *first : rows_in(sums->sums);
        if (!sums->items[id])
            continue;
        if (!first) {
            const Sum empty = {{.loop = region->loop}, .hottest = id};

            g_array_append_val(sums->sums, empty);
            g_hash_table_insert(firsts, sums->items[id], &sums->sum_of[id]);
        }
        add_region(sums, id);
    }
}

/* An inlined call may lack the parameters that its function's symbol has. The caller frees it. */
static char *inlined_key(const char *name)
{
    return strchr(name, '<') ? g_strdup(name) : function_short_name(&(Function){.name = name});
}

/* A loop's own code is inlined as deeply as its head. */
static void add_inlined_time(const Sums *sums, const Location *location, Id region, int64_t ns)
{
    const Run *run = sums->flat->model->run;
    const Id head = location->loop == NONE ? NONE : run_loop(run, location->loop)->site;
    const Id call = run_site(run, location->site)->parent;

    if (sums->items[location->function] && call != NONE)
        sum_at(sums, sums->sum_of[location->function])->inlined_ns += ns;
    if (sums->items[region] && head != NONE && call != run_site(run, head)->parent)
        sum_at(sums, sums->sum_of[region])->inlined_ns += ns;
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
        add_inlined_time(sums, location, flat_profile_region_at(sums->flat, time->stack),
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

/* BY_REGION has a thread's inclusive times. */
static void tally_sums(const Sums *sums, const Tally *by_region, Tally *exclusive, Tally *inclusive)
{
    const Region *regions = sums->flat->regions;

    tally_reset(exclusive);
    tally_reset(inclusive);
    for (guint i = 0; i < by_region->ids->len; i++) {
        const Id id = tally_id(by_region, i);
        int64_t own_ns = by_region->ns[id];

        if (!sums->items[id])
            continue;
        for (Id child = regions[id].first_child; child != NONE; child = regions[child].next_sibling)
            own_ns -= by_region->ns[child];
        tally_add(exclusive, sums->sum_of[id], own_ns);
        if (is_outermost(sums, id))
            tally_add(inclusive, sums->sum_of[id], by_region->ns[id]);
    }
}

static void add_threads(const Sums *sums)
{
    const RunModel *model = sums->flat->model;
    g_autoptr(Tally) by_region = tally_new(sums->flat->region_count);
    g_autoptr(Tally) exclusive = tally_new(rows_in(sums->sums));
    g_autoptr(Tally) inclusive = tally_new(rows_in(sums->sums));

    for (Id thread = 0; thread < rows_in(model->run->threads); thread++) {
        if (!run_model_counts(model, thread))
            continue;
        flat_profile_tally_thread(sums->flat, thread, by_region);
        tally_sums(sums, by_region, exclusive, inclusive);
        for (guint i = 0; i < inclusive->ids->len; i++) {
            const Id id = tally_id(inclusive, i);
            Region *region = &sum_at(sums, id)->region;

            region->max_exclusive_s = fmax(region->max_exclusive_s, to_seconds(exclusive->ns[id]));
            spread_add(&region->seconds, thread, to_seconds(inclusive->ns[id]));
            spread_add(&region->percent, thread,
                       percent_of(inclusive->ns[id], model->threads[thread].cpu_ns));
        }
    }
}

static void set_figures(const FlatProfile *flat, const Sum *sum, double *figures)
{
    const RunTotals *totals = &flat->model->totals;
    const Region *region = &sum->region;
    const Operations *operations = flat_profile_operations(region);

    figures[FIGURE_EXCLUSIVE_PCT] = percent_of(region->exclusive_ns, totals->cpu_ns);
    figures[FIGURE_INCLUSIVE_PCT] = percent_of(region->cpu_ns, totals->cpu_ns);
    figures[FIGURE_MAX_EXCLUSIVE_S] = region->max_exclusive_s;
    figures[FIGURE_MAX_INCLUSIVE_S] = region->seconds.max;
    figures[FIGURE_WALL_EXCLUSIVE_S] = figures[FIGURE_EXCLUSIVE_PCT] / 100 * to_seconds(totals->busiest_ns);
    figures[FIGURE_WALL_INCLUSIVE_S] = figures[FIGURE_INCLUSIVE_PCT] / 100 * to_seconds(totals->busiest_ns);
    figures[FIGURE_THREADS] = region->seconds.count;
    figures[FIGURE_SAMPLES] = (double)region->samples;
    figures[FIGURE_CALLEES_S] = to_seconds(MAX(region->with_callees_ns - region->cpu_ns, 0));
    figures[FIGURE_INLINED_S] = to_seconds(sum->inlined_ns);
    figures[FIGURE_DEVIATION_PCT] = spread_deviation(&region->percent);
    figures[FIGURE_DEVIATION_S] = spread_deviation(&region->seconds);
    figures[FIGURE_FLOPS] = sum->lacks_flops ? NAN : (double)operations_flops(operations);
    figures[FIGURE_GFLOPS] = sum->lacks_flops ? NAN : flat_profile_speed(flat, region).gflops;
    figures[FIGURE_VECTORIZED_PCT] = sum->lacks_flops ? NAN : operations_vector_pct(operations);
}

static const char *options_of(const Run *run, Id function)
{
    const Id compilation = function == NONE ? NONE : run_function(run, function)->compilation;

    return compilation == NONE ? NULL : run_compilation(run, compilation)->options;
}

static void fill_reading(const Sums *sums, const Sum *sum, int member)
{
    const FlatProfile *flat = sums->flat;
    const Region *hottest = &flat->regions[sum->hottest];
    Item *item = sums->items[sum->hottest];
    Reading *reading = &item->readings[member];

    item_add(item, member, to_seconds(hottest->loop == NONE ? sum->region.cpu_ns : sum->region.exclusive_ns));
    set_figures(flat, sum, reading->figures);
    if (hottest->function != NONE && run_function(flat->model->run, hottest->function)->file == NONE)
        reading->figures[FIGURE_INLINED_S] = NAN; /* only debug information tells */
    if (hottest->loop != NONE)
        return;

    g_autofree char *key = inlined_key(item->name);

    reading->figures[FIGURE_ELSEWHERE_S] =
        to_seconds((int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(sums->inlined, key)));
    reading->texts[TEXT_CATEGORY] = g_intern_string(flat_profile_category(flat, hottest));
    reading->texts[TEXT_OPTIONS] = g_intern_string(options_of(flat->model->run, hottest->function));
}

void measure_code(const RunModel *model, Item *const *items, int member)
{
    g_autofree Id *sum_of = g_new(Id, model->flat->region_count);
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(Sum));
    g_autoptr(GHashTable) inlined = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const Sums sums = {model->flat, items, sum_of, all, inlined};

    add_regions(&sums);
    add_inlining(&sums);
    add_threads(&sums);
    for (Id id = 0; id < rows_in(all); id++)
        fill_reading(&sums, sum_at(&sums, id), member);
}
