/* The life of an experiment's directory.
 *
 * Making raw/ is the claim to an empty one: of two rivals, one mkdir fails. A hotloop that records holds a
 * shared lock on a file in raw/ until it exits, and to replace an experiment takes the exclusive one. It is
 * fcntl's, which network file systems know and no child inherits, and which closing any descriptor of the
 * file ends. */
#include "record/experiment.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "record/manifest.h"
#include "record/own_files.h"
#include "record/procfs.h"

struct Experiment {
    char *directory;
    GSList *made;    /* the directories made on the way to it, innermost first */
    char *set_aside; /* where the earlier experiment waits, or NULL */
    int lock;        /* a descriptor, or -1 */
    bool made_raw, made_lock, claimed, kept;
};

static bool refuse(const char *directory, const char *reason, const char *or_else, GError **error)
{
    return fail(error, "cannot record into %s: %s\nchoose another directory with -o%s", directory, reason,
                or_else);
}

static bool refuse_errno(const char *directory, GError **error)
{
    return refuse(directory, g_strerror(errno), "", error);
}

/* As `mkdir -p`, but it remembers what it made. */
static bool make_directories(Experiment *experiment, const char *path)
{
    g_autofree char *parent = g_path_get_dirname(path);

    if (access(parent, F_OK) && errno == ENOENT && !make_directories(experiment, parent))
        return false;
    if (mkdir(path, 0777))
        return errno == EEXIST;
    experiment->made = g_slist_prepend(experiment->made, g_strdup(path));
    return true;
}

static bool set_aside(Experiment *experiment, GError **error)
{
    g_autofree char *place = g_build_filename(experiment->directory, "replaced.XXXXXX", NULL);

    if (!g_mkdtemp(place))
        return refuse_errno(experiment->directory, error);
    experiment->set_aside = g_steal_pointer(&place);
    return own_files_move(experiment->directory, experiment->set_aside) ||
           refuse_errno(experiment->directory, error);
}

static bool is_topology_or_lock(const char *name)
{
    return g_str_has_suffix(name, TRACE_TOPOLOGY_SUFFIX) || g_str_equal(name, OWN_FILE_LOCK);
}

static bool is_raw_or_temporary(const char *name)
{
    return g_str_equal(name, EXPERIMENT_RAW) || own_file_is_temporary(name);
}

static bool holds_only(const char *directory, bool (*matches)(const char *name))
{
    g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);

    for (const char *name; listing && (name = g_dir_read_name(listing));)
        if (!matches(name))
            return false;
    return listing != NULL;
}

/* Whether hotloop was killed between its claim and its first manifest. */
static bool was_only_claimed(const char *directory)
{
    g_autofree char *raw = g_build_filename(directory, EXPERIMENT_RAW, NULL);

    return holds_only(directory, is_raw_or_temporary) && holds_only(raw, is_topology_or_lock);
}

/* Who else is recording */

static int open_lock(const char *directory, bool *made)
{
    g_autofree char *path = g_build_filename(directory, EXPERIMENT_RAW, OWN_FILE_LOCK, NULL);

    *made = access(path, F_OK) != 0;
    return open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0666);
}

typedef enum { LOCK_TAKEN, LOCK_BUSY, LOCK_UNSUPPORTED } LockResult;

static LockResult take_lock(int lock, short type)
{
    if (fcntl(lock, F_SETLK, &(struct flock){.l_type = type, .l_whence = SEEK_SET}) == 0)
        return LOCK_TAKEN;
    return errno == EAGAIN || errno == EACCES ? LOCK_BUSY : LOCK_UNSUPPORTED;
}

void experiment_hold(const char *directory)
{
    take_lock(open_lock(directory, &(bool){0}), F_RDLCK);
}

