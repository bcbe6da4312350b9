/* The quick scanner, against the full decoder. */
#include <Zydis/Zydis.h>

#include "binary/instruction.h"
#include "binary/work.h"
#include "binary/x86/scan.h"
#include "unit.h"

enum { ADDRESS = 0x100000, SIZE = 16 };

static bool kinds_agree(const Scan *scan, const Instruction *instruction)
{
    return (scan->kind == SCAN_CALL) == (instruction->kind == INSTRUCTION_CALL) &&
           (scan->kind == SCAN_JUMP) == (instruction->kind == INSTRUCTION_JUMP) &&
           (scan->kind == SCAN_BRANCH) == (instruction->kind == INSTRUCTION_BRANCH) &&
           (scan->kind == SCAN_TAKE_ADDRESS) == (instruction->kind == INSTRUCTION_TAKE_ADDRESS) &&
           (scan->kind != SCAN_FILLER || instruction->kind == INSTRUCTION_PADDING);
}

/* False for no instruction, and for one of the first Xeon Phi, which ran no ordinary programs. */
static bool decode(const uint8_t *bytes, ZydisDecodedInstruction *decoded, ZydisDecodedOperand *operands)
{
    ZydisDecoder decoder;

    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, SIZE, decoded, operands)) &&
           !g_str_has_prefix(ZydisISAExtGetString(decoded->meta.isa_ext), "KNC");
}

static bool addresses_agree(const Scan *scan, const ZydisDecodedInstruction *decoded,
                            const ZydisDecodedOperand *operands)
{
    uint64_t end = ADDRESS + decoded->length, target = 0, operand = 0;

    for (const ZydisDecodedOperand *each = operands; each < operands + decoded->operand_count_visible;
         each++) {
        if (each->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && each->imm.is_relative)
            target = end + each->imm.value.u;
        if (each->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            ZydisRegisterGetClass(each->mem.base) == ZYDIS_REGCLASS_IP)
            operand = end + (uint64_t)each->mem.disp.value;
    }
    return scan->target == target && scan->operand == operand;
}

/* Returns whether the bytes begin with an instruction. */
static bool compare(const uint8_t *bytes)
{
    Code code = {ADDRESS, SIZE, bytes}, rest = code;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    Instruction instruction;
    Scan scan;

    instruction_next(&rest, &instruction);
    scan_instruction(&code, ADDRESS, &scan);
    if (!decode(bytes, &decoded, operands))
        return false;

    Work work = work_of_block(&(Block){ADDRESS, instruction.end, bytes});
    if (scan.size != decoded.length || scan.size != instruction.end - ADDRESS ||
        !addresses_agree(&scan, &decoded, operands) || !kinds_agree(&scan, &instruction) ||
        scan_computes(&code, ADDRESS, &scan) != (work.sp_flops + work.dp_flops > 0))
        fail_msg("%s: size %d, kind %d", image_hexadecimal(bytes, SIZE), scan.size, scan.kind);
    return true;
}

TEST(every_opcode_has_the_size_the_target_and_the_flops_that_the_decoder_finds)
{
    static const char *const starts[] = {
        "",
        "\x66",
        "\x67",
        "\x48",
        "\x66\x48",
        "\x48\x66",
        "\x0f",
        "\x66\x0f",
        "\xf2\x0f",
        "\xf3\x0f",
        "\x0f\x38",
        "\x66\x0f\x38",
        "\x66\x0f\x3a",
        "\xc5",
        "\xc4\xe1",
        "\xc4\xe2\x79",
        "\xc4\xe3\x79",
        "\x8f\xe8",
        "\x8f\xe9",
        "\x8f\xea",
        "\x62\xf1\xfd\x48",
        "\x62\xf2\x7d\x48",
        "\x62\xf2\x7f\x48",
        "\x62\xf3\x7d\x48",
        "\x62\xf5\x7c\x48",
        "\x62\xf6\x7d\x48",
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    uint8_t bytes[SIZE];

    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
        size_t length = strlen(starts[i]);
        int valid = 0;

        for (int trial = 0; trial < 256 * 64; trial++) {
            for (size_t j = 0; j < SIZE; j++)
                bytes[j] = j < length ? (uint8_t)starts[i][j] : (uint8_t)g_rand_int(random);
            bytes[length] = (uint8_t)trial;
            valid += compare(bytes);
        }
        assert_true(valid > 0);
    }
}

TEST(an_instruction_that_the_end_cuts_short_is_invalid)
{
    Scan scan;

    scan_instruction(&(Code){ADDRESS, 4, (const uint8_t *)"\xe8\1\2\3"}, ADDRESS, &scan);
    assert_int_equal(scan.kind, SCAN_INVALID);
    assert_int_equal(scan.size, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_opcode_has_the_size_the_target_and_the_flops_that_the_decoder_finds),
        cmocka_unit_test(an_instruction_that_the_end_cuts_short_is_invalid),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
