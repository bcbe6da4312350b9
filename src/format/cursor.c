#include "format/cursor.h"

int64_t cursor_sleb(Cursor *cursor)
{
    const uint8_t *first = cursor->at;
    uint64_t value = cursor_uleb(cursor);
    size_t bits = 7 * (size_t)(cursor->at - first);

    if (cursor->failed)
        return 0;
    if (bits < 64 && value >> (bits - 1))
        value |= UINT64_MAX << bits;
    return (int64_t)value;
}

const char *cursor_string(Cursor *cursor)
{
    const char *string = (const char *)cursor->at;

    while (cursor_u8(cursor))
        continue;
    return cursor->failed ? "" : string;
}
