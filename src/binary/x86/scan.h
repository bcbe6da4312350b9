/* A quick look at instructions: how long they are, and which addresses they name.
 *
 * Every byte of every library passes through here, which a full decoder would take seconds for. In return,
 * bytes that are no instruction may pass for one. Internal to this layer and count/. */
#pragma once

#include <stdbool.h>

#include "binary/elf/image.h"

typedef enum {
    SCAN_PLAIN,
    SCAN_INVALID, /* one byte */
    SCAN_FILLER,  /* a no-op or a breakpoint */
    SCAN_MARKER,  /* says that an indirect jump or call may arrive here */
    SCAN_CALL,
    SCAN_JUMP,
    SCAN_BRANCH,
    SCAN_END,          /* a return or a trap */
    SCAN_TAKE_ADDRESS, /* of its OPERAND, without touching the memory there */
} ScanKind;

typedef struct {
    uint64_t target;     /* of a direct call, jump or branch; or 0 */
    uint64_t operand;    /* an address in memory that is relative to the instruction's own; or 0 */
    uint64_t numbers[2]; /* a displacement and a constant that are wide enough for an address; or 0 */
    uint64_t form;       /* its bytes without displacement and constant; 0 if they do not fit */
    uint8_t size;
    uint8_t kind;     /* a ScanKind */
    bool may_compute; /* false if it surely has no FLOPs */
    bool uses_counter_base;
    bool is_extended; /* it has one of the encodings to which new processors add instructions */
} Scan;

/* The instruction at ADDRESS, which lies in CODE. */
void scan_instruction(const Code *code, uint64_t address, Scan *scan);

/* Whether that instruction has FLOPs, or is unknown and so may have some. This may decode it in full. */
bool scan_computes(const Code *code, uint64_t address, const Scan *scan);

static inline bool scan_is_system_call(const Scan *scan)
{
    return scan->form == 0x050f;
}

/* Whether it is a LEA or a MOV into a whole register, of an OPERAND that is relative to the instruction. */
static inline bool scan_gets_pointer(const Scan *scan)
{
    const uint64_t form = scan->form & ~UINT64_C(0x380004); /* whichever register */

    return form == 0x058d48 || form == 0x058b48;
}

/* A file has few forms, so what the full decoder says of one is worth keeping. This is the place for SCAN's
 * form in the calling thread's TABLE: SIZE bytes, zeros at first, which other forms share. TABLE's destructor
 * is g_free. */
void *scan_memo(GPrivate *table, size_t size, const Scan *scan);
