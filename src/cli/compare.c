/* hotloop compare: runs or builds side by side, and a gate on their regressions. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "cli/command.h"
#include "cli/compare_sides.h"
#include "cli/console.h"
#include "cli/output.h"
#include "render/render.h"
#include "tables/compare/compare_tables.h"

static DEFINE_TABLE_TERMS(run_terms, COMPARED_RUN_TABLES) static DEFINE_TABLE_TERMS(build_terms,
                                                                                    COMPARED_BUILD_TABLES)

    static struct {
    char *table, *fail_above;
    gboolean weak;
    Output output;
    Choices choices;
} options;

static const GOptionEntry entries[] = {
    {"table", 't', 0, G_OPTION_ARG_FILENAME, &options.table, "show only this table", "NAME"},
    METRIC_ENTRY(options.choices),
    OUTPUT_OPTION_ENTRIES(options.output),
    {"weak", 0, 0, G_OPTION_ARG_NONE, &options.weak,
     "judge weak scaling: the work grew with the ranks and threads"},
    {"fail-above", 0, 0, G_OPTION_ARG_FILENAME, &options.fail_above,
     "exit with 1 if a time rose by more than PCT percent, and more than its noise", "PCT"},
    GROUPING_ENTRIES(options.choices),
    {NULL},
};

static bool parse_limit(const char *word, double *percent, GError **error)
{
    char *rest;

    *percent = g_ascii_strtod(word, &rest);
    return (rest != word && isfinite(*percent) && *percent >= 0 && !rest[strspn(rest, " %")]) ||
           fail(error, "cannot use --fail-above '%s'\ngive a percentage of 0 or more, as in 15", word);
}

static bool check_page(GError **error)
{
    if (options.table)
        return fail(error, "the HTML page shows every table\nleave out --table");
    return !output_is_terminal(&options.output) ||
           fail(error, "the page of a comparison needs a file\nname one, as in -o compare.html");
}

static bool check_metric(GError **error)
{
    const bool is_its_table = options.table && !g_ascii_strcasecmp(options.table, COMPARE_METRIC_TABLE.name);

    if (!options.choices.metric)
        return !is_its_table || fail(error, "the table metrics is of one metric\nchoose it with --metric");
    if (options.fail_above || options.output.format == FORMAT_HTML || (options.table && !is_its_table))
        return fail(error, "--metric shows the table metrics; the gate, the page and the others are of time\n"
                           "leave out --fail-above and --table, and choose another format than html");
    if (!options.table)
        options.table = g_strdup(COMPARE_METRIC_TABLE.name);
    return true;
}

static bool check_arguments(char **directories, double *limit_pct, GError **error)
{
    if (g_strv_length(directories) < 2)
        return fail(error,
                    "a comparison needs two experiments or more\nname their directories, baseline first");
    if (!output_choose_format(&options.output, format_terms, error))
        return false;
    if (options.output.format == FORMAT_HTML && !check_page(error))
        return false;
    return (!options.fail_above || parse_limit(options.fail_above, limit_pct, error)) &&
           choices_resolve(&options.choices, error) && check_metric(error);
}

/* People see the warnings above whichever table they chose. */
static bool is_written(const Comparison *comparison, const TableType *table, const TableType *chosen)
{
    if (table == chosen)
        return true;
    if (table == &COMPARE_WARNINGS_TABLE)
        return comparison->warnings->len && output_is_for_people(&options.output);
    return !chosen && table != &COMPARE_METRIC_TABLE &&
           (table != &SCALING_TABLE || comparison_is_scaling(comparison));
}

static bool write_tables(const Comparison *comparison, const Kind *kind, int chosen, GError **error)
{
    const TableType *const *tables = kind == &RUN_KIND ? COMPARED_RUN_TABLES : COMPARED_BUILD_TABLES;

    if (!output_open(&options.output, error))
        return false;
    for (int i = 0; tables[i]; i++)
        if (is_written(comparison, tables[i], chosen >= 0 ? tables[chosen] : NULL))
            output_make_table(&options.output, tables[i], comparison);
    return output_close(&options.output, error);
}

