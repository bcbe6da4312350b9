/* The one way to write bytes, as cursor.h is to read them.
 *
 * What does not fit is dropped, but counted. So a writer puts a whole record and checks once. Everything here
 * is async-signal-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint8_t *bytes;
    size_t capacity;
    size_t size; /* of all that was put */
} Sink;

static inline bool sink_overflowed(const Sink *sink)
{
    return sink->size > sink->capacity;
}

static inline void sink_u8(Sink *sink, uint8_t byte)
{
    if (sink->size < sink->capacity)
        sink->bytes[sink->size] = byte;
    sink->size++;
}

static inline void sink_bytes(Sink *sink, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        sink_u8(sink, ((const uint8_t *)bytes)[i]);
}

static inline void sink_uleb(Sink *sink, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        sink_u8(sink, (uint8_t)(value | 0x80));
    sink_u8(sink, (uint8_t)value);
}

/* With its NUL. NULL is the empty string. */
static inline void sink_string(Sink *sink, const char *string)
{
    while (string && *string)
        sink_u8(sink, (uint8_t)*string++);
    sink_u8(sink, 0);
}
