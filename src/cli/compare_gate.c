#include "cli/compare_gate.h"

#include <math.h>

#include "cli/console.h"
#include "model/compare/difference.h"

static void name_rise(const Comparison *comparison, const Regression *regression, const char *verdict)
{
    const Item *item = regression->item;
    const Difference *difference = &regression->difference;
    g_autofree char *what =
        item->subject == SUBJECT_LOOPS        ? g_strdup_printf("loop %s of %s", item->name, item->detail)
        : item->subject == SUBJECT_FUNCTIONS  ? g_strconcat("function ", item->name, NULL)
        : item->subject == SUBJECT_COMPONENTS ? g_strconcat("component ", item->name, NULL)
                                              : g_strdup(item->name);
    g_autofree char *noise = isnan(difference->noise)
                                 ? g_strdup("unknown")
                                 : g_strdup_printf("%.0f%%", 100 * difference->noise / difference->before);

    console_complain("%s in %s: %s%s%s rose by %.0f%%, from %.2f s to %.2f s (noise %s)", verdict,
                     (const char *)comparison->sides->pdata[regression->side], what,
                     item->place ? " in " : "", item->place ?: "",
                     100 * difference->change / difference->before, difference->before, difference->after,
                     noise);
}

GateVerdict compare_gate(const Comparison *comparison, double limit_pct)
{
    g_autoptr(GArray) regressions = find_regressions(comparison, limit_pct);
    g_autoptr(GArray) unresolved = find_unresolved_rises(comparison, limit_pct);
    GateVerdict verdict = regressions->len ? GATE_FAILS : GATE_PASSES;

    for (int side = 1; side < comparison_sides(comparison); side++) {
        const char *name = comparison->sides->pdata[side];

        if (!comparison_is_judged(comparison, side)) {
            console_complain("the times of %s cannot be judged\nmend the cause, or leave out --fail-above",
                             name);
            verdict = GATE_CANNOT_JUDGE;
        } else if (comparison_is_scaled(comparison, side)) {
            console_complain(
                "%s has other ranks or threads than the baseline, so only its elapsed time is judged", name);
        }
    }
    for (guint i = 0; i < regressions->len; i++)
        name_rise(comparison, &g_array_index(regressions, Regression, i), "regression");
    if (verdict != GATE_PASSES)
        return verdict;
    for (guint i = 0; i < unresolved->len; i++)
        name_rise(comparison, &g_array_index(unresolved, Regression, i), "too noisy to tell");
    console_complain("no regression above %g%% and beyond the noise", limit_pct);
    return verdict;
}
