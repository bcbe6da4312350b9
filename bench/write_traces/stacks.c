/* The program is a trunk of calls, which divides into phases and those into kernels. A kernel's share of the
 * time follows Zipf's law, and so does that of a block of its loops: a few are hot, and the tail is so long
 * that a longer run keeps finding new stacks. */
#include "stacks.h"

#include <math.h>

#include "base/error.h"
#include "binary/anatomy.h"

enum { KERNELS = 300, PHASES = 12, LEAST_KERNEL_BYTES = 1000, MOST_PLACES = 64 };
enum { TRUNK_DEPTH = 8, PHASE_DEPTH = 4, MOST_KERNEL_DEPTH = 18 };
enum { CALLS = TRUNK_DEPTH + PHASES * PHASE_DEPTH + KERNELS, LOTS = 1 << 20 };

#define KERNEL_EXPONENT 1.5

typedef struct {
    uint32_t kernel;
    TraceFrame leaf;
    double weight;
} CodeAddress;

struct Stacks {
    TraceFrame calls[CALLS];
    guint call_count, kernel_count;
    GArray *places;
    guint16 lots[LOTS]; /* indices of places, each as often as its weight says */
};

_Static_assert(KERNELS *MOST_PLACES <= G_MAXUINT16, "a lot can name every place");

static void add_first_call(Stacks *stacks, Binary *binary, const BinaryFunction *function)
{
    for (uint64_t at = function->address; at < function->address + function->size; at++) {
        if (binary_callee_at(binary, at)) {
            stacks->calls[stacks->call_count++] = trace_frame(STACKS_MODULE, at);
            return;
        }
    }
}

static void add_kernel(Stacks *stacks, const Anatomy *anatomy)
{
    const double weight = pow(1 + stacks->kernel_count, -KERNEL_EXPONENT);
    int places = 0;

    for (int i = 0; i < anatomy->graph->block_count && places < MOST_PLACES; i++) {
        const uint64_t address = anatomy->graph->blocks[i].address;

        if (anatomy_loop_at(anatomy, address) != NO_LOOP)
            g_array_append_vals(
                stacks->places,
                &(CodeAddress){stacks->kernel_count, trace_frame(STACKS_MODULE, address), weight / ++places},
                1);
    }
    stacks->kernel_count += places > 0;
}

static void deal_lots(Stacks *stacks)
{
    const CodeAddress *places = (const CodeAddress *)stacks->places->data;
    double total = 0, sum = 0;
    guint lot = 0;

    for (guint i = 0; i < stacks->places->len; i++)
        total += places[i].weight;
    for (guint i = 0; i < stacks->places->len; i++)
        for (sum += places[i].weight; lot < LOTS && lot < sum / total * LOTS; lot++)
            stacks->lots[lot] = (guint16)i;
}

Stacks *stacks_new(Binary *binary, GError **error)
{
    g_autoptr(Stacks) stacks = g_new0(Stacks, 1);
    g_autoptr(Sources) sources = sources_new(binary);

    stacks->places = g_array_new(false, false, sizeof(CodeAddress));
    for (const BinaryFunction *function = NULL; (function = binary_next_function(binary, function));) {
        if (function->size < LEAST_KERNEL_BYTES) {
            if (stacks->call_count < CALLS)
                add_first_call(stacks, binary, function);
        } else if (stacks->kernel_count < KERNELS) {
            g_autoptr(Anatomy) anatomy = anatomy_new(binary, sources, function);

            add_kernel(stacks, anatomy);
        }
    }
    if (stacks->call_count < CALLS || stacks->kernel_count < KERNELS) {
        fail(error, "the file needs %d small functions with calls, and %d large ones with loops", CALLS,
             KERNELS);
        return NULL;
    }
    deal_lots(stacks);
    return g_steal_pointer(&stacks);
}

void stacks_free(Stacks *stacks)
{
    g_array_unref(stacks->places);
    g_free(stacks);
}

uint32_t stacks_draw(const Stacks *stacks, GRand *random, TraceFrame frames[TRACE_MAX_FRAMES])
{
    const CodeAddress *place =
        &g_array_index(stacks->places, CodeAddress, stacks->lots[g_rand_int(random) % LOTS]);
    const TraceFrame *phase = stacks->calls + TRUNK_DEPTH + (size_t)(place->kernel % PHASES) * PHASE_DEPTH;
    const TraceFrame *helpers = stacks->calls + CALLS - KERNELS;
    uint32_t depth = 0;

    for (int i = 0; i < TRUNK_DEPTH; i++)
        frames[depth++] = stacks->calls[i];
    for (int i = 0; i < PHASE_DEPTH; i++)
        frames[depth++] = phase[i];
    for (uint32_t i = 0; i <= place->kernel * 7 % MOST_KERNEL_DEPTH; i++)
        frames[depth++] = helpers[(place->kernel + i * i) % KERNELS];
    frames[depth++] = place->leaf;
    return depth;
}
