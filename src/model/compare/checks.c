#include "model/compare/checks.h"

#include "model/run/flops.h"
#include "model/run/scope.h"

enum { WARNS = false, BARS_VERDICT = true };

static const char RECORD_AGAIN[] = "record it again", RECORD_ALIKE[] = "record both in the same way";

/* The warnings of an experiment that bear on a comparison, by their codes. */
static const char *const LOSSES[] = {"damaged-trace",    "truncated-trace",
                                     "unreadable-trace", "write-failed",
                                     "lost-samples",     "running",
                                     "absent-ranks",     "missing-ranks",
                                     "unfinished-ranks", "damaged-log",
                                     "unfinished-log",   "unreadable-log",
                                     "incomplete-log",   NULL};
static const char *const EMPTY[] = {"not-sampled", "only-launchers", "nothing-built", NULL};
static const char *const UNREAD[] = {"changed-binary", "unreadable-binary", NULL};

/* One experiment, beside the baseline's first. */
typedef struct {
    Comparison *comparison;
    int side;
    const char *label, *base_label;
} MemberCheck;

G_GNUC_PRINTF(5, 6)
static void add_warning(const MemberCheck *check, bool bars_verdict, const char *code, const char *remedy,
                        const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const SideWarning warning = {check->side, bars_verdict, g_intern_string(code),
                                 g_strdup_vprintf(format, arguments), g_intern_string(remedy)};
    va_end(arguments);

    g_array_append_val(check->comparison->warnings, warning);
}

/* Bars a verdict for the first of WARNINGS that has one of the CODES; false if none has. */
static bool pass_on(const MemberCheck *check, const Warnings *warnings, const char *const *codes,
                    const char *state)
{
    const Warning *warning = warnings_find(warnings, codes);

    if (warning)
        add_warning(check, BARS_VERDICT, warning->code, warning->remedy ?: RECORD_AGAIN, "%s %s: %s",
                    check->label, state, warning->message);
    return warning;
}

/* Returns whether the experiment is whole and holds something, as far as its own WARNINGS tell. */
static bool check_recording(const MemberCheck *check, const Warnings *warnings)
{
    return !pass_on(check, warnings, LOSSES, "is not whole") && !pass_on(check, warnings, EMPTY, "is empty");
}

/* Some programs always end with a status of their own. A build that does has failed. */
static void check_ending(const MemberCheck *check, const Facts *facts, const Facts *base, bool is_build)
{
    if (facts->exit_status != base->exit_status || facts->signal != base->signal)
        add_warning(check, BARS_VERDICT, "ended-otherwise", RECORD_AGAIN,
                    "%s did not end as %s did, and may have done other work", check->label,
                    check->base_label);
    else if (facts->signal > 0)
        add_warning(check, BARS_VERDICT, "incomplete", RECORD_AGAIN,
                    "%s is not whole: signal %d ended the command", check->label, (int)facts->signal);
    else if (facts->exit_status > 0)
        add_warning(check, is_build, "command-failed", NULL,
                    "%s ended with status %d, and may not have done all its work", check->label,
                    (int)facts->exit_status);
}

/* Runs */

/* A run that only waits has no samples, but its elapsed time means something. */
static bool is_empty(const RunTotals *totals)
{
    enum { LEAST_WAIT_NS = 500 * 1000000 };

    return totals->samples == 0 &&
           (totals->elapsed_ns < LEAST_WAIT_NS || totals->cpu_ns > totals->elapsed_ns / 10);
}

/* Code in a file that could not be read has no names, and matches nothing. */
static bool is_much_unread(const RunModel *model)
{
    enum { MUCH_PCT = 5 };
    int64_t unread_ns = 0;

    for (Id id = 0; id < rows_in(model->run->modules); id++)
        if (run_module(model->run, id)->has_symbols == NONE && *run_module(model->run, id)->path == '/')
            unread_ns += model->module_ns[id];
    return percent_of(unread_ns, model->totals.cpu_ns) >= MUCH_PCT;
}

