/* Single steps without traps. A trap costs microseconds in a virtual machine, so each instruction is copied
 * into a stub, which runs it with the guest's registers and comes straight back, as a debugger's displaced
 * stepping does. Jumps, calls and returns are emulated. */
#pragma once

#include "binary/x86/decoder.h"
#include "replay/trace.h"

/* The bits of an Operation's sets of registers; the general ones come first. */
enum { FIRST_VECTOR = 16, FIRST_MASK = 48, FLAGS_BIT = 56 };

enum { STUB_SIZE = 64, FAR_JUMP_SIZE = 14 };

typedef struct {
    ZydisDecodedInstruction is;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
} Decoded;

typedef struct {
    const uint8_t *code;
    int64_t displacement; /* of its operand in memory */
    int8_t base, index;
    uint8_t scale;
    const uint8_t *store_indices; /* of a gather: code that stores them where rax points */
    bool has_long_indices;
    int8_t stand_in;        /* the register that takes the place of rip in the copy */
    int8_t target_register; /* of an indirect jump or call */
    bool is_thread_local, has_short_address;
    uint8_t exit; /* which way a branch leaves the loop for its parent: EXIT_* */
} Stub;

enum { EXIT_NEITHER, EXIT_TAKEN, EXIT_NOT_TAKEN };

/* Where guest code jumps to give control back. The second also says that a branch was taken. */
extern const char guest_return[] __attribute__((visibility("hidden")));
extern const char guest_return_taken[] __attribute__((visibility("hidden")));

/* Describes the instruction at ADDRESS, and writes its stub to CODE. False if it cannot be stepped. */
bool stub_make(const Nest *nest, uint64_t address, uint8_t *code, Operation *operation, Stub *stub);

/* Writes a jump that reaches any TARGET, and returns its end. */
uint8_t *put_far_jump(uint8_t *code, const void *target);
