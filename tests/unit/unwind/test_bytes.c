/* Unwind data written by hand: the forms that no installed library has, and damage. */
#include <dwarf.h>
#include <glib.h>

#include "unit.h"
#include "unwind/expression.h"
#include "unwind/unwind.h"

#define BYTES(...) cursor_over((const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))
#define U32(value) (value) & 0xff, (value) >> 8 & 0xff, (value) >> 16 & 0xff, (value) >> 24 & 0xff

enum { RBX = 3, CODE = 0x4000, LSDA = 0x5000 };

/* clang-format off */
static const uint8_t frames[] = {
    /* A CIE of version 3 with a 64-bit length. */
    U32(0xffffffff), U32(24), U32(0), U32(0), 3, 'z', 'P', 'L', 'R', 0, 1, 0x78, UNWIND_PC,
    5, DW_EH_PE_udata2, 0x11, 0x22, DW_EH_PE_udata2, DW_EH_PE_udata4,
    DW_CFA_def_cfa, UNWIND_SP, 8, DW_CFA_offset | UNWIND_PC, 1,
    /* The FDE of a discarded function. */
    U32(15), U32(40), U32(0), U32(16), 2, 0, 0,
    /* An FDE with a 64-bit length, and a new row at each byte. */
    U32(0xffffffff), U32(44), U32(0), U32(67), U32(CODE), U32(16), 2, LSDA & 0xff, LSDA >> 8,
    DW_CFA_advance_loc | 1, DW_CFA_remember_state, DW_CFA_def_cfa_sf, RBX, 0x7e,
    DW_CFA_advance_loc1, 1, DW_CFA_restore_state, DW_CFA_val_offset, RBX, 2,
    DW_CFA_advance_loc2, 1, 0, DW_CFA_restore_extended, RBX, DW_CFA_offset_extended, 23, 4,
    DW_CFA_set_loc, U32(CODE + 4), DW_CFA_undefined, UNWIND_PC,
    DW_CFA_advance_loc | 1, DW_CFA_restore_state, DW_CFA_nop,
    U32(0),
};
/* clang-format on */

static EhFrame table_of(const uint8_t *bytes, size_t size)
{
    return (EhFrame){.frames = {bytes, size, 0x1000}};
}

static bool read_address_plus_one(UnwindMemory *memory G_GNUC_UNUSED, uint64_t address, uint64_t *value)
{
    *value = address + 1;
    return true;
}

static UnwindResult step_from(const EhFrame *table, uint64_t pc, UnwindRegisters *registers)
{
    UnwindRule rule = unwind_rule_find(table, pc);

    *registers = (UnwindRegisters){{[RBX] = 0x900, [UNWIND_SP] = 0x800, [UNWIND_PC] = pc}, true};
    return unwind_step(&rule, registers, &(UnwindMemory){.read = read_address_plus_one});
}

TEST(long_records_and_augmentations)
{
    EhFrame table = table_of(frames, sizeof frames);
    size_t position = 0;
    EhEntry entry;

    assert_true(eh_frame_next(&table, &position, &entry));
    assert_int_equal(entry.start, CODE);
    assert_int_equal(entry.end, CODE + 16);
    assert_int_equal(entry.lsda, LSDA);
    assert_false(eh_frame_next(&table, &position, &entry));
    assert_false(eh_frame_find(&(EhFrame){0}, CODE, &entry));
}

TEST(rare_instructions)
{
    static const struct {
        uint64_t sp, rbx;
    } callers[] = {{0x808, 0x900}, {0x910, 0x900}, {0x808, 0x7f8}, {0x808, 0x900}};
    EhFrame table = table_of(frames, sizeof frames);
    UnwindRegisters registers;

    for (unsigned i = 0; i < G_N_ELEMENTS(callers); i++) {
        assert_int_equal(step_from(&table, CODE + i, &registers), UNWIND_STEPPED);
        assert_int_equal(registers.value[UNWIND_SP], callers[i].sp);
        assert_int_equal(registers.value[UNWIND_PC], callers[i].sp - 8 + 1);
        assert_int_equal(registers.value[RBX], callers[i].rbx);
    }
    assert_int_equal(step_from(&table, CODE + 4, &registers), UNWIND_ENDED);
    assert_int_equal(step_from(&table, CODE + 5, &registers), UNWIND_FAILED); /* nothing is remembered */
}

static uint64_t pointer(uint8_t encoding, Cursor cursor)
{
    EhBytes bytes = {cursor.at, cursor_left(&cursor), 0x1007};
    uint64_t value = eh_frame_read_pointer(&cursor, encoding, &bytes);

    return cursor.failed || cursor_left(&cursor) > 0 ? 0xbad : value;
}

