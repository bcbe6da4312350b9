#include "build_builder.h"

Build *build_builder_new(void)
{
    Build *build = build_new();

    build->facts.exit_status = 0;
    *build_overview(build) = (Overview){.observation = SEEN_TRACED,
                                        .host = "alpha",
                                        .cpus = 4,
                                        .memory_kb = 16 << 20,
                                        .source_root = "/src",
                                        .build_root = "/build"};
    return build;
}

Job *build_builder_job(Build *build, const char *path, double start_s, double end_s)
{
    g_autofree char *source = g_strdup_printf("/src/%s.c", path);
    g_autofree char *output = g_strdup_printf("/build/%s.o", path);
    g_autofree char *command = g_strdup_printf("cc -c %s -o %s", source, output);
    const Job job = {
        .kind = JOB_COMPILE,
        .tool = "cc",
        .command = facts_keep(&build->facts, command),
        .directory = "/build",
        .output = facts_keep(&build->facts, output),
        .source = facts_keep(&build->facts, source),
        .start_ns = SECONDS(start_s),
        .end_ns = SECONDS(end_s),
        .user_ns = SECONDS(end_s) - SECONDS(start_s),
        .max_rss_kb = 100 << 10,
        .signal = NONE,
        .cache_hit = NONE,
    };

    build->facts.wall_ns = MAX(build->facts.wall_ns, job.end_ns);
    return build_job(build, build_add_job(build, &job));
}

void build_builder_memory(Build *build, Id job, double time_s, int64_t rss_mb)
{
    build_add_memory(build, &(JobMemory){job, SECONDS(time_s), rss_mb << 10});
}
