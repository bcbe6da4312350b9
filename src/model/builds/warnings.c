/* The warnings of a build: what went wrong in recording it, and in the build itself. */
#include <signal.h>
#include <string.h>

#include "model/builds/job_figures.h"
#include "model/warnings.h"
#include "model/words.h"

/* Of the killed jobs, and of the failed ones. */
enum { MOST_NAMED = 3 };

static const char *remedy_for_signal(int64_t signal)
{
    switch (signal) {
    case SIGKILL:
        return "the kernel's out-of-memory killer sends this signal: see dmesg, and lower -j";
    case SIGXCPU:
    case SIGXFSZ:
        return "it exceeded a limit: see ulimit -a";
    default:
        return NULL;
    }
}

static void name_killed(Warnings *warnings, const Build *build, Id id, int64_t peak_kb)
{
    const Job *job = build_job(build, id);
    g_autofree char *memory =
        peak_kb == NONE ? g_strdup("") : g_strdup_printf(", having used %s", words_memory(peak_kb).text);

    warnings_add(warnings, "job-killed", remedy_for_signal(job->signal),
                 "%s was killed by signal %d (%s) after %s%s", job_short_name(build, id).text,
                 (int)job->signal, strsignal((int)job->signal), words_duration(job_wall_ns(job)).text,
                 memory);
}

static void count_unnamed(Warnings *warnings, const char *code, int count, const char *fate)
{
    if (count > MOST_NAMED)
        warnings_add(warnings, code, "--table jobs lists them all", "%s %s",
                     words_count(count - MOST_NAMED, "more job", "more jobs").text, fate);
}

/* The largest come first: if memory ran out, they are the cause. */
static void check_killed(Warnings *warnings, const Build *build, const GArray *largest)
{
    g_autofree bool *is_measured = g_new0(bool, build->jobs->len);
    int count = 0;

    for (guint i = 0; i < largest->len; i++) {
        const RankedJob *job = ranked_job(largest, i);

        is_measured[job->job] = true;
        if (build_job(build, job->job)->signal > 0 && count++ < MOST_NAMED)
            name_killed(warnings, build, job->job, job->figure);
    }
    for (Id id = 0; id < rows_in(build->jobs); id++)
        if (!is_measured[id] && build_job(build, id)->signal > 0 && count++ < MOST_NAMED)
            name_killed(warnings, build, id, NONE);
    count_unnamed(warnings, "job-killed", count, "died of a signal");
}

/* A build that succeeds has only probed with the commands that failed, or was told to ignore them. */
static void check_failed(Warnings *warnings, const Build *build)
{
    int count = 0;

    if (build->facts.exit_status == 0)
        return;
    for (Id id = 0; id < rows_in(build->jobs); id++) {
        const Job *job = build_job(build, id);

        if (job->signal <= 0 && job->exit_status > 0 && count++ < MOST_NAMED)
            warnings_add(warnings, "job-failed", NULL, "%s failed with exit status %d",
                         job_short_name(build, id).text, (int)job->exit_status);
    }
    count_unnamed(warnings, "job-failed", count, "failed");
}

static void check_observation(Warnings *warnings, const Build *build)
{
    if (build_overview(build)->observation == SEEN_POLLED)
        warnings_add(
            warnings, "approximate", "allow ptrace (in Docker, --cap-add SYS_PTRACE), or use hotloop launch",
            "the figures are approximate: processes were polled, not traced, so short ones are missed");
}

static bool only_waited(const Job *job)
{
    enum { WALL_PER_CPU = 6 };

    return job->kind == JOB_OTHER && job_cpu_ns(job) != NONE &&
           job_cpu_ns(job) < job_wall_ns(job) / WALL_PER_CPU && g_strcmp0(job->tool, "sleep") != 0;
}

/* A server that ran before the build is no descendant of it. All that shows is a client that waits. */
static void check_waiting(Warnings *warnings, const Build *build)
{
    enum { SHORTEST_NS = 250 * 1000 * 1000 };
    const Overview *overview = build_overview(build);
    double idle_ns =
        (double)build->facts.wall_ns - (double)overview->tools_user_ns - (double)overview->tools_kernel_ns;

    if (overview->observation != SEEN_TRACED && overview->observation != SEEN_POLLED)
        return;
    for (Id id = 0; id < rows_in(build->jobs); id++) {
        const Job *job = build_job(build, id);

        idle_ns -= (double)(only_waited(job) ? job_cpu_ns(job) : job_wall_ns(job));
    }
    if (idle_ns >= SHORTEST_NS && idle_ns > (double)build->facts.wall_ns / 2)
        warnings_add(
            warnings, "work-outside-build",
            "if so, stop the server first (bazel shutdown, buck2 kill, gradle --stop); a download or "
            "a sleep needs no remedy",
            "for %s of %s the build used almost no CPU time: if it waited for a server that "
            "was already running, that work is not measured",
            words_duration((int64_t)idle_ns).text, words_duration(build->facts.wall_ns).text);
}

/* A command that starts no process is its own job, so a build tool with nothing to do leaves one. */
static bool built_nothing(const Build *build)
{
    static const char *const tools[] = {"make", "gmake", "ninja", "cmake", "cargo", NULL};
    const Job *first = build->jobs->len ? build_job(build, 0) : NULL;

    return !first || (build->jobs->len == 1 && first->tool && g_strv_contains(tools, first->tool) &&
                      build_overview(build)->processes == 1);
}

Warnings *warnings_of_build(const BuildModel *model)
{
    const Build *build = model->build;
    Warnings *warnings = warnings_new(&build->facts);
    g_autoptr(GArray) largest = jobs_by_memory(build);

    check_killed(warnings, build, largest);
    check_failed(warnings, build);
    check_observation(warnings, build);
    check_waiting(warnings, build);
    if (model->unused_rules)
        warnings_add(warnings, "unmatched-pattern", "--explain says why each job went where it did", "%s",
                     model->unused_rules);
    if (built_nothing(build))
        warnings_add(warnings, "nothing-built",
                     build->facts.exit_status == 0
                         ? "if all is up to date, clean first to measure a whole build"
                         : NULL,
                     "nothing was built");
    return warnings;
}
