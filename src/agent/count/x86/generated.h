/* A search of machine code that has no plan, and no known place where an instruction begins. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Why no process that runs CODE may be counted, for people; or NULL. */
const char *generated_hazard(const uint8_t *code, size_t size);

/* Whether BYTES begin like a patch; and where they would then lead if they stood at ADDRESS. */
static inline bool generated_is_jump(const uint8_t *bytes)
{
    return *bytes == 0xe9;
}

uint64_t generated_jump_target(const uint8_t *bytes, uint64_t address);
