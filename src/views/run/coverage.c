#include "views/run/coverage.h"

#include "views/columns.h"
#include "views/run/frames.h"

static Id unsampled_region(const Coverage *coverage)
{
    return coverage->region_count - 1;
}

/* The forest */

bool coverage_is_within(const Coverage *coverage, Id inner, Id outer)
{
    while (inner != NONE && inner != outer)
        inner = coverage->regions[inner].parent;
    return inner != NONE;
}

Id coverage_region_at(const Coverage *coverage, Id stack)
{
    const Run *run = coverage->view->run;
    const Location *location = run_location(run, run_stack(run, stack)->location);

    return location->loop == NONE ? location->function : coverage->region_of_loop[location->loop];
}

static void make_regions(Coverage *coverage)
{
    const Run *run = coverage->view->run;
    const Id functions = rows_in(run->functions);

    for (Id id = 0; id < coverage->region_count; id++)
        coverage->regions[id] = (Region){id < functions ? id : NONE, NONE, NONE, NONE, NONE, NONE};
    for (Id id = 0; id < rows_in(run->loops); id++) {
        const Loop *loop = run_loop(run, id);
        Region *region = &coverage->regions[functions + id];

        region->function = loop->function;
        region->loop = id;
        if (coverage->view->by_source && loop->source_loop != NONE && loop->source_loop < id) {
            Region *first = &coverage->regions[coverage->region_of_loop[loop->source_loop]];

            coverage->region_of_loop[id] = functions + first->loop;
            region->next_merged = first->next_merged;
            first->next_merged = functions + id;
        } else {
            coverage->region_of_loop[id] = functions + id;
            region->parent = loop->function;
        }
    }
}

/* Merged loops go where the deepest of them is: a copy that was peeled off an outer loop belongs inside it.
 */
static void nest_loops(Coverage *coverage)
{
    const Run *run = coverage->view->run;
    g_autofree int *depth = g_new0(int, run->loops->len);
    g_autofree int *deepest = g_new0(int, coverage->region_count);

    for (Id id = 0; id < rows_in(run->loops); id++) {
        Id parent = run_loop(run, id)->parent, region = coverage->region_of_loop[id];

        if (parent == NONE)
            continue;
        depth[id] = depth[parent] + 1;
        if (depth[id] > deepest[region] &&
            !coverage_is_within(coverage, coverage->region_of_loop[parent], region)) {
            coverage->regions[region].parent = coverage->region_of_loop[parent];
            deepest[region] = depth[id];
        }
    }
}

const Region *coverage_next_loop(const Coverage *coverage, const Region *region, int *depth)
{
    Id next = region->first_child;
    int step = 1;

    for (; next == NONE && region->parent != NONE; region = &coverage->regions[region->parent], step--)
        next = region->next_sibling;
    if (depth)
        *depth += step;
    return next == NONE ? NULL : &coverage->regions[next];
}

Id coverage_main_loop(const Coverage *coverage, const Region *region)
{
    const Run *run = coverage->view->run;
    Id main = region->loop;

    for (Id next = region->next_merged; next != NONE; next = coverage->regions[next].next_merged) {
        const Id id = coverage->regions[next].loop;
        const int longer = COMPARE(coverage->loop_ns[id], coverage->loop_ns[main]);

        if (longer ? longer > 0 : run_loop(run, id)->vector_bits > run_loop(run, main)->vector_bits)
            main = id;
    }
    return main;
}

Loop coverage_loop(const Coverage *coverage, const Region *region)
{
    const Run *run = coverage->view->run;
    Loop merged = *run_loop(run, coverage_main_loop(coverage, region));

    merged.address = run_loop(run, region->loop)->address;
    if (region->next_merged != NONE)
        merged.part = PART_ONLY;
    for (Id id = (Id)(region - coverage->regions); id != NONE; id = coverage->regions[id].next_merged) {
        const Loop *loop = run_loop(run, coverage->regions[id].loop);

        merged.first_line = MIN(merged.first_line, loop->first_line);
        merged.last_line = MAX(merged.last_line, loop->last_line);
        merged.mixed_files |= loop->mixed_files;
    }
    return merged;
}

Id coverage_namesake(const Coverage *coverage, const Region *region)
{
    const int *handles = coverage->view->loop_handles;
    Id lowest = region->loop;

    for (Id next = region->next_merged; next != NONE; next = coverage->regions[next].next_merged)
        if (handles[coverage->regions[next].loop] < handles[lowest])
            lowest = coverage->regions[next].loop;
    return lowest;
}

/* The time */

static void tally_exclusive(const Coverage *coverage, Id thread, Tally *tally)
{
    const RunView *view = coverage->view;

    tally_reset(tally);
    for (Id row = view->threads[thread].first_time; row < view->threads[thread].end_time; row++) {
        const StackTime *time = run_stack_time(view->run, row);

        tally_add(tally, coverage_region_at(coverage, time->stack), time->user_ns + time->kernel_ns);
    }
    tally_add(tally, unsampled_region(coverage), view->threads[thread].unsampled_ns);
}

