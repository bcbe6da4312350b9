/* What an instruction does to integers, as far as following an indirect jump needs it. Internal to this
 * layer. */
#pragma once

#include "binary/code.h"

enum { NO_REGISTER = -1 };

typedef enum { OPERAND_NONE, OPERAND_REGISTER, OPERAND_MEMORY, OPERAND_CONSTANT } OperandKind;

typedef enum { BASE_OTHER, BASE_STACK_POINTER, BASE_FRAME_POINTER } BaseRole;

/* The register BASE, the constant OFFSET, or the memory at BASE + INDEX * SCALE + OFFSET. All the parts of a
 * register are one operand. */
typedef struct {
    int8_t kind, base, index, scale;
    int8_t base_role; /* of memory: a BaseRole */
    int64_t offset;
} Operand;

typedef enum {
    EFFECT_OTHER,
    EFFECT_COPY,    /* of SOURCE to TARGET, perhaps widened */
    EFFECT_SELECT,  /* the same on a condition */
    EFFECT_ADDRESS, /* TARGET gets the address of SOURCE */
    EFFECT_RECEIVE, /* of a value from a callee or from the stack */
    EFFECT_ADD,
    EFFECT_AND,
    EFFECT_SHIFT_LEFT,
    EFFECT_COMPARE,
} EffectKind;

/* What one way out of a branch says of the first operand of an unsigned comparison. */
typedef enum { RELATION_NONE, RELATION_BELOW, RELATION_AT_MOST } Relation;

typedef struct {
    EffectKind kind;
    Operand target, source; /* the operands; that of a jump is its TARGET */
    int source_size;        /* in bytes */
    bool extends_sign;
    bool stores; /* to TARGET, which is memory */
    bool sets_flags;
    uint32_t written; /* a bit for each register. Of a call, those of its results */
    int stack_change; /* by a known amount; the stack pointer then does not count as written */
    Relation if_taken, if_not_taken;
} Effect;

Effect effect_of(Code instruction);

static inline Operand operand_of_register(int number)
{
    return (Operand){OPERAND_REGISTER, (int8_t)number, NO_REGISTER};
}

bool operand_equal(Operand a, Operand b);

/* Whether OPERAND may be a slot of the stack frame. */
bool operand_is_local(Operand operand);

/* Turns *OPERAND as named after EFFECT into the same operand as named before it. False if that cannot be
 * done. */
bool operand_rewind(Operand *operand, const Effect *effect);

/* Whether EFFECT gives OPERAND a new value. Memory is taken to have one name. */
bool effect_writes(const Effect *effect, Operand operand);
