/* Few instructions are understood: push, pop, leave, and mov, lea, add and sub on whole registers. Any other
 * makes unknown what it writes. */
#include "count/x86/frame.h"

#include "binary/x86/decoder.h"
#include "binary/x86/scan.h"
#include "unwind/registers.h"

#define BIT(number) (1u << (number))

enum {
    WORD = 8,
    HEIGHT_LIMIT = 1 << 30,
    CALLEE_SAVED = BIT(RBX) | BIT(RBP) | BIT(R12) | BIT(R13) | BIT(R14) | BIT(R15),
};

/* In the order of unwind_callee_saved. */
static const int8_t callee_saved[PLAN_SAVED_COUNT] = {RBX, RBP, R12, R13, R14, R15};
static const uint8_t dwarf_numbers[FRAME_REGISTERS] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};

typedef struct {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
} Decoded;

/* ---- Frames ---- */

Frame frame_at_entry(void)
{
    return (Frame){BIT(RSP), CALLEE_SAVED, .heights[RSP] = UNWIND_RETURN_OFFSET};
}

bool frame_meet(Frame *frame, const Frame *other)
{
    const Frame before = *frame;

    frame->pointing &= other->pointing;
    frame->intact &= other->intact;
    for (int i = 0; i < FRAME_REGISTERS; i++)
        if (frame->heights[i] != other->heights[i])
            frame->pointing &= ~BIT(i);
    for (int i = 0; i < PLAN_SAVED_COUNT; i++)
        if (frame->slots[i] != other->slots[i])
            frame->slots[i] = 0;
    return memcmp(frame, &before, sizeof before) != 0;
}

/* NUMBER may be -1, for no register. */
static unsigned set_of(int number)
{
    return number < 0 ? 0 : BIT(number);
}

static bool points(const Frame *frame, int number)
{
    return number >= 0 && frame->pointing & BIT(number);
}

static void forget(Frame *frame, unsigned registers)
{
    frame->pointing &= ~registers;
    frame->intact &= ~registers;
}

static void forget_slots(Frame *frame, int64_t start, int64_t end)
{
    for (int i = 0; i < PLAN_SAVED_COUNT; i++)
        if (frame->slots[i] < end && frame->slots[i] + WORD > start)
            frame->slots[i] = 0;
}

/* TARGET becomes BASE plus OFFSET. BASE may be -1. */
static void assign(Frame *frame, int target, int base, int64_t offset)
{
    const int64_t height = points(frame, base) ? frame->heights[base] + offset : HEIGHT_LIMIT;

    forget(frame, set_of(target));
    if (target < 0 || ABS(height) >= HEIGHT_LIMIT)
        return;
    frame->pointing |= BIT(target);
    frame->heights[target] = (int32_t)height;
    if (target == RSP)
        forget_slots(frame, INT64_MIN, height - RED_ZONE);
}

/* SIZE bytes at BASE plus OFFSET get the whole register SOURCE or, if that is -1, something else. */
static void store(Frame *frame, int base, int64_t offset, int size, int source)
{
    if (!points(frame, base))
        return;

    const int64_t height = frame->heights[base] + offset;

    if (height < 0 && height + size > UNWIND_RETURN_OFFSET) {
        *frame = (Frame){0};
        return;
    }
    forget_slots(frame, height, height + size);
    if (height >= 0 || height < INT8_MIN * WORD || height % WORD != 0 ||
        (points(frame, RSP) && height < frame->heights[RSP] - RED_ZONE))
        return;
    for (int i = 0; i < PLAN_SAVED_COUNT; i++)
        if (source == callee_saved[i] && frame->intact & BIT(source) && !frame->slots[i])
            frame->slots[i] = (int32_t)height;
}

static void load(Frame *frame, int target, int base, int64_t offset)
{
    const int64_t height = points(frame, base) ? frame->heights[base] + offset : 0;

    forget(frame, set_of(target));
    for (int i = 0; i < PLAN_SAVED_COUNT; i++)
        if (target == callee_saved[i] && height && frame->slots[i] == height)
            frame->intact |= BIT(target);
}

static void pop(Frame *frame, int target)
{
    load(frame, target, RSP, 0);
    assign(frame, RSP, RSP, WORD);
}

