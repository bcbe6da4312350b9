/* The tables from which an indirect jump takes its target. Internal to this layer. */
#pragma once

#include "binary/flow/origins.h"

typedef struct {
    uint64_t address;
    uint64_t base; /* is added to each entry; 0 for a table of addresses */
    int entry_size;
    bool is_signed;
    uint64_t count;
    bool is_bounded; /* by a comparison or a mask. If not, COUNT goes as far as entries lead into the function
                      */
} JumpTable;

/* The tables, an array of JumpTable, of which the step JUMP uses one on every path; otherwise NULL.
 * A table of addresses counts only if it is bounded and constant. */
GArray *jump_tables_find(const Listing *listing, OriginTracer *tracer, int jump);

/* Where an entry leads; 0 if the file does not hold it. */
uint64_t jump_table_target(const Image *image, const JumpTable *table, uint64_t index);