static void make_inclusive(const Coverage *coverage, Tally *tally)
{
    const guint count = tally->ids->len;
    g_autofree int64_t *exclusive_ns = g_new(int64_t, count);

    for (guint i = 0; i < count; i++)
        exclusive_ns[i] = tally->ns[tally_id(tally, i)];
    for (guint i = 0; i < count; i++)
        for (Id id = tally_id(tally, i); (id = coverage->regions[id].parent) != NONE;)
            tally_add(tally, id, exclusive_ns[i]);
}

void coverage_tally_thread(const Coverage *coverage, Id thread, Tally *tally)
{
    tally_exclusive(coverage, thread, tally);
    make_inclusive(coverage, tally);
}

static void add_to_share(const Coverage *coverage, Region *region, Id share, int64_t ns)
{
    if (ns == 0)
        return;
    if (!region->share_ns)
        region->share_ns = g_new0(int64_t, coverage->view->share_count);
    region->share_ns[share] += ns;
}

static void add_inflation(Coverage *coverage, const Location *location, int64_t ns)
{
    const Flops *flops = coverage->view->flops;
    const bool in_loop = location->loop != NONE;

    if ((in_loop ? flops->loops[location->loop] : flops->functions[location->function].outside_loops)
            .inflation <= 0)
        return;
    coverage->regions[location->function].inflated_ns += ns;
    if (in_loop)
        coverage->regions[coverage->region_of_loop[location->loop]].inflated_ns += ns;
}

static void add_time(Coverage *coverage, const StackTime *time)
{
    const RunView *view = coverage->view;
    const Location *location = run_location(view->run, run_stack(view->run, time->stack)->location);
    const int64_t ns = time->user_ns + time->kernel_ns;
    Region *function = &coverage->regions[location->function];
    Id id = coverage_region_at(coverage, time->stack);

    add_to_share(coverage, function, view->stacks[time->stack].user_share, time->user_ns);
    add_to_share(coverage, function, view->stacks[time->stack].kernel_share, time->kernel_ns);
    add_inflation(coverage, location, ns);
    if (location->loop != NONE)
        coverage->loop_ns[location->loop] += ns;
    coverage->regions[id].exclusive_ns += ns;
    coverage->regions[id].exclusive_samples += time->samples;
    for (; id != NONE; id = coverage->regions[id].parent) {
        coverage->regions[id].cpu_ns += ns;
        coverage->regions[id].kernel_ns += time->kernel_ns;
        coverage->regions[id].samples += time->samples;
    }
}

/* Also sums the time of each stack into STACK_NS. */
static void sum_regions(Coverage *coverage, int64_t *stack_ns)
{
    const RunView *view = coverage->view;
    Region *unsampled = &coverage->regions[unsampled_region(coverage)];

    for (Id row = 0; row < rows_in(view->run->stack_times); row++) {
        const StackTime *time = run_stack_time(view->run, row);

        if (!run_view_counts(view, time->thread))
            continue;
        add_time(coverage, time);
        stack_ns[time->stack] += time->user_ns + time->kernel_ns;
    }
    add_to_share(coverage, unsampled, view->share_count - 1, view->totals.unsampled_ns);
    unsampled->with_callees_ns = unsampled->cpu_ns = unsampled->exclusive_ns = view->totals.unsampled_ns;
}