static void call(Frame *frame)
{
    forget(frame, ~(CALLEE_SAVED | BIT(RSP)));
    if (points(frame, RSP))
        forget_slots(frame, INT64_MIN, frame->heights[RSP]);
}

/* Never %rax, which a counting copy borrows. */
static int choose_base(const Frame *frame)
{
    const unsigned usable = frame->pointing & ~BIT(RAX);

    if (points(frame, RSP))
        return RSP;
    return usable ? __builtin_ctz(usable & CALLEE_SAVED ? usable & CALLEE_SAVED : usable) : -1;
}

static PlanRule rule_of(const Frame *frame)
{
    const int base = choose_base(frame);

    if (base < 0)
        return (PlanRule){0};

    PlanRule rule = {.cfa_offset = -frame->heights[base], .cfa_register = dwarf_numbers[base], .is_known = 1};

    for (int i = 0; i < PLAN_SAVED_COUNT; i++) {
        if (frame->intact & BIT(callee_saved[i]))
            continue;
        if (!frame->slots[i])
            return (PlanRule){0};
        rule.saved[i] = (int8_t)(frame->slots[i] / WORD);
    }
    return rule;
}

/* ---- Instructions ---- */

static bool decode(const Code *code, uint64_t address, const Scan *scan, Decoded *decoded)
{
    return decode_with_operands(code->bytes + (address - code->address), scan->size, &decoded->instruction,
                                decoded->operands) &&
           decoded->instruction.length == scan->size;
}

static int whole_register(ZydisRegister name)
{
    return ZydisRegisterGetClass(name) == ZYDIS_REGCLASS_GPR64 ? register_number(name) : -1;
}

/* The whole register that OPERAND is, or -1. */
static int register_of(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? whole_register(operand->reg.value) : -1;
}

/* The register from which OPERAND is a constant distance away in memory, or -1. */
static int base_of(const ZydisDecodedOperand *operand)
{
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.index != ZYDIS_REGISTER_NONE ||
        operand->mem.segment == ZYDIS_REGISTER_FS || operand->mem.segment == ZYDIS_REGISTER_GS)
        return -1;
    return whole_register(operand->mem.base);
}

/* A system call may come back on another stack, as clone does. */
static bool enters_kernel(const Decoded *decoded)
{
    const ZydisInstructionCategory category = decoded->instruction.meta.category;

    return category == ZYDIS_CATEGORY_SYSCALL || category == ZYDIS_CATEGORY_INTERRUPT;
}

