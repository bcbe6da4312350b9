/* The stack machine of DWARF 5, section 2.5. Every fault fails the cursor over the code, which ends the run.
 */
#include "unwind/expression.h"

#include <dwarf.h>

enum { STACK_LIMIT = 16, STEP_LIMIT = 1000 };

typedef struct {
    const uint8_t *start;
    Cursor code;
    const UnwindRegisters *registers;
    UnwindMemory *memory;
    uint64_t stack[STACK_LIMIT];
    unsigned depth;
} Evaluator;

static uint64_t fault(Evaluator *evaluator)
{
    cursor_fail(&evaluator->code);
    return 0;
}

static void push(Evaluator *evaluator, uint64_t value)
{
    if (evaluator->depth == STACK_LIMIT)
        fault(evaluator);
    else
        evaluator->stack[evaluator->depth++] = value;
}

static uint64_t pop(Evaluator *evaluator)
{
    return evaluator->depth > 0 ? evaluator->stack[--evaluator->depth] : fault(evaluator);
}

static uint64_t peek(Evaluator *evaluator, unsigned below)
{
    return below < evaluator->depth ? evaluator->stack[evaluator->depth - 1 - below] : fault(evaluator);
}

/* Moves the top of the stack under the BELOW values that follow it. */
static void sink(Evaluator *evaluator, unsigned below)
{
    if (below >= evaluator->depth) {
        fault(evaluator);
        return;
    }
    for (uint64_t *at = &evaluator->stack[evaluator->depth - 1]; below > 0; below--, at--) {
        uint64_t top = at[0];

        at[0] = at[-1];
        at[-1] = top;
    }
}

static void branch(Evaluator *evaluator, bool taken)
{
    Cursor *code = &evaluator->code;
    int16_t distance = (int16_t)cursor_uint(code, 2);

    if (!taken || code->failed)
        return;
    if (distance < evaluator->start - code->at || distance > code->end - code->at)
        fault(evaluator);
    else
        code->at += distance;
}

static uint64_t load(Evaluator *evaluator, unsigned size)
{
    uint64_t address = pop(evaluator), value;

    if (evaluator->code.failed || size == 0 || size > sizeof value ||
        !unwind_memory_read(evaluator->memory, address, &value))
        return fault(evaluator);
    return value & UINT64_MAX >> (64 - 8 * size);
}

static uint64_t register_plus_offset(Evaluator *evaluator, uint64_t number)
{
    if (number >= UNWIND_REGISTER_COUNT)
        return fault(evaluator);
    return evaluator->registers->value[number] + (uint64_t)cursor_sleb(&evaluator->code);
}

/* DW_OP_const1u to DW_OP_const8s: each size in turn, unsigned and then signed. */
static uint64_t fixed_constant(Cursor *code, uint8_t opcode)
{
    unsigned rank = opcode - DW_OP_const1u, size = 1U << rank / 2;
    uint64_t sign = rank % 2 ? UINT64_C(1) << (8 * size - 1) : 0;

    return (cursor_uint(code, size) ^ sign) - sign;
}

static uint64_t combine(Evaluator *evaluator, uint8_t opcode)
{
    uint64_t right = pop(evaluator), left = pop(evaluator);
    int64_t signed_right = (int64_t)right, signed_left = (int64_t)left;

    switch (opcode) {
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_xor:
        return left ^ right;
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_div:
        if (right == 0)
            return fault(evaluator);
        return signed_right == -1 ? -left : (uint64_t)(signed_left / signed_right); /* INT64_MIN / -1 traps */
    case DW_OP_mod:
        return right ? left % right : fault(evaluator);
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_shr:
        return right < 64 ? left >> right : 0;
    case DW_OP_shra:
        return (uint64_t)(signed_left >> (right < 64 ? right : 63));
    case DW_OP_eq:
        return left == right;
    case DW_OP_ne:
        return left != right;
    case DW_OP_lt:
        return signed_left < signed_right;
    case DW_OP_le:
        return signed_left <= signed_right;
    case DW_OP_gt:
        return signed_left > signed_right;
    case DW_OP_ge:
        return signed_left >= signed_right;
    default:
        return fault(evaluator);
    }
}

/* The operations that push one value. */
static uint64_t compute(Evaluator *evaluator, uint8_t opcode)
{
    Cursor *code = &evaluator->code;

    switch (opcode) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return opcode - DW_OP_lit0;
    case DW_OP_const1u ... DW_OP_const8s:
        return fixed_constant(code, opcode);
    case DW_OP_addr:
        return cursor_uint(code, 8);
    case DW_OP_constu:
        return cursor_uleb(code);
    case DW_OP_consts:
        return (uint64_t)cursor_sleb(code);
    case DW_OP_breg0 ... DW_OP_breg31:
        return register_plus_offset(evaluator, opcode - DW_OP_breg0);
    case DW_OP_bregx:
        return register_plus_offset(evaluator, cursor_uleb(code));
    case DW_OP_dup:
        return peek(evaluator, 0);
    case DW_OP_over:
        return peek(evaluator, 1);
    case DW_OP_pick:
        return peek(evaluator, cursor_u8(code));
    case DW_OP_deref:
        return load(evaluator, sizeof(uint64_t));
    case DW_OP_deref_size:
        return load(evaluator, cursor_u8(code));
    case DW_OP_plus_uconst:
        return pop(evaluator) + cursor_uleb(code);
    case DW_OP_not:
        return ~pop(evaluator);
    case DW_OP_neg:
        return -pop(evaluator);
    case DW_OP_abs: {
        uint64_t value = pop(evaluator);

        return (int64_t)value < 0 ? -value : value;
    }
    default:
        return combine(evaluator, opcode);
    }
}

static void execute(Evaluator *evaluator, uint8_t opcode)
{
    switch (opcode) {
    case DW_OP_nop:
        break;
    case DW_OP_drop:
        pop(evaluator);
        break;
    case DW_OP_swap:
        sink(evaluator, 1);
        break;
    case DW_OP_rot:
        sink(evaluator, 2);
        break;
    case DW_OP_skip:
        branch(evaluator, true);
        break;
    case DW_OP_bra:
        branch(evaluator, pop(evaluator) != 0);
        break;
    default:
        push(evaluator, compute(evaluator, opcode));
    }
}

bool expression_evaluate(Cursor code, const uint64_t *first, const UnwindRegisters *registers,
                         UnwindMemory *memory, uint64_t *result)
{
    Evaluator evaluator = {.start = code.at, .code = code, .registers = registers, .memory = memory};

    if (first)
        push(&evaluator, *first);
    for (unsigned steps = 0; cursor_left(&evaluator.code) > 0; steps++) {
        if (steps == STEP_LIMIT)
            return false;
        execute(&evaluator, cursor_u8(&evaluator.code));
    }
    *result = pop(&evaluator);
    return !evaluator.code.failed;
}
