/* Lists of address ranges with names: arrays of BinaryFunction. Internal to this layer and count/. */
#pragma once

#include "binary/function.h"

GArray *spans_new(void);
void spans_add(GArray *spans, uint64_t address, uint64_t size, const char *symbol);
/* By address, and stably. The elements may be of any type that begins with a 64-bit address. */
void spans_sort(GArray *spans);

static inline BinaryFunction *spans_get(const GArray *spans, unsigned index)
{
    return &g_array_index(spans, BinaryFunction, index);
}

static inline uint64_t span_end(const BinaryFunction *span)
{
    return span->address + span->size;
}

/* These search a sorted list, and return NULL if they find nothing. */
BinaryFunction *spans_up_to(const GArray *spans, uint64_t address); /* the last to start at or before it */
BinaryFunction *spans_starting_at(const GArray *spans, uint64_t address);
const char *spans_name_at(const GArray *spans, uint64_t address);     /* of the one that starts there */
BinaryFunction *spans_holding(const GArray *spans, uint64_t address); /* of spans that do not overlap */

/* The start of the first span after ADDRESS, or LIMIT if that comes first. */
uint64_t spans_next_start(const GArray *spans, uint64_t address, uint64_t limit);
