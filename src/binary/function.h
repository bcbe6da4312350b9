/* A function of an ELF file. binary.h finds them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Binary Binary;

typedef struct {
    uint64_t address, size;
    const char *symbol; /* raw, without a version; NULL if it has none. Never a neighbour's */
} BinaryFunction;
