#include "analyze/excerpt.h"

enum { BYTES_A_SAMPLE = 1024, MOST_SAMPLES = 256, CONTEXT_BYTES = 64 };

struct Excerpt {
    const LoopForest *forest;
    const SampledAddress *sampled;
    int count;
    bool is_whole;
    bool *kept; /* by loop */
};

static int64_t size_of(const Block *block)
{
    return (int64_t)(block->end - block->address);
}

/* By loop, with the loops nested in it. */
static int64_t *measure_nests(const Anatomy *anatomy)
{
    const LoopForest *forest = anatomy->forest;
    int64_t *sizes = g_new0(int64_t, forest->loop_count);

    for (int block = 0; block < anatomy->graph->block_count; block++)
        if (forest->block_loops[block] != NO_LOOP)
            sizes[forest->block_loops[block]] += size_of(&anatomy->graph->blocks[block]);
    for (int loop = forest->loop_count - 1; loop >= 0; loop--)
        if (forest->loops[loop].parent != NO_LOOP)
            sizes[forest->loops[loop].parent] += sizes[loop];
    return sizes;
}

static int heaviest_first(const void *a, const void *b)
{
    const SampledAddress *x = a, *y = b;

    return (x->weight < y->weight) - (x->weight > y->weight);
}

/* Buys LOOP with all that is nested in it, if what is still to pay for them is within the budget. */
static bool buy(Excerpt *excerpt, int loop, int64_t *prices, int64_t *budget)
{
    const int64_t price = prices[loop];

    if (price > *budget)
        return false;
    *budget -= price;
    excerpt->kept[loop] = true;
    for (int outer = loop; outer != NO_LOOP; outer = excerpt->forest->loops[outer].parent)
        prices[outer] -= price;
    return true;
}

static void buy_loops(Excerpt *excerpt, const Anatomy *anatomy, int64_t budget)
{
    const LoopForest *forest = anatomy->forest;
    g_autofree int64_t *prices = measure_nests(anatomy);
    g_autoptr(GArray) order = g_array_new(false, false, sizeof(SampledAddress));

    g_array_append_vals(order, excerpt->sampled, excerpt->count);
    g_array_sort(order, heaviest_first);
    for (int i = 0; i < excerpt->count; i++) {
        int loop = anatomy_loop_at(anatomy, g_array_index(order, SampledAddress, i).address);

        while (loop != NO_LOOP && buy(excerpt, loop, prices, &budget))
            loop = forest->loops[loop].parent;
    }
    for (int loop = 0; loop < forest->loop_count; loop++)
        if (forest->loops[loop].parent != NO_LOOP)
            excerpt->kept[loop] |= excerpt->kept[forest->loops[loop].parent];
}

Excerpt *excerpt_new(const Anatomy *anatomy, const SampledAddress *sampled, int count)
{
    int64_t weight = 0, size = 0;

    for (int i = 0; i < count; i++)
        weight = MIN(weight + CLAMP(sampled[i].weight, 0, MOST_SAMPLES), MOST_SAMPLES);
    if (weight == 0)
        return NULL;
    for (int block = 0; block < anatomy->graph->block_count; block++)
        size += size_of(&anatomy->graph->blocks[block]);

    Excerpt *excerpt = g_new(Excerpt, 1);
    const int64_t budget = weight * BYTES_A_SAMPLE;

    *excerpt =
        (Excerpt){anatomy->forest, sampled, count, size <= budget, g_new0(bool, anatomy->forest->loop_count)};
    if (!excerpt->is_whole)
        buy_loops(excerpt, anatomy, budget);
    return excerpt;
}

void excerpt_free(Excerpt *excerpt)
{
    if (!excerpt)
        return;
    g_free(excerpt->kept);
    g_free(excerpt);
}

static bool is_near_a_sample(const Excerpt *excerpt, uint64_t start, uint64_t end)
{
    int low = 0, high = excerpt->count;

    while (low < high) {
        const int middle = low + (high - low) / 2;

        if (excerpt->sampled[middle].address + CONTEXT_BYTES < start)
            low = middle + 1;
        else
            high = middle;
    }
    return low < excerpt->count && excerpt->sampled[low].address < end + CONTEXT_BYTES;
}

bool excerpt_holds(const Excerpt *excerpt, int block, uint64_t start, uint64_t end)
{
    const int loop = excerpt->forest->block_loops[block];

    return excerpt->is_whole || (loop != NO_LOOP && excerpt->kept[loop]) ||
           is_near_a_sample(excerpt, start, end);
}
