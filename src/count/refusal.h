/* Why a function with arithmetic is left alone. */
#pragma once

typedef enum {
    REFUSAL_NONE,
    REFUSAL_UNRESOLVED_JUMP,
    REFUSAL_UNKNOWN_ENTRANCE, /* something may lead into it where no instruction begins, or we cannot tell */
    REFUSAL_NO_ROOM,          /* arithmetic would run before a patch fits */
    REFUSAL_NOT_CODE,         /* it may be data, or hold some */
    REFUSAL_UNMOVABLE,        /* an instruction would not do the same in a copy */
    REFUSAL_TOO_LARGE,
    REFUSAL_RELOCATED, /* the program runs a duplicate of it, from which a patch would lead astray */
    REFUSAL_UNKNOWN_INSTRUCTION,
    REFUSAL_EXPOSED, /* the program looks at its bytes */
    REFUSAL_COUNT
} Refusal;

/* A few words for people, such as "no room for a patch". */
const char *refusal_reason(Refusal refusal);
