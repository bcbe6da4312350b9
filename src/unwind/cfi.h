/* Call frame information: for each address, a row that says where the caller's registers are.
 *
 * Its rules are relative to the canonical frame address (CFA), which is the caller's stack pointer. */
#pragma once

#include "arch/architecture.h"
#include "arch/list.h"
#include "unwind/eh_frame.h"

typedef enum {
    CFI_UNCHANGED,
    CFI_UNDEFINED,
    CFI_AT_OFFSET,     /* saved at CFA + operand */
    CFI_IS_OFFSET,     /* equal to CFA + operand */
    CFI_IN_REGISTER,   /* kept in the register that the operand numbers */
    CFI_AT_EXPRESSION, /* saved at the address that an expression computes */
    CFI_IS_EXPRESSION, /* equal to an expression */
} CfiKind;

typedef struct {
    CfiKind kind;
    int32_t operand;
} CfiRule;

typedef struct {
    int32_t cfa_expression; /* 0 if the CFA is a register plus an offset */
    int32_t cfa_register, cfa_offset;
    CfiRule rules[MOST_UNWIND_REGISTERS];
} CfiRow;

/* Computes the row for ADDRESS, which ENTRY covers. Register numbers in it are in range. Returns false if the
 * instructions are damaged or unknown, or remember more than CFI_STATE_LIMIT rows at a time. */
bool cfi_row_at(const Architecture *architecture, const EhFrame *table, const EhEntry *entry,
                uint64_t address, CfiRow *row);
enum { CFI_STATE_LIMIT = 4 }; /* compilers use one */

/* The code of an expression that a row of TABLE refers to. */
Cursor cfi_expression(const EhFrame *table, int32_t operand);
