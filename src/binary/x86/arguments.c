/* An address is followed forwards from the instruction that takes it, along every path, while a register or a
 * slot of the frame still holds it. Compilers take it long before the call, outside a loop, and let two
 * addresses share one call. */
#include <string.h>

#include "base/sorted.h"
#include "binary/elf/spans.h"
#include "binary/x86/decoder.h"

/* Bounds the work for one function, far above what compilers' output takes. */
enum { STEP_LIMIT = 1 << 22 };

enum { KEPT_BY_CALLS = 1 << RBX | 1 << RBP | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15 };
static const int ARGUMENT_REGISTERS[] = {RDI, RSI, RDX, RCX, R8, R9};

void x86_find_calls(const Code *code, const GArray *callees, GArray *sites)
{
    enum { CALL = 0xe8, JUMP = 0xe9, INDIRECT = 0xff, CALL_SLOT = 0x15, JUMP_SLOT = 0x25 };
    enum { SIEVE_SIZE = 1 << 14, OPERAND_END = 1 + sizeof(int32_t) };
    const Code all = *code;
    bool sieve[SIEVE_SIZE] = {0};

    /* The target is tested first. Calls are so common that a branch on the opcode is often mispredicted. */
    for (unsigned i = 0; i < callees->len; i++)
        sieve[spans_get(callees, i)->address % SIEVE_SIZE] = true;
    for (uint64_t i = 0; i + OPERAND_END <= all.size; i++) {
        int32_t offset;

        memcpy(&offset, all.bytes + i + 1, sizeof offset);

        const uint64_t target = all.address + i + OPERAND_END + (uint64_t)offset;
        if (G_LIKELY(!sieve[target % SIEVE_SIZE]))
            continue;

        const uint8_t byte = all.bytes[i], before = i ? all.bytes[i - 1] : 0;
        if ((byte == CALL || byte == JUMP ||
             (before == INDIRECT && (byte == CALL_SLOT || byte == JUMP_SLOT))) &&
            spans_starting_at(callees, target))
            g_array_append_vals(sites, &(uint64_t){all.address + i}, 1);
    }
}

/* The registers and the slot that hold an address. */
typedef struct {
    uint16_t registers;
    /* An offset from the stack or frame pointer, doubled, plus one for the stack's; or NO_SLOT. */
    int32_t slot;
} Holders;

enum { NO_SLOT = INT32_MIN };

/* An instruction, reduced to what it does to addresses. */
typedef struct {
    uint64_t address;
    uint64_t constant; /* that it writes, or 0 */
    uint64_t target;   /* of a call, jump or branch, or the slot that holds it; or 0 */
    Holders copied, written;
    bool calls, jumps, continues;
    unsigned visitor; /* the last search that came here */
} Step;

static void add_holder(Holders *holders, const ZydisDecodedOperand *operand)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        const int8_t number = register_number(operand->reg.value);

        if (number >= 0)
            holders->registers |= 1 << number;
    } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.index == ZYDIS_REGISTER_NONE &&
               operand->visibility == ZYDIS_OPERAND_VISIBILITY_EXPLICIT &&
               (operand->mem.base == ZYDIS_REGISTER_RSP || operand->mem.base == ZYDIS_REGISTER_RBP)) {
        holders->slot = (int32_t)(2 * operand->mem.disp.value + (operand->mem.base == ZYDIS_REGISTER_RSP));
    }
}

/* The fixed address that OPERAND names, or 0. */
static uint64_t address_in(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operand,
                           uint64_t at)
{
    ZyanU64 address;

    return ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(decoded, operand, at, &address)) ? address : 0;
}