static bool write_page(const Comparison *comparison, const GPtrArray *all, double limit_pct, GError **error)
{
    const bool of_runs = ((const Results *)all->pdata[0])->kind == &RUN_KIND;
    g_autoptr(GPtrArray) pages = g_ptr_array_new_with_free_func((GDestroyNotify)page_free);
    g_autofree const Facts **facts = g_new(const Facts *, all->len);
    g_autofree const RunModel **runs = g_new(const RunModel *, all->len);

    for (guint i = 0; i < all->len; i++) {
        facts[i] = ((const Results *)all->pdata[i])->profile;
        runs[i] = ((const Results *)all->pdata[i])->model;
    }
    g_ptr_array_add(pages, page_of_comparison(comparison, facts, of_runs ? runs : NULL));
    if (options.fail_above)
        page_add_gate(pages->pdata[0], comparison, limit_pct);
    if (!output_open(&options.output, error))
        return false;
    render_html(pages, options.output.terminal.out);
    return output_close(&options.output, error);
}

static bool check_options_fit(const Kind *kind, GError **error)
{
    const char *foreign = kind == &RUN_KIND        ? BUILD_KIND.own_option(&options.choices)
                          : options.weak           ? "--weak"
                          : options.choices.metric ? "--metric"
                                                   : NULL;

    return !foreign || fail(error, "%s is not for %ss\nleave it out", foreign, kind->name);
}

/* The gate */

/* They are the exit statuses, as of diff and cmp. */
typedef enum { GATE_PASSES, GATE_FAILS, GATE_CANNOT_JUDGE } GateVerdict;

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
                     item->qualifier ? " in " : "", item->qualifier ?: "",
                     100 * difference->change / difference->before, difference->before, difference->after,
                     noise);
}

/* Says its verdict on standard error, and names each time that rose by more than LIMIT_PCT. */
static GateVerdict compare_gate(const Comparison *comparison, double limit_pct)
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

/* The command */

static int trouble(const GError *error)
{
    console_complain("%s", error->message);
    return options.fail_above ? GATE_CANNOT_JUDGE : EXIT_FAILURE;
}

static int compare_main(char **directories)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func((GDestroyNotify)results_free);
    double limit_pct = 0;
    int chosen = -1;

    if (!check_arguments(directories, &limit_pct, &error))
        return command_misused(&COMPARE_COMMAND, error);
    if (!compare_sides_load(directories, &options.choices, all, &error))
        return trouble(error);

    const Kind *kind = ((const Results *)all->pdata[0])->kind;
    Terms *tables = kind == &RUN_KIND ? run_terms : build_terms;
    const bool is_page = options.output.format == FORMAT_HTML;

    if (!check_options_fit(kind, &error) ||
        !(is_page || output_choose_table(&options.output, options.table, tables, &chosen, &error)))
        return command_misused(&COMPARE_COMMAND, error);

    g_autoptr(Comparison) comparison = compare_sides_match(all);

    comparison->weak = options.weak;
    if (!compare_sides_check(comparison, &error) ||
        !(is_page ? write_page(comparison, all, limit_pct, &error)
                  : write_tables(comparison, kind, chosen, &error)))
        return trouble(error);
    for (guint i = 0; i < comparison->warnings->len; i++)
        console_complain("%s", comparison_warning(comparison, i)->message);
    return options.fail_above ? (int)compare_gate(comparison, limit_pct) : EXIT_SUCCESS;
}

static const Vocabulary vocabularies[] = {
    {"table", "Tables of runs", run_terms},
    {"table", "Tables of builds", build_terms},
    {"format", "Formats", format_terms},
    GROUPING_VOCABULARY,
    {NULL},
};

static const char *const examples[] = {
    "hotloop compare gcc.hotloop clang.hotloop",
    "hotloop compare before.hotloop after.hotloop -o compare.html",
    "hotloop compare np1.hotloop np2.hotloop np4.hotloop --table scaling",
    "hotloop compare main-*.hotloop patch-*.hotloop --fail-above 15",
    NULL,
};

const Command COMPARE_COMMAND = {
    .name = "compare",
    .usage = "DIR DIR... [OPTION]...",
    .summary = "Compare runs or builds, study scaling, or fail on a regression",
    .options = entries,
    .vocabularies = vocabularies,
    .operands = OPERANDS_DIRECTORIES,
    .details = "The first DIR is the baseline. Experiments that were given the same --name are repeats, and "
               "give the noise between runs; the others go by their directories.",
    .statuses = "0; 1 if an experiment cannot be read or the output cannot be written; 2 for wrong arguments."
                " With --fail-above, 1 means a regression and nothing else, and every error is 2, as is a "
                "side that cannot be judged.",
    .examples = examples,
    .main = compare_main,
};
