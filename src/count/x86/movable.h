/* Instructions, reduced to what it takes to run them at another address, next to a counter. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    MOVE_PLAIN,      /* runs on */
    MOVE_CALL,       /* stays where it is */
    MOVE_LEAVE,      /* a return or an indirect jump */
    MOVE_JUMP,       /* direct */
    MOVE_BRANCH,     /* on the flags */
    MOVE_ODD_BRANCH, /* jrcxz, loop or xbegin: each has one size only, and no opposite */
} MoveKind;

/* Sets of the arithmetic flags. `inc` changes all but the carry. */
typedef uint16_t Flags;
enum { ALL_FLAGS = 0x8d5, INC_FLAGS = 0x8d4 };

typedef struct {
    uint64_t address;
    uint64_t target; /* that its distance leads to */
    const uint8_t *bytes;
    uint8_t size;
    uint8_t distance_at; /* the offset in BYTES of a distance from its end; 0 if it has none */
    uint8_t condition;   /* of a MOVE_BRANCH, as in its opcode */
    uint8_t kind;        /* a MoveKind */
    Flags reads, kills;  /* the old values of the flags that it kills are never seen again */
} Movable;

/* Decodes the first of SIZE BYTES. False if that is no instruction, or one that cannot be moved. */
bool movable_decode(Movable *movable, uint64_t address, const uint8_t *bytes, size_t size);

/* Makes TEST the instruction that tests BIT in the target of the indirect jump at JUMP, and returns its size;
 * or 0 if there is none. */
enum { LONGEST_TEST = 13 };
size_t movable_encode_test(uint8_t *test, const uint8_t *jump, uint32_t bit);

/* How likely the branch at BYTES is to be taken. IS_SECOND if it follows another on the same comparison. */
double movable_guess_odds(const uint8_t *bytes, bool is_second);