static void check_run(const MemberCheck *check, const RunModel *model, const RunModel *base)
{
    const Facts *facts = &model->run->facts;
    g_autoptr(Warnings) warnings = warnings_of_run(model);

    check_ending(check, facts, &base->run->facts, false);
    if (!check_recording(check, warnings))
        return;
    if (is_much_unread(model))
        pass_on(check, warnings, UNREAD, "has code that cannot be matched");

    /* A program may kill a helper of its own in every run. */
    if (!model->totals.complete && facts->signal == NONE && (facts->wall_ns == NONE || base->totals.complete))
        pass_on(check, warnings, (const char *[]){"incomplete", NULL}, "is not whole");
    else if (is_empty(&model->totals))
        add_warning(check, BARS_VERDICT, "no-samples",
                    "profile a case that computes for a few seconds or more",
                    "%s is empty: no sample was taken", check->label);
    else if (model->flops->counted != base->flops->counted && !is_empty(&base->totals))
        add_warning(check, BARS_VERDICT, "counted-otherwise", "record both with the same --flops",
                    "FLOPs were counted in only one of %s and %s, and counting takes time", check->base_label,
                    check->label);
    if (!model->run->pauses->len != !base->run->pauses->len ||
        g_strcmp0(scope_ranks(model->run), scope_ranks(base->run)))
        add_warning(check, BARS_VERDICT, "measured-otherwise", RECORD_ALIKE,
                    "%s and %s measure different parts of their runs, by pauses or by --ranks",
                    check->base_label, check->label);
}

void comparison_check_runs(Comparison *comparison, const RunModel *const *models, const char *const *labels)
{
    for (int i = 0; i < comparison->member_count; i++) {
        const Member *member = &comparison->members[i], *first = comparison_member(comparison, member->side);
        const MemberCheck check = {comparison, member->side, labels[i], labels[0]};

        check_run(&check, models[i], models[0]);
        if (member->workers != first->workers)
            add_warning(&check, WARNS, "unlike-repeats", "give each its own --name",
                        "%s and %s count as repeats, but have %d and %d computing threads",
                        labels[first - comparison->members], labels[i], first->workers, member->workers);
    }
}

/* Builds */

static bool compiles_or_links(const Build *build)
{
    for (Id id = 0; id < rows_in(build->jobs); id++)
        if (build_job(build, id)->kind != JOB_OTHER)
            return true;
    return false;
}

/* CMake runs jobs of its own to find that all is up to date. */
static bool only_checks(const Build *build)
{
    static const char *const tools[] = {"cmake", "make", "gmake", "ninja", NULL};

    for (Id id = 0; id < rows_in(build->jobs); id++) {
        const Job *job = build_job(build, id);

        if (job->kind != JOB_OTHER || !g_strv_contains(tools, job->tool ?: ""))
            return false;
    }
    return true;
}

void comparison_check_builds(Comparison *comparison, const BuildModel *const *models,
                             const char *const *labels)
{
    const Build *base = models[0]->build;
    bool any_compiles = false;

    for (int i = 0; i < comparison->member_count; i++)
        any_compiles |= compiles_or_links(models[i]->build);
    for (int i = 0; i < comparison->member_count; i++) {
        const MemberCheck check = {comparison, comparison->members[i].side, labels[i], labels[0]};
        const Build *build = models[i]->build;
        g_autoptr(Warnings) warnings = warnings_of_build(models[i]);

        check_ending(&check, &build->facts, &base->facts, true);
        if (check_recording(&check, warnings) &&
            (any_compiles ? !compiles_or_links(build) : only_checks(build)))
            add_warning(&check, BARS_VERDICT, "nothing-built", "if all is up to date, clean first",
                        "%s is empty: nothing was compiled or linked", labels[i]);
        if (build_overview(build)->observation != build_overview(base)->observation)
            add_warning(&check, BARS_VERDICT, "measured-otherwise", RECORD_ALIKE,
                        "%s and %s were observed by different means, which do not see the same jobs",
                        labels[0], labels[i]);
    }
}