/* A process of this host that has a trace in FOLDER, and has outlived its hotloop; or 0. */
static pid_t find_survivor(const char *folder)
{
    g_autofree char *prefix = g_strconcat(g_get_host_name(), "-", NULL);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    pid_t survivor = 0;

    for (const char *name; !survivor && listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        char *rest;
        const pid_t pid =
            g_str_has_prefix(name, prefix) ? (pid_t)strtol(name + strlen(prefix), &rest, 10) : 0;
        ProcStat stat;

        if (pid > 0 && pid != getpid() && procfs_stat(pid, &stat) && !stat.has_ended) {
            g_autofree char *own = g_strdup_printf("-%" PRIu64 TRACE_SUFFIX, stat.birth);

            survivor = g_str_equal(rest, own) ? pid : 0;
        } else if (own_folder_rank(name) >= 0) {
            survivor = find_survivor(path);
        }
    }
    return survivor;
}

static bool refuse_busy(const char *directory, GError **error)
{
    return refuse(directory, "another hotloop is recording into it", "", error);
}

static bool check_at_rest(const Experiment *experiment, const char *raw, GError **error)
{
    const char *directory = experiment->directory;
    const LockResult result = take_lock(experiment->lock, F_WRLCK);
    g_autoptr(Manifest) manifest = result == LOCK_UNSUPPORTED ? manifest_read(directory, NULL) : NULL;

    if (result == LOCK_BUSY)
        return refuse_busy(directory, error);
    if (manifest && manifest->wall_ns < 0)
        return refuse(directory, "its recording has not ended, and no lock can tell whether it goes on",
                      ", or remove this one", error);

    const pid_t survivor = find_survivor(raw);
    g_autofree char *reason = g_strdup_printf("process %d of an earlier run still records into it", survivor);

    return !survivor || refuse(directory, reason, ", or end that process", error);
}

/* Claiming */

static bool check_directory(const char *directory, bool replace, bool *is_used, GError **error)
{
    if (!g_file_test(directory, G_FILE_TEST_IS_DIR))
        return refuse(directory, "it is not a directory", "", error);
    if (access(directory, R_OK | W_OK | X_OK))
        return refuse_errno(directory, error);

    g_autoptr(GDir) listing = g_dir_open(directory, 0, error);

    if (!listing)
        return false;
    *is_used = g_dir_read_name(listing);
    if (!*is_used)
        return true;
    if (!manifest_version(directory) && !experiment_has_traces(directory) &&
        !experiment_has_build_logs(directory) && !was_only_claimed(directory))
        return refuse(directory, "it holds other files and is not an experiment",
                      replace ? "; --force replaces only experiments" : "", error);
    return replace ||
           refuse(directory, "it holds an earlier experiment", ", or replace it with --force", error);
}

static bool claim(Experiment *experiment, bool is_used, GError **error)
{
    const char *directory = experiment->directory;
    g_autofree char *raw = g_build_filename(directory, EXPERIMENT_RAW, NULL);

    experiment->made_raw = mkdir(raw, 0777) == 0;
    if (!experiment->made_raw && errno != EEXIST)
        return refuse_errno(directory, error);
    if (!experiment->made_raw && !is_used)
        return refuse_busy(directory, error);
    experiment->lock = open_lock(directory, &experiment->made_lock);
    if (experiment->lock < 0)
        return refuse_errno(directory, error);
    if (is_used && !(check_at_rest(experiment, raw, error) && set_aside(experiment, error)))
        return false;
    experiment->claimed = take_lock(experiment->lock, F_RDLCK) != LOCK_BUSY;
    return experiment->claimed || refuse_busy(directory, error);
}

static Experiment *experiment_new(char *directory)
{
    return g_memdup2(&(Experiment){.directory = directory, .lock = -1}, sizeof(Experiment));
}

Experiment *experiment_create(const char *directory, bool replace, GError **error)
{
    g_autoptr(Experiment) experiment = experiment_new(g_strdup(directory));
    bool is_used = false;

    if (!make_directories(experiment, directory)) {
        refuse_errno(directory, error);
        return NULL;
    }
    if (!check_directory(directory, replace, &is_used, error) || !claim(experiment, is_used, error))
        return NULL;
    return g_steal_pointer(&experiment);
}

