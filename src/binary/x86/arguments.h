/* Which functions' addresses are passed to which calls. Internal to this layer. */
#pragma once

#include "binary/elf/image.h"
#include "binary/elf/spans.h"

/* Appends to SITES, of uint64_t, the addresses in CODE at which a call or a jump may lead to one of CALLEES,
 * the sorted spans of functions and of GOT slots. Nothing is decoded, so a few may be no instruction. */
void arguments_find_calls(const Code *code, const GArray *callees, GArray *sites);

typedef struct {
    uint64_t value;  /* an address of code */
    int position;    /* among the arguments, from 0 */
    uint64_t callee; /* the call's target, or the slot that holds it */
    uint64_t call;   /* its address; it may be a tail call */
} CodeArgument;

/* The addresses of IMAGE's code that FUNCTION passes in registers: an array of CodeArgument. */
GArray *arguments_of_calls(const Image *image, Code function);
