#include "profile/facts.h"

void facts_init(Facts *facts, const char *kind)
{
    *facts = (Facts){
        .kind = kind,
        .hotloop_version = HOTLOOP_VERSION,
        .wall_ns = NONE,
        .cpu_ns = NONE,
        .exit_status = NONE,
        .signal = NONE,
        .warnings = g_array_new(false, false, sizeof(Warning)),
        .strings = g_string_chunk_new(1 << 16),
    };
    settings_init(&facts->settings);
}

void facts_clear(Facts *facts)
{
    g_array_unref(facts->warnings);
    settings_clear(&facts->settings);
    g_string_chunk_free(facts->strings);
}

const char *facts_keep(Facts *facts, const char *text)
{
    return text ? g_string_chunk_insert_const(facts->strings, text) : NULL;
}

void facts_warn(Facts *facts, const char *code, const char *remedy, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    Warning warning = {facts_keep(facts, code), facts_keep(facts, message), facts_keep(facts, remedy)};

    /* Equal strings are kept once, so equal messages are one pointer. */
    for (guint i = 0; i < facts->warnings->len; i++)
        if (g_array_index(facts->warnings, Warning, i).message == warning.message)
            return;
    g_array_append_val(facts->warnings, warning);
}
