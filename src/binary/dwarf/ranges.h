/* Ranges of addresses that may nest or overlap, searched for the deepest. Internal to this layer. */
#pragma once

#include <elfutils/libdw.h>

#include "binary/elf/image.h"

typedef struct {
    uint64_t start, end;
    void *owner;
    int depth;
    int outer; /* the last range before it that is still open at its start, or -1 */
} Range;

GArray *ranges_new(void);

/* Adds those of DIE's ranges that start in IMAGE's code; the rest are of functions that the linker dropped.
 * Returns how many, or -1 if they cannot be read. */
int ranges_add(GArray *ranges, const Image *image, Dwarf_Die *die, void *owner, int depth);

/* Call it between the last addition and the first search. */
void ranges_sort(GArray *ranges);

/* The owner of the deepest range that holds ADDRESS, the first added among equals; or NULL. */
void *ranges_owner_at(const GArray *ranges, uint64_t address);
