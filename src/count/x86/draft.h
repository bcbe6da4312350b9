/* A copy's instructions in their order, before their sizes and distances are known. */
#pragma once

#include "count/route.h"
#include "count/x86/movable.h"

typedef enum {
    LINE_MOVED,        /* the original's instruction */
    LINE_SKIP,         /* the original's odd branch, which leads over the next line: a wide jump */
    LINE_JUMP,         /* with or without a condition */
    LINE_COUNT,        /* changes the flags */
    LINE_COUNT_UNSEEN, /* changes nothing but its counter */
    LINE_TEST,         /* of one bit in the target of the original's indirect jump */
    LINE_ALIGN,        /* no-ops before a loop */
} LineKind;

enum { ALWAYS = -1 };

typedef struct {
    LineKind kind;
    uint32_t offset, size;   /* left to the layout */
    uint64_t address;        /* where the original would stand */
    const Movable *original; /* that the line stands for, or NULL */
    union {
        struct {
            int piece;     /* that it leads to; if that is NO_PIECE, it leads to TARGET in the file */
            int condition; /* or ALWAYS */
            uint64_t target;
            bool is_wide;
        } jump;
        struct {
            uint8_t size, bytes[LONGEST_TEST];
        } test;
        int counter;
        int loop_end; /* of LINE_ALIGN: the last line that jumps back to the next one, or itself */
    };
} Line;

typedef struct {
    Line *lines;
    int line_count;
    int *first_line;       /* of each piece, after its alignment */
    Movable *instructions; /* which the lines point to */
} Draft;

/* NULL if one of the instructions cannot be moved. */
Draft *draft_new(const Route *route);
void draft_free(Draft *draft);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Draft, draft_free)
