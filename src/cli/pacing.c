#include "cli/pacing.h"

#include <string.h>

#include "base/error.h"
#include "format/trace.h"

enum { SMALLEST_BOUND = 32 * 1024 };

/* A number, then perhaps k, M, G or T for a power of BASE, then perhaps UNIT. 0 for anything else. */
static uint64_t parse_amount(const char *text, double base, const char *unit)
{
    static const char prefixes[] = "kmgt";
    g_autofree char *lower = g_strstrip(g_ascii_strdown(text, -1));
    char *rest;
    double amount = g_ascii_strtod(lower, &rest);

    rest += strspn(rest, " ");

    const char *prefix = *rest ? strchr(prefixes, *rest) : NULL;

    if (prefix) {
        for (const char *each = prefixes; each <= prefix; each++)
            amount *= base;
        rest += base == 1024 && rest[1] == 'i' ? 2 : 1;
    }
    return (!*rest || g_str_equal(rest, unit)) && amount >= 1 && amount < 0x1p62 ? (uint64_t)amount : 0;
}

static uint64_t rate_of(const PacingOptions *options)
{
    return parse_amount(options->rate, 1000, "hz");
}

static uint64_t bound_of(const PacingOptions *options)
{
    return parse_amount(options->max_size, 1024, "b");
}

bool pacing_check(const PacingOptions *options, GError **error)
{
    if (options->rate && (rate_of(options) == 0 || rate_of(options) > TRACE_MAX_RATE))
        return fail(error, "--rate takes 1 to %d samples a second, not '%s'", TRACE_MAX_RATE, options->rate);
    if (options->max_size && bound_of(options) < SMALLEST_BOUND)
        return fail(error, "--max-size takes a size of %dk or more, such as 20M or 1G, not '%s'",
                    SMALLEST_BOUND / 1024, options->max_size);
    return true;
}

static void set_number(Manifest *manifest, const char *name, uint64_t number)
{
    g_autofree char *value = g_strdup_printf("%" G_GUINT64_FORMAT, number);

    manifest_set(manifest, name, value);
}

void pacing_record(const PacingOptions *options, Manifest *manifest)
{
    if (options->rate)
        set_number(manifest, TRACE_SETTING_RATE, rate_of(options));
    if (options->max_size)
        set_number(manifest, TRACE_SETTING_MAX_SIZE, bound_of(options));
}
