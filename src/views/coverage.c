#include "views/coverage.h"

#include "views/columns.h"

static Id unsampled_region(const Coverage *coverage)
{
    return coverage->region_count - 1;
}

void coverage_tally_thread(const Coverage *coverage, Id thread, Tally *tally)
{
    const RunView *view = coverage->view;

    tally_reset(tally);
    for (Id row = view->threads[thread].first_time; row < view->threads[thread].end_time; row++) {
        const StackTime *time = run_stack_time(view->run, row);

        tally_add(tally, run_view_leaf(view, time->stack), time->user_ns + time->kernel_ns);
    }
    tally_add(tally, unsampled_region(coverage), view->threads[thread].unsampled_ns);
}

static void add_to_share(const Coverage *coverage, Region *region, Id share, int64_t ns)
{
    if (ns == 0)
        return;
    if (!region->share_ns)
        region->share_ns = g_new0(int64_t, coverage->view->share_count);
    region->share_ns[share] += ns;
    region->cpu_ns += ns;
}

/* Also sums the time of each stack into STACK_NS. */
static void sum_regions(Coverage *coverage, int64_t *stack_ns)
{
    const RunView *view = coverage->view;
    Region *unsampled = &coverage->regions[unsampled_region(coverage)];

    for (Id row = 0; row < rows_in(view->run->stack_times); row++) {
        const StackTime *time = run_stack_time(view->run, row);
        Region *region = &coverage->regions[run_view_leaf(view, time->stack)];

        if (!run_view_counts(view, time->thread))
            continue;
        add_to_share(coverage, region, view->stacks[time->stack].user_share, time->user_ns);
        add_to_share(coverage, region, view->stacks[time->stack].kernel_share, time->kernel_ns);
        region->kernel_ns += time->kernel_ns;
        region->samples += time->samples;
        stack_ns[time->stack] += time->user_ns + time->kernel_ns;
    }
    add_to_share(coverage, unsampled, view->share_count - 1, view->totals.unsampled_ns);
    unsampled->with_callees_ns = unsampled->cpu_ns;
}

static void spread_over_threads(Coverage *coverage)
{
    const RunView *view = coverage->view;
    g_autoptr(Tally) tally = tally_new(coverage->region_count);

    for (int i = 0; i < view->totals.threads; i++) {
        Id thread = view->thread_order[i];

        coverage_tally_thread(coverage, thread, tally);
        for (guint j = 0; j < tally->ids->len; j++) {
            Id id = tally_id(tally, j);

            spread_add(&coverage->regions[id].seconds, thread, to_seconds(tally->ns[id]));
            spread_add(&coverage->regions[id].percent, thread,
                       percent_of(tally->ns[id], view->threads[thread].cpu_ns));
        }
    }
}

/* Numbers the stacks so that those beneath each follow it, without recursion: a stack may be very deep.
 * Returns them in that order, and sets SIZE to the number of stacks in each one's subtree. */
static Id *order_depth_first(const Run *run, Id *size)
{
    Id count = rows_in(run->stacks), next_root = 0;
    Id *order = g_new0(Id, count);
    g_autofree Id *next_child = g_new0(Id, count);

    for (Id id = count - 1; id >= 0; id--) {
        size[id]++;
        if (run_stack(run, id)->parent != NONE)
            size[run_stack(run, id)->parent] += size[id];
    }
    for (Id id = 0; id < count; id++) {
        Id parent = run_stack(run, id)->parent;
        Id *next = parent == NONE ? &next_root : &next_child[parent];

        order[*next] = id;
        next_child[id] = *next + 1;
        *next += size[id];
    }
    return order;
}

/* A function takes the whole subtree of each of its outermost frames, and passes over its frames inside
 * those. */
static void sum_callees(Coverage *coverage, int64_t *stack_ns)
{
    const Run *run = coverage->view->run;
    g_autofree Id *size = g_new0(Id, run->stacks->len);
    g_autofree Id *order = order_depth_first(run, size);
    g_autofree Id *taken_until = g_new0(Id, coverage->region_count);

    for (Id id = rows_in(run->stacks) - 1; id >= 0; id--)
        if (run_stack(run, id)->parent != NONE)
            stack_ns[run_stack(run, id)->parent] += stack_ns[id];
    for (Id place = 0; place < rows_in(run->stacks); place++) {
        Id stack = order[place], function = run_view_leaf(coverage->view, stack);

        if (place < taken_until[function])
            continue;
        coverage->regions[function].with_callees_ns += stack_ns[stack];
        taken_until[function] = place + size[stack];
    }
}

static int compare_regions(gconstpointer first, gconstpointer second, gpointer regions)
{
    const Region *a = (Region *)regions + *(const Id *)first, *b = (Region *)regions + *(const Id *)second;

    return a->cpu_ns != b->cpu_ns ? COMPARE(b->cpu_ns, a->cpu_ns)
                                  : COMPARE(b->with_callees_ns, a->with_callees_ns);
}

Coverage *coverage_new(const RunView *view)
{
    Coverage *coverage = g_new0(Coverage, 1);
    g_autofree int64_t *stack_ns = g_new0(int64_t, view->run->stacks->len);

    coverage->view = view;
    coverage->region_count = rows_in(view->run->functions) + 1;
    coverage->regions = g_new0(Region, coverage->region_count);
    coverage->order = g_array_new(false, false, sizeof(Id));

    sum_regions(coverage, stack_ns);
    sum_callees(coverage, stack_ns);
    spread_over_threads(coverage);
    for (Id id = 0; id < coverage->region_count; id++) {
        Region *region = &coverage->regions[id];

        region->function = id == unsampled_region(coverage) ? NONE : id;
        if (region->with_callees_ns > 0 || region->samples > 0)
            g_array_append_val(coverage->order, id);
    }
    g_array_sort_with_data(coverage->order, compare_regions, coverage->regions);
    return coverage;
}

void coverage_free(Coverage *coverage)
{
    if (!coverage)
        return;
    for (Id id = 0; id < coverage->region_count; id++)
        g_free(coverage->regions[id].share_ns);
    g_free(coverage->regions);
    g_array_unref(coverage->order);
    g_free(coverage);
}

const char *coverage_name(const Coverage *coverage, const Region *region)
{
    return region->function == NONE ? UNSAMPLED_NAME
                                    : run_function(coverage->view->run, region->function)->name;
}

const char *coverage_module(const Coverage *coverage, const Region *region)
{
    const Run *run = coverage->view->run;

    return region->function == NONE ? NULL
                                    : run_module(run, run_function(run, region->function)->module)->name;
}

const char *coverage_category(const Coverage *coverage, const Region *region)
{
    Id largest = 0;

    if (!region->share_ns)
        return NULL;
    for (Id share = 1; share < coverage->view->share_count; share++)
        if (region->share_ns[share] > region->share_ns[largest])
            largest = share;
    return coverage->view->shares[largest].name;
}
