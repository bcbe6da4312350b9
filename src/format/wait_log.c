#include "format/wait_log.h"

static uint8_t *put_number(uint8_t *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

static uint8_t *put_string(uint8_t *at, const char *text, size_t longest)
{
    for (; *text && longest > 0; longest--)
        *at++ = (uint8_t)*text++;
    *at++ = 0;
    return at;
}

static uint8_t check_byte(const uint8_t *start, const uint8_t *end)
{
    uint8_t check = 1;

    while (start < end)
        check = (uint8_t)(check * 37 + *start++);
    return check;
}

size_t wait_log_encode(const WaitLogRecord *record, uint8_t bytes[WAIT_LOG_LONGEST])
{
    const TraceModule *module = &record->module;
    const uint64_t of_module[] = {module->number, module->kind, module->file_size, module->file_mtime_ns};
    const bool is_module = record->tag == WAIT_LOG_MODULE;
    uint8_t *at = bytes;

    *at++ = (uint8_t)record->tag;
    for (int i = 0; i < WAIT_LOG_NUMBERS; i++)
        at = put_number(at, is_module ? of_module[i] : record->numbers[i]);
    if (is_module)
        at = put_string(put_string(at, module->path, TRACE_MAX_PATH), module->build_id, TRACE_MAX_BUILD_ID);
    *at = check_byte(bytes, at);
    return (size_t)(at + 1 - bytes);
}

bool wait_log_decode(Cursor *cursor, WaitLogRecord *record)
{
    const uint8_t *start = cursor->at;
    uint64_t *numbers = record->numbers;

    if (!cursor_left(cursor))
        return false;
    record->tag = (WaitLogTag)cursor_u8(cursor);
    for (int i = 0; i < WAIT_LOG_NUMBERS; i++)
        numbers[i] = cursor_uleb(cursor);
    if (record->tag == WAIT_LOG_MODULE) {
        const char *path = cursor_string(cursor), *build_id = cursor_string(cursor);

        record->module = (TraceModule){numbers[0], numbers[1], path, build_id, numbers[2], numbers[3]};
    }

    const uint8_t expected = check_byte(start, cursor->at);

    if (cursor_u8(cursor) != expected || record->tag < WAIT_LOG_LOOK || record->tag > WAIT_LOG_THREAD)
        cursor_fail(cursor);
    return !cursor->failed;
}
