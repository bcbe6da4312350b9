#include "record/scope.h"

#include <string.h>

#include "format/scope.h"

static int64_t nanoseconds(const char *seconds)
{
    return (int64_t)(g_ascii_strtod(seconds, NULL) * 1e9);
}

Scope scope_of(const Manifest *manifest)
{
    Scope scope = {0};

    for (guint i = 0; i < manifest->settings->len; i++) {
        const ManifestSetting *setting = manifest->settings->pdata[i];

        if (!strcmp(setting->name, SETTING_START_AFTER))
            scope.start_after_ns = nanoseconds(setting->value);
        else if (!strcmp(setting->name, SETTING_DURATION))
            scope.duration_ns = nanoseconds(setting->value);
        else if (!strcmp(setting->name, SETTING_RANKS))
            scope.ranks = setting->value;
    }
    return scope;
}

void scope_append_settings(Scope scope, GString *words)
{
    const int64_t opens_ns = g_get_real_time() * 1000 + scope.start_after_ns;

    if (scope.start_after_ns)
        g_string_append_printf(words, "," SCOPE_SETTING_OPENS "=%" G_GINT64_FORMAT, opens_ns);
    if (scope.duration_ns)
        g_string_append_printf(words, "," SCOPE_SETTING_CLOSES "=%" G_GINT64_FORMAT,
                               opens_ns + scope.duration_ns);
    if (scope.ranks)
        g_string_append_printf(words, "," SCOPE_SETTING_RANKS "=%s", scope.ranks);
}
