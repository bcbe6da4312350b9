#include "cli/sampling_options.h"

#include <string.h>

#include "base/error.h"
#include "cli/amount.h"
#include "format/scope.h"
#include "format/trace.h"

enum { SMALLEST_BOUND = 32 * 1024 };

static bool resolve_rate(const char *word, int64_t *hertz, GError **error)
{
    *hertz = (int64_t)amount_hertz(word);
    return (*hertz > 0 && *hertz <= TRACE_MAX_RATE) ||
           fail(error, "--rate takes 1 to %d samples a second, not '%s'", TRACE_MAX_RATE, word);
}

static bool resolve_size(const char *word, int64_t *bytes, GError **error)
{
    *bytes = (int64_t)amount_bytes(word);
    return *bytes >= SMALLEST_BOUND ||
           fail(error, "--max-size takes a size of %dk or more, such as 20M or 1G, not '%s'",
                SMALLEST_BOUND / 1024, word);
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

static bool resolve_time(const char *option, char *word, double least, int64_t *ns, GError **error)
{
    const double year = 365 * 24 * 3600;
    char *rest;
    const double number = g_ascii_strtod(g_strstrip(word), &rest);
    const double unit = seconds_in(rest + strspn(rest, " ")), seconds = number * unit;

    if (rest == word || unit == 0 || !(seconds >= least && seconds <= year))
        return fail(error,
                    "cannot use %s '%s'\ngive a time from %g s to a year, as in 30, 2.5, 500ms, 10m or 1h",
                    option, word, least);
    *ns = (int64_t)(seconds * 1e9 + 0.5);
    return true;
}

static bool resolve_ranks(char *word, Settings *settings, GError **error)
{
    if (strlen(word) > SCOPE_MAX_RANKS_LENGTH)
        return fail(error, "the list after --ranks is longer than %d characters\nuse ranges, as in 0-3,8",
                    SCOPE_MAX_RANKS_LENGTH);

    g_autoptr(GRegex) separator = g_regex_new(" *([,-]) *", G_REGEX_RAW, 0, NULL);
    g_autofree char *list = g_regex_replace(separator, g_strstrip(word), -1, 0, "\\1", 0, NULL);

    if (!list || !ranks_are_valid(list))
        return fail(error, "cannot use --ranks '%s'\ngive ranks and rising ranges of them, as in 0-3,8",
                    word);
    settings_add(settings, SETTING_RANKS, list);
    return true;
}

bool sampling_options_resolve(SamplingOptions *options, GError **error)
{
    Settings *settings = &options->settings;

    settings_init(settings);
    return (!options->rate || resolve_rate(options->rate, &settings->rate_hz, error)) &&
           (!options->max_size || resolve_size(options->max_size, &settings->max_size, error)) &&
           (!options->start_after ||
            resolve_time("--start-after", options->start_after, 0, &settings->start_after_ns, error)) &&
           (!options->duration ||
            resolve_time("--duration", options->duration, 0.001, &settings->duration_ns, error)) &&
           (!options->ranks || resolve_ranks(options->ranks, settings, error));
}
