/* What each mnemonic computes. Internal to this layer. */
#pragma once

#include <Zydis/Zydis.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum { ELEMENT_NONE, ELEMENT_INTEGER, ELEMENT_HALF, ELEMENT_SINGLE, ELEMENT_DOUBLE } Element;
typedef enum { OPERATION_OTHER, OPERATION_DIVISION, OPERATION_SQUARE_ROOT, OPERATION_EQUALITY } Operation;

typedef struct {
    Element element; /* ELEMENT_NONE for moves, logic, shuffles and all else that is not of interest */
    Operation operation;
    int flops; /* in each lane */
    bool packed;
} Arithmetic;

/* Indexed by ZydisMnemonic. */
const Arithmetic *arithmetic_table(void);
