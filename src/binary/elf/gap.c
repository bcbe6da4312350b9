/* A function ends at a return or a jump that none of its earlier jumps passes over.
 *
 * Cases that only a jump table reaches look like new functions by that rule. They give themselves away by
 * jumping back into the middle of their own, and are joined to it. */
#include "binary/elf/gap.h"

#include "binary/elf/symbols.h"
#include "binary/instruction.h"

/* Removes the first function of CODE. Returns the lowest address above FLOOR that belongs with it. */
static uint64_t take_function(Code *code, const GArray *earlier, uint64_t floor)
{
    uint64_t lowest = code->address, furthest = code->address, end = code->address + code->size;
    Instruction instruction;

    while (instruction_next(code, &instruction)) {
        bool jumps = instruction.kind == INSTRUCTION_JUMP || instruction.kind == INSTRUCTION_BRANCH;
        bool leaves = instruction.kind == INSTRUCTION_JUMP || instruction.kind == INSTRUCTION_RETURN ||
                      instruction.kind == INSTRUCTION_TRAP;

        if (jumps && instruction.target > floor && instruction.target < end) {
            furthest = MAX(furthest, instruction.target);
            if (instruction.target < lowest && !spans_starting_at(earlier, instruction.target))
                lowest = instruction.target;
        }
        if (leaves && furthest < instruction.end)
            break;
    }
    return lowest;
}

/* Splits code that has no symbol, except perhaps NAME at its start. */
static void split_stretch(GArray *spans, Code code, const char *name)
{
    uint64_t floor = code.address;

    while (code.size > 0) {
        uint64_t start = code.address;

        if (!name)
            instruction_skip_padding(&code);
        if (code.address > start) {
            spans_add(spans, start, code.address - start, NULL);
            continue;
        }

        uint64_t lowest = take_function(&code, spans, floor);
        if (lowest < start) {
            BinaryFunction *owner = spans_up_to(spans, lowest);

            owner->size = code.address - owner->address;
            g_array_set_size(spans, (unsigned)(owner - spans_get(spans, 0)) + 1);
        } else {
            spans_add(spans, start, code.address - start, g_steal_pointer(&name));
        }
    }
}

GArray *gap_split(Code gap, const GArray *symbols)
{
    GArray *spans = spans_new();
    uint64_t end = gap.address + gap.size;

    for (uint64_t start = gap.address, next; start < end; start = next) {
        next = spans_next_start(symbols, start, end);
        split_stretch(spans, code_part(&gap, start, next - start), symbols_name_at(symbols, start));
    }
    return spans;
}
