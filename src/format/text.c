#include "format/text.h"

#include <stdarg.h>
#include <stdbool.h>

/* Writes backwards from END, and returns the first digit. */
static const char *digits_of(unsigned long number, char *end)
{
    do
        *--end = (char)('0' + number % 10);
    while (number /= 10);
    return end;
}

size_t text_format(char *buffer, size_t size, const char *format, ...)
{
    char digits[21] = "";
    size_t length = 0;
    va_list values;

    va_start(values, format);
    while (*format && length + 1 < size) {
        if (*format != '%') {
            buffer[length++] = *format++;
            continue;
        }

        const bool is_string = format[1] == 's';
        const char *value = is_string ? va_arg(values, const char *)
                                      : digits_of(va_arg(values, unsigned long), digits + sizeof digits - 1);

        while (*value && length + 1 < size)
            buffer[length++] = *value++;
        format += is_string ? 2 : 3;
    }
    va_end(values);
    buffer[length] = '\0';
    return length;
}

const char *text_after(const char *string, const char *prefix)
{
    for (; *prefix; prefix++, string++)
        if (*string != *prefix)
            return NULL;
    return string;
}

const char *text_value(const char *entry, const char *name)
{
    const char *rest = text_after(entry, name);

    return rest && *rest == '=' ? rest + 1 : NULL;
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
