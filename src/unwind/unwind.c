/* Rules are rows of call frame information, packed when they are of the usual shape.
 *
 * A saved register that cannot be read becomes 0 and does not end the walk: in an epilogue, rules still point
 * at slots below the stack pointer, and few frames depend on such a register. One that does fails its own
 * read. */
#include "unwind/unwind.h"

#include "unwind/cfi.h"
#include "unwind/expression.h"

enum { WORD = sizeof(uint64_t) };

_Static_assert(sizeof(UnwindRule) == 16, "rules are cached by the thousand");

static bool fits_slot(CfiRule saved)
{
    return saved.kind == CFI_AT_OFFSET && saved.operand != 0 &&
           saved.operand == (int8_t)(saved.operand / WORD) * WORD;
}

static bool pack(const CfiRow *row, UnwindRule *rule)
{
    CfiRule return_address = row->rules[UNWIND_PC];
    unsigned unpacked = 0;

    if (row->cfa_expression || return_address.kind != CFI_AT_OFFSET ||
        return_address.operand != UNWIND_RETURN_OFFSET)
        return false;
    *rule = (UnwindRule){
        .kind = UNWIND_RULE_OFFSET,
        .cfa_register = (uint8_t)row->cfa_register,
        .cfa_offset = row->cfa_offset,
    };
    for (unsigned column = 0; column < UNWIND_REGISTER_COUNT; column++)
        unpacked += column != UNWIND_PC && row->rules[column].kind != CFI_UNCHANGED;
    for (unsigned i = 0; i < UNWIND_CALLEE_SAVED_COUNT; i++) {
        CfiRule saved = row->rules[unwind_callee_saved[i]];

        if (fits_slot(saved)) {
            rule->saved[i] = (int8_t)(saved.operand / WORD);
            unpacked--;
        }
    }
    return unpacked == 0;
}

UnwindRule unwind_rule_find(const EhFrame *table, uint64_t address)
{
    EhEntry entry;
    CfiRow row;
    UnwindRule rule;

    if (!eh_frame_find(table, address, &entry) ||
        !cfi_row_at(&HOST_ARCHITECTURE, table, &entry, address, &row))
        return (UnwindRule){.kind = UNWIND_RULE_NONE};
    if (row.rules[UNWIND_PC].kind == CFI_UNDEFINED)
        return (UnwindRule){.kind = UNWIND_RULE_ENTRY};
    if (entry.signal_frame)
        return (UnwindRule){.kind = UNWIND_RULE_SIGNAL, .table = table};
    return pack(&row, &rule) ? rule : (UnwindRule){.kind = UNWIND_RULE_GENERAL, .table = table};
}

static uint64_t read_or_zero(UnwindMemory *memory, uint64_t address)
{
    uint64_t value;

    return unwind_memory_read(memory, address, &value) ? value : 0;
}

static bool is_caller(const UnwindRegisters *callee, uint64_t pc, uint64_t sp)
{
    return pc != 0 && sp != 0 && (pc != callee->value[UNWIND_PC] || sp != callee->value[UNWIND_SP]);
}

static UnwindResult step_by_offset(const UnwindRule *rule, UnwindRegisters *registers, UnwindMemory *memory)
{
    uint64_t cfa = registers->value[rule->cfa_register] + (uint64_t)rule->cfa_offset;
    uint64_t pc = read_or_zero(memory, cfa + (uint64_t)UNWIND_RETURN_OFFSET);

    if (!is_caller(registers, pc, cfa))
        return UNWIND_FAILED;
    for (unsigned i = 0; i < UNWIND_CALLEE_SAVED_COUNT; i++)
        if (rule->saved[i])
            registers->value[unwind_callee_saved[i]] =
                read_or_zero(memory, cfa + (uint64_t)(rule->saved[i] * WORD));
    registers->value[UNWIND_PC] = pc;
    registers->value[UNWIND_SP] = cfa;
    registers->interrupted = false;
    return UNWIND_STEPPED;
}

typedef struct {
    const EhFrame *table;
    const UnwindRegisters *registers;
    UnwindMemory *memory;
    uint64_t cfa;
} Frame;

static uint64_t evaluate_or_zero(const Frame *frame, int32_t expression, const uint64_t *first)
{
    Cursor code = cfi_expression(frame->table, expression);
    uint64_t value;

    return expression_evaluate(code, first, frame->registers, frame->memory, &value) ? value : 0;
}

static uint64_t recover(const Frame *frame, unsigned column, CfiRule saved)
{
    switch (saved.kind) {
    case CFI_UNCHANGED:
        return column == UNWIND_SP ? frame->cfa : frame->registers->value[column];
    case CFI_AT_OFFSET:
        return read_or_zero(frame->memory, frame->cfa + (uint64_t)saved.operand);
    case CFI_IS_OFFSET:
        return frame->cfa + (uint64_t)saved.operand;
    case CFI_IN_REGISTER:
        return frame->registers->value[saved.operand];
    case CFI_AT_EXPRESSION:
        return read_or_zero(frame->memory, evaluate_or_zero(frame, saved.operand, &frame->cfa));
    case CFI_IS_EXPRESSION:
        return evaluate_or_zero(frame, saved.operand, &frame->cfa);
    case CFI_UNDEFINED:
        break;
    }
    return 0;
}

static UnwindResult step_by_row(const EhFrame *table, UnwindRegisters *registers, UnwindMemory *memory)
{
    uint64_t address = unwind_address(registers);
    Frame frame = {.table = table, .registers = registers, .memory = memory};
    EhEntry entry;
    CfiRow row;

    if (!eh_frame_find(table, address, &entry) ||
        !cfi_row_at(&HOST_ARCHITECTURE, table, &entry, address, &row) ||
        row.rules[UNWIND_PC].kind == CFI_UNCHANGED)
        return UNWIND_FAILED;
    frame.cfa = row.cfa_expression ? evaluate_or_zero(&frame, row.cfa_expression, NULL)
                                   : registers->value[row.cfa_register] + (uint64_t)row.cfa_offset;

    UnwindRegisters caller = {.interrupted = entry.signal_frame};
    for (unsigned column = 0; column < UNWIND_REGISTER_COUNT; column++)
        caller.value[column] = recover(&frame, column, row.rules[column]);
    if (!is_caller(registers, caller.value[UNWIND_PC], caller.value[UNWIND_SP]))
        return UNWIND_FAILED;
    *registers = caller;
    return UNWIND_STEPPED;
}

UnwindResult unwind_step(const UnwindRule *rule, UnwindRegisters *registers, UnwindMemory *memory)
{
    switch (rule->kind) {
    case UNWIND_RULE_OFFSET:
        return step_by_offset(rule, registers, memory);
    case UNWIND_RULE_GENERAL:
    case UNWIND_RULE_SIGNAL:
        return step_by_row(rule->table, registers, memory);
    case UNWIND_RULE_ENTRY:
        return UNWIND_ENDED;
    default:
        return UNWIND_FAILED;
    }
}
