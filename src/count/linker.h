/* Puts the copies of one file's functions together as a plan. Internal to this layer. */
#pragma once

#include "binary/elf/image.h"
#include "count/copy.h"

/* What became of one function that has arithmetic, or lacks unwind data, or both. */
typedef struct {
    uint64_t function;
    bool computes, needs_rules;

    GArray *rules; /* of PlanRule, or NULL */
    bool has_loop; /* known only if it has rules */

    Refusal refusal; /* with one, a copy is a watch */
    bool is_data;    /* it is refused, and nothing suggests that it can run */
    Patching *patching;
    Route *route;
    Copy *copy;    /* or NULL */
    GArray *pages; /* of uint32_t: the numbers of those that hold its code or its patches */
} Outcome;

/* The code of a file must end below this address, so that copies on either side of it are within reach. */
enum { LINKER_CODE_LIMIT = 768 << 20 };

/* OUTCOMES are sorted by function. Their copies are used up, and some of them may yet be refused. */
GBytes *linker_link(const Image *image, Outcome *outcomes, size_t count);
