/* What the MPI library says of the process, which beats any launcher's variable.
 *
 * The library is entered through jumps at the start of its own functions. The agent exports no MPI name: a
 * program that probes for one would believe that it has MPI. A jump also sees every caller, be it a Fortran
 * binding, a PMPI tool, or a library that was opened with RTLD_LOCAL. MPI_X and PMPI_X are one function in
 * the libraries that are known here.
 *
 * Only local questions are asked, on the program's own thread, right after one of its calls has succeeded. A
 * wrong handle would abort the job, so a library whose ABI is unknown is left alone. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "agent/collector.h"
#include "agent/loader/modules.h"
#include "agent/store.h"
#include "agent/system.h"
#include "format/plan.h"

/* A pointer in Open MPI. In MPICH an int, which is the low half of the same register or stack slot. */
typedef uintptr_t Handle;

enum { SUCCESS = 0 };
enum { MPICH_COMM_WORLD = 0x44000000, MPICH_COMM_NULL = 0x04000000 };
enum { OPEN_MPI_FORTRAN_COMM_WORLD = 0, OPEN_MPI_FORTRAN_COMM_NULL = 2 };

typedef int Query(Handle communicator, int *answer);

static struct {
    uint64_t start; /* of the library; 0 without one */
    Query *rank, *size, *remote_size;
    int (*get_parent)(Handle *parent);
    Handle (*from_fortran)(int communicator); /* NULL in MPICH */

    /* The originals of the functions that are wrapped. */
    int (*init)(int *count, char ***arguments);
    int (*init_thread)(int *count, char ***arguments, int required, int *provided);
    int (*spawn)(const char *command, char **arguments, int most, Handle info, int root, Handle communicator,
                 Handle *children, int *errors);
    int (*spawn_multiple)(int count, char **commands, char ***arguments, const int *most, const void *infos,
                          int root, Handle communicator, Handle *children, int *errors);
} library;

static const Process *process;
static uint64_t spawned;

static void start(const Process *started)
{
    process = started;
}

/* ---- The process's place in its world ---- */

/* Open MPI's constants are addresses of variables, which the program may have copies of. */
static Handle constant(int in_open_mpi, Handle in_mpich)
{
    return library.from_fortran ? library.from_fortran(in_open_mpi) : in_mpich;
}

static bool was_spawned(void)
{
    Handle parent = 0;

    return library.get_parent(&parent) == SUCCESS &&
           parent != constant(OPEN_MPI_FORTRAN_COMM_NULL, MPICH_COMM_NULL);
}

/* A later image replaces an earlier one. A process that runs alone, without a launcher, is no rank. */
static void write_place(void)
{
    static bool is_spawned; /* MPI forgets the parent once the two disconnect */
    const Handle world = constant(OPEN_MPI_FORTRAN_COMM_WORLD, MPICH_COMM_WORLD);
    const Placement *launched = &process->placement;
    int rank, size;

    if (!store_is_ours() || library.rank(world, &rank) != SUCCESS || library.size(world, &size) != SUCCESS)
        return;
    is_spawned |= was_spawned();
    if (size == 1 && !*launched->variable && !is_spawned && !spawned)
        return;

    TraceRecord record = {TRACE_IMAGE, .image = process->image};
    TraceImage *image = &record.image;

    if (!*launched->variable || launched->rank != (uint64_t)rank)
        image->rank_variable = "MPI_Comm_rank";
    image->time_us = store_now_us();
    image->rank = (uint64_t)rank;
    image->job_size = (uint64_t)size;
    image->rank_from_mpi = 1;
    image->spawned_world = !is_spawned ? "" : *launched->job ? launched->job : "unnamed";
    image->spawned = spawned;
    store_note(&record);
}

static int after_init(int result)
{
    if (result == SUCCESS)
        write_place();
    return result;
}

static int on_init(int *count, char ***arguments)
{
    return after_init(library.init(count, arguments));
}

static int on_init_thread(int *count, char ***arguments, int required, int *provided)
{
    return after_init(library.init_thread(count, arguments, required, provided));
}

/* ---- Spawning ---- */

/* The PMIx standard's pmix_app_t. */
typedef struct {
    char *command, **arguments, **environment, *directory;
    int most;
    void *info;
    size_t info_count;
} PmixApplication;

static struct {
    uint64_t start;
    int (*spawn)(const void *info, size_t info_count, PmixApplication *applications, size_t count,
                 char *name);
} pmix;

static __thread bool is_spawning;

/* Open MPI made the list and its strings with the program's malloc, and will free them. */
static void add_variable(char ***list, size_t *count, const char *name, const char *value)
{
    __typeof__(realloc) *reallocate = dlsym(RTLD_DEFAULT, "realloc");
    char **longer = reallocate ? reallocate(*list, (*count + 2) * sizeof *longer) : NULL;
    const size_t size = strlen(name) + strlen(value) + sizeof "=";

    if (!longer)
        return;
    *list = longer;
    longer[*count] = reallocate(NULL, size);
    if (!longer[*count])
        return;
    text_format(longer[*count], size, "%s=%s", name, value);
    longer[++*count] = NULL;
}

