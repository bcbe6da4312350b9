/* What the trace's writer and reader must agree on. Private to format/. */
#pragma once

#include "format/trace.h"

enum { CHUNK_MAGIC = 0xc7ff4c48 };

/* A sample's tag byte also holds its TraceStackEnd. */
enum { TAG_BITS = 4, TAG_MASK = (1 << TAG_BITS) - 1 };

typedef struct {
    uint16_t offset; /* in a TraceRecord; 0 ends the list */
    bool is_string;
} RecordField;

/* The fields of any record but a sample, in their order in the file. NULL for an unknown tag. */
const RecordField *trace_record_fields(unsigned tag);

/* FNV-1a, but starting from 0, so that the zeros of a fresh chunk are a valid commit. */
static inline uint32_t checksum_extend(uint32_t checksum, const uint8_t *bytes, size_t size)
{
    const uint32_t basis = 2166136261u;
    uint32_t hash = checksum ^ basis;

    for (size_t i = 0; i < size; i++)
        hash = (hash ^ bytes[i]) * 16777619u;
    return hash ^ basis;
}

static inline void history_reset(TraceHistory *history)
{
    history->time_us = history->cpu_us = history->depth = 0;
}
