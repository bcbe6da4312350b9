/* Where the unwinder enters a function when an exception passes through it. Internal to this layer and
 * count/. */
#pragma once

#include "binary/elf/image.h"

typedef struct {
    uint64_t start, end;
    uint64_t landing_pad; /* for an exception from this code; 0 if it just passes on */
    uint64_t action;      /* one more than an offset into the table of actions; 0 for a mere cleanup */
} GuardedRange;

/* Appends to RANGES, of GuardedRange, the call sites in the exception table of the unwind entry that covers
 * ADDRESS; a cold part has its own. Returns false if the table is damaged, but not if there is none. */
bool landing_pads_read(const Image *image, uint64_t address, GArray *ranges);
