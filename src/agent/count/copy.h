/* One plan, applied to one module in this process's memory. Call these with every signal blocked. */
#pragma once

#include "agent/loader/modules.h"
#include "format/plan.h"

typedef struct {
    const Module *module;
    const PlanHeader *plan; /* mapped, whole */
    size_t plan_size;
    uint64_t bias; /* the module's */
    uint8_t *code; /* NULL until it is mapped */
} Copy;

/* Maps the plan in PLAN_FILE, and its code within reach of MODULE. Nothing leads there yet. Returns NULL, or
 * why it failed, for people. Either way COPY can be unmapped. */
const char *copy_map(Copy *copy, const Module *module, int plan_file);

/* Leads the module's functions into their copies: all of them or, with a reason, none. No other thread may be
 * running the module's code. */
const char *copy_patch(const Copy *copy);

/* Whether a page from START up to END holds a patch, or a function that has been copied. */
bool copy_depends_on(const Copy *copy, uint64_t start, uint64_t end);

/* Gives the module its own code back, even while it runs. Threads leave the copies by their next call. False
 * if some patches had to stay. */
bool copy_unpatch(const Copy *copy);

/* The patch of which the jump at offset AT of SIZE BYTES is a duplicate, or NULL. */
const PlanPatch *copy_source_of_jump(const Copy *copy, const uint8_t *bytes, size_t size, size_t at);

/* No thread may be in the copy, and nothing may lead there. */
void copy_unmap(Copy *copy);
