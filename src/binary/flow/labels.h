/* The places inside a function whose address is taken, as for a computed goto. Internal to this layer and
 * count/. */
#pragma once

#include "binary/flow/origins.h"

typedef struct {
    uint64_t address;
    uint64_t holder; /* the address of the data that points to it; 0 if an instruction does */
    bool is_sure;    /* a relocation says that it is a pointer */
} Label;

/* What may be a pointer to code in the file's data: an array of Label, sorted, which BINARY owns. */
const GArray *labels_in_data(Binary *binary);

/* An array of Label, in which an address may repeat. It errs on the side of too many: a number that looks
 * like the address of one of the function's instructions counts. The entry does not. */
GArray *labels_find(const Listing *listing, OriginTracer *tracer);