static Step step_of(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operands, uint64_t at)
{
    ZydisInstructionCategory category = decoded->meta.category;
    Step step = {
        .address = at,
        .copied.slot = NO_SLOT,
        .written.slot = NO_SLOT,
        .calls = category == ZYDIS_CATEGORY_CALL,
        .jumps = category == ZYDIS_CATEGORY_UNCOND_BR || category == ZYDIS_CATEGORY_COND_BR,
        .continues = category != ZYDIS_CATEGORY_UNCOND_BR && category != ZYDIS_CATEGORY_RET,
    };

    for (int i = 0; i < decoded->operand_count; i++)
        if (operands[i].actions & ZYDIS_OPERAND_ACTION_WRITE)
            add_holder(&step.written, &operands[i]);
    if (step.calls)
        step.written.registers = (uint16_t)~KEPT_BY_CALLS;

    if ((step.calls || step.jumps) && decoded->operand_count_visible > 0)
        step.target = address_in(decoded, &operands[0], at);
    else if (decoded->mnemonic == ZYDIS_MNEMONIC_LEA)
        step.constant = address_in(decoded, &operands[1], at);
    else if (decoded->mnemonic == ZYDIS_MNEMONIC_MOV && operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        step.constant = operands[1].imm.value.u;
    else if (decoded->mnemonic == ZYDIS_MNEMONIC_MOV)
        add_holder(&step.copied, &operands[1]);
    return step;
}

static GArray *decode_steps(Code code)
{
    GArray *steps = g_array_new(false, false, sizeof(Step));
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];

    for (uint64_t at = 0; at < code.size; at += decoded.length) {
        if (!decode_with_operands(code.bytes + at, code.size - at, &decoded, operands))
            break;

        Step step = step_of(&decoded, operands, code.address + at);
        g_array_append_val(steps, step);
    }
    return steps;
}

static bool share_slot(Holders a, Holders b)
{
    return a.slot != NO_SLOT && a.slot == b.slot;
}

static Holders holders_after(const Step *step, Holders held)
{
    if ((held.registers & step->copied.registers) || share_slot(held, step->copied))
        return (Holders){held.registers | step->written.registers,
                         step->written.slot == NO_SLOT ? held.slot : step->written.slot};
    return (Holders){held.registers & ~step->written.registers,
                     share_slot(held, step->written) ? NO_SLOT : held.slot};
}

typedef struct {
    unsigned step;
    Holders held; /* before it */
} Path;

typedef struct {
    GArray *steps, *paths, *arguments;
    int steps_left;
} Search;

static void note_arguments(Search *search, const Step *call, Holders held, uint64_t value)
{
    for (int i = 0; i < (int)G_N_ELEMENTS(ARGUMENT_REGISTERS); i++)
        if (held.registers & 1 << ARGUMENT_REGISTERS[i])
            g_array_append_vals(search->arguments, &(CodeArgument){value, i, call->target, call->address}, 1);
}

static void follow(Search *search, unsigned origin)
{
    Step *steps = (Step *)search->steps->data;
    GArray *paths = g_array_append_vals(search->paths, &(Path){origin + 1, steps[origin].written}, 1);

    while (paths->len > 0) {
        Path path = g_array_index(paths, Path, paths->len - 1);

        g_array_set_size(paths, paths->len - 1);
        while (path.step < search->steps->len && (path.held.registers || path.held.slot != NO_SLOT) &&
               steps[path.step].visitor != origin + 1 && search->steps_left-- > 0) {
            Step *step = &steps[path.step];
            const int next =
                step->jumps ? SORTED_UP_TO(steps, search->steps->len, address, step->target) - 1 : -1;

            step->visitor = origin + 1;
            if (next >= 0 && steps[next].address == step->target)
                g_array_append_vals(paths, &(Path){(unsigned)next, path.held}, 1);
            else if (step->target)
                note_arguments(search, step, path.held, steps[origin].constant);
            if (!step->continues)
                break;
            path = (Path){path.step + 1, holders_after(step, path.held)};
        }
    }
}

GArray *x86_arguments_of_calls(const Image *image, Code function)
{
    g_autoptr(GArray) steps = decode_steps(function);
    g_autoptr(GArray) paths = g_array_new(false, false, sizeof(Path));
    Search search = {steps, paths, g_array_new(false, false, sizeof(CodeArgument)), STEP_LIMIT};

    for (unsigned i = 0; i < steps->len; i++) {
        uint64_t constant = g_array_index(steps, Step, i).constant;

        if (constant && image_code_at(image, constant))
            follow(&search, i);
    }
    return search.arguments;
}
