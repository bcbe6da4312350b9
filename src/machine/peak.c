/* Whatever else the machine does can only slow a burst down, so the best of many short ones is the peak. */
#include "machine/peak.h"

#include <glib.h>
#include <stdbool.h>

#include "base/cache_directory.h"
#include "base/files.h"
#include "machine/burst.h"
#include "machine/stopwatch.h"

#define SUFFIX ".peak"
#define GROUP "peak"

enum {
    ROUNDS = 100 * 1000, /* a quarter of a millisecond: long for the clock, short for the scheduler */
    MEASURING_NS = 200 * 1000 * 1000,
    /* A virtual machine's clock sometimes leaves out time that did pass. The few best are not believed. */
    DOUBTED = 4,
    LARGEST_BELIEVABLE_GFLOPS = 100 * 1000,
};

/* ---- Measuring ---- */

typedef struct {
    double gflops[DOUBTED + 1]; /* the best first */
} BestRates;

static void time_burst(const Burst *burst, BestRates *best)
{
    const Stopwatch watch = stopwatch_start();

    burst->run(ROUNDS);

    double gflops = (double)ROUNDS * burst->flops_per_round / stopwatch_ns(&watch);

    for (size_t i = 0; i < G_N_ELEMENTS(best->gflops); i++) {
        double lesser = MIN(gflops, best->gflops[i]);

        best->gflops[i] = MAX(gflops, best->gflops[i]);
        gflops = lesser;
    }
}

static Peak measure(void)
{
    BurstPair pairs[MOST_BURST_PAIRS];
    size_t count = bursts_of_this_cpu(pairs);
    BestRates singles = {0}, doubles = {0};

    /* One width at a time, for a core keeps the clock of its widest vectors for a while. */
    for (size_t i = 0; i < count; i++) {
        const int64_t end_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + MEASURING_NS / (int64_t)count;

        while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns || !doubles.gflops[DOUBTED]) {
            time_burst(&pairs[i].singles, &singles);
            time_burst(&pairs[i].doubles, &doubles);
        }
    }
    return (Peak){singles.gflops[DOUBTED], doubles.gflops[DOUBTED]};
}

/* ---- The cache ---- */

static bool is_believable(double gflops)
{
    return gflops > 0 && gflops < LARGEST_BELIEVABLE_GFLOPS;
}

static bool load(const char *path, Peak *peak)
{
    g_autoptr(GKeyFile) file = g_key_file_new();

    if (!g_key_file_load_from_file(file, path, G_KEY_FILE_NONE, NULL))
        return false;
    peak->single_gflops = g_key_file_get_double(file, GROUP, "single_gflops", NULL);
    peak->double_gflops = g_key_file_get_double(file, GROUP, "double_gflops", NULL);
    return is_believable(peak->single_gflops) && is_believable(peak->double_gflops);
}

/* If this fails, the next run measures again. */
static void save(const char *path, Peak peak)
{
    g_autoptr(GKeyFile) file = g_key_file_new();

    g_key_file_set_double(file, GROUP, "single_gflops", peak.single_gflops);
    g_key_file_set_double(file, GROUP, "double_gflops", peak.double_gflops);
    g_key_file_save_to_file(file, path, NULL);
}

/* NULL without a cache. */
static char *cache_path(void)
{
    g_autofree char *folder = cache_directory("peaks");
    g_autofree char *identity = bursts_cpu_identity();

    return folder ? g_build_filename(folder, identity, NULL) : NULL;
}

bool peak_recall(Peak *peak)
{
    g_autofree char *path = cache_path();

    return path && load(path, peak);
}

Peak peak_of_one_core(void)
{
    g_autofree char *path = cache_path();
    Peak peak;

    if (path && load(path, &peak))
        return peak;
    peak = measure();
    if (path)
        save(path, peak);
    return peak;
}

void peak_save(const char *raw)
{
    g_autofree char *path = files_host_path(raw, g_get_host_name(), SUFFIX);

    save(path, peak_of_one_core());
}

bool peak_load(const char *raw, const char *host, Peak *peak)
{
    g_autofree char *path = files_host_path(raw, host, SUFFIX);

    return load(path, peak);
}
