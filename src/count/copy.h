/* The counting copy of one function, as machine code that can be linked for any place. */
#pragma once

#include "count/route.h"
#include "format/plan.h"

/* The code is linked for address 0 and counter offset 0. The arrays are those of a plan, with offsets in it.
 */
typedef struct {
    GByteArray *code;
    unsigned alignment;            /* that its start needs for its loops to be aligned */
    GArray *to_file, *to_counters; /* of uint32_t */
    GArray *places;                /* of PlanPlace */
    GArray *entries;               /* of uint32_t: where each of the route's entries begins */
} Copy;

/* NULL if one of the instructions cannot be moved. */
Copy *copy_new(const Route *route);
void copy_free(Copy *copy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Copy, copy_free)

/* Links COPY, once, for ADDRESS and for counters from COUNTER_OFFSET on. Returns false, and leaves COPY of no
 * use, if the file is out of reach from there. */
bool copy_link(Copy *copy, int64_t address, uint32_t counter_offset);

/* Grows CODE to a multiple of ALIGNMENT, with instructions that trap. */
void copy_pad(GByteArray *code, unsigned alignment);
