/* Zydis, as this folder and count/x86/ use it, and what the files of this folder share. */
#pragma once

#include <Zydis/Zydis.h>

#include "binary/elf/image.h"
#include "binary/instruction_set.h"

/* The general registers, by their numbers in an instruction. */
enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15 };

static inline ZydisDecoder decoder_new(void)
{
    ZydisDecoder decoder;

    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return decoder;
}

/* The instruction that SIZE BYTES begin with, if they do. OPERANDS has room for ZYDIS_MAX_OPERAND_COUNT. */
static inline bool decode_with_operands(const uint8_t *bytes, uint64_t size, ZydisDecodedInstruction *decoded,
                                        ZydisDecodedOperand *operands)
{
    const ZydisDecoder decoder = decoder_new();

    return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, decoded, operands));
}

/* The number of the general register that NAME is, or is a part of; otherwise -1. */
static inline int8_t register_number(ZydisRegister name)
{
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);

    return ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64 ? ZydisRegisterGetId(whole) : -1;
}

/* Members of instruction_set_x86. */
Effect x86_effect(Code instruction);
const Work *x86_take_work(const Block *block, uint64_t *address);
Purpose x86_purpose(const Block *block, uint64_t address);
DataFlow x86_data_flow(Code instruction);
char *x86_disassemble(Binary *binary, const Block *block, uint64_t address);
void x86_find_calls(const Code *code, const GArray *callees, GArray *sites);
GArray *x86_arguments_of_calls(const Image *image, Code function);
