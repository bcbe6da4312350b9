/* The interpreter of DW_CFA instructions (DWARF 5, section 6.4.2).
 *
 * Every fault fails the cursor over the instructions, which also ends the run. */
#include "unwind/cfi.h"

#include <dwarf.h>

enum { INLINE_OPERAND_MASK = 0x3f };

typedef struct {
    const EhFrame *table;
    const EhEntry *entry;
    unsigned register_count;
    Cursor code;
    uint64_t location;
    CfiRow *row;
    CfiRow initial;
    CfiRow remembered[CFI_STATE_LIMIT];
    unsigned depth;
} Machine;

static int32_t narrow(Machine *machine, uint64_t value)
{
    if ((int64_t)value != (int32_t)value)
        cursor_fail(&machine->code);
    return (int32_t)value;
}

static int32_t scale(Machine *machine, uint64_t factor)
{
    return narrow(machine, factor * (uint64_t)machine->entry->data_alignment);
}

static int32_t read_offset(Machine *machine)
{
    return scale(machine, cursor_uleb(&machine->code));
}

static int32_t read_signed_offset(Machine *machine)
{
    return scale(machine, (uint64_t)cursor_sleb(&machine->code));
}

/* A register whose value is needed, and so must be one that we follow. */
static int32_t read_source(Machine *machine)
{
    uint64_t number = cursor_uleb(&machine->code);

    if (number >= machine->register_count)
        cursor_fail(&machine->code);
    return (int32_t)number;
}

/* An expression is kept as its offset in .eh_frame, which keeps rows small. */
static int32_t read_expression(Machine *machine)
{
    int32_t offset = narrow(machine, (uint64_t)(machine->code.at - machine->table->frames.data));

    cursor_take(&machine->code, cursor_uleb(&machine->code));
    return offset;
}

Cursor cfi_expression(const EhFrame *table, int32_t operand)
{
    Cursor cursor = cursor_over(table->frames.data + operand, table->frames.size - (size_t)operand);
    uint64_t size = cursor_uleb(&cursor);

    return cursor_over(cursor.at, size); /* read_expression checked the size */
}

/* Vector registers have rules too, in functions of the Microsoft ABI. No frame depends on them. */
static void set_rule(Machine *machine, uint64_t column, CfiRule rule)
{
    if (column < machine->register_count)
        machine->row->rules[column] = rule;
}

static CfiRule initial_rule(const Machine *machine, uint64_t column)
{
    return column < machine->register_count ? machine->initial.rules[column] : (CfiRule){0};
}

/* A value parked in a register that we do not follow is lost. */
static CfiRule read_register_rule(Machine *machine)
{
    uint64_t number = cursor_uleb(&machine->code);

    return number < machine->register_count ? (CfiRule){CFI_IN_REGISTER, (int32_t)number}
                                            : (CfiRule){CFI_UNDEFINED};
}

static CfiRule read_rule(Machine *machine, uint8_t opcode, uint64_t column)
{
    switch (opcode) {
    case DW_CFA_same_value:
        return (CfiRule){CFI_UNCHANGED};
    case DW_CFA_undefined:
        return (CfiRule){CFI_UNDEFINED};
    case DW_CFA_restore_extended:
        return initial_rule(machine, column);
    case DW_CFA_offset_extended:
        return (CfiRule){CFI_AT_OFFSET, read_offset(machine)};
    case DW_CFA_offset_extended_sf:
        return (CfiRule){CFI_AT_OFFSET, read_signed_offset(machine)};
    case DW_CFA_GNU_negative_offset_extended:
        return (CfiRule){CFI_AT_OFFSET, scale(machine, -cursor_uleb(&machine->code))};
    case DW_CFA_val_offset:
        return (CfiRule){CFI_IS_OFFSET, read_offset(machine)};
    case DW_CFA_val_offset_sf:
        return (CfiRule){CFI_IS_OFFSET, read_signed_offset(machine)};
    case DW_CFA_register:
        return read_register_rule(machine);
    case DW_CFA_expression:
        return (CfiRule){CFI_AT_EXPRESSION, read_expression(machine)};
    case DW_CFA_val_expression:
        return (CfiRule){CFI_IS_EXPRESSION, read_expression(machine)};
    default:
        cursor_fail(&machine->code);
        return (CfiRule){CFI_UNDEFINED};
    }
}

static void define_cfa(Machine *machine, uint8_t opcode)
{
    CfiRow *row = machine->row;

    if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_sf || opcode == DW_CFA_def_cfa_register) {
        row->cfa_register = read_source(machine);
        row->cfa_expression = 0;
    }
    if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset)
        row->cfa_offset = narrow(machine, cursor_uleb(&machine->code));
    if (opcode == DW_CFA_def_cfa_sf || opcode == DW_CFA_def_cfa_offset_sf)
        row->cfa_offset = read_signed_offset(machine);
    if (opcode == DW_CFA_def_cfa_expression)
        row->cfa_expression = read_expression(machine);
}

static void advance(Machine *machine, uint64_t delta)
{
    machine->location += delta * machine->entry->code_alignment;
}

static void execute_extended(Machine *machine, uint8_t opcode)
{
    Cursor *code = &machine->code;

    switch (opcode) {
    case DW_CFA_nop:
        break;
    case DW_CFA_GNU_args_size:
        cursor_uleb(code);
        break;
    case DW_CFA_set_loc:
        machine->location =
            eh_frame_read_pointer(code, machine->entry->pointer_encoding, &machine->table->frames);
        break;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        advance(machine, cursor_uint(code, (size_t)1 << (opcode - DW_CFA_advance_loc1)));
        break;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_register:
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
    case DW_CFA_def_cfa_expression:
        define_cfa(machine, opcode);
        break;
    case DW_CFA_remember_state:
        if (machine->depth == CFI_STATE_LIMIT)
            cursor_fail(code);
        else
            machine->remembered[machine->depth++] = *machine->row;
        break;
    case DW_CFA_restore_state:
        if (machine->depth == 0)
            cursor_fail(code);
        else
            *machine->row = machine->remembered[--machine->depth];
        break;
    default: {
        uint64_t column = cursor_uleb(code);

        set_rule(machine, column, read_rule(machine, opcode, column));
    }
    }
}

static bool run(Machine *machine, Cursor code, uint64_t address)
{
    machine->code = code;
    while (cursor_left(&machine->code) > 0 && machine->location <= address) {
        uint8_t opcode = cursor_u8(&machine->code);
        uint8_t operand = opcode & INLINE_OPERAND_MASK;

        switch (opcode - operand) {
        case DW_CFA_advance_loc:
            advance(machine, operand);
            break;
        case DW_CFA_offset:
            set_rule(machine, operand, (CfiRule){CFI_AT_OFFSET, read_offset(machine)});
            break;
        case DW_CFA_restore:
            set_rule(machine, operand, initial_rule(machine, operand));
            break;
        default:
            execute_extended(machine, opcode);
        }
    }
    return !machine->code.failed;
}

bool cfi_row_at(const Architecture *architecture, const EhFrame *table, const EhEntry *entry,
                uint64_t address, CfiRow *row)
{
    Machine machine = {table, entry, architecture->unwind.count, .location = entry->start, .row = row};

    *row = (CfiRow){.cfa_register = (int32_t)architecture->unwind.stack_pointer};
    if (entry->return_column != architecture->unwind.return_address ||
        !run(&machine, entry->initial_instructions, address))
        return false;
    machine.initial = *row;
    return run(&machine, entry->instructions, address);
}
