/* An ELF file: its headers, symbols, unwind data, exception tables, functions and their flow graphs. */
#include "binary/flow/flow.h"
#include "fuzz.h"

static void check_block(Binary *binary, const FlowGraph *graph, int index)
{
    const Block *block = &graph->blocks[index];

    g_assert(flow_block_at(graph, block->address) == index && flow_block_at(graph, block->end - 1) == index);
    g_assert(binary_function_at(binary, block->address) == graph->function);
    for (int i = 0; i < block->successor_count; i++) {
        g_assert(block->successors[i] >= 0 && block->successors[i] < graph->block_count);
        for (int j = 0; j < i; j++)
            g_assert(block->successors[i] != block->successors[j]);
    }
    binary_callee_at(binary, block->end - 1);
}

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

/* Most changes stay within a few bytes, since one that shifts the rest spoils every offset in the file. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    enum { WINDOW = 8, SHIFT_ONE_IN = 16 };

    if (size <= WINDOW || seed % SHIFT_ONE_IN == 0)
        return LLVMFuzzerMutate(data, size, max_size);
    LLVMFuzzerMutate(data + seed / SHIFT_ONE_IN % (size - WINDOW), WINDOW, WINDOW);
    return size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(Binary) binary = fuzz_open_binary(data, size);

    if (!binary)
        return 0;
    binary_soname(binary);
    for (const BinaryFunction *function = NULL; (function = binary_next_function(binary, function));) {
        g_autoptr(FlowGraph) graph = flow_graph_new(binary, function);

        for (int i = 0; i < graph->block_count; i++)
            check_block(binary, graph, i);
    }
    return 0;
}