static void pass_agent_on(PmixApplication *application)
{
    static const char *const names[] = {"LD_PRELOAD", TRACE_DIRECTORY_VARIABLE, TRACE_SETTINGS_VARIABLE,
                                        PLAN_SOCKET_VARIABLE};
    size_t count = 0;

    for (; application->environment && application->environment[count]; count++)
        if (text_after(application->environment[count], "LD_PRELOAD="))
            return;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = getenv(names[i]);

        if (value)
            add_variable(&application->environment, &count, names[i], value);
    }
}

/* The launcher starts the new processes, and has no agent to give them if hotloop is inside it. */
static int on_pmix_spawn(const void *info, size_t info_count, PmixApplication *applications, size_t count,
                         char *name)
{
    for (size_t i = 0; is_spawning && i < count; i++)
        pass_agent_on(&applications[i]);
    return pmix.spawn(info, info_count, applications, count, name);
}

/* The root counts the children, so that the report can tell whether all were recorded. */
static int after_spawn(int result, int root, Handle communicator, const Handle *children)
{
    Handle handle = 0;
    int rank, count;

    is_spawning = false;
    if (result != SUCCESS || library.rank(communicator, &rank) != SUCCESS || rank != root)
        return result;
    memcpy(&handle, children, library.from_fortran ? sizeof(Handle) : sizeof(int));
    if (handle != constant(OPEN_MPI_FORTRAN_COMM_NULL, MPICH_COMM_NULL) &&
        library.remote_size(handle, &count) == SUCCESS) {
        __atomic_fetch_add(&spawned, (uint64_t)count, __ATOMIC_RELAXED);
        write_place();
    }
    return result;
}

static int on_spawn(const char *command, char **arguments, int most, Handle info, int root,
                    Handle communicator, Handle *children, int *errors)
{
    is_spawning = library.from_fortran;
    return after_spawn(library.spawn(command, arguments, most, info, root, communicator, children, errors),
                       root, communicator, children);
}

static int on_spawn_multiple(int count, char **commands, char ***arguments, const int *most,
                             const void *infos, int root, Handle communicator, Handle *children, int *errors)
{
    is_spawning = library.from_fortran;
    return after_spawn(
        library.spawn_multiple(count, commands, arguments, most, infos, root, communicator, children, errors),
        root, communicator, children);
}

/* ---- Finding the library ---- */

/* Each ABI has its own name for MPI_COMM_DUP_FN, which its mpi.h obliges it to export. MPICH's is also that
 * of Intel MPI, Cray MPICH and MVAPICH. The standard ABI of MPI 5 has other handles, whoever implements it.
 */
static void wrap_mpi(const Loaded *loaded, const char *path)
{
    const bool is_open_mpi = loaded_function(loaded, "OMPI_C_MPI_COMM_DUP_FN").start;

    if ((!is_open_mpi && !loaded_function(loaded, "MPIR_Dup_fn").start) || text_find(path, "libmpi_abi"))
        return;
    library.rank = loaded_function(loaded, "PMPI_Comm_rank").start;
    library.size = loaded_function(loaded, "PMPI_Comm_size").start;
    library.remote_size = loaded_function(loaded, "PMPI_Comm_remote_size").start;
    library.get_parent = loaded_function(loaded, "PMPI_Comm_get_parent").start;
    library.from_fortran = is_open_mpi ? loaded_function(loaded, "PMPI_Comm_f2c").start : NULL;
    if (!library.rank || !library.size || !library.remote_size || !library.get_parent ||
        (is_open_mpi && !library.from_fortran))
        return;
    library.start = loaded->start;
    library.init = patch_wrap(loaded_function(loaded, "PMPI_Init"), (void *)on_init);
    library.init_thread = patch_wrap(loaded_function(loaded, "PMPI_Init_thread"), (void *)on_init_thread);
    library.spawn = patch_wrap(loaded_function(loaded, "PMPI_Comm_spawn"), (void *)on_spawn);
    library.spawn_multiple =
        patch_wrap(loaded_function(loaded, "PMPI_Comm_spawn_multiple"), (void *)on_spawn_multiple);
}

static void module_loaded(const Module *module)
{
    const Loaded *loaded = &module->loaded;

    if (!library.start && loaded_function(loaded, "PMPI_Init").start)
        wrap_mpi(loaded, module->record.path);
    if (!pmix.start &&
        (pmix.spawn = patch_wrap(loaded_function(loaded, "PMIx_Spawn"), (void *)on_pmix_spawn)))
        pmix.start = loaded->start;
}

static void module_unloaded(const Module *module)
{
    if (module->loaded.start == library.start)
        library.start = 0;
    if (module->loaded.start == pmix.start)
        pmix.start = 0;
}

Collector mpi_collector = {
    .start = start, .module_loaded = module_loaded, .module_unloaded = module_unloaded};
