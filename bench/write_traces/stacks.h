/* Call stacks of a run that never took place, made of the real calls and loops of an ELF file. */
#pragma once

#include "binary/binary.h"
#include "format/trace.h"

enum { STACKS_MODULE = 1 }; /* the file's number in every frame */

typedef struct Stacks Stacks;

/* Fails if BINARY has too few functions with loops and calls. */
Stacks *stacks_new(Binary *binary, GError **error);
void stacks_free(Stacks *stacks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stacks, stacks_free)

/* Draws where a sample falls. Fills FRAMES, outermost first, and returns their number. */
uint32_t stacks_draw(const Stacks *stacks, GRand *random, TraceFrame frames[TRACE_MAX_FRAMES]);
