/* The parts that a compiler moved out of functions because they seldom run. Internal to this layer. */
#pragma once

#include "binary/elf/image.h"
#include "binary/elf/spans.h"

typedef struct ColdParts ColdParts;

/* PARTS are the sorted spans of IMAGE's functions and cold parts. Both must outlive the result. */
ColdParts *cold_parts_new(const Image *image, const GArray *parts);
void cold_parts_free(ColdParts *cold);

/* NULL if there is none, or no proof of it. A function has one cold part at most, and a cold part has none.
 */
const BinaryFunction *cold_part_of(ColdParts *cold, const BinaryFunction *function);
const BinaryFunction *cold_parent_of(ColdParts *cold, const BinaryFunction *part);