static Footprint footprint_of(const Decoded *decoded)
{
    const ZydisMnemonic mnemonic = decoded->instruction.mnemonic;
    const ZydisDecodedOperand *operands = decoded->operands;
    Footprint footprint = {0};

    if (enters_kernel(decoded) || mnemonic == ZYDIS_MNEMONIC_CALL)
        return (Footprint){UINT16_MAX};
    for (const ZydisDecodedOperand *operand = operands;
         operand < operands + decoded->instruction.operand_count; operand++) {
        if (!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
            footprint.written |= set_of(register_number(operand->reg.value));
        footprint.addressing |= set_of(base_of(operand));

        /* Zydis does not say of every string instruction that it advances its pointers. */
        if (decoded->instruction.meta.category == ZYDIS_CATEGORY_STRINGOP)
            footprint.written |= BIT(RSI) | BIT(RDI);
    }
    if (mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_LEA)
        footprint.addressing |= set_of(register_of(&operands[1])) | set_of(base_of(&operands[1]));
    if (mnemonic == ZYDIS_MNEMONIC_LEAVE)
        footprint.addressing |= BIT(RBP);
    return footprint;
}

static Footprint footprint_at(const Code *code, uint64_t address, const Scan *scan)
{
    static GPrivate table = G_PRIVATE_INIT(g_free);
    struct {
        uint64_t form;
        Footprint footprint;
    } *memo = scan_memo(&table, sizeof *memo, scan);
    Decoded decoded;

    if (!scan->form || memo->form != scan->form) {
        memo->form = scan->form;
        memo->footprint =
            decode(code, address, scan, &decoded) ? footprint_of(&decoded) : (Footprint){UINT16_MAX};
    }
    return memo->footprint;
}

Footprint frame_footprint(const Code *code)
{
    Footprint all = {0};
    Scan scan;

    for (uint64_t address = code->address; address - code->address < code->size; address += scan.size) {
        scan_instruction(code, address, &scan);

        const Footprint one = footprint_at(code, address, &scan);

        all.written |= one.written;
        all.addressing |= one.addressing;
    }
    return all;
}

static bool follow_move(Frame *frame, const ZydisDecodedOperand *to, const ZydisDecodedOperand *from)
{
    if (to->type == ZYDIS_OPERAND_TYPE_MEMORY)
        store(frame, base_of(to), to->mem.disp.value, WORD, register_of(from));
    else if (register_of(to) < 0)
        return false;
    else if (from->type == ZYDIS_OPERAND_TYPE_MEMORY)
        load(frame, register_of(to), base_of(from), from->mem.disp.value);
    else
        assign(frame, register_of(to), register_of(from), 0);
    return true;
}

/* False, with FRAME as it was, for an instruction that is not understood. */
static bool follow(Frame *frame, const Decoded *decoded)
{
    const ZydisMnemonic mnemonic = decoded->instruction.mnemonic;
    const ZydisDecodedOperand *first = &decoded->operands[0], *second = &decoded->operands[1];

    if (decoded->instruction.operand_width != WORD * CHAR_BIT)
        return false;
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
        return follow_move(frame, first, second);
    case ZYDIS_MNEMONIC_LEA:
        assign(frame, register_of(first), base_of(second), second->mem.disp.value);
        return true;
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
        if (register_of(first) < 0 || second->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
            return false;
        assign(frame, register_of(first), register_of(first),
               mnemonic == ZYDIS_MNEMONIC_ADD ? second->imm.value.s : -second->imm.value.s);
        return true;
    case ZYDIS_MNEMONIC_PUSH:
        store(frame, RSP, -WORD, WORD, register_of(first));
        assign(frame, RSP, RSP, -WORD);
        return true;
    case ZYDIS_MNEMONIC_POP:
        if (register_of(first) < 0 || register_of(first) == RSP)
            return false;
        pop(frame, register_of(first));
        return true;
    case ZYDIS_MNEMONIC_LEAVE:
        assign(frame, RSP, RBP, 0);
        pop(frame, RBP);
        return true;
    default:
        return false;
    }
}

static void forget_writes(Frame *frame, const Decoded *decoded, Footprint footprint)
{
    for (int i = 0; i < decoded->instruction.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];

        if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE && base_of(operand) >= 0)
            store(frame, base_of(operand), operand->mem.disp.value, operand->size / CHAR_BIT, -1);
    }
    forget(frame, footprint.written);
}

static FrameEvent event_of_return(const Frame *frame, const Decoded *decoded)
{
    if (!points(frame, RSP))
        return FRAME_GOES_ON;
    if (frame->heights[RSP] != UNWIND_RETURN_OFFSET || decoded->instruction.operand_count_visible > 0)
        return FRAME_CONTRADICTS;
    return frame->intact == CALLEE_SAVED ? FRAME_RETURNS : FRAME_GOES_ON;
}

FrameEvent frame_step(Frame *frame, const Code *code, uint64_t *address, PlanRule *rule)
{
    const uint64_t start = *address;
    Decoded decoded;
    Scan scan;

    scan_instruction(code, start, &scan);
    *address += scan.size;
    if (scan.kind == SCAN_CALL)
        call(frame);
    if (rule)
        *rule = rule_of(frame);

    const Footprint footprint = footprint_at(code, start, &scan);

    if (scan.kind == SCAN_CALL || !frame_is_affected(frame, footprint))
        return FRAME_GOES_ON;
    if (!decode(code, start, &scan, &decoded) || enters_kernel(&decoded))
        *frame = (Frame){0};
    else if (decoded.instruction.mnemonic == ZYDIS_MNEMONIC_RET)
        return event_of_return(frame, &decoded);
    else if (!follow(frame, &decoded))
        forget_writes(frame, &decoded, footprint);
    return points(frame, RSP) && frame->heights[RSP] > UNWIND_RETURN_OFFSET ? FRAME_CONTRADICTS
                                                                            : FRAME_GOES_ON;
}
