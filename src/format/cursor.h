/* The one way to read untrusted bytes.
 *
 * A read past the end yields zero and marks the cursor as failed, for good. So a parser reads a whole
 * structure and checks once. Everything here is async-signal-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const uint8_t *at; /* the next byte; after a failure, where it happened */
    const uint8_t *end;
    bool failed;
} Cursor;

static inline Cursor cursor_over(const void *bytes, size_t size)
{
    return (Cursor){.at = bytes, .end = (const uint8_t *)bytes + size};
}

static inline size_t cursor_left(const Cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

static inline void cursor_fail(Cursor *cursor)
{
    cursor->end = cursor->at;
    cursor->failed = true;
}

/* Steps over SIZE bytes and returns the first, or NULL. */
static inline const uint8_t *cursor_take(Cursor *cursor, uint64_t size)
{
    if (size > cursor_left(cursor)) {
        cursor_fail(cursor);
        return NULL;
    }
    cursor->at += size;
    return cursor->at - size;
}

/* Takes SIZE bytes as a cursor of their own, which has failed if they are not there. */
static inline Cursor cursor_part(Cursor *cursor, uint64_t size)
{
    const uint8_t *bytes = cursor_take(cursor, size);

    return cursor->failed ? *cursor : cursor_over(bytes, size);
}

/* A little-endian integer of SIZE bytes, 8 at most. */
static inline uint64_t cursor_uint(Cursor *cursor, size_t size)
{
    const uint8_t *bytes = cursor_take(cursor, size);
    uint64_t value = 0;

    for (size_t i = 0; bytes && i < size; i++)
        value |= (uint64_t)bytes[i] << 8 * i;
    return value;
}

static inline uint8_t cursor_u8(Cursor *cursor)
{
    return (uint8_t)cursor_uint(cursor, 1);
}

static inline uint64_t cursor_uleb(Cursor *cursor)
{
    const uint8_t *at = cursor->at;
    uint64_t value = 0;

    for (unsigned shift = 0; shift < 64 && at < cursor->end; shift += 7) {
        const uint8_t byte = *at++;

        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80)) {
            cursor->at = at;
            return value;
        }
    }
    cursor_fail(cursor);
    return 0;
}

int64_t cursor_sleb(Cursor *cursor);

/* A NUL-terminated string, in place; "" on failure. */
const char *cursor_string(Cursor *cursor);
