#include "model/warnings.h"

Warnings *warnings_new(const Facts *facts)
{
    Warnings *warnings = g_new(Warnings, 1);

    *warnings = (Warnings){g_array_new(false, false, sizeof(Warning)), g_string_chunk_new(1 << 10)};
    for (guint i = 0; facts && i < facts->warnings->len; i++) {
        const Warning *warning = &g_array_index(facts->warnings, Warning, i);

        warnings_add(warnings, warning->code, warning->remedy, "%s", warning->message);
    }
    return warnings;
}

void warnings_free(Warnings *warnings)
{
    if (!warnings)
        return;
    g_array_unref(warnings->all);
    g_string_chunk_free(warnings->strings);
    g_free(warnings);
}

static const char *keep(Warnings *warnings, const char *text)
{
    return text ? g_string_chunk_insert(warnings->strings, text) : NULL;
}

void warnings_add(Warnings *warnings, const char *code, const char *remedy, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    const Warning warning = {
        .code = keep(warnings, code), .message = keep(warnings, message), .remedy = keep(warnings, remedy)};

    g_array_append_val(warnings->all, warning);
}

const Warning *warnings_find(const Warnings *warnings, const char *const *codes)
{
    for (guint i = 0; i < warnings->all->len; i++)
        if (g_strv_contains(codes, warnings_at(warnings, i)->code))
            return warnings_at(warnings, i);
    return NULL;
}