static void spread_over_threads(Coverage *coverage)
{
    const RunView *view = coverage->view;
    g_autoptr(Tally) tally = tally_new(coverage->region_count);

    for (int i = 0; i < view->totals.threads; i++) {
        Id thread = view->thread_order[i];

        tally_exclusive(coverage, thread, tally);
        for (guint j = 0; j < tally->ids->len; j++) {
            Region *region = &coverage->regions[tally_id(tally, j)];

            region->max_exclusive_s = MAX(region->max_exclusive_s, to_seconds(tally->ns[tally_id(tally, j)]));
        }
        make_inclusive(coverage, tally);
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

/* A region takes the whole subtree of each of its outermost frames, and passes over its frames inside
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
        Id stack = order[place];

        for (Id id = coverage_region_at(coverage, stack); id != NONE && place >= taken_until[id];
             id = coverage->regions[id].parent) {
            coverage->regions[id].with_callees_ns += stack_ns[stack];
            taken_until[id] = place + size[stack];
        }
    }
}

static void add_operations(Coverage *coverage, Id id, const Operations *operations)
{
    operations_add(&coverage->regions[id].exclusive, operations);
    for (; id != NONE; id = coverage->regions[id].parent)
        operations_add(&coverage->regions[id].inclusive, operations);
}

static void sum_operations(Coverage *coverage)
{
    const RunView *view = coverage->view;

    for (Id id = 0; id < rows_in(view->run->functions); id++)
        add_operations(coverage, id, &view->flops->functions[id].outside_loops.operations);
    for (Id id = 0; id < rows_in(view->run->loops); id++)
        add_operations(coverage, coverage->region_of_loop[id], &view->flops->loops[id].operations);
}

const Operations *coverage_operations(const Region *region)
{
    return region->loop == NONE ? &region->inclusive : &region->exclusive;
}

Speed coverage_speed(const Coverage *coverage, const Region *region)
{
    const Flops *flops = coverage->view->flops;
    const bool is_loop = region->loop != NONE;
    const int cores = MAX(coverage->view->totals.cores, 1);
    const double longest_s = is_loop ? region->max_exclusive_s : region->seconds.max;
    const double shared_s = to_seconds(is_loop ? region->exclusive_ns : region->cpu_ns) / cores;

    if (!flops_are_known(flops, region->function) || flops->functions[region->function].uncounted_ns > 0 ||
        (is_loop ? region->exclusive_samples : region->samples) < FEWEST_SAMPLES)
        return (Speed){NAN, NAN};
    return flops_speed(flops, coverage_operations(region), MAX(longest_s, shared_s),
                       MIN(cores, region->seconds.count));
}

bool coverage_is_inflated(const Region *region)
{
    return region->inflated_ns > (region->loop == NONE ? region->cpu_ns : region->exclusive_ns) / 2;
}

int coverage_compare_regions(gconstpointer first, gconstpointer second, gpointer regions)
{
    const Region *a = (Region *)regions + *(const Id *)first, *b = (Region *)regions + *(const Id *)second;

    return COMPARE(b->cpu_ns, a->cpu_ns) ?: COMPARE(b->with_callees_ns, a->with_callees_ns);
}

/* Lists the roots that have time or FLOPs, and links each region's children. Ties stay in the order of the
 * code. */
static void sort_regions(Coverage *coverage)
{
    g_autofree Id *sorted = g_new(Id, coverage->region_count);

    for (Id id = 0; id < coverage->region_count; id++)
        sorted[id] = id;
    g_qsort_with_data(sorted, coverage->region_count, sizeof(Id), coverage_compare_regions,
                      coverage->regions);
    for (Id place = 0; place < coverage->region_count; place++) {
        const Region *region = &coverage->regions[sorted[place]];

        if (region->loop == NONE &&
            (region->with_callees_ns > 0 || region->samples > 0 || operations_flops(&region->inclusive) > 0))
            g_array_append_val(coverage->order, sorted[place]);
    }
    for (Id place = coverage->region_count - 1; place >= 0; place--) {
        Region *region = &coverage->regions[sorted[place]];

        if (region->parent == NONE)
            continue;
        region->next_sibling = coverage->regions[region->parent].first_child;
        coverage->regions[region->parent].first_child = sorted[place];
    }
}

Coverage *coverage_new(const RunView *view)
{
    Coverage *coverage = g_new0(Coverage, 1);
    g_autofree int64_t *stack_ns = g_new0(int64_t, view->run->stacks->len);

    coverage->view = view;
    coverage->region_count = rows_in(view->run->functions) + rows_in(view->run->loops) + 1;
    coverage->regions = g_new0(Region, coverage->region_count);
    coverage->order = g_array_new(false, false, sizeof(Id));
    coverage->region_of_loop = g_new0(Id, view->run->loops->len);
    coverage->loop_ns = g_new0(int64_t, view->run->loops->len);

    make_regions(coverage);
    nest_loops(coverage);
    sum_regions(coverage, stack_ns);
    sum_callees(coverage, stack_ns);
    spread_over_threads(coverage);
    sum_operations(coverage);
    sort_regions(coverage);
    return coverage;
}

void coverage_free(Coverage *coverage)
{
    if (!coverage)
        return;
    for (Id id = 0; id < coverage->region_count; id++)
        g_free(coverage->regions[id].share_ns);
    g_free(coverage->regions);
    g_free(coverage->region_of_loop);
    g_free(coverage->loop_ns);
    g_array_unref(coverage->order);
    g_free(coverage);
}

static void number_nests(const Coverage *coverage, const Region *function, int *numbers, int *count)
{
    for (const Region *region = function; (region = coverage_next_loop(coverage, region, NULL));)
        if (!numbers[region->loop])
            numbers[region->loop] = ++*count;
}

int *coverage_number_loops(const Coverage *coverage)
{
    const RunView *view = coverage->view;
    int *numbers = g_new0(int, view->run->loops->len), count = 0;

    for (guint i = 0; i < coverage->order->len; i++)
        number_nests(coverage, coverage_nth(coverage, i), numbers, &count);
    for (Id id = 0; id < rows_in(view->run->functions); id++)
        number_nests(coverage, &coverage->regions[id], numbers, &count);
    return numbers;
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

bool coverage_is_runtime(const Coverage *coverage, const Region *region)
{
    const char *category = coverage_category(coverage, region);

    return category && category_is_parallel_runtime(category_by_name(category));
}

bool coverage_is_users(const Coverage *coverage, const Region *region)
{
    if (region->function == NONE)
        return false;

    const char *share = coverage_category(coverage, &coverage->regions[region->function]);

    if (!share) /* all its time is in its callees */
        return coverage->view->frames->functions[region->function].kind == CODE_PROGRAM;

    const Category category = category_by_name(share);

    return category == CATEGORY_BINARY || category == CATEGORY_LIBRARY || category == CATEGORY_OTHERS;
}