TEST(pointer_encodings)
{
    assert_int_equal(pointer(DW_EH_PE_absptr, BYTES(U32(1), U32(2))), 0x200000001);
    assert_int_equal(pointer(DW_EH_PE_udata2, BYTES(0xfe, 0xff)), 0xfffe);
    assert_int_equal(pointer(DW_EH_PE_uleb128, BYTES(0x80, 1)), 128);
    assert_int_equal(pointer(DW_EH_PE_pcrel | DW_EH_PE_sdata2, BYTES(0xfe, 0xff)), 0x1005);
    assert_int_equal(pointer(DW_EH_PE_pcrel | DW_EH_PE_sleb128, BYTES(0x7f)), 0x1006);
    assert_int_equal(pointer(DW_EH_PE_datarel | DW_EH_PE_sdata4, BYTES(U32(0xfffffff9))), 0x1000);
    assert_int_equal(pointer(DW_EH_PE_pcrel | DW_EH_PE_sdata4, BYTES(U32(0))), 0);
    assert_int_equal(pointer(DW_EH_PE_aligned, BYTES(0xff, U32(5), U32(0))), 5);
    assert_int_equal(pointer(DW_EH_PE_udata4, BYTES(1, 2, 3)), 0xbad);
    assert_int_equal(pointer(0x07, BYTES(1)), 0xbad);
}

static int64_t evaluate(Cursor code)
{
    UnwindRegisters registers = {.value[RBX] = 0x1100};
    UnwindMemory memory = {.read = read_address_plus_one};
    uint64_t result;

    return expression_evaluate(code, NULL, &registers, &memory, &result) ? (int64_t)result : 0xbad;
}

TEST(expressions)
{
    assert_int_equal(evaluate(BYTES(DW_OP_const1s, 0xf8, DW_OP_lit2, DW_OP_div)), -4);
    assert_int_equal(evaluate(BYTES(DW_OP_const2u, 0xff, 0xff, DW_OP_lit10, DW_OP_mod)), 5);
    assert_int_equal(evaluate(BYTES(DW_OP_consts, 0x78, DW_OP_lit1, DW_OP_shra, DW_OP_abs)), 4);
    assert_int_equal(evaluate(BYTES(DW_OP_lit1, DW_OP_neg, DW_OP_lit0, DW_OP_lt)), 1);
    assert_int_equal(evaluate(BYTES(DW_OP_bregx, RBX, 4, DW_OP_deref_size, 1)), 5);
    assert_int_equal(evaluate(BYTES(DW_OP_lit1, DW_OP_lit5, DW_OP_swap, DW_OP_minus)), 4);
    assert_int_equal(evaluate(BYTES(DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot, DW_OP_pick, 2)), 3);
    /* Doubles 1 five times. */
    assert_int_equal(evaluate(BYTES(DW_OP_lit1, DW_OP_lit5, DW_OP_swap, DW_OP_dup, DW_OP_plus, DW_OP_swap,
                                    DW_OP_lit1, DW_OP_minus, DW_OP_dup, DW_OP_bra, 0xf6, 0xff, DW_OP_drop)),
                     32);
}

TEST(faulty_expressions)
{
    assert_int_equal(evaluate(BYTES(DW_OP_lit1, DW_OP_plus)), 0xbad);
    assert_int_equal(evaluate(BYTES(DW_OP_lit1, DW_OP_lit0, DW_OP_div)), 0xbad);
    assert_int_equal(evaluate(BYTES(DW_OP_breg31, 0)), 0xbad);
    assert_int_equal(evaluate(BYTES(DW_OP_lit1, DW_OP_skip, 1, 0)), 0xbad);
    assert_int_equal(evaluate(BYTES(DW_OP_skip, 0xfd, 0xff)), 0xbad);             /* loops for ever */
    assert_int_equal(evaluate(BYTES(DW_OP_lit1, DW_OP_skip, 0xfc, 0xff)), 0xbad); /* overflows the stack */
}

/* The copies have no slack, so that a sanitizer sees any read past their end. */
TEST(every_damaged_byte_and_truncation_gives_a_step_or_leaves_the_frame)
{
    for (size_t at = 0; at < sizeof frames; at++) {
        for (unsigned value = 0; value <= 256; value++) {
            size_t size = value < 256 ? sizeof frames : at + 1;
            g_autofree uint8_t *copy = g_memdup2(frames, size);
            EhFrame table = table_of(copy, size);
            UnwindRegisters registers;

            copy[at] = (uint8_t)value;
            for (uint64_t pc = CODE; pc < CODE + 6; pc++) {
                bool stepped = step_from(&table, pc, &registers) == UNWIND_STEPPED;
                bool moved = registers.value[UNWIND_PC] != pc || registers.value[UNWIND_SP] != 0x800;

                assert_int_equal(stepped, moved);
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_records_and_augmentations),
        cmocka_unit_test(rare_instructions),
        cmocka_unit_test(pointer_encodings),
        cmocka_unit_test(expressions),
        cmocka_unit_test(faulty_expressions),
        cmocka_unit_test(every_damaged_byte_and_truncation_gives_a_step_or_leaves_the_frame),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
