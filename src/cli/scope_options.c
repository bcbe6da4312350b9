#include "cli/scope_options.h"

#include <string.h>

#include "base/error.h"
#include "format/scope.h"

static void replace(char **word, char *value)
{
    g_free(*word);
    *word = value;
}

/* 0 for an unknown unit. */
static double seconds_in(const char *unit)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1}, {"ms", 0.001}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}};

    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (!g_ascii_strcasecmp(unit, units[i].name))
            return units[i].seconds;
    return 0;
}

static bool resolve_time(const char *option, char **word, double least, GError **error)
{
    const double year = 365 * 24 * 3600;
    char *rest, digits[G_ASCII_DTOSTR_BUF_SIZE];

    if (!*word)
        return true;

    const double number = g_ascii_strtod(g_strstrip(*word), &rest);
    const double unit = seconds_in(rest + strspn(rest, " ")), seconds = number * unit;

    if (rest == *word || unit == 0 || !(seconds >= least && seconds <= year))
        return fail(error,
                    "cannot use %s '%s'\ngive a time from %g s to a year, as in 30, 2.5, 500ms, 10m or 1h",
                    option, *word, least);
    replace(word, g_strdup(g_ascii_formatd(digits, sizeof digits, "%.12g", seconds)));
    return true;
}

static bool resolve_ranks(char **word, GError **error)
{
    if (!*word)
        return true;
    if (strlen(*word) > SCOPE_MAX_RANKS_LENGTH)
        return fail(error, "the list after --ranks is longer than %d characters\nuse ranges, as in 0-3,8",
                    SCOPE_MAX_RANKS_LENGTH);

    g_autoptr(GRegex) separator = g_regex_new(" *([,-]) *", G_REGEX_RAW, 0, NULL);
    g_autofree char *list = g_regex_replace(separator, g_strstrip(*word), -1, 0, "\\1", 0, NULL);

    if (!list || !ranks_are_valid(list))
        return fail(error, "cannot use --ranks '%s'\ngive ranks and rising ranges of them, as in 0-3,8",
                    *word);
    replace(word, g_steal_pointer(&list));
    return true;
}

bool scope_options_resolve(ScopeOptions *options, GError **error)
{
    return resolve_time("--start-after", &options->start_after, 0, error) &&
           resolve_time("--duration", &options->duration, 0.001, error) &&
           resolve_ranks(&options->ranks, error);
}

void scope_options_record(const ScopeOptions *options, Manifest *manifest)
{
    if (options->start_after)
        manifest_set(manifest, SETTING_START_AFTER, options->start_after);
    if (options->duration)
        manifest_set(manifest, SETTING_DURATION, options->duration);
    if (options->ranks)
        manifest_set(manifest, SETTING_RANKS, options->ranks);
}
