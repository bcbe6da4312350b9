#include "record/perf/attach.h"

#include <signal.h>

#include "base/clock.h"
#include "base/error.h"
#include "record/kept_files.h"
#include "record/procfs.h"
#include "record/recording.h"

enum { POLL_NS = 20 * 1000 * 1000 };

char **attach_read_command(pid_t pid, GError **error)
{
    g_auto(GStrv) words = procfs_words(pid, "cmdline");
    ProcStatus status;

    if (!procfs_status(pid, &status))
        fail(error, "cannot sample process %d: there is none on %s", pid, g_get_host_name());
    else if (status.process != pid)
        fail(error, "cannot sample process %d: it is a thread\ngive its process, with -p %d", pid,
             status.process);
    else if (!words[0] || !*words[0])
        fail(error, "cannot sample process %d: it has ended, or is a part of the kernel", pid);
    else
        return g_steal_pointer(&words);
    return NULL;
}

static bool is_alive(pid_t pid)
{
    ProcStat stat;

    return procfs_stat(pid, &stat) && !stat.has_ended;
}

static void await_end(pid_t pid, int64_t duration_ns, const sigset_t *stops)
{
    const int64_t end_ns = duration_ns ? monotonic_ns() + duration_ns : INT64_MAX;

    for (int64_t left_ns; (left_ns = end_ns - monotonic_ns()) > 0 && is_alive(pid);)
        if (sigtimedwait(stops, NULL, &(struct timespec){.tv_nsec = MIN(left_ns, POLL_NS)}) > 0)
            return;
}

static bool record_into(Experiment *experiment, Manifest *manifest, const Attachment *attachment,
                        const sigset_t *stops, GError **error)
{
    const char *directory = experiment_directory(experiment);
    g_autofree char *raw = recording_raw(directory);
    const EngineOptions options = {raw, manifest, attachment->counts_wanted};

    manifest_describe_start(manifest);
    recording_save_topology(manifest, raw);
    if (!manifest_write(manifest, directory, error))
        return false;
    kept_files_prepare(raw, raw);

    g_autoptr(Engine) engine = engine_attach(&options, attachment->pid, error);
    const int64_t start_ns = monotonic_ns();

    if (!engine) {
        g_prefix_error(error, "cannot sample process %d: ", attachment->pid);
        return false;
    }

    Watcher *watcher = recording_watch(manifest, attachment->pid, true, raw);

    experiment_keep(experiment);
    if (attachment->begun)
        attachment->begun(attachment->pid);
    await_end(attachment->pid, MAX(manifest->settings.duration_ns, 0), stops);

    const int64_t wall_ns = monotonic_ns() - start_ns;

    watcher_free(watcher);
    recording_describe_end(manifest, directory, (ChildEnd){wall_ns, engine_finish(engine, manifest), -1, -1});
    return true;
}

char *attach_record(Manifest *manifest, const char *output, bool replace, const Attachment *attachment,
                    GError **error)
{
    g_usleep(MAX(manifest->settings.start_after_ns, 0) / 1000);

    g_autoptr(Experiment) experiment = recording_claim(manifest->command[0], output, replace, error);
    sigset_t stops, before;

    if (!experiment)
        return NULL;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    sigaddset(&stops, SIGHUP);
    sigprocmask(SIG_BLOCK, &stops, &before);

    const bool recorded = record_into(experiment, manifest, attachment, &stops, error);

    /* timeout(1) sends its signal twice. */
    while (sigtimedwait(&stops, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &before, NULL);
    return recorded ? g_strdup(experiment_directory(experiment)) : NULL;
}
