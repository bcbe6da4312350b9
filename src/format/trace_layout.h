/* What the trace's writer and reader must agree on. Private to format/. */
#pragma once

#include "format/trace.h"

enum { CHUNK_MAGIC = 0xc7ff4c48 };

/* A sample's tag byte also holds its TraceStackEnd, and says which fields are left out for being as before.
 */
enum { TAG_BITS = 4, TAG_MASK = (1 << TAG_BITS) - 1, END_MASK = 3, SAME_WEIGHTS = 0x40, SAME_CPU = 0x80 };

/* A frame is one byte, its slot among the recent ones; or this byte, its module and its address. */
enum { NEW_FRAME = TRACE_RECENT_FRAMES };

typedef enum {
    FIELD_NUMBER,
    FIELD_STRING,
    FIELD_PATH, /* a count of bytes in common with the last path, then the rest as a string */
    FIELD_HEX,  /* a count of digits, then two to a byte */
} FieldType;

typedef struct {
    uint16_t offset; /* in a TraceRecord; 0 ends the list */
    FieldType type;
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

static inline uint8_t recent_slot(TraceFrame frame)
{
    return (uint8_t)((frame * UINT64_C(0x9e3779b97f4a7c15) >> 32) % TRACE_RECENT_FRAMES);
}

void history_reset(TraceHistory *history);

/* Takes in a whole record, which for a sample has SHARED frames in common with the last. */
void history_remember(TraceHistory *history, const TraceRecord *record, uint32_t shared);
