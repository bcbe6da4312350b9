/* Strings, built and taken apart without libc. */
#include "agent/text.h"

Text text_over(char *buffer, size_t size)
{
    buffer[0] = '\0';
    return (Text){.at = buffer, .last = buffer + size - 1};
}

static void add_character(Text *text, char character)
{
    if (text->at < text->last) {
        *text->at++ = character;
        *text->at = '\0';
    }
}

void text_add(Text *text, const char *string)
{
    while (*string && text->at < text->last)
        add_character(text, *string++);
}

void text_add_number(Text *text, uint64_t number)
{
    uint64_t unit = 1;

    while (number / unit >= 10)
        unit *= 10;
    for (; unit; unit /= 10)
        add_character(text, (char)('0' + number / unit % 10));
}

void text_add_hex(Text *text, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";

    for (size_t i = 0; i < size; i++) {
        add_character(text, digits[bytes[i] >> 4]);
        add_character(text, digits[bytes[i] & 15]);
    }
}

const char *text_after(const char *string, const char *prefix)
{
    for (; *prefix; prefix++, string++)
        if (*string != *prefix)
            return NULL;
    return string;
}

const char *text_find(const char *string, const char *word)
{
    const char *rest = NULL;

    for (; *string && !rest; string++)
        rest = text_after(string, word);
    return rest;
}

const char *text_after_last(const char *string, char separator)
{
    const char *rest = string;

    for (; *string; string++)
        if (*string == separator)
            rest = string + 1;
    return rest;
}

uint64_t text_number(const char *string)
{
    uint64_t number = 0;

    if (!string)
        return 0;
    while (*string == ' ' || *string == '\t')
        string++;
    for (; *string >= '0' && *string <= '9'; string++)
        number = number * 10 + (uint64_t)(*string - '0');
    return number;
}
