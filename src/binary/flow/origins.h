/* Where a value comes from, found by walking a listing backwards along every path. Internal to this layer.
 *
 * Copies, and spills to the stack, are seen through. A path that begins in code to which no edge leads yet
 * gives no origin, so an answer holds only until the listing gains edges. */
#pragma once

#include "binary/effect.h"
#include "binary/elf/image.h"
#include "binary/flow/listing.h"

typedef struct OriginTracer OriginTracer;

typedef struct {
    int step; /* that computes or loads the value; NO_STEP for an argument, or a variable that others set */
    const Effect *effect; /* of that step, or NULL */
    bool sign_extended;   /* on the way from there */
} Origin;

OriginTracer *origin_tracer_new(const Listing *listing);
void origin_tracer_free(OriginTracer *tracer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OriginTracer, origin_tracer_free)

const Effect *origin_tracer_effect(OriginTracer *tracer, int step);

/* These ask about the value in OPERAND just before STEP. All fail once a tracer has walked for too long. */

/* An array of Origin that is not empty, or NULL. */
GArray *origin_tracer_origins(OriginTracer *tracer, int step, Operand operand);

/* Whether it is the same constant or address on every path. */
bool origin_tracer_constant(OriginTracer *tracer, int step, Operand operand, uint64_t *value);

typedef enum {
    BOUND_NONE,
    BOUND_MASKED,  /* on some path only a mask bounds it, and not all values need occur */
    BOUND_CHECKED, /* by comparisons */
} Bound;

/* Whether it is at most *LIMIT on every path. */
Bound origin_tracer_bound(OriginTracer *tracer, int step, Operand operand, uint64_t *limit);