Experiment *experiment_create_fresh(const char *program, GError **error)
{
    g_autoptr(Experiment) experiment = experiment_new(g_strdup_printf("%s.hotloop", program));

    for (unsigned number = 2; mkdir(experiment->directory, 0777); number++) {
        if (errno != EEXIST) {
            refuse_errno(experiment->directory, error);
            return NULL;
        }
        g_free(experiment->directory);
        experiment->directory = g_strdup_printf("%s.%u.hotloop", program, number);
    }
    experiment->made = g_slist_prepend(NULL, g_strdup(experiment->directory));
    return claim(experiment, false, error) ? g_steal_pointer(&experiment) : NULL;
}

const char *experiment_directory(const Experiment *experiment)
{
    return experiment->directory;
}

void experiment_keep(Experiment *experiment)
{
    experiment->kept = true;
    if (experiment->set_aside)
        files_remove_tree(experiment->set_aside);
}

static void undo(const Experiment *experiment)
{
    g_autofree char *raw = g_build_filename(experiment->directory, EXPERIMENT_RAW, NULL);
    g_autofree char *lock = g_build_filename(raw, OWN_FILE_LOCK, NULL);

    if (experiment->claimed)
        own_files_remove(experiment->directory);
    if (experiment->set_aside && own_files_move(experiment->set_aside, experiment->directory))
        files_remove_tree(experiment->set_aside);
    if (experiment->made_lock && (experiment->claimed || take_lock(experiment->lock, F_WRLCK) != LOCK_BUSY))
        unlink(lock);
    if (experiment->lock >= 0)
        close(experiment->lock);
    if (experiment->made_raw)
        rmdir(raw);
    for (const GSList *made = experiment->made; made; made = made->next)
        rmdir(made->data);
}

void experiment_free(Experiment *experiment)
{
    if (!experiment)
        return;
    if (!experiment->kept)
        undo(experiment);
    g_slist_free_full(experiment->made, g_free);
    g_free(experiment->set_aside);
    g_free(experiment->directory);
    g_free(experiment);
}

static bool is_trace(const char *path)
{
    char magic[sizeof TRACE_MAGIC] = "";

    return g_str_has_suffix(path, TRACE_SUFFIX) && files_read_at(path, 0, magic, sizeof magic - 1) &&
           g_str_equal(magic, TRACE_MAGIC);
}

static bool folder_holds(const char *raw, bool (*matches)(const char *path))
{
    g_autoptr(GDir) listing = g_dir_open(raw, 0, NULL);

    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(raw, name, NULL);

        if (g_file_test(path, G_FILE_TEST_IS_REGULAR)
                ? matches(path)
                : own_folder_rank(name) >= 0 && folder_holds(path, matches))
            return true;
    }
    return false;
}

static bool raw_holds(const char *directory, bool (*matches)(const char *path))
{
    g_autofree char *raw = g_build_filename(directory, EXPERIMENT_RAW, NULL);

    return folder_holds(raw, matches);
}

bool experiment_has_traces(const char *directory)
{
    return raw_holds(directory, is_trace);
}

bool experiment_has_build_logs(const char *directory)
{
    return raw_holds(directory, own_file_is_build_log);
}

bool experiment_trace_is_live(const char *path, const TraceHeader *header)
{
    ProcStat stat;

    if (header->ended != TRACE_RUNNING || !g_str_equal(header->host, g_get_host_name()) ||
        !procfs_stat((pid_t)header->pid, &stat) || stat.has_ended)
        return false;

    /* The trace is named after the process's start, which another with its pid does not share. */
    g_autofree char *suffix = g_strdup_printf("-%" PRIu64 TRACE_SUFFIX, stat.birth);

    return g_str_has_suffix(path, suffix);
}
